package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestHeldFolderSurvivesEveryRoute(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		created := plant(t, admin, "/a", "/a/b", "/c")
		before := everything(t, admin).GetRevision()
		must(t, admin.SetHolds,
			`{"holds": [{"folder": "/a/b", "holder": "files", "count": 42}, {"folder": "#2", "holder": "docs", "count": 1}]}`)
		equal(t, "the revision after a hold", everything(t, admin).GetRevision(), before)

		for _, call := range [][2]string{
			{"Delete", `{"ids": ["#2"]}`},
			{"Delete", `{"ids": ["#2"], "dry_run": true}`},
			{"Delete", `{"ids": ["#1", "#2"]}`},
			{"Delete", `{"ids": ["#1"], "recursive": true}`},
			{"Apply", `{"steps": [` + patching("#2", `"parent": "/c"`) + `,` + deleting("/c") + `]}`},
			{"Apply", `{"steps": [` + deleting("#2") + `,` + creating(`"id": "#2", "name": "b"`) + `]}`},
			{"Undo", `{"change": "` + created + `"}`},
		} {
			unchanged(t, admin, func() {
				_, err := invoke(t.Context(), t, admin, call[0], call[1])
				contains(t, wantReason(t, err, fault.InUse).Message, `"files" (42)`, `"docs" (1)`)
			})
		}

		must(t, admin.SetHolds,
			`{"holds": [{"folder": "#2", "holder": "files", "count": 7}, {"folder": "#2", "holder": "files"}]}`)
		equal(t, "the holds left",
			must(t, admin.Read, `{"keys": {"values": ["#2"]}, "fields": ["holds"]}`).GetFolders()[0],
			&pb.Folder{Id: id(2), Holds: []*pb.Hold{{Holder: "docs", Count: 1}}})
		must(t, admin.SetHolds, `{"holds": [{"folder": "#2", "holder": "docs"}]}`)
		must(t, admin.SetHolds, `{}`)
		must(t, admin.Undo, `{"change": %q}`, created)
		wantPaths(t, admin)
	})
}

func TestHoldAndDeleteDoNotCross(t *testing.T) {
	onReplicas(t, func(t *testing.T, replicas [2]*testserver.Server) {
		holder, deleter := replicas[0].Admin(t, "default"), replicas[1].Admin(t, "default")
		for range 25 {
			folder := must(t, holder.Create, `{"folders": [{"name": "a"}]}`).GetFolders()[0].GetId()
			var held, deleted error
			atOnce(2, func(i int) {
				if i == 0 {
					_, held = holder.SetHolds(t.Context(),
						&pb.SetHoldsRequest{Holds: []*pb.FolderHold{{Folder: folder, Holder: "files", Count: 1}}})
				} else {
					_, deleted = deleter.Delete(t.Context(), &pb.DeleteRequest{Ids: []string{folder}})
				}
			})
			if held == nil {
				wantReason(t, deleted, fault.InUse)
			} else {
				wantReason(t, held, fault.NotFound)
				wantReason(t, deleted, allowed)
			}
		}
	})
}
