package main

import (
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/extensions"
	"github.com/folderd/folderd/internal/textfile"
	"github.com/folderd/folderd/server"
)

// The flags here are shared by the commands that keep running: serve, gateway and stdio.

type listenFlags struct {
	Listen           string   `default:"127.0.0.1:8080" help:"The address to listen on."`
	TLSCert          string   `name:"tls-cert" and:"tls" placeholder:"FILE" help:"Serve TLS with this PEM certificate."`
	TLSKey           string   `name:"tls-key" and:"tls" placeholder:"FILE" help:"The certificate's PEM key."`
	AllowOrigin      []string `placeholder:"ORIGIN" help:"Let web pages from this origin, such as https://app.example.com, call RPC and MCP; may be repeated."`
	MetricsListen    string   `placeholder:"ADDR" help:"Serve Prometheus metrics on this address, at /metrics."`
	DrainDelay       span     `placeholder:"TIME" help:"At shutdown, go on serving this long (such as 5s) after /readyz starts to fail."`
	MaxConnectionAge span     `placeholder:"TIME" help:"Have a client reconnect once its connection is about this old (such as 5m), so that new replicas get their share."`
	RateLimit        uint32   `default:"1000" help:"Calls a second for each caller; 0 is no limit."`
	MaxInFlight      uint32   `default:"1024" help:"Calls in progress at once; more are refused."`
	TrustedProxies   []string `placeholder:"CIDR" help:"Addresses or ranges whose X-Forwarded-For is believed."`
}

func (f listenFlags) http() server.HTTP {
	return server.HTTP{
		Listen:           f.Listen,
		CertFile:         f.TLSCert,
		KeyFile:          f.TLSKey,
		AllowOrigins:     f.AllowOrigin,
		MetricsListen:    f.MetricsListen,
		DrainDelay:       time.Duration(f.DrainDelay),
		MaxConnectionAge: time.Duration(f.MaxConnectionAge),
	}
}

type mcpFlags struct {
	ReadOnly         bool      `help:"Refuse every write made through MCP."`
	NoDeletes        bool      `help:"Refuse every delete made through MCP."`
	Allowance        allowance `placeholder:"N|none" help:"Let each user change N folders an hour through MCP; a write past that waits for approval. The default is 100 for stdio, and otherwise none. It never lifts an agent token's own."`
	ConfirmAbove     uint32    `default:"100" help:"Ask an agent to confirm a query or recursive write that reaches more folders; 0 never asks."`
	InstructionsFile string    `placeholder:"FILE" help:"Add this text to the instructions that agents get."`
	Extensions       string    `placeholder:"FILE" help:"Offer the tools of the MCP servers listed in this JSON file."`
}

// allowance is a number of folders or "none". Its zero value is a flag that was not given.
type allowance struct {
	folders *int
	none    bool
}

func (a *allowance) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "none") {
		*a = allowance{none: true}
		return nil
	}
	folders, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not an allowance; give a number of folders, or none", text)
	}
	*a = allowance{folders: new(int(folders))}
	return nil
}

type mcpHTTPFlags struct {
	AllowQueryToken bool   `help:"Also take a token from ?access_token=, as Directus does."`
	PublicURL       string `placeholder:"URL" help:"The base URL by which clients know this server, behind a proxy."`
}

// load reads the files that the flags name. The caller stops the extensions when it is done.
func (f mcpFlags) load(web mcpHTTPFlags, logger *slog.Logger) (config gateway.Config, stop func(), err error) {
	config = gateway.Config{
		ReadOnly: f.ReadOnly, NoDeletes: f.NoDeletes, ConfirmAbove: zeroIsOff(f.ConfirmAbove),
		Allowance: f.Allowance.folders, NoAllowance: f.Allowance.none,
		AllowQueryToken: web.AllowQueryToken, PublicURL: web.PublicURL, Logger: logger,
	}
	if f.InstructionsFile != "" {
		text, err := textfile.Read(f.InstructionsFile)
		if err != nil {
			return config, nil, fmt.Errorf("--instructions-file: %w", err)
		}
		config.Instructions = string(text)
	}
	if f.Extensions == "" {
		return config, func() {}, nil
	}
	config.Hooks = &gateway.Hooks{}
	running, err := extensions.Load(f.Extensions, config.Hooks, logger)
	if err != nil {
		return config, nil, fmt.Errorf("--extensions: %w", err)
	}
	return config, func() {
		if err := running.Close(); err != nil {
			logger.Warn("stopping the extensions", "cause", err)
		}
	}, nil
}

// zeroIsOff turns a flag's 0 into the negative number that means "off" in a config.
func zeroIsOff(n uint32) int {
	if n == 0 {
		return -1
	}
	return int(n)
}

func parseProxies(texts []string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if addr, err := netip.ParseAddr(text); err == nil {
			prefixes = append(prefixes, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix)
		} else {
			return nil, fmt.Errorf("--trusted-proxies: %q is not an address or a range; "+
				"write it like 10.0.0.7 or 10.0.0.0/8", text)
		}
	}
	return prefixes, nil
}

// reachable turns an address that stands for every interface into one that can be called.
func reachable(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return listen
}
