package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"
)

// A directCall is a well-formed tools/call over HTTP, which is nearly all that a gateway is sent.
//
// For each request the SDK makes a session and decodes the body several times, which is over a third
// of a small call's cost. So these are answered here. All else, and so every protocol error, is the SDK's.
type directCall struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      struct {
			Revision     string                  `json:"io.modelcontextprotocol/protocolVersion"`
			Client       *mcp.Implementation     `json:"io.modelcontextprotocol/clientInfo"`
			Capabilities *mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

const statelessRevision = "2026-07-28"

var (
	earlierRevisions = []string{"", "2025-03-26", "2025-06-18", "2025-11-25"}
	plainID          = regexp.MustCompile(`^(\d{1,15}|"[\w.:-]{1,128}")$`)
)

func parseDirect(h http.Header, body []byte) (call directCall, ok bool) {
	rest, err := fastjson.Parse(body, &call, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	if err != nil || len(rest) > 0 || call.JSONRPC != "2.0" || call.Method != "tools/call" || call.Params.Name == "" || !plainID.Match(call.ID) {
		return call, false
	}
	revision, meta := h.Get("Mcp-Protocol-Version"), call.Params.Meta
	if revision == statelessRevision {
		return call, meta.Revision == revision && meta.Capabilities != nil && h.Get("Mcp-Method") == call.Method && h.Get("Mcp-Name") == call.Params.Name
	}
	return call, slices.Contains(earlierRevisions, revision) && meta.Revision == ""
}

func (p *protocol) serveDirect(ctx context.Context, w http.ResponseWriter, call *directCall) {
	var result toolResult
	if call.Params.Meta.Revision == statelessRevision {
		result.ResultType, result.Meta = complete, mcp.Meta{mcp.MetaKeyServerInfo: p.self}
	} else { // in the earlier revisions, hanging up does not cancel a call
		ctx = context.WithoutCancel(ctx)
	}
	result.answer = p.gateway.callTool(ctx, ctx.Value(identityKey{}).(*identity), call.Params.Name, call.Params.Arguments)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	_, _ = w.Write(mustMarshal(struct { // the client may be gone
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  *toolResult     `json:"result"`
	}{call.JSONRPC, call.ID, &result}))
}
