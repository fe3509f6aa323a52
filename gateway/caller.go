package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// Caller is the authenticated user for whom a hook runs.
type Caller struct {
	gateway   *Gateway
	who       *identity
	requestID string
	tool      string
	via       string // the tool that the client called, which may have invoked this one
	depth     int    // how many invocations lie between the two

	mayHaveWritten *atomic.Bool // shared with the tools that this one invokes
}

type callerKey struct{}

// Accountability says who calls, and from where. It is a copy, so changing it gains nothing.
func (c *Caller) Accountability() *folderv1.Accountability {
	return proto.CloneOf(c.who.accountability)
}

// Tool is the name of the tool being called. It is empty when the caller only asks for the list.
func (c *Caller) Tool() string { return c.tool }

// Logger returns a logger whose lines name the call.
func (c *Caller) Logger() *slog.Logger {
	a := c.who.accountability
	return c.gateway.config.Logger.With(
		"tool", c.tool, "tenant", a.GetTenant(), "user", a.GetUser(), "request_id", c.requestID)
}

// Folders returns a client with the caller's rights and the gateway's restrictions. Its calls need
// the context that the hook was given, or one derived from it.
func (c *Caller) Folders() folderv1connect.FolderServiceClient { return c.gateway.folders }

// Access is like Folders, for AccessService.
func (c *Caller) Access() folderv1connect.AccessServiceClient { return c.gateway.access }

// Headers returns what another process must send, beside a delegate token of its own, to call the
// service as Folders does. It holds no secret.
func (c *Caller) Headers(ctx context.Context) http.Header {
	c.mayHaveWritten.Store(true) // the gateway cannot see what the other process does
	var h connect.Header
	wire.Delegate(&h, c.who.accountability, c.who.credential)
	c.addCallHeaders(ctx, &h)
	return maps.Collect(h.All())
}

func (c *Caller) addCallHeaders(ctx context.Context, h *connect.Header) {
	h.Set(wire.RequestID, c.requestID)
	if c.via != "" {
		h.Set(wire.Tool, c.via)
	}
	var restrictions []string
	switch config := &c.gateway.config; {
	case config.ReadOnly:
		restrictions = append(restrictions, wire.ReadOnly)
	case config.NoDeletes:
		restrictions = append(restrictions, wire.NoDeletes)
	}
	if c.who.agent {
		restrictions = append(restrictions, wire.Agent)
	}
	if len(restrictions) > 0 {
		h.Set(wire.Restrict, strings.Join(restrictions, ","))
	}
	if allowance := c.gateway.config.Allowance; allowance != nil {
		h.Set(wire.Allowance, strconv.Itoa(*allowance))
	}
	telemetry.Inject(ctx, h)
}

// resolveUser returns the caller's name for $CURRENT_USER, and any other name as it is.
func (c *Caller) resolveUser(name string) string {
	if name == "$CURRENT_USER" {
		return c.who.accountability.GetUser()
	}
	return name
}

// asCaller makes an RPC in the name of the caller that its context names.
func asCaller(next connect.ClientFunc) connect.ClientFunc {
	return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
		c, ok := ctx.Value(callerKey{}).(*Caller)
		if !ok {
			return nil, fault.From(fmt.Errorf("a hook called %s without the context that it was given", spec.Procedure))
		}
		c.noteRPC(ctx, spec)
		// The call gets new headers, which the hook can reach neither before nor after it.
		ctx, info := connect.NewClientContext(ctx)
		info.Spec = spec
		if !c.who.ownsToken {
			wire.Delegate(info.RequestHeader(), c.who.accountability, c.who.credential)
		}
		c.addCallHeaders(ctx, info.RequestHeader())
		return next(ctx, spec)
	}
}

// Call is one call of a tool.
type Call struct {
	*Caller
	// Arguments fit the tool's input schema, and are as encoding/json decodes them, with numbers as
	// json.Number. A listener may change them; they are checked again before the next one runs.
	Arguments map[string]any
}

// Invoke calls a tool as if the caller had: the list filters, checks and listeners all apply. The
// arguments are anything that marshals to a JSON object.
func (c *Call) Invoke(ctx context.Context, tool string, arguments any) (*Result, error) {
	const maxDepth = 8
	if c.depth == maxDepth {
		return nil, errors.New("tools invoke each other in a loop, through " + tool)
	}
	raw, err := jsonvalue.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	inner := *c.Caller
	inner.tool = tool
	inner.depth = c.depth + 1
	ctx = context.WithValue(ctx, callerKey{}, &inner)
	tools, err := inner.tools(ctx)
	if err != nil {
		return nil, err
	}
	found, err := findTool(tools, tool)
	if err != nil {
		return nil, err
	}
	return inner.dispatch(ctx, found, raw)
}
