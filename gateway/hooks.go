package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Hooks holds a gateway's custom tools, and the listeners to its three events. Its zero value is
// ready to use. Fill it in before the gateway is made.
//
// A call goes to the listeners of its tool, then to those of every call, then to the tool's
// handler. The first answer wins. An error, a panic or a time-out in any of them fails the call.
type Hooks struct {
	// Timeout bounds each listener and list filter. The default is 30 seconds.
	Timeout time.Duration

	tools   []Tool
	filters []ListFilter
	onTool  map[string][]Handler
	onCall  []Handler
}

// Handler answers a call. As a listener, it may return nil and no error to pass the call on.
//
// The caller sees an error that came from Errorf or from the service. Any other is logged, and
// shown as INTERNAL.
type Handler func(ctx context.Context, call *Call) (*Result, error)

// ListFilter returns the tools that a caller gets. It may change the slice that it is given.
type ListFilter func(ctx context.Context, caller *Caller, tools []Tool) ([]Tool, error)

// Add offers tools to every caller, beside the built-in ones.
func (h *Hooks) Add(tools ...Tool) { h.tools = append(h.tools, tools...) }

// OnList listens to mcp.tools.list. Filters run in order, and before every call too: a tool that
// they leave out cannot be called.
func (h *Hooks) OnList(filter ListFilter) { h.filters = append(h.filters, filter) }

// OnTool listens to <tool>.mcp.tools.call: the calls of one tool.
func (h *Hooks) OnTool(tool string, listener Handler) {
	if h.onTool == nil {
		h.onTool = map[string][]Handler{}
	}
	h.onTool[tool] = append(h.onTool[tool], listener)
}

// OnCall listens to mcp.tools.call: every call that its tool's own listeners passed on.
func (h *Hooks) OnCall(listener Handler) { h.onCall = append(h.onCall, listener) }

// Errorf makes an error that the caller sees, with the reason as its code. The message should say
// how to repair the call.
func Errorf(reason folderv1.Reason, format string, args ...any) error {
	return fault.Reason(reason).Errorf(format, args...)
}

// with returns a checked copy that has the built-in tools too.
func (h *Hooks) with(builtIn ...Tool) (Hooks, error) {
	for i := range builtIn {
		builtIn[i].builtIn = true
	}
	all := Hooks{
		Timeout: cmp.Or(h.Timeout, wire.CallTimeout),
		tools:   slices.Concat(builtIn, h.tools),
		filters: slices.Clone(h.filters),
		onTool:  map[string][]Handler{},
		onCall:  slices.Clone(h.onCall),
	}
	problems := []error{checkTools(all.tools)}
	for name, listeners := range h.onTool {
		all.onTool[name] = slices.Concat(listeners, h.onCall)
		// A guard on a misspelt name would guard nothing. A filter, though, may yet add the tool.
		if len(h.filters) == 0 && !slices.ContainsFunc(all.tools, named(name)) {
			problems = append(problems,
				fmt.Errorf("there is a listener for the tool %q, but no such tool; check its spelling", name))
		}
	}
	for _, tool := range all.tools {
		if tool.Handler == nil && len(all.listeners(tool.Name)) == 0 {
			problems = append(problems, fmt.Errorf("nothing answers the tool %q; give it a Handler", tool.Name))
		}
	}
	return all, errors.Join(problems...)
}

// listeners returns a tool's listeners and then the generic ones, of a copy that with has made.
func (h *Hooks) listeners(tool string) []Handler {
	if listeners, ok := h.onTool[tool]; ok {
		return listeners
	}
	return h.onCall
}
