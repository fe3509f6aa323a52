package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/internal/wire"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestOneRunnerAtATimeHasTheSync(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: now.read})
		admin := s.Admin(t, "default")
		lease := func(runner string) string {
			return must(t, admin.LeaseSync, `{"runner": %q}`, runner).GetSync().GetRunner()
		}
		const save = `{"runner": %q, "version": %q, "new_version": %q, "entries": [%s]}`
		equal(t, "the first runner", lease("a"), "a")
		equal(t, "the runner when a second asks", lease("b"), "a")
		must(t, admin.SaveSyncState, save, "a", "", "1", `{"key": "x", "value": "1"}, {"key": "y", "value": "2"}`)
		refused(t, fault.Conflict, admin.SaveSyncState, save, "b", "1", "2", `{"key": "y"}`)

		now.advance(wire.SyncLease)
		equal(t, "the runner once the lease has ended", lease("b"), "b")
		refused(t, fault.Conflict, admin.SaveSyncState, save, "a", "1", "2", `{"key": "y"}`)
		refused(t, fault.Conflict, admin.SaveSyncState, save, "b", "", "2", `{"key": "y"}`)
		must(t, admin.SaveSyncState, save, "b", "1", "2", `{"key": "x"}`)
		equal(t, "the keys", column(must(t, admin.ReadSyncState, `{}`).GetEntries(), (*pb.SyncEntry).GetKey),
			[]string{"y"})
		equal(t, "another tenant's keys", len(must(t, s.Admin(t, "other").ReadSyncState, `{}`).GetEntries()), 0)

		must(t, admin.ResetSync, `{}`)
		refused(t, fault.Conflict, admin.SaveSyncState, save, "b", "2", "3", `{"key": "y"}`)
		must(t, admin.LeaseSync, `{"runner": "b", "release": true}`)
		equal(t, "the runner after a release", lease("a"), "a")
	})
}

func TestAChangeSaysHowFarTheSyncHasBroughtIt(t *testing.T) {
	s := testserver.Start(t, server.Config{})
	admin, ada := s.Admin(t, "default"), s.User(t, "default", "ada")
	plant(t, admin, "/Team")
	admin.Grant(t, "ada", "/Team", read, create)
	made := must(t, ada.Create, `{"folders": [{"path": "/Team/New"}]}`)
	check := func(c *client, state pb.DeliveryState, why string) {
		t.Helper()
		got := must(t, c.ListChanges, `{"change": %q}`, made.GetOutcome().GetChange()).GetChanges()[0].GetDelivery()
		equal(t, "the state", got.GetState(), state)
		equal(t, "why", got.GetWhy(), why)
	}
	report := func(format string, args ...any) {
		must(t, admin.SaveSyncState, `{"runner": "a", "new_version": "1", "progress": `+format+`}`, args...)
	}
	check(admin, pb.DeliveryState_DELIVERY_STATE_UNSPECIFIED, "")
	must(t, admin.LeaseSync, `{"runner": "a"}`)
	check(admin, pb.DeliveryState_DELIVERY_STATE_WAITING, "")
	report(`{"failure": "no answer"}`)
	check(admin, pb.DeliveryState_DELIVERY_STATE_STUCK, "The last pass failed: no answer.")
	report(`{"reached_revision": %d, "remarks": [{"revision": %[1]d, "stuck": true, "text": "Secret."}]}`,
		made.GetRevision())
	check(admin, pb.DeliveryState_DELIVERY_STATE_STUCK, "Secret.")
	check(ada, pb.DeliveryState_DELIVERY_STATE_STUCK, `An admin can see more with "folderd sync status".`)
	report(`{"reached_revision": %d, "failure": "no answer"}`, made.GetRevision())
	check(ada, pb.DeliveryState_DELIVERY_STATE_REACHED, "")
	report(`{}`)
	must(t, admin.LeaseSync, `{"runner": "a", "release": true}`)
	check(ada, pb.DeliveryState_DELIVERY_STATE_WAITING, "The sync is not running.")
}

func TestOnlyAnAdminUnmerges(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ada := s.Admin(t, "default"), s.User(t, "default", "ada")
		plant(t, admin, "/A", "/B")
		admin.Grant(t, "ada", "/", read, create)
		must(t, admin.Apply, `{"steps": [{"merge": {"from": "/A", "to": "/B"}}]}`)
		const again = `{"steps": [{"create": {"unmerge": %t, "folders": [{"id": "#1", "name": "A"}]}}]}`
		refused(t, fault.RecordNotUnique, admin.Apply, again, false)
		refused(t, fault.Forbidden, ada.Apply, again, true)
		refused(t, fault.Forbidden, s.Agent(t, "default", "agent", 100).Apply, again, true)
		change := must(t, admin.Apply, again, true).GetOutcome().GetChange()
		wantPaths(t, admin, "/A", "/B")

		must(t, admin.Undo, `{"change": %q}`, change)
		merged := must(t, admin.Read, `{"fields": ["merged_ids"]}`).GetFolders()[0].GetMergedIds()
		equal(t, "the ids that forward after an undo", merged, []string{id(1)})
	})
}
