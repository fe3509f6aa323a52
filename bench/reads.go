package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// readsCmd compares reads that should cost about the same, and then times calls on awkward shapes.
type readsCmd struct{}

func (readsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	f.outsideIDs = true
	small := *s
	small.Folders = min(s.Folders, 100_000) // So the wide parent has at most 50,000 children.
	sc := &scene{settings: &small, folderd: f, tree: tree(s.Folders)}
	if err := sc.start(ctx); err != nil {
		return err
	}
	if err := sc.comparePairs(ctx); err != nil {
		return err
	}
	return sc.timeShapes(ctx)
}

func (sc *scene) wideChildren() int { return sc.Folders / 2 }

func where(c *folderv1.Condition) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: c}}
}

func (sc *scene) comparePairs(ctx context.Context) error {
	byOutsideID := func(ctx context.Context, connection int) error {
		i := sc.any()
		return sc.admin.read(ctx, connection, &folderv1.ReadRequest{Filter: where(&folderv1.Condition{
			Field: folderv1.Field_FIELD_METADATA, Key: outsideKey,
			Operator: folderv1.Operator_OPERATOR_IN, Texts: []string{code(i)},
		})}, 1, id(i))
	}
	// pageAt returns a call that reads the page which starts at an offset, by its cursor.
	var failure error
	pageAt := func(r rpc, offset int, filter *folderv1.Filter, sort ...*folderv1.Sort) call {
		request := &folderv1.ReadRequest{Filter: filter, Sort: sort}
		if offset > 0 {
			before, err := sc.admin.on(0).Read(ctx, &folderv1.ReadRequest{Filter: filter, Sort: sort, Offset: int64(offset)})
			request.PageToken, failure = before.GetNextPageToken(), cmp.Or(failure, err)
		}
		return func(ctx context.Context, connection int) error { return r.read(ctx, connection, request, 100, "") }
	}
	wide, middle := childrenOf(sc.wide).GetFilter(), sc.wideChildren()/2
	byName := &folderv1.Sort{Field: folderv1.Field_FIELD_NAME}
	natural := &folderv1.Sort{Field: folderv1.Field_FIELD_NATURAL_NAME}
	pairs := []struct {
		name       string
		call, base call
	}{
		{"by an outside id, beside by key", byOutsideID, sc.admin.readByKey(sc.any)},
		{
			"the wide parent's first page by natural_name, beside name",
			pageAt(sc.admin, 0, wide, natural), pageAt(sc.admin, 0, wide, byName),
		},
		{
			"its middle page by natural_name, beside name",
			pageAt(sc.admin, middle, wide, natural), pageAt(sc.admin, middle, wide, byName),
		},
		{
			"a deep page with 50 grants, beside an admin",
			pageAt(sc.editor, int(sc.tree)/2, nil), pageAt(sc.admin, int(sc.tree)/2, nil),
		},
	}
	if failure != nil {
		return failure
	}
	out := table(fmt.Sprintf("p50 ms among %d folders\tthe second\tthe first", sc.tree))
	defer out.Flush()
	for _, pair := range pairs {
		if !strings.Contains(pair.name, sc.Only) {
			continue
		}
		r, err := sc.measure(ctx, pair.call, pair.base)
		if err != nil {
			return fmt.Errorf("%s: %w", pair.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", pair.name, ms(r[1].p50), ratio(r[0].p50, r[1].p50))
	}
	return nil
}

func (sc *scene) timeShapes(ctx context.Context) error {
	token, err := sc.newToken(ctx, "--tenant", "new", "--user", "admin", "--admin")
	if err != nil {
		return err
	}
	out := table("once\tseconds")
	defer out.Flush()
	for _, w := range append(sc.awkwardReads(), newTenantCalls(sc.admin.as(token), min(sc.Folders/10, 10_000))...) {
		start := time.Now()
		if err := w.call(ctx, 0); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintf(out, "%s\t%.2f\n", w.name, time.Since(start).Seconds())
	}
	return nil
}

func (sc *scene) awkwardReads() []workload {
	r, onlyChild := sc.admin, sc.wide+sc.wideChildren()+1
	return []workload{
		{"the outline with totals", func(ctx context.Context, _ int) error {
			outline, err := r.on(0).Tree(ctx, &folderv1.TreeRequest{Totals: true})
			var folders int64
			for _, node := range outline.GetNodes() {
				if node.GetFolder().GetParent() == "" {
					folders += 1 + node.GetFolder().GetDescendantCount()
				}
			}
			return cmp.Or(err, expect("the sum of the totals", int(folders), onlyChild))
		}},
		{"preview an update of every only child", func(ctx context.Context, _ int) error {
			preview, err := r.on(0).Apply(ctx, &folderv1.ApplyRequest{DryRun: true, Steps: []*folderv1.Step{
				{Kind: &folderv1.Step_Create{Create: &folderv1.CreateStep{
					Folders: []*folderv1.NewFolder{{Name: "only", Parent: id(sc.wide + 1)}},
				}}},
				{Kind: &folderv1.Step_Update{Update: &folderv1.UpdateStep{
					Patch: &folderv1.Patch{Description: new("alone")},
					Query: &folderv1.Query{Filter: where(&folderv1.Condition{
						Field: folderv1.Field_FIELD_CHILD_COUNT, ParentHops: 1,
						Operator: folderv1.Operator_OPERATOR_IN, Numbers: []int64{1},
					})},
				}}},
			}})
			if err != nil {
				return err
			}
			return expect("the only children", preview.GetResults()[1].GetCounts().GetUpdated(), 1)
		}},
		{"the wide parent's children that have a sibling of some name", func(ctx context.Context, _ int) error {
			named := where(&folderv1.Condition{
				Field: folderv1.Field_FIELD_NAME, Operator: folderv1.Operator_OPERATOR_CONTAINS, Texts: []string{"absent"},
			})
			sibling := &folderv1.Filter{Kind: &folderv1.Filter_Children{
				Children: &folderv1.Children{ParentHops: 1, Filter: named},
			}}
			both := &folderv1.Filters{Filters: []*folderv1.Filter{childrenOf(sc.wide).GetFilter(), sibling}}
			return r.read(ctx, 0, &folderv1.ReadRequest{Filter: &folderv1.Filter{Kind: &folderv1.Filter_All{All: both}}}, 0, "")
		}},
	}
}

// newTenantCalls work on a tenant that the database's statistics do not know yet.
func newTenantCalls(r rpc, folders int) []workload {
	return []workload{
		{fmt.Sprintf("a new tenant's plan of %d creates in one parent", folders), func(ctx context.Context, _ int) error {
			plan := &folderv1.ApplyRequest{Brief: new(true)}
			for i := range folders {
				f := plainFolder(i)
				f.Parent = id(min(i-1, 0))
				create := &folderv1.CreateStep{Folders: []*folderv1.NewFolder{f}}
				plan.Steps = append(plan.Steps, &folderv1.Step{Kind: &folderv1.Step_Create{Create: create}})
			}
			made, err := r.on(0).Apply(ctx, plan)
			return cmp.Or(err, expect("the number created", int(made.GetOutcome().GetCounts().GetCreated()), folders))
		}},
		{"at once, a preview of their delete", func(ctx context.Context, _ int) error {
			preview, err := r.on(0).Delete(ctx, &folderv1.DeleteRequest{Ids: []string{id(0)}, Recursive: true, DryRun: true})
			return cmp.Or(err, expect("the number to delete", int(preview.GetOutcome().GetCounts().GetDeleted()), folders))
		}},
		{"their outline", func(ctx context.Context, _ int) error {
			outline, err := r.on(0).Tree(ctx, &folderv1.TreeRequest{})
			return cmp.Or(err, expect("the number of nodes", len(outline.GetNodes()), 500))
		}},
	}
}
