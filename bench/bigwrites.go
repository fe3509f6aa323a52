package main

import (
	"cmp"
	"context"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// bigWrites times single calls on a new subtree of a tenth of the smaller tree's size.
func (sc *scene) bigWrites(ctx context.Context) error {
	size := min(sc.Folders/10, 10_000)
	root := 2 * (int(sc.tree) + sc.Folders) // past every number in use
	request := &folderv1.CreateRequest{Fields: []string{"id"}, Folders: []*folderv1.NewFolder{{Id: id(root), Name: name(root)}}}
	var below []string
	for i := range size - 1 {
		request.Folders = append(request.Folders, &folderv1.NewFolder{Id: id(root + 1 + i), Name: name(root + 1 + i), Parent: id(root + 1 + parentOf(i))})
		below = append(below, id(root+1+i))
	}
	if _, err := sc.admin.on(0).Create(ctx, request); err != nil {
		return err
	}

	var last *folderv1.Outcome
	timed := func(name string, changed int, write func() (*folderv1.Outcome, error)) (err error) {
		start := time.Now()
		last, err = write()
		sc.add(name+", s", time.Since(start).Seconds())
		counts := last.GetCounts()
		return cmp.Or(err, expect("the count of "+name, int(counts.GetCreated()+counts.GetMoved()+counts.GetDeleted()), changed))
	}
	move := func(to int, ids ...string) func() (*folderv1.Outcome, error) {
		return func() (*folderv1.Outcome, error) {
			response, err := sc.admin.on(0).Update(ctx,
				&folderv1.UpdateRequest{Keys: keys(ids...), Patch: &folderv1.Patch{Parent: new(id(to))}, Fields: []string{"id"}})
			return response.GetOutcome(), err
		}
	}
	return cmp.Or(
		timed("move a subtree of 10,000", 1, move(1, id(root))),
		timed("delete it", size, func() (*folderv1.Outcome, error) {
			response, err := sc.admin.on(0).Delete(ctx,
				&folderv1.DeleteRequest{Ids: []string{id(root)}, Recursive: true})
			return response.GetOutcome(), err
		}),
		timed("restore it", size, func() (*folderv1.Outcome, error) {
			response, err := sc.admin.on(0).Undo(ctx, &folderv1.UndoRequest{Change: last.GetChange()})
			return response.GetOutcome(), err
		}),
		timed("give each of them a new parent", size-1, move(2, below...)),
	)
}
