package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
)

// Logs and metrics use these names for what is not a call of a known tool. No tool can have them.
const (
	unknownTool = "(unknown)"
	listing     = "(list)"
)

// callTool takes a tools/call from an authenticated client to its answer. Only a call of a tool that the
// client does not have is a protocol error.
func (g *Gateway) callTool(ctx context.Context, who *identity, name string, arguments []byte) (answer, *jsonrpc.Error) {
	ctx, done := g.tokens.whileWanted(ctx, who)
	defer done()
	var reply answer
	var missing bool
	failure := g.serve(ctx, who, unknownTool, func(ctx context.Context, c *Caller, observed *telemetry.Call) error {
		c.tool = name
		tools, err := c.tools(ctx)
		if err != nil {
			return err
		}
		tool, err := findTool(tools, name)
		missing = err != nil
		if missing {
			return err
		}
		c.via = name
		observed.Name = name
		result, err := c.dispatch(ctx, tool, arguments)
		if err != nil {
			return c.explain(err, tool, arguments)
		}
		reply, err = result.answer()
		return err
	})
	switch {
	case missing:
		return reply, &jsonrpc.Error{
			Code: jsonrpc.CodeInvalidParams, Message: failure.Error(), Data: encodeFailure(failure),
		}
	case failure != nil:
		return failed(failure), nil
	}
	return reply, nil
}

// explain adds to a tool's refusal what only the gateway knows.
func (c *Caller) explain(err error, tool *Tool, raw []byte) error {
	if flags := c.gateway.config.ProposalFlags; flags != "" && fault.ApprovalRequired.Is(err) {
		err = withProposalCommands(*fault.From(err), flags)
	}
	if !tool.builtIn || isUncertain(err) {
		return err
	}
	value, _ := jsonvalue.Decode(raw) // arguments that do not decode count as a write's
	arguments, _ := value.(map[string]any)
	failure := *fault.From(err) // a copy, since a hook may return one error many times
	redirect(&failure, tool.Name, arguments)
	if !tool.onlyReads(arguments) {
		c.addNoChangeNote(&failure)
	}
	return &failure
}

func (g *Gateway) listTools(ctx context.Context, who *identity) (tools []Tool, failure *fault.Error) {
	failure = g.serve(ctx, who, listing, func(ctx context.Context, c *Caller, _ *telemetry.Call) (err error) {
		tools, err = c.tools(ctx)
		return err
	})
	return tools, failure
}

// serve does some work for a client, within its limits, and records it.
func (g *Gateway) serve(
	ctx context.Context, who *identity, name string, work func(context.Context, *Caller, *telemetry.Call) error,
) (failure *fault.Error) {
	c := &Caller{gateway: g, who: who, requestID: who.requestID, mayHaveWritten: new(atomic.Bool)}
	if c.requestID == "" {
		c.requestID = telemetry.RequestID("")
	}
	ctx, observed := g.calls.Start(context.WithValue(ctx, callerKey{}, c), name, c.requestID)
	observed.Tenant = who.accountability.GetTenant()
	observed.User = who.accountability.GetUser()
	if err := g.rate.Allow(observed.Tenant, observed.User); err != nil {
		return observed.End(ctx, err)
	}
	if err := g.slots.Take(observed.Tenant); err != nil {
		return observed.End(ctx, err)
	}
	defer g.slots.Release(observed.Tenant)
	defer func() { // Tool.Reads and a result's MarshalJSON are hooks' code too
		if p := recover(); p != nil {
			failure = observed.End(ctx, panicked(p))
		}
	}()
	return observed.End(ctx, work(ctx, c, observed))
}

// tools returns the caller's list, which must not be changed.
func (c *Caller) tools(ctx context.Context) ([]Tool, error) {
	hooks := &c.gateway.hooks
	if len(hooks.filters) == 0 {
		return hooks.tools, nil
	}
	tools := hooks.tools
	for _, filter := range hooks.filters {
		own := slices.Clone(tools)
		for i := range own {
			own[i].Keywords = slices.Clone(own[i].Keywords)
		}
		var err error
		tools, err = runHook(ctx, hooks.Timeout, func(ctx context.Context) ([]Tool, error) {
			return filter(ctx, c, own)
		})
		if err != nil {
			return nil, err
		}
	}
	return tools, checkTools(tools)
}

// findTool returns a tool from the caller's list, so one that a list filter hides counts as missing.
func findTool(tools []Tool, name string) (*Tool, error) {
	if i := slices.IndexFunc(tools, named(name)); i >= 0 {
		return &tools[i], nil
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return nil, fault.NotFound.Errorf("there is no tool %s", fault.Quote(name)).
		WithRepair("use one of: %s", strings.Join(names, ", "))
}

// dispatch offers a call to each listener, and then to the tool.
func (c *Caller) dispatch(ctx context.Context, tool *Tool, arguments []byte) (*Result, error) {
	hooks := &c.gateway.hooks
	for _, listener := range hooks.listeners(tool.Name) {
		call, err := c.check(tool, arguments)
		if err != nil {
			return nil, err
		}
		if result, err := call.runHook(ctx, hooks.Timeout, listener); result != nil || err != nil {
			return result, err
		}
		arguments, err = jsonvalue.Marshal(call.Arguments)
		if err != nil {
			return nil, err
		}
	}
	call, err := c.check(tool, arguments)
	if err != nil {
		return nil, err
	}
	run := call.runHook
	if tool.builtIn && len(hooks.filters) == 0 { // A list filter may have replaced its handler.
		run = call.runBuiltIn
	}
	if tool.Handler != nil {
		if result, err := run(ctx, cmp.Or(tool.Timeout, wire.CallTimeout), tool.Handler); result != nil || err != nil {
			return result, err
		}
	}
	return nil, fmt.Errorf("nothing answered the call of %q", tool.Name)
}

// check makes a call of arguments that fit the tool, and that the gateway's settings allow.
func (c *Caller) check(tool *Tool, raw []byte) (*Call, error) {
	if len(raw) > wire.MaxRequestBytes {
		return nil, errTooLarge()
	}
	arguments, err := tool.Input.node().Read(raw)
	if err != nil {
		return nil, err
	}
	// The service refuses writes to folders by itself. This covers what a tool keeps elsewhere.
	if c.gateway.config.ReadOnly && !tool.onlyReads(arguments) {
		return nil, fault.Forbidden.Errorf("this server is read-only (--read-only)").
			WithRepair("only read, or ask its operator")
	}
	return &Call{Caller: c, Arguments: arguments}, nil
}
