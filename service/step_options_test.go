package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestTheOptionsOfAStep(t *testing.T) {
	const upper = `"move": {"from": "/{p:**}/{n}", "to": "/{p}/{n|upper}"}`
	const similar = `"steps": [{"merge": {"from": "/**", "similar": true}}]`
	cases := []struct{ name, tree, plan, want string }{
		{"except on a step", "a|>b|>>c|>d", `"steps": [{` + upper + `, "except": ["/A/B"]}]`, "/A|/A/D|/A/b|/A/b/c"},
		{"except by id and by pattern", "a|>x|b|>x|c", `"steps": [{` + upper + `, "except": ["/*/x", "#5"]}]`,
			"/A|/A/x|/B|/B/x|/c"},
		{"except names every twin", "a|a |b", `"steps": [{` + upper + `, "except": ["/a"]}]`, "/B|/a|/a "},
		{"a plan's except outlasts a rename", "a|>b|>c",
			`"except": ["/a/b"], "steps": [` + ruleStep("move", "/a", "/z") + `, {` + upper + `}]`, "/Z|/Z/C|/Z/b"},
		{"a plan's except names a new folder", "a|b",
			`"except": ["/Old"], "steps": [{"create": {"folders": [{"path": "/Old"}]}}, ` +
				ruleStep("move", "/*", "/Old/") + `]`,
			"/Old|/Old/a|/Old/b"},
		{"except beside ids", "a|b", `"steps": [{"delete": {"ids": ["#1", "#2"]}, "except": ["/b"]}]`, "/b"},
		{"except below a source", "T|>a|>b",
			`"steps": [{"copy": {"from": "/T", "to": "/N"}, "except": ["/T/b"]}]`, "/N|/N/a|/T|/T/a|/T/b"},
		{"optional", "a", `"steps": [{"move": {"from": "/x/*", "to": "/y/"}, "optional": true},
			{"delete": {"from": "/x"}, "optional": true}, {"merge": {"from": "#9", "to": "#8"}, "optional": true},
			{` + upper + `}]`, "/A"},
		{"into", "P|>T|>>a|>>>b|>>c|>x|>>A|>y|>z",
			`"steps": [{"copy": {"from": "/P/T", "into": "/P/*"}, "except": ["/P/z", "/P/T"]}]`,
			"/P|/P/T|/P/T/a|/P/T/a/b|/P/T/c|/P/x|/P/x/A|/P/x/A/b|/P/x/c|/P/y|/P/y/a|/P/y/a/b|/P/y/c|/P/z"},
		{"into takes a similar name for the child", "T|>02 Design|>>Final|>Tax|>Part (1)|>Part (2)|A|>02_Design|>Tax (1)|>Part (1)",
			`"steps": [{"copy": {"from": "/T", "into": "/A"}}]`,
			"/A|/A/02_Design|/A/02_Design/Final|/A/Part (1)|/A/Part (2)|/A/Tax (1)|" +
				"/T|/T/02 Design|/T/02 Design/Final|/T/Part (1)|/T/Part (2)|/T/Tax"},
		{"transforms add no outer spaces", "_temp_|a_b ",
			`"steps": [{"move": {"from": "/{n}", "to": "/{n|replace(_,' ')|title}"}}]`, "/A B |/Temp"},
		{"into keeps the source's own similar names apart", "T|>Phase|>Phase (2)|>>Handover|A|>Phase",
			`"steps": [{"copy": {"from": "/T", "into": "/A"}}]`,
			"/A|/A/Phase|/A/Phase (2)|/A/Phase (2)/Handover|/T|/T/Phase|/T/Phase (2)|/T/Phase (2)/Handover"},
		{"similar", "Invoices (1)|>q_one|INVOICES|Copy of Invoices|>Q One|>>x|invoices_|>Q One (2)", similar,
			"/Invoices|/Invoices/Q One|/Invoices/Q One/x"},
		{"not similar", "C++|C#|1.11|11.1|Part (1)|part (1)|Part (2)", similar,
			"/1.11|/11.1|/C#|/C++|/Part (1)|/Part (2)"},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				admin := s.Admin(t, c.name)
				outline(t, admin, c.tree)
				before := shape(t, admin)
				change := must(t, admin.Apply, "{"+c.plan+"}").GetOutcome().GetChange()
				wantPaths(t, admin, strings.Split(c.want, "|")...)
				must(t, admin.Undo, `{"change": %q}`, change)
				equal(t, "the tree after the undo", shape(t, admin), before)
			})
		}
	})
}

func TestOptionsOfAStepThatAreRefused(t *testing.T) {
	cases := []struct {
		step   string
		reason fault.Reason
		says   string
	}{
		{`"move": {"from": "/a", "to": "/b/"}, "except": ["/a/x"]`, fault.InvalidPayload, "carried along"},
		{`"merge": {"from": "/a", "to": "/b"}, "except": ["/a/x/y"]`, fault.InvalidPayload, "carried along"},
		{`"delete": {"from": "/a", "recursive": true}, "except": ["/**/y"]`, fault.InvalidPayload, "carried along"},
		{`"delete": {"from": "/b"}, "except": ["/bb"], "optional": true`, fault.NotFound, "names no folder"},
		{`"delete": {"from": "/b"}, "except": ["b"]`, fault.InvalidPayload, `start with "/"`},
		{`"move": {"from": "/a", "into": "/b"}`, fault.InvalidPayload, "only a copy"},
		{`"copy": {"from": "/a", "into": "/b", "to": "/c"}`, fault.InvalidPayload, "both"},
		{`"copy": {"from": "/*", "into": "/b"}`, fault.InvalidPayload, "one folder"},
		{`"copy": {"from": "/a", "into": "/a/*"}`, fault.Cycle, "into itself"},
		{`"merge": {"from": "/a", "to": "/b", "similar": true}`, fault.InvalidPayload, "without to"},
		{`"update": {"from": "/{x}", "patch": {"name": "{x|upper}"}}`, fault.InvalidPayload, "does not fill in"},
		{`"update": {"from": "/*", "patch": {"name": "Part {#}"}}`, fault.InvalidPayload, "does not fill in"},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "a|>x|>>y|b")
		unchanged(t, admin, func() {
			for _, c := range cases {
				contains(t, refused(t, c.reason, admin.Apply, plan("{"+c.step+"}")).Message, c.says)
			}
			refused(t, fault.NotFound, admin.Apply, `{"except": ["/bb"], "steps": [{"delete": {"from": "/b"}}]}`)
		})
	})
}

func TestATwinThatCannotLeaveSurvives(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "Logos|>Print|logos |>print|Old|>PRINT")
		hold := `{"holds": [{"folder": %q, "holder": "cms", "count": %d}]}`
		must(t, admin.SetHolds, hold, id(3), 1)
		must(t, admin.SetHolds, hold, id(6), 1)
		must(t, admin.Apply, mergeInto("/*", ""))
		equal(t, "the held twin", oneFolder(t, admin, "#3", "path").GetPath(), "/Logos")
		must(t, admin.Apply, mergeInto("/Old", "/Logos"))
		equal(t, "the held child", oneFolder(t, admin, "#6", "path").GetPath(), "/Logos/Print")
		wantPaths(t, admin, "/Logos", "/Logos/Print")
	})
}

func TestEachStepsCountsAgreeWithItsEffects(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "a|b|c|D")
		preview := must(t, admin.Apply, `{"dry_run": true, "steps": [%s, %s, %s]}`,
			ruleStep("move", "/{n:[a-c]}", "/{n}1"), ruleStep("move", "/a1", "/D/"), ruleStep("merge", "/b1", "/D"),
		).GetOutcome().GetPreview()
		equal(t, "the steps", &pb.Preview{Steps: preview.GetSteps()},
			&pb.Preview{Steps: []*pb.Counts{{Updated: 1}, {Moved: 1}, {Deleted: 1, Merged: 1}}})
		stepOf := map[string]int32{}
		for _, e := range preview.GetEffects() {
			stepOf[e.GetBefore()] = e.GetStep()
		}
		equal(t, "each effect's step", stepOf, map[string]int32{"/c": 0, "/a": 1, "/b": 2})
	})
}

func TestAPreviewShowsOdditiesFirstAndEveryBranch(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		var paths []string
		for i := range 200 {
			paths = append(paths, fmt.Sprintf("/In/%c/scan_%d", 'A'+i/40, 100+i))
		}
		plant(t, admin, append(paths, "/In/C/scan_(do not touch)", "/In/D/scan_999/big/subtree")...)
		step := ruleStep("move", "/In/{b}/scan_{n}", "/Out/{b}/{n}")
		preview := must(t, admin.Apply, `{"dry_run": true, "steps": [%s], "preview": {"kind": "EFFECT_KIND_MOVED"}}`,
			step)
		first := column(preview.GetOutcome().GetPreview().GetEffects()[:5], (*pb.Effect).GetBefore)
		equal(t, "the oddities", first[:2], []string{"/In/D/scan_999", "/In/C/scan_(do not touch)"})
		branches := column(first, func(path string) string { return path[len("/In/"):][:1] })
		equal(t, "the branches", sorted(branches), strings.Split("ABCDE", ""))
	})
}

func TestAPreviewShowsStraySpacesFirst(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		var paths []string
		for i := range 40 {
			paths = append(paths, fmt.Sprintf("/In/%d/a_b", i), fmt.Sprintf("/In/%d/c__d", i))
		}
		plant(t, admin, paths...)
		preview := must(t, admin.Apply, `{"dry_run": true, "steps": [%s]}`,
			ruleStep("move", "/In/{p}/{n}", "/In/{p}/{n|replace(_,' ')}"))
		contains(t, preview.GetOutcome().GetPreview().GetEffects()[0].GetAfter(), "c  d")
	})
}

func TestARefusalNamesEachFolderThatATransformCannotRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		paths := []string{"/A/25.3.2019", "/A/Misc", "/A/Old", "/A/Plans"}
		for i := range 30 {
			paths = append(paths, fmt.Sprintf("/B/x%d", i))
		}
		plant(t, admin, paths...)
		few := refused(t, fault.InvalidPayload, admin.Apply, plan(ruleStep("move", "/A/{n}", "/A/{n|date}")))
		contains(t, few.Message, "/A/Misc", "/A/Old", "/A/Plans")
		many := refused(t, fault.InvalidPayload, admin.Apply, plan(ruleStep("move", "/B/{n}", "/B/{n|date}")))
		contains(t, many.Message, "29 more", ", ...")
	})
}

func TestAFolderWithItsBucketsNameCanGoIntoThatBucket(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/P/A/Invoices", "/P/Acme")
		failure := refused(t, fault.Cycle, admin.Apply, plan(ruleStep("move", "/P/{n}", "/P/{n|first(1)}/")))
		contains(t, failure.Message, `"/P/~/{n|first(1)}/"`, `merge "/P/~" to "/P"`)
		must(t, admin.Apply, `{"steps": [%s, %s]}`,
			ruleStep("move", "/P/{n}", "/P/~/{n|first(1)}/"), ruleStep("merge", "/P/~", "/P"))
		wantPaths(t, admin, "/P", "/P/A", "/P/A/A", "/P/A/A/Invoices", "/P/A/Acme")
	})
}
