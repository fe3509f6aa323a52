package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/message"
)

// progressInterval is how often a long call says that it is still running, so that its client goes on waiting.
const progressInterval = 2 * time.Second

// every calls tick with the time that has passed, once in each interval. stop waits for a tick that is running.
func every(interval time.Duration, tick func(elapsed time.Duration)) (stop func()) {
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	first := time.AfterFunc(interval, func() { // Most calls end before this, and so need no goroutine.
		defer close(stopped)
		for elapsed := interval; ; elapsed += interval {
			tick(elapsed)
			select {
			case <-stopping:
				return
			case <-time.After(interval):
			}
		}
	})
	return func() {
		if !first.Stop() {
			close(stopping)
			<-stopped
		}
	}
}

// progress counts seconds, since the service does not know how much of a call is left.
func progress(token any, elapsed time.Duration) *mcp.ProgressNotificationParams {
	return &mcp.ProgressNotificationParams{ProgressToken: token, Progress: elapsed.Seconds(), Message: "Still working."}
}

// progressTokens returns the tokens of the calls that ask for progress, if the client accepts a stream.
func progressTokens(header http.Header, body message.Envelope) (tokens []json.RawMessage) {
	if !strings.Contains(strings.ToLower(strings.Join(header.Values("Accept"), ",")), "text/event-stream") {
		return nil
	}
	for _, m := range body.Messages() {
		meta, _ := jsonvalue.Members(m.Params["_meta"]) // The call itself is refused for a fault here.
		if token := meta["progressToken"]; token != nil && string(token) != "null" && m.Method() == "tools/call" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// serveWithProgress sends the reply that serve writes. If that takes long, the response becomes a stream of
// events, with the reply as the last one.
func serveWithProgress(w http.ResponseWriter, tokens []json.RawMessage, serve func(http.ResponseWriter)) {
	streaming := false
	sendEvent := func(data []byte) { // Errors are ignored here, since a client that has gone cancels the call.
		if !streaming {
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Cache-Control", "no-cache, no-transform")
			w.Header().Set("X-Accel-Buffering", "no")
			streaming = true
		}
		_, _ = fmt.Fprintf(w, "event: message\ndata: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	reply := &heldReply{header: http.Header{}, status: http.StatusOK}
	func() {
		defer every(progressInterval, func(elapsed time.Duration) {
			for _, token := range tokens {
				notification := map[string]any{
					"jsonrpc": "2.0", "method": "notifications/progress", "params": progress(token, elapsed),
				}
				sendEvent(jsonvalue.MustMarshal(notification))
			}
		})()
		serve(reply)
	}()
	if streaming {
		if reply.Len() > 0 {
			sendEvent(bytes.TrimSpace(reply.Bytes()))
		}
		return
	}
	maps.Copy(w.Header(), reply.header)
	w.WriteHeader(reply.status)
	_, _ = reply.WriteTo(w)
}

// A heldReply is a response that has not been sent.
type heldReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *heldReply) Header() http.Header    { return r.header }
func (r *heldReply) WriteHeader(status int) { r.status = status }
