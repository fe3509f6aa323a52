package dial_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ url, caFile, want string }{
		{"127.0.0.1:8080", "", "must look like"},
		{"ftp://127.0.0.1", "", "must look like"},
		{"http://ana:secret@127.0.0.1", "", "must look like"},
		{"https://127.0.0.1", "missing.pem", "reading the CA file"},
		{"https://127.0.0.1", os.DevNull, "holds no certificate"},
	} {
		if _, err := dial.Transport(c.url, c.caFile); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBrokenConnectionIsUnavailable(t *testing.T) {
	const rest = "\r\nContent-Length: 100\r\n\r\n\x00\x00\x00\x00\x09\x78"
	for name, sent := range map[string]string{
		"reset":        "",
		"in the head":  "HTTP/1.1 200 OK\r\nConte",
		"in a reply":   "HTTP/1.1 200 OK\r\nContent-Type: TYPE" + rest,
		"in a refusal": "HTTP/1.1 404 Not Found\r\nContent-Type: application/json" + rest,
	} {
		t.Run(name, func(t *testing.T) {
			s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				conn, _, _ := http.NewResponseController(w).Hijack()
				defer conn.Close()
				if sent == "" {
					_ = conn.(*net.TCPConn).SetLinger(0)
				}
				_, _ = io.WriteString(conn, strings.Replace(sent, "TYPE", r.Header.Get("Content-Type"), 1))
			}))
			defer s.Close()
			transport, err := dial.Transport(s.URL, "")
			if err != nil {
				t.Fatal(err)
			}
			c := folderv1connect.NewFolderServiceClient(connect.NewClient(transport))
			if _, err := c.Create(t.Context(), &folderv1.CreateRequest{}); !fault.Unavailable.Is(err) {
				t.Errorf("a call: %v", err)
			}
			stream, err := c.Watch(t.Context(), &folderv1.WatchRequest{})
			if err == nil {
				defer stream.Close()
				_, err = stream.Receive()
			}
			if !fault.Unavailable.Is(err) {
				t.Errorf("a stream: %v", err)
			}
		})
	}
}
