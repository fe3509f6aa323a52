package gateway_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/gateway"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestStdioActsAsItsUser(t *testing.T) {
	w := start(t, server.Config{})
	w.rpc.Grant(t, "ann", "/", canRead, canCreate)
	ann := w.server.User(t, "default", "ann")
	own := newGateway(t, w.URL, ann.Token, gateway.Config{})
	for _, c := range []struct {
		version, credential string
		serve               func(io.Reader, io.Writer) error
	}{
		{"2025-06-18", "stdio", func(in io.Reader, out io.Writer) error {
			return w.server.ServeStdio(t.Context(), &folderv1.Accountability{Tenant: "default", User: "ann"}, in, out)
		}},
		{"2026-07-28", ann.TokenID, func(in io.Reader, out io.Writer) error { return own.ServeStdio(t.Context(), nil, in, out) }},
	} {
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		ended := make(chan error, 1)
		go func() { ended <- c.serve(in, out) }()
		useSession(t, &mcp.IOTransport{Reader: replies, Writer: requests}, c.version)
		if err := <-ended; err != nil {
			t.Error(err)
		}
		listed, err := w.rpc.ListChanges(t.Context(), &folderv1.ListChangesRequest{Folder: "/" + c.version})
		if err != nil {
			t.Fatal(err)
		}
		if got := listed.GetChanges()[0]; got.GetAccountability().GetUser() != "ann" || got.GetCredential() != c.credential || got.GetVia() != "mcp:folders" {
			t.Errorf("history has %v", got)
		}
	}
}

func TestStdioAnswersPipedCallsBeforeItEnds(t *testing.T) {
	w := start(t, server.Config{})
	w.create(t, "/A")
	in := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"folders","arguments":{"action":"create","data":{"name":"B"}}}}
{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"folders","arguments":{"action":"delete","keys":["/A"]}}}
`
	var out bytes.Buffer
	err := newGateway(t, w.URL, w.Token, gateway.Config{NoDeletes: true}).ServeStdio(t.Context(), nil, strings.NewReader(in), &out)
	if err != nil || !strings.Contains(out.String(), `"name":"B"`) || !strings.Contains(out.String(), "FORBIDDEN") {
		t.Errorf("got %v and %s", err, &out)
	}
}

func TestStdioRefusesAnUnfitToken(t *testing.T) {
	w := start(t, server.Config{})
	for token, want := range map[string]string{"wrong": "checking the token", w.delegate(t): "delegate"} {
		if err := newGateway(t, w.URL, token, gateway.Config{}).ServeStdio(t.Context(), nil, strings.NewReader(""), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
