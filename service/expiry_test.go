package service_test

import (
	"testing"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

func TestARequestIDLastsADay(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		admin := testserver.Start(t, server.Config{Database: database, Clock: now.read}).Admin(t, "default")
		const request = `{"folders": [{"name": %q}], "request_id": "r"}`
		must(t, admin.Create, request, "a")
		now.advance(24*time.Hour - time.Second)
		equal(t, "replayed", must(t, admin.Create, request, "a").GetOutcome().GetReplayed(), true)
		refused(t, fault.RequestIDReused, admin.Create, request, "b")

		now.advance(2 * time.Second)
		equal(t, "replayed after a day", must(t, admin.Create, request, "b").GetOutcome().GetReplayed(), false)
		equal(t, "replayed under its new use", must(t, admin.Create, request, "b").GetOutcome().GetReplayed(), true)
		wantPaths(t, admin, "/a", "/b")
	})
}

// The retention is short only so that the server looks often. The clock decides what is old.
func TestPruningForgetsOnlyWhatIsPastRetention(t *testing.T) {
	const retention = 40 * time.Millisecond
	onDatabases(t, func(t *testing.T, database string) {
		now := newClock()
		s := testserver.Start(t, server.Config{Database: database, Clock: now.read, HistoryRetention: retention})
		admin := s.Admin(t, "default")
		old, early := plant(t, admin, "/a"), now.read().UTC().Format(time.RFC3339Nano)
		now.advance(retention / 2)
		kept := applied(t, admin, patching("#1", `"name": "b"`))
		now.advance(retention * 3 / 4)
		for len(must(t, admin.ListChanges, `{}`).GetChanges()) > 1 {
			time.Sleep(5 * time.Millisecond)
		}

		for _, moment := range []string{`"revision": 1`, `"change": "` + old + `"`, `"time": "` + early + `"`} {
			refused(t, fault.RevisionExpired, admin.Tree, `{"at": {%s}}`, moment)
			refused(t, fault.RevisionExpired, admin.Diff, `{"since": {%s}}`, moment)
			refused(t, fault.RevisionExpired, admin.Undo, `{"since": {%s}}`, moment)
		}
		s.CheckSound(t, "default")
		must(t, admin.Undo, `{"since": {"change": %q}}`, kept)
		wantPaths(t, admin, "/a")
	})
}
