package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// selfSigned makes a certificate for loopback, and a client that trusts it.
func selfSigned(t *testing.T) (server.HTTP, *http.Client) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)

	config := server.HTTP{CertFile: filepath.Join(t.TempDir(), "cert.pem"), KeyFile: filepath.Join(t.TempDir(), "key.pem")}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	check(t, os.WriteFile(config.CertFile, encoded, 0o600))
	check(t, os.WriteFile(config.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(encoded)
	return config, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func TestTLS(t *testing.T) {
	secure, trusting := selfSigned(t)
	s := testserver.Start(t, server.Config{HTTP: secure})
	defer trusting.CloseIdleConnections()
	token := s.Admin(t, "default").Token
	delegate := s.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true}).Token

	grpc := connect.NewClient(connecthttp.NewTransport(trusting, s.URL, connecthttp.WithGRPC()), dial.Bearer(token))
	me, err := folderv1connect.NewAccessServiceClient(grpc).WhoAmI(t.Context(), &folderv1.WhoAmIRequest{})
	if check(t, err); me.GetAccountability().GetUser() != "admin" {
		t.Errorf("over gRPC: %v", me)
	}
	if plain := send(t, strings.Replace(s.URL, "https:", "http:", 1)+"/healthz", "", ""); plain.status != http.StatusBadRequest {
		t.Errorf("plain HTTP gives %d", plain.status)
	}

	other, _ := selfSigned(t)
	for name, test := range map[string]struct{ caFile, reply, log string }{
		"its CA":          {secure.CertFile, "Sealed", "code=OK"},
		"another CA":      {other.CertFile, "UNAVAILABLE", "certificate"},
		"the system's CA": {"", "UNAVAILABLE", "certificate"},
	} {
		t.Run("a gateway that trusts "+name, func(t *testing.T) {
			logger, log := newLog(t)
			config := server.GatewayConfig{URL: s.URL, Token: delegate, CAFile: test.caFile}
			config.Gateway.Logger = logger
			wantIn(t, send(t, runGateway(t, config)+"/mcp", token, toolCall(`{"action":"create","data":{"name":"Sealed"}}`)).body, test.reply)
			wantIn(t, log(), test.log)
		})
	}
}
