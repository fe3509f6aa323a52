// Package gateway offers the folder service to AI agents over MCP.
//
// It only translates: tool arguments become typed requests, which it sends through
// the generated client in the caller's name. [Hooks] adds tools, and listens to calls.
package gateway

import (
	"cmp"
	_ "embed"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"connectrpc.com/connect/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// Config configures a gateway. Its zero value works.
type Config struct {
	// Hooks adds tools and listeners. New takes a copy, so later additions have no effect.
	Hooks *Hooks
	// ReadOnly refuses every write, whichever tool makes it.
	ReadOnly bool
	// NoDeletes refuses every write that would delete a folder, whichever tool makes it.
	NoDeletes bool
	// Allowance, if set, is how many folders each user may change through MCP in any 60 minutes without
	// a person's approval. With 0, every write is a proposal. It does not bind a token's own RPCs, as an
	// agent token's allowance does.
	Allowance *int
	// NoAllowance keeps ServeStdio from treating its client as an agent, whose allowance is 100 by default.
	// An agent's token or a JWT keeps its own.
	NoAllowance bool
	// ProposalFlags, if set, has each proposal name the commands that show and approve it. It holds the flags
	// that lead those commands to this tree, such as "--database /data/folderd.db".
	ProposalFlags string
	// AllowQueryToken also takes the token from ?access_token=, which MCP forbids.
	AllowQueryToken bool
	// ConfirmAbove is how many folders a query or recursion may reach before the write must be
	// confirmed. 0 means 100, and below 0 no write must.
	ConfirmAbove int
	// Instructions is added to what the server tells a model about its tools.
	Instructions string
	// PublicURL is the base URL at which clients reach the gateway. By default each request says.
	PublicURL string
	// Issuer is the OIDC issuer to name in protected-resource metadata. Without one there is none.
	Issuer string
	// Scopes are the OAuth scopes that a client is told to ask the Issuer for, in a 401 and in the metadata.
	Scopes []string
	// RateLimit is the calls a second allowed to each caller. 0 means 1,000, and below 0 no limit.
	RateLimit int
	// MaxInFlight bounds the calls in progress; more are refused at once. The default is 1,024.
	MaxInFlight int
	// TrustedProxies are the peers whose X-Forwarded-For is believed.
	TrustedProxies []netip.Prefix
	// TrustedOrigins are the origins, other than its own, from which it accepts a browser's requests.
	// Package server sets them from HTTP.AllowOrigins, and sends the CORS headers that a browser also needs.
	TrustedOrigins []string
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Metrics, if set, gets the rate, errors and latency of each tool.
	Metrics prometheus.Registerer
}

// Gateway serves MCP over HTTP and stdio.
type Gateway struct {
	config       Config
	publicURL    *url.URL
	confirmAbove int64 // as the service takes it, where 0 never asks
	hooks        Hooks // with the built-in tools first

	// These act as the caller that their context names, so one of each serves every call.
	folders   folderv1connect.FolderServiceClient
	files     folderv1connect.FileServiceClient
	access    folderv1connect.AccessServiceClient
	proposals folderv1connect.ReviewServiceClient
	// self carries the gateway's token and speaks for no one.
	self folderv1connect.AccessServiceClient

	tokens  *tokenChecker
	rate    *limit.Rate
	slots   *limit.Slots
	calls   *telemetry.Calls
	origins http.CrossOriginProtection
	mcp     *protocol
}

//go:embed prompts/instructions.md
var instructions string

// New makes a gateway to a service, to which it sends token: a delegate token, unless ServeStdio
// says otherwise. It calls nothing yet. A mistake in the hooks is an error here.
func New(service connect.Transport, token string, config Config) (*Gateway, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	publicURL, err := weburl.ParsePublic(config.PublicURL)
	if err != nil {
		return nil, err
	}
	g := &Gateway{config: config, publicURL: publicURL, confirmAbove: int64(max(cmp.Or(config.ConfirmAbove, 100), 0))}
	for _, origin := range config.TrustedOrigins {
		if err := g.origins.AddTrustedOrigin(origin); err != nil {
			return nil, err
		}
	}
	if config.Allowance != nil && *config.Allowance < 0 {
		return nil, fmt.Errorf("the allowance cannot be %d; give 0 or more, or leave it nil", *config.Allowance)
	}
	g.hooks, err = cmp.Or(config.Hooks, &Hooks{}).with(
		foldersTool(), treeTool(), surveyTool(), filesTool(), planTool(), draftTool(), historyTool(), undoTool())
	if err != nil {
		return nil, err
	}

	bound := connect.NewClient(service, asCaller, dial.Bearer(token))
	g.folders = folderv1connect.NewFolderServiceClient(bound)
	g.files = folderv1connect.NewFileServiceClient(bound)
	g.access = folderv1connect.NewAccessServiceClient(bound)
	g.proposals = folderv1connect.NewReviewServiceClient(bound)
	g.self = folderv1connect.NewAccessServiceClient(connect.NewClient(service, dial.Bearer(token)))
	g.tokens = newTokenChecker(g.self)
	g.rate = limit.NewRate(config.RateLimit)
	g.slots = limit.NewSlots("tool calls", config.MaxInFlight)
	g.calls = telemetry.NewCalls("tool", config.Logger, config.Metrics)
	g.mcp = newProtocol(g, strings.TrimSpace(instructions+"\n"+config.Instructions))
	return g, nil
}
