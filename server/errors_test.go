package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	validatepb "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/server"
)

// smallGRPC calls with grpc-go, and accepts 6,500 bytes of trailers: the error's 6,000 and the usual headers.
func smallGRPC(t *testing.T, url, token string) (context.Context, *grpc.ClientConn) {
	conn, err := grpc.NewClient(strings.TrimPrefix(url, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithMaxHeaderListSize(6500))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), conn
}

func grpcDetail[T proto.Message](t *testing.T, err error) (detail T) {
	t.Helper()
	for _, item := range status.Convert(err).Details() {
		if detail, ok := item.(T); ok {
			return detail
		}
	}
	t.Fatalf("no %T in: %.300v", detail, err)
	return detail
}

func TestErrorsFitGRPCTrailers(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	admin := s.Admin(t, "default")
	ctx, conn := smallGRPC(t, s.URL, admin.Token)
	long := strings.Repeat("資", 200)
	create := &folderv1.CreateRequest{}
	for i := range 30 {
		create.Folders = append(create.Folders, &folderv1.NewFolder{Path: fmt.Sprintf("/Top/%s%d", long, i)})
	}
	for range 300 {
		create.Folders = append(create.Folders, &folderv1.NewFolder{Name: "Twin"})
	}
	_, err := admin.Create(t.Context(), create)
	check(t, err)

	t.Run("a preview of long paths", func(t *testing.T) {
		request := &folderv1.DeleteRequest{Ids: []string{"/Top"}, Recursive: true, ConfirmAbove: 5}
		_, err := admin.Delete(t.Context(), request)
		whole := client.DetailOf(err)
		if len(whole.GetPreview().GetEffects()) != 20 {
			t.Fatalf("over Connect, the preview was cut: %.300v", whole)
		}
		web := client.From(connect.NewClient(connecthttp.NewTransport(http.DefaultClient, s.URL, connecthttp.WithGRPCWeb()), dial.Bearer(admin.Token)))
		_, err = web.Delete(t.Context(), request)
		overGRPC := conn.Invoke(ctx, folderv1connect.FolderServiceDeleteProcedure, request, &folderv1.DeleteResponse{})
		for _, got := range []*folderv1.ErrorDetail{grpcDetail[*folderv1.ErrorDetail](t, overGRPC), client.DetailOf(err)} {
			preview := got.GetPreview()
			if n := len(preview.GetEffects()); got.GetReason() != whole.GetReason() || got.GetConfirm() != whole.GetConfirm() ||
				preview.GetCounts().GetDeleted() != 31 || !preview.GetTruncated() || n < 3 || n >= 20 {
				t.Errorf("got %d effects in %.300v", n, got)
			}
		}
	})
	t.Run("an import's problems", func(t *testing.T) {
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, folderv1connect.FolderServiceImportProcedure)
		check(t, err)
		request := &folderv1.ImportRequest{}
		for i := range 60 {
			request.Entries = append(request.Entries, &folderv1.ImportEntry{Line: int64(i + 1), Name: long, Parent: long})
		}
		check(t, errors.Join(stream.SendMsg(request), stream.CloseSend()))
		if got := grpcDetail[*folderv1.ErrorDetail](t, stream.RecvMsg(&folderv1.ImportResponse{})); len(got.GetProblems()) == 0 {
			t.Errorf("no problem is left in %v", got)
		}
	})
	t.Run("long text and many candidates", func(t *testing.T) {
		for path, want := range map[string]folderv1.Reason{
			"/Twin": folderv1.Reason_REASON_AMBIGUOUS_PATH, "/Top/" + long + "x/" + long: folderv1.Reason_REASON_NOT_FOUND,
		} {
			err := conn.Invoke(ctx, folderv1connect.FolderServiceDeleteProcedure, &folderv1.DeleteRequest{Ids: []string{path}}, &folderv1.DeleteResponse{})
			if got := grpcDetail[*folderv1.ErrorDetail](t, err); got.GetReason() != want || !strings.HasSuffix(status.Convert(err).Message(), got.GetRepair()) {
				t.Errorf("got %.300v", got)
			}
		}
	})
	t.Run("a violation", func(t *testing.T) {
		err := conn.Invoke(ctx, folderv1connect.FolderServiceTreeProcedure, &folderv1.TreeRequest{Depth: 101}, &folderv1.TreeResponse{})
		violation := grpcDetail[*validatepb.Violations](t, err).GetViolations()[0]
		if protovalidate.FieldPathString(violation.GetField()) != "depth" || violation.GetRuleId() != "uint32.lte" {
			t.Errorf("got %v", violation)
		}
		// A violation repeats a map's key, so this one has no room.
		request := &folderv1.DeleteRequest{Versions: map[string]int64{strings.Repeat(long, 20): 0}}
		err = conn.Invoke(ctx, folderv1connect.FolderServiceDeleteProcedure, request, &folderv1.DeleteResponse{})
		if got := grpcDetail[*folderv1.ErrorDetail](t, err); got.GetReason() != folderv1.Reason_REASON_INVALID_PAYLOAD {
			t.Errorf("got %.300v", got)
		}
	})
}

func TestShortenedErrorKeepsItsProposal(t *testing.T) {
	failure := fault.ApprovalRequired.Errorf("%s", strings.Repeat("é", 5000)).WithRepair("%s", strings.Repeat("ü", 5000))
	want := &folderv1.ErrorDetail{
		Reason: folderv1.Reason_REASON_APPROVAL_REQUIRED, Proposal: "p", ReviewUrl: "https://folderd.example.com/ui/p", Step: new(int32(2)),
		Preview: &folderv1.Preview{Counts: &folderv1.Counts{Moved: 7}, Carried: 9, Truncated: true},
	}
	failure.Detail = proto.CloneOf(want)
	failure.Detail.Preview.Effects, failure.Detail.Preview.NextPageToken = []*folderv1.Effect{{After: strings.Repeat("x", 9000)}}, "next"
	short := server.Shorten(failure.Connect())
	got, err := connectproto.UnmarshalErrorDetail(short.Details()[0])
	check(t, err)
	want.Repair = fault.From(short).Repair
	if !proto.Equal(got, want) || len(short.Message()) > 2000 || want.GetRepair() == "" {
		t.Errorf("got %d bytes of message, and %v", len(short.Message()), got)
	}
}

func TestJSONOfTheWrongFormIsExplained(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	token := s.Admin(t, "default").Token
	for _, c := range []struct{ method, body, want string }{
		{"Read", `{"keys": ["/a"]}`, `keys must be an object; write it like {"values": [...]}`},
		{"Read", `{"fields": "name"}`, `fields must be a list; write it like ["..."]`},
		{"Read", `{"sort": [{"field": "name"}]}`, `sort[0].field cannot be "name"; use one of FIELD_ID, FIELD_NAME`},
		{"Read", `{"search": ["a"]}`, `search must be a single value`},
		{"Read", `{"limit": "many"}`, `"many"`},
		{"Read", `{"limit": 1`, `EOF`},
		{"Update", `{"folders": [{"id": "/a", "patch": {"tags": ["x"]}}]}`, `folders[0].patch.tags must be an object; write it like {"values": [...]}`},
		{"Update", `{"dry_run": true, "versions": [1]}`, `versions must be an object; write it like {"key": 1}`},
		{"Create", `{"folders": [{"title": "a"}]}`, `unknown field "folders[0].title"; NewFolder has id, name, parent`},
	} {
		got := send(t, s.URL+"/folder.v1.FolderService/"+c.method, token, c.body)
		wantIn(t, strings.ReplaceAll(got.body, `\"`, `"`), "REASON_INVALID_PAYLOAD", c.want)
	}
}

func TestBriefFitsADefaultGRPCClient(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	admin := s.Admin(t, "default")
	ctx, conn := smallGRPC(t, s.URL, admin.Token)
	made, err := admin.Create(t.Context(), &folderv1.CreateRequest{Folders: slices.Repeat([]*folderv1.NewFolder{{Name: "Twin"}}, 1100)})
	check(t, err)
	update := func(letter string, brief bool) (*folderv1.UpdateResponse, error) {
		request := &folderv1.UpdateRequest{
			Query: &folderv1.Query{Search: "Twin"}, Patch: &folderv1.Patch{Description: new(strings.Repeat(letter, 4096))}, Brief: &brief,
		}
		reply := &folderv1.UpdateResponse{}
		return reply, conn.Invoke(ctx, folderv1connect.FolderServiceUpdateProcedure, request, reply)
	}
	if _, err := update("a", false); status.Code(err) != codes.ResourceExhausted {
		t.Fatalf("a reply of over 4 MiB gave %v", err)
	}
	// The revision shows that the first update was stored too, as the docs warn.
	reply, err := update("b", true)
	check(t, err)
	if reply.GetOutcome().GetCounts().GetUpdated() != 1100 || reply.GetRevision() != made.GetRevision()+2 {
		t.Errorf("got %.300v", reply)
	}
}
