package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// pathMatching returns a read that filters by a pattern.
func pathMatching(pattern string) string {
	return "{" + filterOn("PATH", "GLOB", fmt.Sprintf(`"texts": [%q]`, pattern)) + "}"
}

func TestALevelThatIsAlsoANameIsAmbiguous(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "Dune {Lee}|>CD1|Dune Messiah|>CD2|Books|>Deep|>>M*A*S*H|>>>one|>>MxAxSxH|>>>two")
		unchanged(t, admin, func() {
			for pattern, escaped := range map[string]string{
				`/Dune {Lee}/*`:         `Dune \\{Lee\\}`,
				`/dune {lee}/CD1`:       `dune \\{lee\\}`,
				`/**/Dune {Lee}/*`:      `Dune \\{Lee\\}`,
				`/Books/**/M*A*S*H/*`:   `M\\*A\\*S\\*H`,
				`/Books/*/M*A*S*H/{n}`:  `M\\*A\\*S\\*H`,
				`/Books/Deep/M*A*S*H/*`: `M\\*A\\*S\\*H`,
			} {
				failure := refused(t, fault.AmbiguousPath, admin.Apply, `{"steps": [{"delete": {"from": %q}}]}`,
					pattern)
				contains(t, failure.Message, escaped)
				equal(t, "the candidates", len(failure.Detail.GetCandidates()), 1)
				refused(t, fault.AmbiguousPath, admin.Apply, "%s", plan(ruleStep("move", pattern, "/Out/")))
				refused(t, fault.AmbiguousPath, admin.Read, "%s", pathMatching(pattern))
			}
			failure := refused(t, fault.AmbiguousPath, admin.Apply,
				`{"steps": [{"delete": {"from": "/*", "recursive": true}, "except": ["/Dune {Lee}"]}]}`)
			contains(t, failure.Message, `Dune \\{Lee\\}`)
			contains(t, refused(t, fault.InvalidPayload, admin.Apply, "%s", plan(ruleStep("move", "/{a,b}", "/"))).Message,
				"{x:a|b}", `\{`)
		})
		equal(t, "the pattern written another way",
			len(must(t, admin.Read, "%s", pathMatching("/Dune {x}/*")).GetFolders()), 2)
		must(t, admin.Apply, `{"steps": [{"delete": {"from": %q}}]}`, `/Dune \{Lee\}/*`)
		equal(t, "what the escaped one leaves", idsOf(must(t, admin.Read, "%s", pathMatching("/*/CD*")).GetFolders()),
			[]string{id(4)})
	})
}

func TestANoteSaysWhenIgnoringCaseWouldMatchMore(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/In/March", "/In/MARCH 2", "/In/may")
		note := func(from string) string {
			return must(t, admin.Apply, `{"dry_run": true, "steps": [%s]}`,
				ruleStep("move", from, "/Out/")).GetOutcome().GetNote()
		}
		contains(t, note("/In/{m:March|May}*"), "matches 1", "would match 3", "(?i)")
		equal(t, "the note where case is ignored", note("/In/{m:(?i)March|May}*"), "")
		equal(t, "the note where case does not matter", note("/In/{m:may}"), "")
		contains(t, must(t, admin.Read, "%s", pathMatching("/In/{m:March|May}")).GetNote(), "matches 1",
			"would match 2")
		contains(t, must(t, admin.Read, "%s", pathMatching("/In/{m:May}")).GetNote(), "matches 0", "would match 1")

		must(t, admin.Create, `{"folders": [{"path": "/Old/JAN/a"}, {"path": "/Old/Jan 2/b"}]}`)
		must(t, admin.PutFiles, `{"holder": "drive", "files": [{"id": "1", "name": "a.pdf"}, {"id": "2", "name": "B.PDF"}]}`)
		const glob = `{"delete": {"from": "/Old/*/*", "query": {"filter": {"condition":
			{"field": "FIELD_PATH", "operator": "OPERATOR_GLOB", "negate": true, "texts": [%q]}}}}}`
		for _, step := range []string{
			`{"delete": {"from": "/Old/*", "recursive": true}, "except": ["/Old/{m:Jan}*"]}`,
			fmt.Sprintf(glob, "/Old/{m:Jan}*/*"),
			fmt.Sprintf(glob, "/Old/{m:Jan}*/**"),
			fileStep("/*.{type:pdf}", "/In/"),
		} {
			tried := must(t, admin.Apply, `{"dry_run": true, "steps": [%s]}`, step)
			contains(t, tried.GetOutcome().GetNote(), "matches 1", "would match 2")
		}
		contains(t, must(t, admin.ListFiles, `{"from": "/*.{type:pdf}"}`).GetNote(), "matches 1", "would match 2")
		contains(t, refused(t, fault.NotFound, admin.Apply, "%s", plan(fileStep("/{n:b}.pdf", "/In/"))).Message, "(?i)")
	})
}
