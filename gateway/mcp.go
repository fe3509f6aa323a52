package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway/internal/message"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/release"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
)

// protocol speaks MCP. No tool is registered with the SDK, because the list depends on the caller.
type protocol struct {
	gateway  *Gateway
	self     *mcp.Implementation
	server   *mcp.Server
	handler  http.Handler
	inFlight cancellable
}

func newProtocol(g *Gateway, instructions string) *protocol {
	p := &protocol{gateway: g, self: &mcp.Implementation{Name: "folderd", Version: release.Version()}}
	p.inFlight.requests = map[callKey][]*context.CancelCauseFunc{}
	p.server = mcp.NewServer(p.self, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}},
	})
	p.server.AddReceivingMiddleware(p.route)
	serverFor := func(*http.Request) *mcp.Server { return p.server }
	p.handler = mcp.NewStreamableHTTPHandler(serverFor, &mcp.StreamableHTTPOptions{
		Stateless:                  true,
		JSONResponse:               true,
		MaxRequestBodyBytes:        wire.MaxRequestBytes,
		DisableLocalhostProtection: true, // Gateway.isDNSRebinding does this, and knows the public URL
	})
	return p
}

// serveHTTP takes a copy of a request whose sender accepts JSON.
func (p *protocol) serveHTTP(w http.ResponseWriter, r *http.Request, who *identity, body message.Envelope) {
	var done func()
	who.present, done = p.inFlight.track(w, r, who, body)
	defer done()
	if tokens := progressTokens(r.Header, body); len(tokens) > 0 {
		serveWithProgress(w, tokens, func(w http.ResponseWriter) { p.serveJSON(w, r, who, body) })
		return
	}
	p.serveJSON(w, r, who, body)
}

func (p *protocol) serveJSON(w http.ResponseWriter, r *http.Request, who *identity, body message.Envelope) {
	if call, ok := parseDirect(r.Header, body); ok {
		p.serveDirect(r.Context(), w, who, &call)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body.Raw))
	// The SDK insists on both types, though it only ever answers with the first.
	if both := "application/json, text/event-stream"; r.Header.Get("Accept") != both {
		r.Header = r.Header.Clone()
		r.Header.Set("Accept", both)
	}
	p.handler.ServeHTTP(w, r)
}

func (p *protocol) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		who := ctx.Value(identityKey{}).(*identity)
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			if token := request.Params.GetProgressToken(); token != nil && who.onStdio() {
				defer every(progressInterval, func(elapsed time.Duration) {
					_ = request.Session.NotifyProgress(ctx, progress(token, elapsed)) // the client may be gone
				})()
			}
			traced := continueTrace(ctx, request.Params.Meta)
			answer, refusal := p.gateway.callTool(traced, who, request.Params.Name, request.Params.Arguments)
			if refusal != nil {
				return nil, refusal
			}
			return &toolResult{answer: answer, ResultType: resultType(request.Params.Meta)}, nil
		case *mcp.ListToolsRequest, *mcp.ListPromptsRequest, *mcp.GetPromptRequest:
			tools, failure := p.gateway.listTools(ctx, who)
			if failure != nil {
				return nil, &jsonrpc.Error{
					Code:    jsonrpc.CodeInternalError,
					Message: failure.Error(),
					Data:    encodeFailure(failure),
				}
			}
			return describe(request, tools)
		}
		return next(ctx, method, request)
	}
}

// continueTrace continues the trace that a call's _meta names. Over stdio there is no other place
// for it, and over HTTP it takes precedence over the headers.
func continueTrace(ctx context.Context, meta mcp.Meta) context.Context {
	parent, named := meta["traceparent"].(string)
	if !named {
		return ctx
	}
	state, _ := meta["tracestate"].(string)
	return telemetry.Extract(ctx, http.Header{"Traceparent": {parent}, "Tracestate": {state}})
}

// The SDK's own types for these two results cannot be marked complete from outside it.
type (
	toolResult struct {
		mcp.ResultBase
		answer
		ResultType string `json:"resultType,omitempty"`
	}
	promptResult struct {
		mcp.ResultBase
		Description string               `json:"description,omitempty"`
		Messages    []*mcp.PromptMessage `json:"messages"`
		ResultType  string               `json:"resultType,omitempty"`
	}
)

// resultType is required from revision 2026-07-28, whose requests name their revision in _meta.
func resultType(meta mcp.Meta) string {
	if meta[mcp.MetaKeyProtocolVersion] == nil {
		return ""
	}
	return complete
}

const complete = "complete"

// describe answers a request about the caller's tools or prompts.
func describe(request mcp.Request, tools []Tool) (mcp.Result, error) {
	private := mcp.Cacheable{CacheScope: "private"}
	switch request := request.(type) {
	case *mcp.GetPromptRequest:
		title, text, found := promptText(tools, request.Params.Name, request.Params.Arguments)
		if !found {
			problem := "there is no prompt " + fault.Quote(request.Params.Name) + "; see prompts/list"
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: problem}
		}
		return &promptResult{
			Description: title,
			Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}},
			ResultType:  resultType(request.Params.Meta),
		}, nil
	case *mcp.ListPromptsRequest:
		return &mcp.ListPromptsResult{Cacheable: private, Prompts: listPrompts(tools)}, nil
	}
	definitions := make([]*mcp.Tool, len(tools))
	for i, tool := range tools {
		definitions[i] = definition(tool)
	}
	return &mcp.ListToolsResult{Cacheable: private, Tools: definitions}, nil
}

func definition(tool Tool) *mcp.Tool {
	d := &mcp.Tool{Name: tool.Name, Title: tool.Title, Description: tool.Prompt, InputSchema: tool.Input}
	d.Annotations = &mcp.ToolAnnotations{
		ReadOnlyHint:    tool.ReadOnly,
		DestructiveHint: new(!tool.ReadOnly && !tool.Additive),
		IdempotentHint:  tool.ReadOnly || tool.Idempotent,
		OpenWorldHint:   new(tool.OpenWorld),
	}
	if tool.Output.root != nil {
		d.OutputSchema = tool.Output
	}
	if len(tool.Keywords) > 0 {
		d.Meta = mcp.Meta{"folderd/keywords": tool.Keywords}
	}
	return d
}
