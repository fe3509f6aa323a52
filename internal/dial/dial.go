// Package dial connects to a folderd service over HTTP.
package dial

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"

	"github.com/folderd/folderd/internal/textfile"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
)

// Transport reaches the service at baseURL. A caFile takes the place of the system's roots.
func Transport(baseURL, caFile string) (connect.Transport, error) {
	if u, ok := weburl.Parse(baseURL); !ok || u.User != nil {
		return nil, errors.New("the service's URL must look like http://127.0.0.1:8080 or https://folderd.example.com")
	}
	// HTTP/1.1, because its many connections spread over the replicas behind one address.
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 5 * time.Second,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
	}
	if caFile != "" {
		pem, err := textfile.Read(caFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA file: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate; give a PEM file", caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	// A page of 100,000 folders is larger than the default limit on replies.
	return connecthttp.NewTransport(
		&link{http.Client{Transport: transport}}, strings.TrimSuffix(baseURL, "/"), connecthttp.WithReadMaxBytes(0),
	), nil
}

// A link reports a connection that breaks as unavailable, which tells a caller to retry. Connect
// would say canceled, unknown or even invalid_argument, depending on where it broke.
type link struct{ client http.Client }

func (l *link) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set(wire.LargeReplies, "true")
	start := time.Now()
	response, err := l.client.Do(request)
	if err != nil {
		return nil, l.broken(request.Context(), start, err)
	}
	response.Body = linkBody{response.Body, l, request.Context()}
	if response.StatusCode != http.StatusOK { // of a refusal that is cut short, Connect reports only the status
		defer response.Body.Close()
		refusal, err := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
		if err != nil {
			return nil, err
		}
		response.Body = io.NopCloser(bytes.NewReader(refusal))
	}
	return response, nil
}

const maxRefusalBytes = 32 << 20

type linkBody struct {
	io.ReadCloser
	link *link
	ctx  context.Context
}

func (b linkBody) Read(data []byte) (int, error) {
	start := time.Now()
	n, err := b.ReadCloser.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.link.broken(b.ctx, start, err)
	}
	return n, err
}

// suspectAfter is how long a caller must have waited in vain for its giving up to count against the peer.
const suspectAfter = time.Second

// broken returns the error for a wait, begun at start, that ended without an answer.
//
// A machine that is lost closes nothing, so each idle connection to it would cost another caller its
// whole time limit. They are closed instead, and the next call looks the address up again.
func (l *link) broken(ctx context.Context, start time.Time, err error) error {
	if ctx.Err() == nil || time.Since(start) >= suspectAfter {
		l.client.CloseIdleConnections()
	}
	if ctx.Err() != nil {
		return err
	}
	return connect.NewError(connect.CodeUnavailable, err.Error()) // with no cause, which Connect would judge anew
}

// Bearer sends the token with every call.
func Bearer(token string) connect.ClientInterceptor {
	return func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			call, _ := connect.CallInfoForClientContext(ctx)
			call.RequestHeader().Set("Authorization", "Bearer "+token)
			return next(ctx, spec)
		}
	}
}
