package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/message"
)

// A directCall is a well-formed tools/call over HTTP, which is nearly all that a gateway is sent.
//
// For each request the SDK makes a session and decodes the body several times, which doubles the cost
// of a small call. So these are answered here. All else, and so every malformed request, is the SDK's.
type directCall struct {
	id, arguments json.RawMessage
	name          string
	revision      string // from _meta
	meta          mcp.Meta
}

const statelessRevision = "2026-07-28"

var (
	earlierRevisions = []string{"", "2025-03-26", "2025-06-18", "2025-11-25"}
	plainID          = regexp.MustCompile(`^(\d{1,15}|"[\w.:-]{1,128}")$`)
)

func parseDirect(h http.Header, m message.Envelope) (call directCall, ok bool) {
	call.id = m.Members["id"]
	call.arguments = m.Params["arguments"]
	if string(m.Members["jsonrpc"]) != `"2.0"` || string(m.Members["method"]) != `"tools/call"` ||
		!plainID.Match(call.id) {
		return call, false
	}
	var meta map[string]json.RawMessage
	var client *mcp.Implementation
	var capabilities *mcp.ClientCapabilities
	wellTyped := fits(m.Params["name"], &call.name) &&
		fits(m.Params["_meta"], &call.meta) && fits(m.Params["_meta"], &meta) &&
		fits(meta[mcp.MetaKeyProtocolVersion], &call.revision) && fits(meta[mcp.MetaKeyClientInfo], &client) &&
		fits(meta[mcp.MetaKeyClientCapabilities], &capabilities)
	if !wellTyped || call.name == "" {
		return call, false
	}
	revision := h.Get("Mcp-Protocol-Version")
	if revision == statelessRevision {
		return call, call.revision == revision && capabilities != nil &&
			h.Get("Mcp-Method") == "tools/call" && h.Get("Mcp-Name") == call.name
	}
	return call, slices.Contains(earlierRevisions, revision) && call.revision == ""
}

// fits decodes a member that may be absent.
func fits(member json.RawMessage, pointer any) bool {
	return member == nil || json.Unmarshal(member, pointer) == nil
}

func (p *protocol) serveDirect(ctx context.Context, w http.ResponseWriter, who *identity, call *directCall) {
	var result toolResult
	if call.revision == statelessRevision {
		result.ResultType = complete
		result.Meta = mcp.Meta{mcp.MetaKeyServerInfo: p.self}
	}
	reply := struct {
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Result  *toolResult     `json:"result,omitempty"`
		Error   *jsonrpc.Error  `json:"error,omitempty"`
	}{JSONRPC: "2.0", ID: call.id}
	result.answer, reply.Error = p.gateway.callTool(continueTrace(ctx, call.meta), who, call.name, call.arguments)
	if errors.Is(context.Cause(who.present), errWithdrawn) {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	if reply.Error == nil {
		reply.Result = &result
	} else if call.revision == statelessRevision {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.Write(jsonvalue.MustMarshal(reply)) // the client may be gone
}
