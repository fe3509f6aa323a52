package server_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect/v2"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %.2000s", part, text)
		}
	}
}

// newLog returns a logger, and a way to read what it has written.
func newLog(t *testing.T) (*slog.Logger, func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return slog.New(slog.NewTextHandler(file, nil)), func() string {
		text, err := os.ReadFile(file.Name())
		check(t, err)
		return string(text)
	}
}

type answer struct {
	status  int
	header  http.Header
	closing bool
	body    string
}

// send posts JSON, or with no body makes a GET. Headers are given as names and values.
func send(t *testing.T, url, token, body string, headers ...string) answer {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return answer{response.StatusCode, response.Header, response.Close, string(text)}
}

func toolCall(arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":` + arguments + `}}`
}

// run serves until stop is called or the test ends, and returns the URL.
func run(t *testing.T, config *server.HTTP, serve func(context.Context) error) (url string, stop func()) {
	t.Helper()
	listening, ended := make(chan string, 1), make(chan error, 1)
	config.Listen, config.OnListen = "127.0.0.1:0", func(url string) { listening <- url }
	ctx, stop := context.WithCancel(t.Context())
	go func() { ended <- serve(ctx) }()
	select {
	case err := <-ended:
		t.Fatal(err)
	case url = <-listening:
		t.Cleanup(func() { check(t, <-ended) })
	}
	return url, stop
}

func runGateway(t *testing.T, config server.GatewayConfig) string {
	t.Helper()
	url, _ := run(t, &config.HTTP, func(ctx context.Context) error { return server.RunGateway(ctx, config) })
	return url
}

// http2 speaks HTTP/2 without TLS, as gRPC clients do.
func http2(t *testing.T) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func TestProtocolsShareOnePort(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	token := s.Admin(t, "default").Token
	for name, transport := range map[string]connect.Transport{
		"Connect":           connecthttp.NewTransport(http.DefaultClient, s.URL),
		"Connect JSON, GET": connecthttp.NewTransport(http.DefaultClient, s.URL, connecthttp.WithProtoJSON(), connecthttp.WithHTTPGet()),
		"Connect on HTTP2":  connecthttp.NewTransport(http2(t), s.URL, connecthttp.WithSendGzip()),
		"gRPC":              connecthttp.NewTransport(http2(t), s.URL, connecthttp.WithGRPC()),
		"gRPC-Web":          connecthttp.NewTransport(http.DefaultClient, s.URL, connecthttp.WithGRPCWeb()),
	} {
		t.Run(name, func(t *testing.T) {
			c := folderv1connect.NewFolderServiceClient(connect.NewClient(transport, dial.Bearer(token)))
			watch, err := c.Watch(t.Context(), &folderv1.WatchRequest{})
			check(t, err)
			defer watch.Close()
			message, err := watch.Receive()
			check(t, err)

			upload, err := c.Import(t.Context())
			check(t, err)
			check(t, upload.Send(&folderv1.ImportRequest{Entries: []*folderv1.ImportEntry{{Name: name}}}))
			_, err = upload.CloseAndReceive()
			check(t, err)
			for message.GetChange() == nil {
				message, err = watch.Receive()
				check(t, err)
			}
			read, err := c.Read(t.Context(), &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{message.GetChange().GetFolders()[0].GetId()}}})
			if check(t, err); len(read.GetFolders()) != 1 || read.GetFolders()[0].GetName() != name {
				t.Errorf("read %v", read)
			}

			if _, err := c.Delete(t.Context(), &folderv1.DeleteRequest{Ids: []string{"/missing"}}); !fault.NotFound.Is(err) {
				t.Errorf("a refusal lost its reason: %v", err)
			}
			_, err = c.Create(t.Context(), &folderv1.CreateRequest{Folders: slices.Repeat([]*folderv1.NewFolder{{}}, 300_000)})
			if !fault.LimitExceeded.Is(err) || !strings.Contains(err.Error(), "too many items") {
				t.Errorf("a request of empty items: %v", err)
			}
		})
	}
}

func TestUnknownJSONFieldIsRefused(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	got := send(t, s.URL+folderv1connect.FolderServiceDeleteProcedure, s.Admin(t, "default").Token, `{"ids":["/a"],"dryrun":true}`)
	wantIn(t, got.body, "INVALID_PAYLOAD", "dryrun")
}

func TestReflection(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	stream := grpcreflect.NewClient(connect.NewClient(connecthttp.NewTransport(http2(t), s.URL, connecthttp.WithGRPC()))).NewStream(t.Context())
	defer stream.Close()
	names, err := stream.ListServices()
	check(t, err)
	want := []protoreflect.FullName{
		folderv1connect.FolderServiceName,
		folderv1connect.FileServiceName,
		folderv1connect.AccessServiceName,
		folderv1connect.ReviewServiceName,
		folderv1connect.SyncServiceName,
	}
	if !slices.Equal(names, want) {
		t.Errorf("services: %v", names)
	}
	files, err := stream.FileContainingSymbol(folderv1connect.FolderServiceName)
	if check(t, err); files[0].GetName() != "folder/v1/folder_service.proto" {
		t.Errorf("file: %s", files[0].GetName())
	}
}

func TestHealthThroughShutdown(t *testing.T) {
	logger, _ := newLog(t)
	config := server.Config{Database: testdb.SQLite(t), Logger: logger}
	config.HTTP.DrainDelay = 2 * time.Second
	url, stop := run(t, &config.HTTP, func(ctx context.Context) error { return server.Run(ctx, config) })
	grpc := func() string { return send(t, url+"/"+grpchealth.HealthV1ServiceName+"/Check", "", "{}").body }

	if ready := send(t, url+"/readyz", "", ""); ready.status != http.StatusOK || ready.closing {
		t.Errorf("while serving: %+v", ready)
	}
	wantIn(t, grpc(), "SERVING")
	if strings.Contains(grpc(), "NOT_SERVING") {
		t.Error("gRPC health fails while serving")
	}

	stop()
	for send(t, url+"/readyz", "", "").status == http.StatusOK {
		time.Sleep(time.Millisecond)
	}
	if alive := send(t, url+"/healthz", "", ""); alive.status != http.StatusOK || !alive.closing {
		t.Errorf("while draining, want an answer that closes its connection: %+v", alive)
	}
	wantIn(t, grpc(), "NOT_SERVING")
}

func TestGatewayReadiness(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	for name, test := range map[string]struct {
		token, why string
		status     int
	}{
		"delegate": {s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token, "", http.StatusOK},
		"user":     {s.Admin(t, "default").Token, "not a delegate token", http.StatusServiceUnavailable},
		"unknown":  {"fld_unknown", "not known here", http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			logger, log := newLog(t)
			config := server.GatewayConfig{URL: s.URL, Token: test.token}
			config.Gateway.Logger = logger
			if got := send(t, runGateway(t, config)+"/readyz", "", ""); got.status != test.status {
				t.Errorf("/readyz gives %d", got.status)
			}
			wantIn(t, log(), test.why)
		})
	}
}

func TestPanicFailsOnlyItsCall(t *testing.T) {
	logger, log := newLog(t)
	config := server.Config{Database: testdb.SQLite(t), Logger: logger, MaxInFlight: 2}
	const procedure = "/folder.v1.FolderService/Panic"
	var token string
	url, _ := run(t, &config.HTTP, func(ctx context.Context) error {
		s, err := server.Open(ctx, config)
		if err != nil {
			return err
		}
		defer s.Close()
		s.Register(connect.Method{
			Spec:    connect.Spec{Procedure: procedure},
			Handler: func(context.Context, connect.Spec, connect.ServerStream) error { panic("private detail") },
		})
		made, err := folderv1connect.NewAccessServiceClient(s.Operator("default")).CreateToken(ctx, &folderv1.CreateTokenRequest{User: "admin", Admin: true})
		if err != nil {
			return err
		}
		token = made.GetSecret()
		return s.Serve(ctx)
	})

	got := send(t, url+procedure, token, "{}", "X-Request-Id", "panicky")
	if wantIn(t, got.body, `"internal"`, "panicky"); strings.Contains(got.body, "private detail") {
		t.Errorf("the cause reached the caller: %s", got.body)
	}
	wantIn(t, log(), "level=ERROR", `request_id=panicky cause="panic: private detail`, "server_test.go")
	// The tenant has one slot, so this also shows that the panic gave it back.
	if got := send(t, url+folderv1connect.FolderServiceReadProcedure, token, "{}"); got.status != http.StatusOK {
		t.Errorf("the next call: %s", got.body)
	}
}

func TestBadListener(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	for want, config := range map[string]server.HTTP{
		"choose another address": {Listen: taken.Addr().String()},
		"address already in use": {Listen: "127.0.0.1:0", MetricsListen: taken.Addr().String()},
		"PEM certificate":        {Listen: "127.0.0.1:0", CertFile: "missing.pem"},
	} {
		err := server.Run(t.Context(), server.Config{Database: testdb.SQLite(t), HTTP: config})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestHealthKnowsItsServices(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	gateway := s.StartGateway(t, gateway.Config{})
	for _, c := range []struct{ url, service, want string }{
		{s.URL, "", "SERVING"},
		{s.URL, folderv1connect.FolderServiceName, "SERVING"},
		{s.URL, "folder.v1.Missing", "not_found"},
		{gateway, "", "SERVING"},
		{gateway, folderv1connect.FolderServiceName, "not_found"},
	} {
		wantIn(t, send(t, c.url+"/"+grpchealth.HealthV1ServiceName+"/Check", "", `{"service":"`+c.service+`"}`).body, c.want)
	}
}

func TestEmbedderIsToldHowToMakeAToken(t *testing.T) {
	database := testdb.SQLite(t)
	for _, want := range []bool{true, false} {
		logger, log := newLog(t)
		t.Run("serve and stop", func(t *testing.T) {
			s := testserver.Start(t, server.Config{Database: database, Logger: logger})
			if !want {
				return
			}
			for start := time.Now(); !strings.Contains(log(), "no token yet") && time.Since(start) < time.Minute; { // which is logged just after the server listens
				time.Sleep(time.Millisecond)
			}
			s.Admin(t, "default")
		})
		if told := strings.Contains(log(), "folderd token create"); told != want {
			t.Errorf("want advice: %v; the log has: %s", want, log())
		}
	}
}

func TestATimeoutSaysHowLongTheCallHad(t *testing.T) {
	config := server.Config{Database: testdb.SQLite(t), Logger: slog.New(slog.DiscardHandler)}
	token := testserver.Start(t, config).Admin(t, "default").Token
	const procedure = "/folder.v1.FolderService/Wait"
	url, _ := run(t, &config.HTTP, func(ctx context.Context) error {
		s, err := server.Open(ctx, config)
		if err != nil {
			return err
		}
		defer s.Close()
		s.Register(connect.Method{
			Spec: connect.Spec{Procedure: procedure},
			Handler: func(ctx context.Context, _ connect.Spec, _ connect.ServerStream) error {
				<-ctx.Done()
				return ctx.Err()
			},
		})
		return s.Serve(ctx)
	})
	got := send(t, url+procedure, token, "{}", "Connect-Timeout-Ms", "300").body
	if !regexp.MustCompile(`ran out of time after \d(\.\d)? s`).MatchString(got) {
		t.Errorf("got %s", got)
	}
}
