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

// grow makes a varied tree: by several users, at different times, with edits, metadata and holds.
func grow(t *testing.T, s *testserver.Server, tenant string, d dice) *client {
	var admins []*client
	for _, user := range []string{"ann", "Bob", "bob"} {
		admins = append(admins, s.Token(t, tenant, &pb.CreateTokenRequest{User: user, Admin: true}))
	}
	m := model{}
	for len(m) < 28 {
		step, after, reason := d.step(m)
		if step.GetDelete() == nil && reason == allowed {
			_, err := perform(t, pick(d, admins...), step)
			wantReason(t, err, allowed)
			m = after
		}
	}
	for range 12 {
		applied(t, admins[0], patching(pick(d, m.ids(nil)...), pick(d,
			fmt.Sprintf(`"metadata": {%q: %q}`, pick(d, rankKey, rankKey, "other"), pick(d, "a", "A", "b", "10", "9")),
			fmt.Sprintf(`"name": %q`, pick(d, "Ch2", "ch10", "Ch02", "Äpfel")))))
	}
	must(t, admins[0].SetHolds, `{"holds": [%s]}`, list(10, func(int) string {
		return fmt.Sprintf(`{"folder": %q, "holder": %q, "count": %d}`, pick(d, m.ids(nil)...),
			pick(d, "files", "docs"), d.IntN(4))
	}))
	return admins[0]
}

// pages follows a read's page tokens to the end.
func pages(t *testing.T, c *client, request *pb.ReadRequest) (folders []*pb.Folder, groups [][]any) {
	t.Helper()
	for {
		page := send(t, c.Read, request)
		folders, groups = append(folders, page.GetFolders()...),
			append(groups, column(page.GetGroups(), groupValues)...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return folders, groups
		}
		if size := len(page.GetFolders()) + len(page.GetGroups()); size != int(request.GetLimit()) || len(folders) > 100 {
			t.Fatalf("%v: a page of %d is not full, or the pages go round", request, size)
		}
	}
}

// checkQueries compares random reads and aggregations with what the rows give.
func checkQueries(t *testing.T, c *client, rows table, a asker, rounds int) {
	t.Helper()
	rows, a.source = rows.withTotals(), a.source.withTotals()
	for range rounds {
		request := a.selection()
		request.Limit = new(pick[int32](a.dice, 3, 7, 100))
		for range a.IntN(3) {
			request.Sort = append(request.Sort, a.sort())
		}
		want := rows.read(request)
		request.Offset = pick[int64](a.dice, 0, 0, 2)
		folders, _ := pages(t, c, request)
		equal(t, request.String(), idsOf(folders), idsOf(want[min(len(want), int(request.GetOffset())):]))

		request.Sort, request.Offset, request.Aggregates = nil, 0,
			[]*pb.Aggregate{{Function: pb.Function_FUNCTION_COUNT}}
		for range a.IntN(3) {
			request.GroupBy = append(request.GroupBy, a.field())
		}
		for range 2 {
			request.Aggregates = append(request.Aggregates,
				&pb.Aggregate{Function: pb.Function(1 + a.IntN(4)), Field: a.field()})
		}
		wantGroups := want.groups(request.GetGroupBy(), request.GetAggregates())
		if i := a.IntN(3); a.oneIn(2) {
			by := request.GetAggregates()[i]
			request.Sort, i = []*pb.Sort{{Function: by.GetFunction(), Field: by.GetField(), Descending: true}},
				i+len(request.GetGroupBy())
			slices.SortStableFunc(wantGroups, func(a, b []any) int { return order(b[i], a[i]) })
		}
		_, groups := pages(t, c, request)
		equal(t, request.String(), groups, wantGroups)
	}
}

func TestRandomQueriesAgreeWithModel(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				d := newDice(seed)
				admin := grow(t, s, t.Name(), d)
				rows := everything(t, admin).GetFolders()
				checkQueries(t, admin, rows, asker{dice: d, source: rows}, 120)
			})
		}
	})
}

func TestGroupsAreInTheOrderOfTheirType(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, strings.Repeat("/d", 11))
		_, groups := pages(t, admin, parse[*pb.ReadRequest](t, `{"group_by": ["FIELD_DEPTH"], "limit": 4}`))
		equal(t, "the depths", fmt.Sprint(groups), "[[1] [2] [3] [4] [5] [6] [7] [8] [9] [10] [11]]")
	})
}

func TestRead(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/100%", "/100%/a_b", "/100%/a_b/aXb", `/a\\b`, "/年度报告")
		for request, want := range map[string][]int{
			`{"keys": {}}`:                       {},
			`{"keys": {"values": ["#9", "#2"]}}`: {2},
			`{"limit": 0}`:                       {},
			`{"search": "0%"}`:                   {1},
			`{"search": "a_b"}`:                  {2},
			`{"search": "a\\b"}`:                 {4},
			`{"search": "报告"}`:                   {5},
			`{"search": "#2"}`:                   {2, 3},
			`{"filter": ` + where("PARENT", "IN", `"texts": ["/", "/100%"]`) + `}`:            {1, 2, 4, 5},
			`{"filter": ` + where("PARENT", "IN", `"texts": ["/"], "negate": true`) + `}`:     {2, 3},
			`{"filter": ` + where("ID", "UNDER", `"texts": ["/100%"]`) + `}`:                  {2, 3},
			`{"filter": ` + where("CREATED_AT", "GREATER", `"from_now": ["-3600s"]`) + `}`:    {1, 2, 3, 4, 5},
			`{"filter": ` + where("CREATED_AT", "GREATER", `"from_now": ["3600s"]`) + `}`:     {},
			`{"filter": ` + where("VERSION", "LESS", `"numbers": [9007199254740991]`) + `}`:   {1, 2, 3, 4, 5},
			`{"filter": ` + where("DEPTH", "IN", `"numbers": [3, 9007199254740991]`) + `}`:    {3},
			`{"filter": ` + where("CHILD_COUNT", "IN", `"numbers": [9007199254740991]`) + `}`: {},
		} {
			equal(t, request, idsOf(must(t, admin.Read, request).GetFolders()), column(want, id))
		}

		expanded := `{"keys": {"values": ["#3"]}, "fields": ["name", "parent.depth", "parent.parent.name"], "parent_filters": [{}, %s]}`
		equal(t, "expanded parents", must(t, admin.Read, expanded, `{}`).GetFolders()[0], parse[*pb.Folder](t,
			`{"id": "#3", "name": "aXb", "parent": "#2", "parent_folder": {"id": "#2", "depth": 2, "parent": "#1", "parent_folder": {"id": "#1", "name": "100%"}}}`))
		equal(t, "a filtered parent", must(t, admin.Read, expanded,
			where("NAME", "NULL", "")).GetFolders()[0].GetParentFolder().GetParentFolder(), nil)

		equal(t, "fields as a reply spells them", must(t, admin.Read,
			`{"keys": {"values": ["#3"]}, "fields": ["childCount", "parent.childCount"]}`).GetFolders()[0],
			parse[*pb.Folder](t,
				`{"id": "#3", "child_count": 0, "parent": "#2", "parent_folder": {"id": "#2", "child_count": 1}}`))

		token := must(t, admin.Read, `{"limit": 2}`).GetNextPageToken()
		refused(t, fault.InvalidQuery, admin.Read, `{"page_token": %q, "sort": [{"field": "FIELD_NAME"}]}`, token)
		must(t, admin.Delete, `{"ids": ["#2"], "recursive": true}`)
		equal(t, "the page after a deleted folder",
			idsOf(must(t, admin.Read, `{"page_token": %q}`, token).GetFolders()), []string{id(4), id(5)})
	})
}

func TestEmptyListsAndOddText(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		plant(t, admin, "/a", "/a/b")
		admin.Grant(t, "ann", "/a", read)
		matching := func(condition string) []string {
			return idsOf(must(t, ann.Read, `{"filter": {"condition": {%s}}}`, condition).GetFolders())
		}
		equal(t, "a parent in no list", matching(`"field": "FIELD_PARENT", "operator": "OPERATOR_IN", "negate": true`),
			[]string{id(1), id(2)})
		equal(t, "an empty child count", matching(`"field": "FIELD_CHILD_COUNT", "operator": "OPERATOR_NULL"`),
			[]string{id(2)})

		applied(t, admin, patching("#1", `"description": "A\u0001z"`))
		least := must(t, ann.Read, `{"aggregates": [{"function": "FUNCTION_MIN", "field": "FIELD_DESCRIPTION"}]}`)
		equal(t, "the least description", least.GetGroups()[0].GetValues()[0].GetText(), "A\x01z")
	})
}
