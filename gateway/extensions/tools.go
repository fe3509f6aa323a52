package extensions

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// adopt makes the extension's definitions its tools.
func (e *extension) adopt(definitions []*mcp.Tool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	tools := []gateway.Tool{}
	known := map[string]gateway.Tool{}
	for _, definition := range definitions {
		source, _ := json.Marshal(definition) // it came from JSON
		tool, unchanged := e.definitions[string(source)]
		if !unchanged {
			var err error
			if tool, err = e.toolOf(definition); err != nil {
				e.logger.Error("leaving out a tool", "tool", definition.Name, "cause", err)
				continue
			}
		}
		tools = append(tools, tool)
		known[string(source)] = tool
	}
	e.tools = tools
	e.definitions = known
}

func (e *extension) toolOf(d *mcp.Tool) (gateway.Tool, error) {
	hints := cmp.Or(d.Annotations, &mcp.ToolAnnotations{})
	tool := gateway.Tool{
		Name:       d.Name,
		Title:      cmp.Or(d.Title, hints.Title),
		Prompt:     fmt.Sprintf("%.2047s", cmp.Or(d.Description, d.Title, d.Name)),
		ReadOnly:   hints.ReadOnlyHint,
		Idempotent: hints.IdempotentHint,
		Additive:   hints.DestructiveHint != nil && !*hints.DestructiveHint,
		OpenWorld:  hints.OpenWorldHint == nil || *hints.OpenWorldHint,
		Handler:    e.call,
		Timeout:    e.timeout + time.Second, // so that call notices first, and ends a link that hangs
	}
	var err error
	if tool.Input, _, err = narrow(d.InputSchema); err != nil {
		return tool, err
	}
	tool.Input = tool.Input.CheckedBy(validator(d.InputSchema))
	// Results need not fit a narrowed schema, and a client would refuse those that did not.
	if output, exact, err := narrow(d.OutputSchema); err == nil && exact {
		tool.Output = output
	}
	return tool, tool.Check()
}

func (e *extension) call(ctx context.Context, call *gateway.Call) (*gateway.Result, error) {
	select {
	case e.inFlight <- struct{}{}:
		defer func() { <-e.inFlight }()
	default:
		return nil, gateway.Errorf(folderv1.Reason_REASON_UNAVAILABLE,
			"the extension %q has %d calls in flight, which is its limit; retry shortly", e.name, maxInFlight)
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	reply, err := e.send(ctx, call)
	if errors.Is(err, mcp.ErrSessionMissing) { // it was restarted, and refused the call unread
		reply, err = e.send(ctx, call)
	}
	if err == nil {
		return resultOf(reply)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, err
	}
	call.Logger().Error("the extension failed", "extension", e.name, "cause", err)
	if ctx.Err() != nil {
		return nil, gateway.Errorf(folderv1.Reason_REASON_TIMEOUT,
			"the extension %q did not answer within %v; "+
				"the next call starts it again, but check whether this one took effect", e.name, e.timeout)
	}
	return nil, gateway.Errorf(folderv1.Reason_REASON_UNAVAILABLE,
		"the extension %q is down; the next call starts it again, but check whether this one took effect", e.name)
}

// send makes one call. If no reply comes, the link is broken, and send ends it.
func (e *extension) send(ctx context.Context, call *gateway.Call) (*jsonrpc.Response, error) {
	l := e.link()
	select {
	case <-l.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.session == nil {
		return nil, errors.New("it did not start")
	}
	// A write to a process that has stopped reading ends only when the process does.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			l.kill()
		}
	})()
	var raw rawReply
	params := &mcp.CallToolParams{Name: call.Tool(), Arguments: call.Arguments, Meta: meta(ctx, call)}
	_, err := l.session.CallTool(context.WithValue(ctx, rawReplyKey{}, &raw), params)
	if reply := raw.get(); reply != nil {
		return reply, nil
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		l.kill()
	}
	return nil, cmp.Or(err, errors.New("its reply could not be read"))
}

func resultOf(reply *jsonrpc.Response) (*gateway.Result, error) {
	if refusal, ok := errors.AsType[*jsonrpc.Error](reply.Error); ok {
		if refusal.Code == jsonrpc.CodeInternalError { // its message is for the log, like that of any crash
			return nil, refusal
		}
		return nil, gateway.Errorf(folderv1.Reason_REASON_INVALID_PAYLOAD, "%.2000s", refusal.Message)
	}
	var result mcp.CallToolResult
	if err := json.Unmarshal(reply.Result, &result); err != nil {
		return nil, fmt.Errorf("the extension's result: %w", err)
	}
	if result.IsError {
		return nil, errorOf(&result)
	}
	return &gateway.Result{Verbatim: reply.Result}, nil
}

// meta says who calls. It copies nothing from the client's own _meta, which could be forged.
func meta(ctx context.Context, call *gateway.Call) mcp.Meta {
	a := call.Accountability()
	sent := call.Headers(ctx)
	headers := make(map[string]string, len(sent))
	for name := range sent {
		headers[name] = sent.Get(name)
	}
	m := mcp.Meta{
		"folderd/headers": headers,
		"folderd/accountability": map[string]any{
			"tenant":     a.GetTenant(),
			"user":       a.GetUser(),
			"role":       a.GetRole(),
			"roles":      append([]string{}, a.GetRoles()...),
			"admin":      a.GetAdmin(),
			"ip":         a.GetIp(),
			"user_agent": a.GetUserAgent(),
			"origin":     a.GetOrigin(),
		},
	}
	if parent := sent.Get("Traceparent"); parent != "" {
		m["traceparent"] = parent
	}
	return m
}

// errorOf gives a failed result folderd's shape. One that has that shape already keeps its code.
func errorOf(result *mcp.CallToolResult) error {
	var texts []string
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	message := strings.Join(texts, "\n")
	reason := folderv1.Reason_REASON_INVALID_PAYLOAD
	var shaped []struct{ Error, Code string }
	if json.Unmarshal([]byte(message), &shaped) == nil && len(shaped) > 0 && shaped[0].Error != "" {
		message = shaped[0].Error
		reason = cmp.Or(enum.Parse[folderv1.Reason](shaped[0].Code), reason)
	}
	return gateway.Errorf(reason, "%.2000s", cmp.Or(message, "the tool failed, and did not say why"))
}
