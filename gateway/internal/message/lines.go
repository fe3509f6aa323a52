package message

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/wire"
)

// Lines is the server's end of MCP's stdio transport. It differs from the SDK's in three ways:
//
//   - A malformed line gets an error, and the session goes on.
//   - A call that the client has cancelled gets no reply.
//   - The end of the input waits for the calls in flight, so that a script which pipes its calls in
//     learns what they did. A client that has closed the output too has gone, and OnEnd tells of that.
type Lines struct {
	In  io.Reader
	Out io.Writer
	// OnEnd is called when no reply can be sent any more.
	OnEnd func()

	incoming chan jsonrpc.Message
	ended    context.Context // its cause is what Read returns
	end      context.CancelCauseFunc
	answered chan struct{}

	mu      sync.Mutex // guards Out too
	pending map[jsonrpc.ID]*pendingCall
}

type pendingCall struct {
	cancelled bool
	line      *replyLine
}

// replyLine gathers the replies to one line of input, which has several calls if it is a batch.
type replyLine struct {
	isBatch bool
	waiting int
	replies [][]byte
}

// Connect starts to read. It may be called once.
func (l *Lines) Connect(ctx context.Context) (mcp.Connection, error) {
	l.incoming = make(chan jsonrpc.Message)
	l.answered = make(chan struct{}, 1)
	l.pending = map[jsonrpc.ID]*pendingCall{}
	l.ended, l.end = context.WithCancelCause(ctx)
	context.AfterFunc(l.ended, l.OnEnd)
	go func() {
		err := l.readAll()
		l.drain()
		l.end(err)
	}()
	return l, nil
}

func (l *Lines) readAll() error {
	reader := bufio.NewReader(l.In)
	for {
		text, readErr := readLine(reader)
		messages, err := l.admit(text)
		if err != nil {
			return err
		}
		for _, m := range messages {
			select {
			case l.incoming <- m:
			case <-l.ended.Done():
				return io.EOF
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

// readLine keeps only a little more of a line than the limit allows.
func readLine(reader *bufio.Reader) (line []byte, _ error) {
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= mcp.DefaultMaxLineLength {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// admit returns the sound messages of a line, and answers the others. Its error is one of writing.
func (l *Lines) admit(text []byte) (sound []jsonrpc.Message, _ error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	envelope, err := openLine(text)
	l.mu.Lock()
	defer l.mu.Unlock()
	line := &replyLine{isBatch: len(envelope.Batch) > 0}
	if err != nil {
		line.replies = append(line.replies, refusal(nil, jsonrpc.CodeParseError, err.Error()))
		return nil, l.flush(line)
	}
	for _, one := range envelope.Messages() {
		m, err := jsonrpc.DecodeMessage(one.Raw)
		request, isRequest := m.(*jsonrpc.Request)
		switch {
		case err != nil:
			problem := `this is not a JSON-RPC message; it needs "jsonrpc": "2.0" and a method`
			line.replies = append(line.replies, refusal(one.Members["id"], jsonrpc.CodeInvalidRequest, problem))
			continue
		case isRequest && request.IsCall() && l.pending[request.ID] != nil:
			problem := "a call in flight has this id; give each call its own"
			line.replies = append(line.replies, refusal(nil, jsonrpc.CodeInvalidRequest, problem))
			continue
		case isRequest && request.IsCall():
			l.pending[request.ID] = &pendingCall{line: line}
			line.waiting++
		case isRequest && request.Method == "notifications/cancelled":
			l.cancel(one.Params["requestId"])
		}
		sound = append(sound, m)
	}
	return sound, l.flush(line)
}

func openLine(text []byte) (Envelope, error) {
	if len(text) > mcp.DefaultMaxLineLength {
		return Envelope{}, fmt.Errorf("the line is too long; the limit on a call is %d MiB", wire.MaxRequestBytes>>20)
	}
	return Open(text)
}

func (l *Lines) cancel(requestID json.RawMessage) {
	value, _ := decodeID(requestID)
	if call := l.pending[value]; call != nil {
		call.cancelled = true
	}
}

func decodeID(raw json.RawMessage) (jsonrpc.ID, error) {
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return jsonrpc.ID{}, err
	}
	return jsonrpc.MakeID(value)
}

// refusal is written by hand, since the SDK leaves out an id that JSON-RPC wants to be null.
func refusal(rawID json.RawMessage, code int64, text string) []byte {
	id, _ := decodeID(rawID) // one that is missing or malformed becomes null
	failure := &jsonrpc.Error{Code: code, Message: text}
	return jsonvalue.MustMarshal(map[string]any{"jsonrpc": "2.0", "id": id.Raw(), "error": failure})
}

// flush writes a line's replies if all are there. The caller holds mu.
func (l *Lines) flush(line *replyLine) error {
	if line.waiting > 0 || len(line.replies) == 0 {
		return nil
	}
	form := "%s\n"
	if line.isBatch {
		form = "[%s]\n"
	}
	_, err := fmt.Fprintf(l.Out, form, bytes.Join(line.replies, []byte(",")))
	return err
}

// drain waits for the calls in flight, as long as they go on being answered and someone reads the output.
func (l *Lines) drain() {
	for patience := time.After(wire.RuleTimeout); l.busy(); {
		select {
		case <-l.answered:
			patience = time.After(wire.RuleTimeout)
		case <-l.ended.Done():
			return
		case <-patience:
			return
		case <-time.After(readerCheckInterval):
			if !l.hasReader() {
				return
			}
		}
	}
}

const readerCheckInterval = 250 * time.Millisecond

// hasReader writes a space, which JSON allows before the next message. Only a write shows that a pipe is closed.
func (l *Lines) hasReader() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := io.WriteString(l.Out, " ")
	return err == nil
}

func (l *Lines) busy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pending) > 0
}

// Read returns the client's next message.
func (l *Lines) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-l.incoming:
		return m, nil
	case <-l.ended.Done():
		return nil, context.Cause(l.ended)
	}
}

// Write sends a message to the client.
func (l *Lines) Write(_ context.Context, m jsonrpc.Message) error {
	text, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	response, isResponse := m.(*jsonrpc.Response)
	if !isResponse || l.pending[response.ID] == nil {
		return l.flush(&replyLine{replies: [][]byte{text}})
	}
	call := l.pending[response.ID]
	delete(l.pending, response.ID)
	call.line.waiting--
	if !call.cancelled {
		call.line.replies = append(call.line.replies, text)
	}
	select {
	case l.answered <- struct{}{}:
	default:
	}
	return l.flush(call.line)
}

// Close ends the session, and leaves In and Out open.
func (l *Lines) Close() error {
	l.end(io.EOF)
	return nil
}

// SessionID is empty, since a stream has only one session.
func (*Lines) SessionID() string { return "" }
