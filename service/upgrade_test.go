package service_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdump"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// onDumps runs a test on each release's database, just after that release has stopped.
func onDumps(t *testing.T, test func(*testing.T, *testserver.Server, *testdump.Dump)) {
	t.Parallel()
	for _, format := range testdump.Formats {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			onNewDatabases(t, func(t *testing.T, database string) {
				dump, start := testdump.Load(t, database, format), time.Now()
				clock := func() time.Time { return dump.MadeAt.Add(time.Since(start)) }
				s := testserver.Start(t, server.Config{Database: database, Clock: clock})
				s.CheckSound(t, "default")
				test(t, s, dump)
				s.CheckSound(t, "default")
			})
		})
	}
}

func TestAnUpgradedDatabaseAnswersAsItsReleaseDid(t *testing.T) {
	onDumps(t, func(t *testing.T, s *testserver.Server, dump *testdump.Dump) {
		for _, answer := range dump.Answers {
			wantWithin(t, answer.Method, askAgain(t, s, dump.Tokens[answer.User], answer), answer.Reply)
		}
		if _, err := s.Client(dump.Tokens["revoked"]).Read(t.Context(), &pb.ReadRequest{}); err == nil {
			t.Error("a revoked token works again")
		}
	})
}

func askAgain(t *testing.T, s *testserver.Server, token string, answer testdump.Answer) (reply any) {
	t.Helper()
	url := s.URL + "/folder.v1." + answer.Method
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(answer.Request))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v, %v", answer.Method, reply, err)
	}
	return reply
}

// wantWithin compares two JSON values. An object may have gained fields.
func wantWithin(t *testing.T, where string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			wantWithin(t, where+"."+key, object[key], value)
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			t.Errorf("%s has %d items, want %d", where, len(list), len(want))
			return
		}
		for i, value := range want {
			wantWithin(t, fmt.Sprintf("%s[%d]", where, i), list[i], value)
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", where, got, want)
		}
	}
}

func TestAnUpgradedDatabaseCarriesOn(t *testing.T) {
	onDumps(t, func(t *testing.T, s *testserver.Server, dump *testdump.Dump) {
		admin := s.Client(dump.Tokens["admin"])
		loosely := must(t, admin.Read, `{"keys": {"values": ["/odd/bob's - files"]}}`)
		equal(t, "folders at a loosely typed path", len(loosely.GetFolders()), 1)
		equal(t, "folders found by a search", len(must(t, admin.Read, `{"search": "STRASSE"}`).GetFolders()), 1)
		refused(t, fault.InUse, admin.Delete, `{"ids": ["/held"]}`)
		retry := must(t, admin.Create, `{"folders": [{"path": "/once"}], "request_id": "once"}`)
		equal(t, "a retry is replayed", retry.GetOutcome().GetReplayed(), true)

		before := &pb.ReadResponse{}
		if err := protojson.Unmarshal(dump.BeforeEdits, before); err != nil {
			t.Fatal(err)
		}
		must(t, admin.Create, `{"folders": [{"path": "/Plans/after the upgrade"}]}`)
		must(t, admin.Undo, `{"since": {"revision": %d}}`, before.GetRevision())
		place := func(f *pb.Folder) string { return f.GetId() + f.GetPath() }
		now := must(t, admin.Read, `{"fields": ["id", "path"]}`)
		equal(t, "the tree after an undo of all edits", column(now.GetFolders(), place),
			column(before.GetFolders(), place))
	})
}

func TestProposalsOfFormat2CanBeApproved(t *testing.T) {
	onNewDatabases(t, func(t *testing.T, database string) {
		dump := testdump.Load(t, database, 2)
		testdump.ExtendProposals(t, database)
		s := testserver.Start(t, server.Config{Database: database})
		admin := s.Client(dump.Tokens["admin"])
		pending := must(t, admin.ListProposals, `{"state": "PROPOSAL_STATE_PENDING"}`).GetProposals()
		equal(t, "pending proposals", len(pending), 5)
		for _, p := range pending {
			review := must(t, admin.GetProposal, `{"proposal": %q}`, p.GetId())
			equal(t, "stale", review.GetProposal().GetStale(), false)
			if p.GetKind() == pb.ChangeKind_CHANGE_KIND_PLAN {
				must(t, admin.Create, `{"folders": [{"path": "/todo/plan/a-3"}]}`)
				equal(t, "stale once its rule matches more", shown(t, admin, p.GetId()).GetProposal().GetStale(), true)
				must(t, admin.Delete, `{"ids": ["/todo/plan/a-3"]}`)
			}
			must(t, admin.Approve, `{"proposal": %q, "confirm": %q}`, p.GetId(), review.GetConfirm())
		}
		var paths []string
		for _, f := range must(t, admin.Read, `{"fields": ["path"]}`).GetFolders() {
			if path, isToDo := strings.CutPrefix(f.GetPath(), "/todo/"); isToDo {
				paths = append(paths, path)
			}
		}
		slices.Sort(paths)
		equal(t, "the paths in /todo", paths, []string{
			"approved", "created", "created/child", "plan", "plan/a", "plan/a/1", "plan/a/2", "renamed", "undo",
		})
		s.CheckSound(t, "default")
	})
}
