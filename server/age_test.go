package server_test

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

func TestOldConnectionIsReplacedAndItsStreamGoesOn(t *testing.T) {
	for maxAge, wantReconnects := range map[time.Duration]bool{0: false, time.Hour: false, time.Nanosecond: true} {
		s := testserver.Start(t, server.Config{HTTP: server.HTTP{MaxConnectionAge: maxAge}})
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+s.Admin(t, "default").Token)
		var dials atomic.Int64
		conn, err := grpc.NewClient(strings.TrimPrefix(s.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
				dials.Add(1)
				return new(net.Dialer).DialContext(ctx, "tcp", addr)
			}))
		check(t, err)

		watch, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, folderv1connect.FolderServiceWatchProcedure)
		check(t, err)
		check(t, watch.SendMsg(&folderv1.WatchRequest{}))
		check(t, watch.CloseSend())
		var seen folderv1.WatchResponse
		check(t, watch.RecvMsg(&seen))

		var created folderv1.CreateResponse
		for _, name := range []string{"a", "b", "c"} {
			request := &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: name}}}
			check(t, conn.Invoke(ctx, folderv1connect.FolderServiceCreateProcedure, request, &created))
		}
		for before := seen.GetRevision(); seen.GetRevision() < before+3; {
			check(t, watch.RecvMsg(&seen))
		}
		if reconnected := dials.Load() > 1; reconnected != wantReconnects {
			t.Errorf("with a maximum age of %v, the client connected %d times", maxAge, dials.Load())
		}
		check(t, conn.Close())
	}
}
