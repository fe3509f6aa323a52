package extensions

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// rawReply catches an extension's reply to one call as it was sent. What the SDK makes of a reply
// will not do: it rounds large numbers, and its own transport errors look like the extension's.
//
// It reaches the transport in the context of the call.
type rawReply struct {
	mu       sync.Mutex
	response *jsonrpc.Response // from a command
	body     []byte            // from a URL: JSON, or a stream of events
}

type rawReplyKey struct{}

func (r *rawReply) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.body = append(r.body, p...)
	return len(p), nil
}

// reset forgets the reply to an earlier round of the same call.
func (r *rawReply) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.response = nil
	r.body = nil
}

// get returns the reply, or nil if none came.
func (r *rawReply) get() *jsonrpc.Response {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.response != nil {
		return r.response
	}
	candidates := [][]byte{r.body}
	if !json.Valid(r.body) {
		candidates = eventData(r.body)
	}
	for _, data := range candidates {
		message, _ := jsonrpc.DecodeMessage(data) // anything else is not the reply
		response, ok := message.(*jsonrpc.Response)
		if !ok {
			continue
		}
		// The SDK numbers its calls. Some servers refuse a whole session under an id of their own.
		if _, isOurs := response.ID.Raw().(int64); isOurs {
			return response
		}
	}
	return nil
}

// eventData returns the data of each server-sent event.
func eventData(stream []byte) (events [][]byte) {
	var data []byte
	for line := range bytes.Lines(stream) {
		if part, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, part...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			events = append(events, data)
			data = nil
		}
	}
	return append(events, data)
}

// recordBody copies an HTTP response's body to the call's rawReply as it is read.
func recordBody(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	reply, ok := ctx.Value(rawReplyKey{}).(*rawReply)
	if !ok {
		return body
	}
	reply.reset()
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, reply), body}
}

// recordingCommand is a command's transport that hands each reply to its call's rawReply.
type recordingCommand struct {
	command *mcp.CommandTransport
	mcp.Connection
	waiting sync.Map // from jsonrpc.ID to *rawReply
}

func (c *recordingCommand) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	c.Connection, err = c.command.Connect(ctx)
	return c, err
}

func (c *recordingCommand) Write(ctx context.Context, message jsonrpc.Message) error {
	request, isRequest := message.(*jsonrpc.Request)
	reply, wanted := ctx.Value(rawReplyKey{}).(*rawReply)
	if isRequest && wanted && request.IsCall() {
		reply.reset()
		c.waiting.Store(request.ID, reply)
		context.AfterFunc(ctx, func() { c.waiting.Delete(request.ID) })
	}
	return c.Connection.Write(ctx, message)
}

func (c *recordingCommand) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		return message, err
	}
	if found, ok := c.waiting.Load(response.ID); ok {
		reply := found.(*rawReply)
		reply.mu.Lock()
		reply.response = response
		reply.mu.Unlock()
	}
	return message, err
}
