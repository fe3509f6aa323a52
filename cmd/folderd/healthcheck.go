package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"
)

type healthcheckCmd struct {
	// In a gateway's container FOLDERD_URL names the service, which is not the process to check.
	URL     string `env:"FOLDERD_HEALTHCHECK_URL" placeholder:"URL" help:"The server's base URL (default: made from --listen and --tls-cert)."`
	Listen  string `default:"127.0.0.1:8080" help:"The server's own --listen."`
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"The server's own --tls-cert; if set, use https."`
}

func (healthcheckCmd) Help() string {
	return `Exits with 0 if /readyz says so. It is for a container that has no shell: given the server's environment, it needs no flags. It sends no token, and does not verify a certificate.

Example:

	folderd healthcheck --url http://127.0.0.1:8080`
}

func (cmd *healthcheckCmd) Run(ctx context.Context, c *console) error {
	base := strings.TrimSuffix(strings.TrimSuffix(cmd.URL, "/"), "/readyz")
	switch {
	case base != "":
	case cmd.TLSCert != "":
		base = "https://" + reachable(cmd.Listen)
	default:
		base = "http://" + reachable(cmd.Listen)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("--url must look like http://127.0.0.1:8080: %w", err)
	}
	// A certificate names the public host, not the loopback address on which a probe calls.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	probe := http.Client{Timeout: 5 * time.Second, Transport: transport}
	defer probe.CloseIdleConnections()
	response, err := probe.Do(request)
	if err != nil {
		return fmt.Errorf("not ready: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s/readyz answers %s; the server's log says why", base, response.Status)
	}
	c.printf("ready")
	return nil
}
