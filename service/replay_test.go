package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestOneRequestIDSentManyTimesMakesOneChange(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		admins := [2]*client{replicas[0].Admin(t, "default"), replicas[1].Admin(t, "default")}
		for _, name := range []string{"a", "b", "c"} {
			var replies [20]*pb.CreateResponse
			var errs [20]error
			atOnce(20, func(i int) {
				replies[i], errs[i] = admins[i%2].Create(t.Context(),
					&pb.CreateRequest{Folders: []*pb.NewFolder{{Name: name}}, RequestId: name})
			})
			firsts := 0
			for i, reply := range replies {
				if wantReason(t, errs[i], allowed); !reply.GetOutcome().GetReplayed() {
					firsts++
				}
				reply.Outcome.Replayed = false
				equal(t, "the reply", reply, replies[0])
			}
			equal(t, "replies that were no replay", firsts, 1)
		}
		wantPaths(t, admins[0], "/a", "/b", "/c")
	})
}

func TestRequestID(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		refused(t, fault.InvalidForeignKey, admin.Create,
			`{"request_id": "r", "folders": [{"name": "failed", "parent": "#9"}]}`)
		must(t, admin.Create, `{"request_id": "r", "folders": [{"name": "dry"}], "dry_run": true}`)
		must(t, admin.Create, `{"request_id": "r", "folders": [{"name": "a"}]}`)
		refused(t, fault.RequestIDReused, admin.Create, `{"request_id": "r", "folders": [{"name": "b"}]}`)
		refused(t, fault.RequestIDReused, admin.Delete, `{"request_id": "r", "ids": ["/a"]}`)

		// The id is the user's own, in its own tenant.
		for _, other := range []*client{s.Token(t, "default", &pb.CreateTokenRequest{User: "bob", Admin: true}), s.Admin(t, "other")} {
			must(t, other.Create, `{"request_id": "r", "folders": [{"path": "/a/b"}]}`)
		}

		const request = `{"request_id": "d", "ids": ["/a"], "recursive": true, "confirm_above": 1, "confirm": %q}`
		confirm := refused(t, fault.ConfirmationRequired, admin.Delete, request, "").Detail.GetConfirm()
		first := must(t, admin.Delete, request, confirm)
		equal(t, "a retry without confirm", must(t, admin.Delete, request, "").GetOutcome().GetChange(),
			first.GetOutcome().GetChange())
	})
}

func TestReplayShowsOnlyWhatMayStillBeRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		must(t, admin.Create,
			`{"folders": [{"id": "#1", "path": "/secret"}, {"id": "#2", "path": "/secret/b", "description": "d"}, {"id": "#3", "path": "/secret/c"}]}`)
		wide := admin.Grant(t, "ann", "/secret", read, update)
		const request = `{"request_id": "r", "keys": {"values": ["#2", "#3"]}, "patch": {"tags": {}}, "fields": ["name", "description", "path", "parent.name"]}`
		equal(t, "at first", len(must(t, ann.Update, request).GetFolders()), 2)

		must(t, admin.RevokeGrant, `{"id": %q}`, wide.GetId())
		applied(t, admin, patching("#2", `"parent": "/"`))
		admin.Grant(t, "ann", id(2), read)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_DESCRIPTION"}`)
		again := must(t, ann.Update, request)
		equal(t, "the replay", &pb.UpdateResponse{Folders: again.GetFolders()},
			parse[*pb.UpdateResponse](t, `{"folders": [{"id": "#2", "name": "b"}]}`))
		equal(t, "withheld", again.GetOutcome().GetWithheld(), true)
	})
}
