// Package client calls a folderd service from Go.
//
// A [Client] has every RPC of the service as a method, with the
// request and reply types of package folderv1. On top of those it retries calls where that is safe,
// pages through long lists, and follows changes across broken connections. [ReasonOf] and [DetailOf]
// say why a call failed.
package client

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// Client calls one service with one token. It is safe for concurrent use, and needs no closing.
type Client struct {
	folderv1connect.FolderServiceClient
	folderv1connect.FileServiceClient
	folderv1connect.AccessServiceClient
	folderv1connect.ReviewServiceClient
	folderv1connect.SyncServiceClient

	retries int
}

// An Option changes how [New] connects.
type Option func(*settings)

type settings struct {
	caFile      string
	retries     int
	tokenSource func() (string, error)
}

// WithCAFile trusts the PEM certificates in a file, in place of the system's.
func WithCAFile(path string) Option { return func(s *settings) { s.caFile = path } }

// WithRetries sets how many times a failed call is sent again. The default is 12, which spans about
// 30 seconds. With 0, each call is sent once, and the client adds no request_id to it.
func WithRetries(n int) Option { return func(s *settings) { s.retries = n } }

// WithTokenSource asks for the token before each call, in place of sending the one that [New] is given, so that it
// can be rotated while a program runs.
func WithTokenSource(source func() (string, error)) Option {
	return func(s *settings) { s.tokenSource = source }
}

func bearerFrom(source func() (string, error)) connect.ClientInterceptor {
	return func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			token, err := source()
			if err != nil {
				return nil, err
			}
			return dial.Bearer(token)(next)(ctx, spec)
		}
	}
}

const defaultRetries = 12

// New returns a client for the service at a base URL, such as http://127.0.0.1:8080. It connects at
// the first call, and accepts a reply of any size that the service sends.
//
// A call that fails with UNAVAILABLE, as it does on a broken connection, is sent again after a growing
// pause. A write to the tree gets a random request_id unless it has one, so it applies once however
// often it is sent. Set your own request_id if you will repeat the write after the client has given up.
//
// Calls that take no request_id and change something, such as CreateToken and Approve, are sent again
// only after RATE_LIMITED, which means that they did not run. Import and Export are sent once.
func New(url, token string, options ...Option) (*Client, error) {
	s := settings{retries: defaultRetries}
	for _, option := range options {
		option(&s)
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, errors.New("the token is empty, or holds something other than a token; " +
			"make one with: folderd token create")
	}
	transport, err := dial.Transport(url, s.caFile)
	if err != nil {
		return nil, err
	}
	bearer := dial.Bearer(token)
	if s.tokenSource != nil {
		bearer = bearerFrom(s.tokenSource)
	}
	rpc := connect.NewClient(transport, bearer)
	if s.retries > 0 {
		rpc = connect.NewClient(transport, bearer, retryThrough(rpc, s.retries))
	}
	c := From(rpc)
	c.retries = s.retries
	return c, nil
}

// From returns a client that calls through rpc, which must send the token itself. Use it with the
// in-process clients of package server, or with a transport of your own. It sends each call once.
func From(rpc *connect.Client) *Client {
	return &Client{
		FolderServiceClient: folderv1connect.NewFolderServiceClient(rpc),
		FileServiceClient:   folderv1connect.NewFileServiceClient(rpc),
		AccessServiceClient: folderv1connect.NewAccessServiceClient(rpc),
		ReviewServiceClient: folderv1connect.NewReviewServiceClient(rpc),
		SyncServiceClient:   folderv1connect.NewSyncServiceClient(rpc),
	}
}
