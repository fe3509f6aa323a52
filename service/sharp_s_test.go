package service_test

import (
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

func TestSharpSIsNotSS(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "A|>Maße|>Masse|>MAẞE|B|>WASSER")
		refused(t, fault.NotFound, admin.Apply, plan(ruleStep("move", "/B/{a}ß{b}", "/B/{a}-{b}")))
		must(t, admin.Apply, plan(ruleStep("merge", "/A/*", "")))
		for path, want := range map[string]int{"/A/maße": 2, "/A/MASSE": 3} {
			found := must(t, admin.Read, `{"keys": {"values": ["`+path+`"]}}`)
			equal(t, path, idsOf(found.GetFolders()), []string{id(want)})
		}
		must(t, admin.Apply, "%s", inDraft(patching("/B", `"name": "C"`)))
		const named = `{"draft": %q, "filter": {"condition":
			{"field": "FIELD_NAME", "operator": "OPERATOR_IN", "ignore_case": true, "texts": [%q]}}}`
		for _, draft := range []string{"", "tidy"} {
			for name, want := range map[string]int{"MAẞE": 2, "masse": 3} {
				equal(t, "the folders called "+name, idsOf(must(t, admin.Read, named, draft, name).GetFolders()),
					[]string{id(want)})
			}
		}
		equal(t, "the search's results", len(must(t, admin.Read, `{"search": "masse"}`).GetFolders()), 2)
	})
}
