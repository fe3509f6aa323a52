package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ServeStdio serves one client until in or ctx ends. The gateway's token is a delegate that speaks
// for as; or, if as is nil, it is the client's own.
func (g *Gateway) ServeStdio(ctx context.Context, as *folderv1.Accountability, in io.Reader, out io.Writer) error {
	who := &identity{accountability: as, credential: "stdio"}
	if as == nil {
		asking, cancel := context.WithTimeout(ctx, reviewTimeout)
		defer cancel()
		me, err := g.self.WhoAmI(asking, &folderv1.WhoAmIRequest{})
		if err != nil {
			return fmt.Errorf("checking the token: %w", fault.From(err))
		}
		if me.GetDelegate() != "" {
			return errors.New("a delegate token has no rights of its own; use a token from: folderd token create --user NAME")
		}
		who = &identity{accountability: me.GetAccountability(), credential: me.GetCredential(), ownsToken: true}
	}
	err := g.mcp.serveStream(context.WithValue(ctx, identityKey{}, who), in, out)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// serveStream serves one client, a JSON-RPC message to a line.
func (p *protocol) serveStream(ctx context.Context, in io.Reader, out io.Writer) error {
	lines, err := (&mcp.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}}).Connect(ctx)
	if err != nil {
		return err
	}
	return p.server.Run(ctx, &patientStream{Connection: lines, stop: ctx.Done(), answered: make(chan struct{}, 1)})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// patientStream holds back the end of its input until the calls in flight are answered. The SDK
// would cancel them, and a script that pipes its calls in would never learn what they did.
type patientStream struct {
	mcp.Connection
	stop     <-chan struct{}
	pending  sync.Map // of jsonrpc.ID
	answered chan struct{}
}

func (s *patientStream) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *patientStream) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := s.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		s.pending.Store(request.ID, nil)
	}
	for errors.Is(err, io.EOF) && s.busy() {
		select {
		case <-s.answered:
		case <-s.stop:
			return nil, err
		case <-time.After(wire.CallTimeout):
			return nil, err
		}
	}
	return message, err
}

func (s *patientStream) busy() bool {
	for range s.pending.Range {
		return true
	}
	return false
}

func (s *patientStream) Write(ctx context.Context, message jsonrpc.Message) error {
	err := s.Connection.Write(ctx, message)
	if response, ok := message.(*jsonrpc.Response); ok {
		s.pending.Delete(response.ID)
		select {
		case s.answered <- struct{}{}:
		default:
		}
	}
	return err
}
