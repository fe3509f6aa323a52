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

// outline creates folders by name, one call each so that their ages differ. Each line is a name with
// a ">" before it for each ancestor, and the nth line gets id(n). Unlike paths, it can repeat a name.
func outline(t testing.TB, c *client, lines string) {
	t.Helper()
	parents := []string{""}
	for i, line := range strings.Split(lines, "|") {
		name := strings.TrimLeft(line, ">")
		parents = append(parents[:len(line)-len(name)+1], id(i+1))
		send(t, c.Create,
			&pb.CreateRequest{Folders: []*pb.NewFolder{{Id: id(i + 1), Name: name, Parent: parents[len(parents)-2]}}})
	}
}

func ruleStep(action, from, to string) string {
	return fmt.Sprintf(`{%q: {"from": %q, "to": %q}}`, action, from, to)
}

func plan(steps ...string) string { return `{"steps": [` + strings.Join(steps, ",") + `]}` }

// shape is the tree without the stamps that an undo moves on.
func shape(t testing.TB, admin *client) *pb.ReadResponse {
	t.Helper()
	reply := must(t, admin.Read,
		`{"limit": -1, "fields": ["path", "name", "parent", "description", "tags", "metadata", "holds", "merged_ids", "child_count", "created_at"]}`)
	return &pb.ReadResponse{Folders: reply.GetFolders()}
}

func TestRulesReshapeTheTreeAndUndoExactly(t *testing.T) {
	cases := []struct{ name, tree, action, from, to, want string }{
		{"rename", "A|>x", "move", "/a", "/B", "/B|/B/x"},
		{"into a parent", "A|B", "move", "/A", "/B/", "/B|/B/A"},
		{"into a parent by id", "A|B", "move", "#1", "#2/", "/B|/B/A"},
		{"to the top", "A|>x", "move", "/A/*", "/", "/A|/x"},
		{"change of case", "logos", "move", "/logos", "/Logos", "/Logos"},
		{"by date", "U|>IMG_2024-05-a-b|>img_2024-05-c|>other", "move", "/U/IMG_{y}-{m}-{rest}", "/U/{y}/{m}/{rest}",
			"/U|/U/2024|/U/2024/05|/U/2024/05/a-b|/U/2024/05/c|/U/other"},
		{"expression", "C|>a|>>2019|>>2021|>b|>>2020", "move", "/C/{c}/{y:2019|2020}", "/Old/{c}/",
			"/C|/C/a|/C/a/2021|/C/b|/Old|/Old/a|/Old/a/2019|/Old/b|/Old/b/2020"},
		{"ancestors made once", "x 1|X 2", "move", "/{a} {n}", "/{a}/{n}", "/x|/x/1|/x/2"},
		{"a vacated place is free", "a-b|b-a|>x", "move", "/{l}-{r}", "/{r}-{l}", "/a-b|/a-b/x|/b-a"},
		{"nested matches", "old a|>old b|>>c", "move", "/{p:**}/old {n}", "/{p}/{n}", "/a|/a/b|/a/b/c"},
		{"below same-named siblings", "A|>x|A|>x", "move", "/{p:**}/x", "/{p}/y", "/A|/A|/A/y|/A/y"},
		{"numbered", "S|>b 10|>b 9|>a|T|>z", "move", "/{p}/{n}", "/{p}/{#|pad(2)} {n}",
			"/S|/S/01 a|/S/02 b 9|/S/03 b 10|/T|/T/01 z"},
		{"levels", "O|>a|>>b|>>>c", "move", "/O/{p:**}", "/N/{p}", "/N|/N/a|/N/a/b|/N/a/b/c|/O"},
		{"a capture stays one name", "p a/b", "move", "/p {n}", "/{n}", `/a\/b`},
		{"already there", "A|>x|>x|y", "move", "/**/{n:x|y}", "/A/", "/A|/A/x|/A/x|/A/y"},
		{"escapes", "a*{b}|aa", "move", `/a\*\{b\}`, `/\{c\}`, "/aa|/{c}"},
		{"loose literal, original capture", "Editor’s  STRAẞE É ", "move", "/editor's  straße {n}", "/{n}!", "/É !"},

		{"two trees", "New|>a|>>1|old|>A |>>1|>>2|>b", "merge", "/old", "/New", "/New|/New/a|/New/a/1|/New/a/2|/New/b"},
		{"nothing there", "old|>a", "merge", "/old", "/New", "/New|/New/a"},
		{"siblings", "P|>r|>>x|>R|>>X|>>y|>s", "merge", "/P/**", "", "/P|/P/R|/P/R/X|/P/R/y|/P/s"},
		{"only colliding names", "A|>x|>x|>k|>k|B|>X|>y|>y", "merge", "/B", "/A", "/A|/A/k|/A/k|/A/x|/A/y|/A/y"},
		{"the named destination survives", "clients|Clients|>a", "merge", "#1", "/Clients", "/Clients|/Clients/a"},
		{"by id", "A|A|B|>x", "merge", "/B", "#2", "/A|/A|/A/x"},
		{"into its parent", "A|>A|>>A|>>b", "merge", "/A/A", "/A", "/A|/A/A|/A/b"},
		{"several into a new place", "a1|>x|a2|>X", "merge", "/a*", "/N/a", "/N|/N/a|/N/a/x"},
		{"a match going into a loser", "k|>old b|old k|>b|>>y", "merge", "/{p:**}/old {n}", "/{p}/{n}",
			"/k|/k/b|/k/b/y"},

		{"the tidiest spelling", "logos |>a|Logos", "merge", "/*", "", "/Logos|/Logos/a"},
		{"dissolved in the top", "A|>A|>>b|>x|>>1|X|>2", "merge", "#1", "/", "/A|/A/b|/X|/X/1|/X/2"},
		{"dissolved at every depth", "old|>a|P|>old|>>b", "merge", "/{p:**}/old", "/{p}", "/P|/P/b|/a"},
		{"gathered at the top", "x|>1|P|>x|>>2", "merge", "/**/x", "/", "/P|/x|/x/1|/x/2"},
		{"a chain in one step", "A|>n|>>n|>>>n|>>>>n|>>>>>x", "merge", "/{p:**}/n", "/{p}", "/A|/A/x"},

		{"subtree", "T|>a|>>b|>c|>c", "copy", "/T", "/N/2027",
			"/N|/N/2027|/N/2027/a|/N/2027/a/b|/N/2027/c|/N/2027/c|/T|/T/a|/T/a/b|/T/c|/T/c"},
		{"what is there stays", "T|>a|>>b|N|>A|>z", "copy", "/T", "/N", "/N|/N/A|/N/A/b|/N/z|/T|/T/a|/T/a/b"},
		{"nested matches", "T|>a|>>b", "copy", "/T/{p:**}", "/N/{p}", "/N|/N/a|/N/a/b|/T|/T/a|/T/a/b"},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for _, c := range cases {
			t.Run(c.action+" "+c.name, func(t *testing.T) {
				admin := s.Admin(t, t.Name())
				outline(t, admin, c.tree)
				before, step := shape(t, admin), ruleStep(c.action, c.from, c.to)
				dry := must(t, admin.Apply, `{"dry_run": true, "steps": [%s]}`, step).GetOutcome()
				done := must(t, admin.Apply, `{"confirm": %q, "steps": [%s]}`, dry.GetConfirm(), step).GetOutcome()
				equal(t, "the counts", done.GetCounts(), dry.GetCounts())
				wantPaths(t, admin, strings.Split(c.want, "|")...)
				if c.action == "copy" {
					equal(t, "the change of a repeat", must(t, admin.Apply, plan(step)).GetOutcome().GetChange(), "")
				}
				must(t, admin.Undo, `{"change": %q}`, done.GetChange())
				equal(t, "the tree after the undo", shape(t, admin), before)
			})
		}
	})
}

func TestRulesThatAreRefused(t *testing.T) {
	cases := []struct {
		action, from, to string
		reason           fault.Reason
		says             string
	}{
		{"move", "/A/x", "/B", fault.RecordNotUnique, `end it with "/", or else use merge`},
		{"move", "/A/{n}", "/A/{n|replace(x,y)}", fault.RecordNotUnique, "use merge in place of move"},
		{"move", "/{n:A|B}", "/A/", fault.Cycle, "leave it out with except"},
		{"move", "/A/*", "/N", fault.RecordNotUnique, "same destination"},
		{"move", "/A/x", "/b ", fault.RecordNotUnique, `taken by "/B"`},
		{"move", "/A/x", "#4", fault.RecordNotUnique, "taken"},
		{"move", "/A/z*/deep", "/B/", fault.NotFound, `"/A/z*", the start`},
		{"move", "/Aa/*", "/B/", fault.NotFound, `"A"`},
		{"move", "/Twin", "/B/", fault.AmbiguousPath, "2 folders"},
		{"move", "/A/x", "/Twin/", fault.AmbiguousPath, "2 folders"},
		{"move", "/B/*", "/A/", fault.AmbiguousPath, `/B/\\*`},
		{"move", "/A/*", "/B/*", fault.InvalidPayload, "capture the text in from"},
		{"move", "/A/**/{n}", "/B/**/{n}", fault.InvalidPayload, "{above:**}"},
		{"move", "/A/{n}", "/B/{m}", fault.InvalidPayload, "or use {n}"},
		{"move", "/A/{x,y}", "/B/", fault.InvalidPayload, "{x:x|y}"},
		{"move", "/A/{n:(}", "/B/", fault.InvalidPayload, "RE2"},
		{"move", "/A/{n", "/B/", fault.InvalidPayload, "never closed"},
		{"move", "/A/x**", "/B/", fault.InvalidPayload, "whole levels"},
		{"move", "/A/x", "", fault.InvalidPayload, "no to"},
		{"move", "/A/x", "/B/../C", fault.InvalidPayload, `".."`},
		{"move", "/A/x", "/B/\u200b", fault.InvalidPayload, "blank"},
		{"move", "/", "/B/", fault.InvalidPayload, "the top"},
		{"move", "/A", "/A/x/", fault.Cycle, "inside itself"},
		{"move", "/A", strings.Repeat("/d", 100), fault.TooDeep, "100"},
		{"merge", "/A", "/A/x", fault.Cycle, "inside it"},
		{"copy", "/A", "/A/new/copy", fault.Cycle, "into itself"},
		{"copy", "/A", "/Twin", fault.AmbiguousPath, "2 folders"},
	}
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "A|>x|>y|B|>*|Twin|Twin")
		unchanged(t, admin, func() {
			for _, c := range cases {
				t.Run(c.action+" "+c.from, func(t *testing.T) {
					failure := refused(t, c.reason, admin.Apply, plan(ruleStep(c.action, c.from, c.to)))
					contains(t, failure.Message, c.says)
					equal(t, "the index", failure.Detail.Index, nil)
				})
			}
		})
	})
}

func TestUpdateAndDeleteByPattern(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		outline(t, admin, "C|>a|>>Contracts|>b|>>x|>>>contracts|>c")
		must(t, admin.Update, `{"folders": [{"id": "#3", "patch": {"tags": {"values": ["old", "keep"]}}}]}`)
		reply := must(t, admin.Apply,
			plan(`{"update": {"from": "/C/**/Contracts", "patch": {"add_tags": ["legal", "keep"], "remove_tags": ["old"]}}}`))
		equal(t, "a brief result", reply.GetResults()[0], &pb.StepResult{Counts: &pb.Counts{Updated: 2}})
		equal(t, "the tags", column(must(t, admin.Read, `{"keys": {"values": ["#3", "#6"]}}`).GetFolders(),
			(*pb.Folder).GetTags), [][]string{{"keep", "legal"}, {"legal", "keep"}})
		for _, patch := range []string{
			`"name": "{c}"`, `"parent": "/Old/{c}"`, `"description": "Of {c}"`, `"tags": {"values": ["{c}"]}`,
			`"add_tags": ["{c}"]`, `"metadata": {"client": "{c}"}`,
		} {
			contains(t, refused(t, fault.InvalidPayload, admin.Apply,
				plan(`{"update": {"from": "/C/{c}", "patch": {`+patch+`}}}`)).Message, "use the action move")
		}
		must(t, admin.Apply, plan(`{"update": {"from": "/C/{other}", "patch": {"description": "{c}"}}}`))

		const emptyLeaves = `{"delete": {"from": "/C/**", "query": {"filter": {"all": {"filters": [
			{"condition": {"field": "FIELD_HOLDS", "operator": "OPERATOR_NULL"}}, {"children": {"none": true}}]}}}}}`
		contains(t, refused(t, fault.InvalidQuery, admin.Apply, plan(emptyLeaves)).Message,
			"no system has reported any holds")
		must(t, admin.SetHolds,
			`{"holds": [{"folder": "#3", "holder": "files", "count": 4}, {"folder": "#6", "holder": "files", "count": 3}]}`)
		contains(t, refused(t, fault.InUse, admin.Apply, plan(`{"delete": {"from": "/C/**"}}`)).Message,
			`"/C/a/Contracts"`, "2 of the folders", "total of 7")
		refused(t, fault.InvalidQuery, admin.Apply, plan(`{"delete": {"query": {}}}`))
		equal(t, "the note", must(t, admin.Apply, plan(emptyLeaves)).GetOutcome().GetNote(), "")
		equal(t, "a filter that leaves nothing", must(t, admin.Apply, plan(emptyLeaves)).GetOutcome().GetChange(), "")
		wantPaths(t, admin, "/C", "/C/a", "/C/a/Contracts", "/C/b", "/C/b/x", "/C/b/x/contracts")
	})
}

func TestAPreviewCoversEveryStepAndKind(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		paths := []string{"/Gone", "/Twin", "/Old/Twin", "/Old/Twin/a/b", "/Note"}
		for i := range 60 {
			paths = append(paths, fmt.Sprintf("/U/%d-%d", i%3, i))
		}
		plant(t, admin, paths...)
		steps := strings.Join([]string{
			ruleStep("move", "/U/{y}-{n}", "/U/{y}/{n}"), `{"update": {"from": "#3", "patch": {"parent": "/"}}}`,
			`{"update": {"from": "/Note", "patch": {"description": "new", "metadata": {"colour": "red"}}}}`,
			`{"delete": {"from": "/Gone"}}`,
		}, ",")
		preview := func(query string) *pb.Preview {
			return must(t, admin.Apply, `{"dry_run": true, "steps": [%s], "preview": {%s}}`, steps,
				query).GetOutcome().GetPreview()
		}
		first := preview("")
		equal(t, "the first effect", first.GetEffects()[0],
			parse[*pb.Effect](t, `{"id": "#1", "before": "/Gone", "kind": "EFFECT_KIND_DELETED", "step": 3}`))
		equal(t, "carried, same-named and the first step", fmt.Sprint(first.GetCarried(), first.GetSameNamed(),
			first.GetSteps()[0].GetMoved(), first.GetSteps()[0].GetCreated()), "2 1 60 3")
		covered, all := map[string]bool{}, map[string]bool{}
		for _, e := range first.GetEffects() {
			covered[fmt.Sprint(e.GetKind(), e.GetStep())] = true
			if e.GetId() == id(5) {
				equal(t, "the new values", e.GetNewValues(),
					&pb.Folder{Description: "new", Metadata: map[string]string{"colour": "red"}})
			}
		}
		equal(t, "the kinds and steps on the first page", len(covered), 5)
		for page := first; ; page = preview(fmt.Sprintf(`"page_token": %q`, page.GetNextPageToken())) {
			for _, e := range page.GetEffects() {
				all[e.GetBefore()+">"+e.GetAfter()] = true
			}
			if page.GetNextPageToken() == "" {
				break
			}
		}
		equal(t, "the effects on all pages", len(all), 66)

		describe := func(b *pb.Branch) string {
			return fmt.Sprint(b.GetPath(), " ", b.GetCount(), b.GetParents(), b.GetNewParents())
		}
		branches := func(query string) []string {
			return column(preview(query).GetBranches()[0].GetBranches(), describe)
		}
		equal(t, "the moves, outlined", branches(`"outline": true, "kind": "EFFECT_KIND_MOVED"`),
			[]string{"/Twin 1 1 0", "/U 60 3 3"})
		equal(t, "a branch, opened", branches(`"outline": true, "kind": "EFFECT_KIND_MOVED", "under": "/U"`),
			[]string{"/U/0 20 1 1", "/U/1 20 1 1", "/U/2 20 1 1"})
		contains(t, refused(t, fault.ConfirmationRequired, admin.Apply, `{"confirm_above": 10, "steps": [%s]}`,
			steps).Message, "changes 66 folders")

		must(t, admin.Create, `{"folders": [{"path": "/U/9-9"}]}`)
		refused(t, fault.Conflict, admin.Apply, `{"dry_run": true, "steps": [%s], "preview": {"page_token": %q}}`,
			steps, first.GetNextPageToken())
	})
}
