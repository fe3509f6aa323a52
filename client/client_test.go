package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func wantReason(t *testing.T, err error, want folderv1.Reason) {
	t.Helper()
	if got := client.ReasonOf(err); got != want {
		t.Fatalf("got %v (%v), want %v", got, err, want)
	}
}

func collect[T any](items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		all = append(all, must(item, err))
	}
	return all
}

func TestEachWriteAppliesOnceOverABreakingConnection(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	byName := []*folderv1.NewFolder{{Name: "Reports"}} // unlike a path, a name makes another folder each time
	for _, cuts := range [][]cut{{beforeService}, {beforeReply}, {badGateway}, {10}, {beforeReply, beforeService, 10}} {
		var id, change string
		type reply interface{ GetOutcome() *folderv1.Outcome }
		for i, write := range []func() (reply, error){
			func() (reply, error) {
				made, err := l.Create(ctx, &folderv1.CreateRequest{Folders: byName})
				id = must(made, err).GetFolders()[0].GetId()
				return made, err
			},
			func() (reply, error) {
				patch := &folderv1.FolderPatch{Id: id, Version: new(int64(1)), Patch: &folderv1.Patch{Name: new("Old")}}
				return l.Update(ctx, &folderv1.UpdateRequest{Folders: []*folderv1.FolderPatch{patch}})
			},
			func() (reply, error) { return l.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{id}}) },
			func() (reply, error) { return l.Undo(ctx, &folderv1.UndoRequest{Change: change}) },
			func() (reply, error) {
				step := &folderv1.Step{Kind: &folderv1.Step_Create{Create: &folderv1.CreateStep{Folders: byName}}}
				return l.Apply(ctx, &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}})
			},
		} {
			before := must(l.direct.ListChanges(ctx, &folderv1.ListChangesRequest{Limit: 1})).GetRevision()
			calls := l.breakNext(cuts...)
			change = must(write()).GetOutcome().GetChange()
			latest := must(l.direct.ListChanges(ctx, &folderv1.ListChangesRequest{Limit: 1})).GetChanges()[0]
			if latest.GetRevision() != before+1 || latest.GetId() != change || calls() != len(cuts)+1 {
				t.Fatalf("write %d with cuts %v: %d calls made %d changes, the last %s; the reply names %s",
					i, cuts, calls(), latest.GetRevision()-before, latest.GetId(), change)
			}
		}
	}
}

func TestRequestIDs(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	request := &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "Reports"}}}
	first, second := must(l.Create(ctx, request)), must(l.Create(ctx, request))
	if second.GetRevision() != first.GetRevision()+1 || request.GetRequestId() != "" {
		t.Errorf("one request sent twice must be two writes, and stay as it was: %v", request)
	}
	request.RequestId = "mine"
	must(l.Create(ctx, request))
	if !must(l.Create(ctx, request)).GetOutcome().GetReplayed() {
		t.Error("the caller's own request_id was replaced")
	}
}

func TestWhatIsNotRetried(t *testing.T) {
	l, ctx := newLink(t, server.Config{}, client.WithRetries(2)), t.Context()
	calls := l.breakNext(beforeReply)
	_, err := l.CreateToken(ctx, &folderv1.CreateTokenRequest{User: "ana"})
	wantReason(t, err, folderv1.Reason_REASON_UNAVAILABLE)
	if calls() != 1 {
		t.Errorf("a write without a request_id was sent %d times", calls())
	}

	calls = l.breakNext()
	_, err = l.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/Missing"}})
	wantReason(t, fmt.Errorf("wrapped: %w", err), folderv1.Reason_REASON_NOT_FOUND)
	if detail := client.DetailOf(err); calls() != 1 || detail.GetRepair() == "" || detail.GetRequestId() == "" {
		t.Errorf("a refusal was sent %d times, and has the detail %v", calls(), detail)
	}

	calls = l.breakNext(beforeReply, beforeReply, beforeReply, beforeReply)
	_, err = l.Read(ctx, nil)
	wantReason(t, err, folderv1.Reason_REASON_UNAVAILABLE)
	if calls() != 3 {
		t.Errorf("a read with two retries was sent %d times", calls())
	}
	wantReason(t, nil, folderv1.Reason_REASON_UNSPECIFIED)
	wantReason(t, io.EOF, folderv1.Reason_REASON_UNSPECIFIED)
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	l := newLink(t, server.Config{RateLimit: 5})
	for i := range 8 {
		must(l.CreateToken(t.Context(), &folderv1.CreateTokenRequest{User: fmt.Sprint("user", i)}))
	}
	if tokens := collect(l.AllTokens(t.Context(), nil)); len(tokens) != 9 {
		t.Errorf("there are %d tokens, want the admin's and 8", len(tokens))
	}
}

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ url, token, want string }{
		{"127.0.0.1:8080", "fld_x", "must look like"},
		{"http://127.0.0.1:8080", " \n", "token is empty"},
		{"http://127.0.0.1:8080", "Bearer fld_x", "other than a token"},
	} {
		if _, err := client.New(c.url, c.token); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func numbered(parent string, n int) (paths []string) {
	for i := range n {
		paths = append(paths, fmt.Sprintf("%s/%04d", parent, i))
	}
	return paths
}

func TestReplyPastConnectsDefaultLimit(t *testing.T) {
	service := testserver.Start(t, server.Config{})
	c, request := must(client.New(service.URL, service.Admin(t, "default").Token+"\r\n")), byPath(numbered("/Top", 1100)...)
	must(c.Create(t.Context(), request))
	must(c.Update(t.Context(), &folderv1.UpdateRequest{
		Keys: &folderv1.Keys{Values: []string{"/Top"}}, Patch: &folderv1.Patch{Description: new(strings.Repeat("x", 4096))},
	}))
	reply := must(c.Read(t.Context(), &folderv1.ReadRequest{Limit: new(int32(-1)), Fields: []string{"parent.description"}}))
	if size := proto.Size(reply); size <= 4<<20 {
		t.Fatalf("the reply has only %d bytes", size)
	}
}

func TestPages(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	want := numbered("", 7)
	for _, path := range want {
		must(l.Create(ctx, byPath(path)))
		l.direct.Grant(t, "ana", path, folderv1.Action_ACTION_READ)
	}
	request := &folderv1.ReadRequest{Limit: new(int32(2)), Offset: 1, Fields: []string{"path"}, Sort: []*folderv1.Sort{{Field: folderv1.Field_FIELD_NAME}}}
	calls := l.breakNext(never, beforeReply)
	var got []string
	for _, folder := range collect(l.AllFolders(ctx, request)) {
		got = append(got, folder.GetPath())
	}
	if !slices.Equal(got, want[1:]) || request.GetPageToken() != "" {
		t.Errorf("got %v in %d calls, want %v", got, calls(), want[1:])
	}
	calls = l.breakNext()
	for range l.AllFolders(ctx, request) {
		break
	}
	if calls() != 1 {
		t.Errorf("a loop that was left at once made %d calls", calls())
	}
	changes := collect(l.AllChanges(ctx, &folderv1.ListChangesRequest{Limit: 3, Kind: folderv1.ChangeKind_CHANGE_KIND_CREATE}))
	if grants := collect(l.AllGrants(ctx, &folderv1.ListGrantsRequest{Limit: 3})); len(changes) != 7 || len(grants) != 7 {
		t.Errorf("got %d changes and %d grants, want 7 of each", len(changes), len(grants))
	}
	wantReason(t, lastError(l.AllFolders(ctx, &folderv1.ReadRequest{Fields: []string{"colour"}})), folderv1.Reason_REASON_INVALID_QUERY)
}

func TestPagesOfADraftAndOfAPartOfItsProposal(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	create := byPath(numbered("", 7)...)
	create.Draft = "d"
	must(l.Create(ctx, create))
	byTwo := &folderv1.EffectQuery{Limit: 2}
	whole := collect(l.AllDraftEffects(ctx, &folderv1.GetDraftRequest{Draft: "d", Preview: byTwo}))
	id := must(l.SubmitDraft(ctx, &folderv1.SubmitDraftRequest{Draft: "d"})).GetProposal().GetId()
	request := &folderv1.GetProposalRequest{Proposal: id, LeaveOut: numbered("", 2), Preview: byTwo}
	if part := collect(l.AllProposalEffects(ctx, request)); len(whole) != 7 || len(part) != 5 {
		t.Errorf("the draft has %d effects and the part %d, want 7 and 5", len(whole), len(part))
	}
}

func lastError[T any](items iter.Seq2[T, error]) (last error) {
	for _, last = range items {
		continue
	}
	return last
}

func TestWatchYieldsEachChangeOnceAndWhole(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	next, stop := iter.Pull2(l.Watch(ctx, nil))
	defer stop()
	nextMessage := func() *folderv1.WatchResponse {
		message, err, _ := next()
		return must(message, err)
	}
	// The first stream breaks after its heartbeat, and the fourth within the second part of the large change.
	calls := l.breakNext(20, beforeService, badGateway, 150_000)
	start := nextMessage().GetRevision()
	sizes := []int{1, 2500, 1}
	for i, size := range sizes {
		must(l.direct.Create(ctx, byPath(numbered(fmt.Sprint("/", i), size)...)))
	}
	for i, size := range sizes {
		message := nextMessage()
		for message.GetChange() == nil {
			message = nextMessage()
		}
		if got := len(message.GetChange().GetFolders()); got != size+1 || message.GetRevision() != start+int64(i)+1 {
			t.Fatalf("change %d has %d folders and revision %d, want %d and %d", i, got, message.GetRevision(), size+1, start+int64(i)+1)
		}
	}
	if calls() != 5 {
		t.Errorf("%d streams were opened, want 5", calls())
	}
}

func TestWatchEnds(t *testing.T) {
	l := newLink(t, server.Config{}, client.WithRetries(1))
	wantReason(t, lastError(l.Watch(t.Context(), &folderv1.WatchRequest{AfterRevision: new(int64(1000))})), folderv1.Reason_REASON_REVISION_EXPIRED)

	l.breakNext(beforeService, beforeService)
	wantReason(t, lastError(l.Watch(t.Context(), nil)), folderv1.Reason_REASON_UNAVAILABLE)

	ctx, cancel := context.WithCancel(t.Context())
	var last error
	for _, last = range l.Watch(ctx, nil) {
		cancel()
	}
	cancel()
	if !errors.Is(last, context.Canceled) {
		t.Errorf("a canceled watch ended with %v", last)
	}
}

func TestBreadcrumbs(t *testing.T) {
	l, ctx := newLink(t, server.Config{}), t.Context()
	request, parent := &folderv1.CreateRequest{}, ""
	var ids []string
	for level := range 100 { // each level has a twin, so no path could name these folders
		id := fmt.Sprintf("00000000-0000-4000-8000-%012d", level)
		request.Folders = append(request.Folders, &folderv1.NewFolder{Id: id, Name: "Level", Parent: parent}, &folderv1.NewFolder{Name: "Level", Parent: parent})
		ids, parent = append(ids, id), id
	}
	must(l.Create(ctx, request))
	l.direct.Grant(t, "ana", ids[78], folderv1.Action_ACTION_READ)
	ana := must(client.New(l.service.URL, l.service.User(t, "default", "ana").Token))
	for _, c := range []struct {
		as   *client.Client
		want []string
	}{{l.Client, ids[:1]}, {l.Client, ids[:11]}, {l.Client, ids[:12]}, {l.Client, ids}, {ana, ids[78:]}, {ana, ids[78:80]}} {
		var got []string
		for _, crumb := range must(c.as.Breadcrumbs(ctx, c.want[len(c.want)-1])) {
			if crumb.GetName() == "Level" {
				got = append(got, crumb.GetId())
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
	_, err := ana.Breadcrumbs(ctx, ids[0])
	wantReason(t, err, folderv1.Reason_REASON_NOT_FOUND)
}
