package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}

const (
	createDup = `{"action":"create","data":{"name":"dup"}}`
)

// A lockedWorld is a server whose writes wait until release is called.
type lockedWorld struct {
	*world
	release func()
	// started gets a value as each call of folders begins.
	started chan struct{}
	// stranger is the token of another user.
	stranger string
}

func startLocked(t *testing.T) lockedWorld {
	t.Parallel()
	started, hooks := make(chan struct{}, 100), &gateway.Hooks{}
	hooks.OnTool("folders", func(context.Context, *gateway.Call) (*gateway.Result, error) {
		started <- struct{}{}
		return nil, nil
	})
	database := testdb.SQLite(t)
	w := start(t, server.Config{Database: database, Gateway: gateway.Config{Hooks: hooks, AllowQueryToken: true}})
	stranger := w.server.User(t, "default", "stranger").Token
	return lockedWorld{world: w, started: started, stranger: stranger, release: testdb.HoldLock(t, database, "default")}
}

// wantNothingWritten waits until so many calls have been canceled, and then lets the writes go on.
func (w lockedWorld) wantNothingWritten(t *testing.T, calls int) {
	t.Helper()
	for waited := 0; strings.Count(w.log.String(), "msg=tool name=folders code=CANCELED") < calls; waited++ {
		if waited == 500 {
			t.Errorf("fewer than %d calls were canceled:\n%s", calls, w.log.String())
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	w.release()
	w.create(t, "/later") // This waits behind any write that is still queued.
	w.Expect(t, "folders", `{"action":"read","query":{"fields":"name"}}`, `[{"name":"later"}]`)
}

// sessions returns a session of the SDK's client for each revision and transport.
func (w *world) sessions(t *testing.T, options *mcp.ClientOptions) (sessions []*mcp.ClientSession) {
	for _, revision := range revisions {
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		go func() {
			_ = w.server.ServeStdio(t.Context(), &folderv1.Accountability{Tenant: "default", User: "ann", Admin: true}, in, out)
		}()
		for _, transport := range []mcp.Transport{&mcp.StreamableClientTransport{Endpoint: w.URL + "/mcp?access_token=" + w.Token}, &mcp.IOTransport{Reader: replies, Writer: requests}} {
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).
				Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { session.Close() })
			sessions = append(sessions, session)
		}
	}
	return sessions
}

func (w *world) post(ctx context.Context, header http.Header, body string) string {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.URL+"/mcp", strings.NewReader(body))
	request.Header = header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+w.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

func TestACallThatTheClientCancelsWritesNothing(t *testing.T) {
	w := startLocked(t)
	sessions := w.sessions(t, nil)
	for _, session := range sessions {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			<-w.started
			cancel()
		}()
		if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "folders", Arguments: json.RawMessage(createDup)}); err == nil {
			t.Error("a canceled call succeeded")
		}
	}
	w.wantNothingWritten(t, len(sessions))
}

func TestHangingUpCancelsACall(t *testing.T) {
	w := startLocked(t)
	calls := 0
	for _, revision := range []string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		for _, id := range []string{`1`, `"left to the SDK"`} {
			ctx, hangUp := context.WithCancel(t.Context())
			go w.post(ctx, http.Header{"Mcp-Protocol-Version": {revision}}, toolCall(id, "folders", createDup))
			<-w.started
			hangUp()
			calls++
		}
	}

	// Over stdio the input may end early, as a script's does. Only a closed output says that the client has gone.
	replies, out := io.Pipe()
	go func() { _, _ = io.Copy(io.Discard, replies) }()
	go func() {
		in := strings.NewReader(initialize + toolCall(`1`, "folders", createDup))
		_ = w.server.ServeStdio(t.Context(), &folderv1.Accountability{Tenant: "default", User: "ann", Admin: true}, in, out)
	}()
	<-w.started
	replies.Close()
	w.wantNothingWritten(t, calls+1)
}

// The TypeScript SDK sends this notification, and keeps the call's connection open.
func TestANotificationCancelsOnlyItsSendersCall(t *testing.T) {
	w := startLocked(t)
	newSession := func() http.Header {
		return http.Header{"Mcp-Session-Id": w.Do(t, http.MethodPost, "/mcp", strings.Split(initialize, "\n")[0]).Header.Values("Mcp-Session-Id")}
	}
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`
	kept := make(chan string)
	other := newSession()
	go func() {
		kept <- w.post(t.Context(), other, toolCall(`7`, "folders", `{"action":"create","data":{"name":"kept"}}`))
	}()
	<-w.started
	stranger := w.Client
	stranger.Token, stranger.Header = w.stranger, other
	stranger.Do(t, http.MethodPost, "/mcp", fmt.Sprintf(cancel, `7`))

	for _, header := range []http.Header{newSession(), {}} {
		for _, id := range []string{`7`, `"left to the SDK"`} {
			go func() {
				<-w.started
				w.post(t.Context(), header, fmt.Sprintf(cancel, id))
			}()
			ctx, giveUp := context.WithTimeout(t.Context(), 10*time.Second)
			defer giveUp()
			// A canceled call needs no reply, but the SDK always gives one.
			reply := w.post(ctx, header, toolCall(id, "folders", createDup))
			if id == `7` && reply != "" || id != `7` && !strings.Contains(reply, "CANCELED") {
				t.Fatalf("the call %s gave %s", id, reply)
			}
		}
	}
	w.release()
	<-kept
	w.Expect(t, "folders", `{"action":"read","query":{"fields":"name"}}`, `[{"name":"kept"}]`)
}

func TestALongCallSendsProgress(t *testing.T) {
	w := startLocked(t)
	heard := make(chan any, 1000)
	sessions := w.sessions(t, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { heard <- r.Params.ProgressToken },
	})
	ended := make(chan error)
	for i, session := range sessions {
		go func() {
			call := &mcp.CallToolParams{Name: "folders", Arguments: json.RawMessage(createDup), Meta: mcp.Meta{"progressToken": fmt.Sprint(i)}}
			result, err := session.CallTool(t.Context(), call)
			if err == nil && result.IsError {
				err = fmt.Errorf("%v", result.Content[0])
			}
			ended <- err
		}()
	}
	onlyJSON := make(chan string)
	go func() {
		onlyJSON <- w.post(t.Context(), http.Header{"Accept": {"application/json"}},
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":`+createDup+`,"_meta":{"progressToken":1}}}`)
	}()
	limit := time.After(15 * time.Second)
	for tokens := map[any]bool{}; len(tokens) < len(sessions); {
		select {
		case token := <-heard:
			tokens[token] = true
		case <-limit:
			t.Fatalf("only the calls %v have sent progress", tokens)
		}
	}
	w.release()
	for range sessions {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
	if reply := <-onlyJSON; !json.Valid([]byte(reply)) {
		t.Errorf("a client that takes only JSON got %s", reply)
	}
}

func TestAnUnknownToolIsAProtocolError(t *testing.T) {
	w := start(t, server.Config{Gateway: gateway.Config{AllowQueryToken: true}})
	w.Lacks(t, "folder")
	for _, session := range w.sessions(t, nil) {
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "folder"})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != -32602 || !strings.Contains(refusal.Message, "folder_tree") {
			t.Errorf("got %v, want -32602 with the names of the tools", err)
		}
	}
}

func TestRevokingATokenEndsItsHooks(t *testing.T) {
	t.Parallel()
	started, hooks := make(chan struct{}), &gateway.Hooks{}
	hooks.OnTool("folders", func(ctx context.Context, _ *gateway.Call) (*gateway.Result, error) {
		close(started)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	hooks.Timeout = 10 * time.Second
	w := start(t, server.Config{Gateway: gateway.Config{Hooks: hooks}})
	agent := w.server.Agent(t, "default", "agent", 10)
	go func() {
		<-started
		_, _ = w.rpc.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: agent.TokenID})
	}()
	mcptest.Client{URL: w.URL, Token: agent.Token}.Refused(t, "folders", createDup, "UNAUTHENTICATED", "revoked")
}
