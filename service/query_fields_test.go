package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// filterOn is the filter of one condition, such as filterOn("NAME", "IN", `"texts": ["a"]`).
func filterOn(field, operator, rest string) string {
	return fmt.Sprintf(`"filter": {"condition": {"field": "FIELD_%s", "operator": "OPERATOR_%s", %s}}`, field, operator,
		rest)
}

// pathsFound reads in pages of two, so that every order is also tested through its cursor.
func pathsFound(t *testing.T, c *client, request string) string {
	t.Helper()
	folders, _ := pages(t, c, parse[*pb.ReadRequest](t, `{"limit": 2, "fields": ["path"], %s}`, request))
	return strings.Join(column(folders, (*pb.Folder).GetPath), " ")
}

func TestNaturalOrderPathOrderAndWords(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/Ch10", "/Zebra", "/Ch2", "/Äpfel", "/ch1", "/Ch1-b", "/ch1/z", "/Zebra/Vidéos d’été")
		plant(t, s.Admin(t, "other"), "/videos ete")
		atTop := filterOn("PARENT", "NULL", `"negate": false`)
		for request, want := range map[string]string{
			atTop + `, "sort": [{"field": "FIELD_NATURAL_NAME"}]`:                     "/Äpfel /ch1 /Ch1-b /Ch2 /Ch10 /Zebra",
			atTop + `, "sort": [{"field": "FIELD_NATURAL_NAME", "descending": true}]`: "/Zebra /Ch10 /Ch2 /Ch1-b /ch1 /Äpfel",
			`"sort": [{"field": "FIELD_PATH"}]`:                                       "/ch1 /ch1/z /Ch1-b /Ch10 /Ch2 /Zebra /Zebra/Vidéos d’été /Äpfel",
			`"sort": [{"field": "FIELD_PATH", "parent_hops": 1}]`:                     "/ch1/z /Zebra/Vidéos d’été /Ch10 /Zebra /Ch2 /Äpfel /ch1 /Ch1-b",
			filterOn("NAME", "WORDS", `"texts": ["d'ete  VIDEOS"]`):                   "/Zebra/Vidéos d’été",
			filterOn("NAME", "WORDS", `"texts": ["zébra"]`):                           "/Zebra",
			filterOn("NAME", "WORDS", `"texts": ["videos hiver"]`):                    "",
		} {
			equal(t, request, pathsFound(t, admin, request), want)
		}
		contains(t, must(t, admin.Read, `{"search": "videos"}`).GetNote(), "_words")
		equal(t, "the note beside a hit", must(t, admin.Read, `{"search": "vidéos"}`).GetNote(), "")
		refused(t, fault.InvalidQuery, admin.Update, `{"patch": {"name": "x"}, "query": {%s}}`,
			filterOn("NAME", "WORDS", `"texts": [" "]`))
		refused(t, fault.InvalidQuery, admin.Read, `{"group_by": ["FIELD_PATH"]}`)
	})
}

func TestMetadataFiltersAndSorts(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, long := s.Admin(t, "default"), strings.Repeat("📷", 1000)
		const key = `a."b\\$`
		must(t, admin.Create, `{"folders": [{"id": "#1", "name": "a", "metadata": {"rank": "b", %[1]q: "%[2]s1"}},
			{"id": "#2", "name": "b", "metadata": {"rank": "A", %[1]q: "%[2]s2"}}, {"id": "#3", "name": "c", "parent": "#2"}, {"id": "#4", "name": "d", "metadata": {"rank": "old"}}]}`, key, long)
		must(t, admin.Update, `{"folders": [{"id": "#4", "patch": {"metadata": {"rank": "007"}}}]}`)
		must(t, s.Admin(t, "other").Create, `{"folders": [{"id": "#3", "name": "x", "metadata": {"rank": "b"}}]}`)
		for request, want := range map[string]string{
			filterOn("METADATA", "IN", `"key": "rank", "texts": ["b"]`):                       "/a",
			filterOn("METADATA", "IN", `"key": "rank", "texts": ["007", "a", "old"]`):         "/d",
			filterOn("METADATA", "IN", `"key": "rank", "texts": []`):                          "",
			filterOn("METADATA", "IN", `"key": "rank", "texts": ["a"], "ignore_case": true`):  "/b",
			filterOn("METADATA", "IN", `"key": "rank", "texts": ["b"], "negate": true`):       "/b /b/c /d",
			filterOn("METADATA", "IN", `"key": "rank", "texts": ["A"], "parent_hops": 1`):     "/b/c",
			filterOn("METADATA", "IN", fmt.Sprintf(`"key": %q, "texts": ["%s2"]`, key, long)): "/b",
			filterOn("METADATA", "NULL", `"key": "rank"`):                                     "/b/c",
			filterOn("METADATA", "STARTS_WITH", `"key": "rank", "texts": ["00"]`):             "/d",
			`"sort": [{"field": "FIELD_METADATA", "key": "rank"}]`:                            "/d /b /a /b/c",
		} {
			equal(t, request, pathsFound(t, admin, request), want)
		}
		refused(t, fault.InvalidQuery, admin.Read, `{"sort": [{"field": "FIELD_METADATA"}]}`)
		must(t, admin.CreateHiddenField, `{"subject": {"user": "ann"}, "field": "FIELD_METADATA"}`)
		refused(t, fault.Forbidden, s.User(t, "default", "ann").Read, `{%s}`,
			filterOn("METADATA", "NULL", `"key": "rank"`))
	})
}

func TestGlobFilters(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/C", "/C/a", "/C/a/Docs", "/C/b", "/C/b/x", "/C/b/x/docs", "/Docs")
		admin.Grant(t, "ann", "/C/b/x", read)
		for _, c := range []struct{ pattern, more, forAdmin, forAnn string }{
			{"/**/docs", "", "/C/a/Docs /C/b/x/docs /Docs", "/C/b/x/docs"},
			{"/c/*", "", "/C/a /C/b", ""},
			{"/C/*/*", "", "/C/a/Docs /C/b/x", "/C/b/x"},
			{"/C/*/**", "", "/C/a/Docs /C/b/x /C/b/x/docs", "/C/b/x /C/b/x/docs"},
			{"/C/*/**", `, "negate": true`, "/C /C/a /C/b /Docs", ""},
			{"/C/**/b/*", `, "parent_hops": 1`, "/C/b/x/docs", "/C/b/x/docs"},
			{"/none/**", "", "", ""},
		} {
			request := filterOn("PATH", "GLOB", fmt.Sprintf(`"texts": [%q]%s`, c.pattern, c.more))
			equal(t, request, []string{pathsFound(t, admin, request), pathsFound(t, ann, request)},
				[]string{c.forAdmin, c.forAnn})
		}
		refused(t, fault.InvalidQuery, admin.Read, `{%s}`, filterOn("PATH", "GLOB", `"texts": ["/{a,b}"]`))
		for _, all := range []string{"/**", "/**/*", "/{p:**}/{n}"} {
			refused(t, fault.InvalidQuery, admin.Update, `{"patch": {"name": "x"}, "query": {%s}}`,
				filterOn("PATH", "GLOB", fmt.Sprintf(`"texts": [%q]`, all)))
		}
	})
}

func TestTotalsAgreeWithModel(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := grow(t, s, "default", newDice(3))
		grow(t, s, "other", newDice(3))
		rows := table(everything(t, admin).GetFolders())
		m, want := modelOf(rows), map[string][2]int64{}
		for _, f := range rows {
			held := column(append(m.below(f.GetId()), f.GetId()), func(id string) int64 {
				return valueOf(rows.get(id), pb.Field_FIELD_HOLDS).(int64)
			})
			want[f.GetId()] = [2]int64{int64(len(held) - 1), sum(held)}
		}
		totalsOf := func(f *pb.Folder) [2]int64 { return [2]int64{f.GetDescendantCount(), f.GetTotalHolds()} }
		for _, node := range must(t, admin.Tree, `{"totals": true}`).GetNodes() {
			id := node.GetFolder().GetId()
			equal(t, "the totals in an outline", totalsOf(node.GetFolder()), want[id])
			equal(t, "the totals of one folder", totalsOf(oneFolder(t, admin, id, "descendantCount", "total_holds")),
				want[id])
		}
		for i, field := range []string{"DESCENDANT_COUNT", "TOTAL_HOLDS"} {
			nonZero := m.ids(func(id string) bool { return want[id][i] > 0 })
			slices.SortStableFunc(nonZero, func(a, b string) int { return int(want[b][i] - want[a][i]) })
			found, _ := pages(t, admin,
				parse[*pb.ReadRequest](t, `{"limit": 3, %s, "sort": [{"field": "FIELD_%s", "descending": true}]}`,
					filterOn(field, "NULL", `"negate": true`), field))
			equal(t, "the folders by "+field, idsOf(found), nonZero)
		}
	})
}

func sum(numbers []int64) (total int64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

func TestAWideParentLeavesRoomInAnOutline(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		paths := []string{"/Z/a/b/c"}
		for i := range 300 {
			paths = append(paths, fmt.Sprint("/A/", i))
		}
		plant(t, admin, paths...)
		nodes := must(t, admin.Tree, `{"limit": 100}`).GetNodes()
		equal(t, "the nodes, whether A is cut, and the last",
			fmt.Sprint(len(nodes), nodes[0].GetCut(), " ", nodes[99].GetFolder().GetName()), "100 true c")
		whole := must(t, admin.Tree, `{"limit": 305}`)
		equal(t, "an outline that just fits", fmt.Sprint(len(whole.GetNodes()), whole.GetTruncated()), "305 false")
	})
}

func TestAReadOfAMergedIDNamesTheSurvivor(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/A", "/B")
		must(t, admin.Apply, mergeInto("/A", "/B"))
		for _, keys := range []string{`"#1"`, `"#1", "#2"`, `"#1", "#9"`} {
			contains(t, must(t, admin.Read, `{"keys": {"values": [%s]}}`, keys).GetNote(), `#1 was merged into "/B"`)
		}
	})
}

func TestIgnoringCaseGoesBeyondASCIIInMetadataAndAuthors(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		author := s.Token(t, "default", &pb.CreateTokenRequest{User: "Émile", Admin: true})
		must(t, author.Create, `{"folders": [{"name": "A", "metadata": {"city": "MU\u0308NCHEN ΟΔΟΣ"}}]}`)
		must(t, s.Admin(t, "default").Create,
			`{"folders": [{"name": "B", "metadata": {"city": "Munchen"}}, {"name": "C"}]}`)
		must(t, author.Create, `{"draft": "tidy", "folders": [{"name": "D", "metadata": {"city": "München οδος"}}]}`)
		for _, filter := range []string{
			filterOn("CREATED_BY", "IN", `"ignore_case": true, "texts": ["éMILE", "7"]`),
			filterOn("METADATA", "IN", `"ignore_case": true, "key": "city", "texts": ["münchen οδος"]`),
			filterOn("METADATA", "STARTS_WITH", `"ignore_case": true, "key": "city", "texts": ["mÜn"]`),
			filterOn("METADATA", "ENDS_WITH", `"ignore_case": true, "key": "city", "texts": ["οσ"]`),
			filterOn("METADATA", "CONTAINS", `"ignore_case": true, "key": "city", "texts": [" "]`),
		} {
			for draft, want := range map[string][]string{"": {"A"}, "tidy": {"A", "D"}} {
				found := must(t, author.Read, `{"draft": %q, %s}`, draft, filter).GetFolders()
				equal(t, filter, sorted(column(found, (*pb.Folder).GetName)), want)
			}
		}
	})
}
