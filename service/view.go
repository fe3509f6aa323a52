package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/store"
)

// A view is a transaction as one caller sees it.
type view struct {
	tx     *store.Tx
	rights *rights
	caller *caller
	now    time.Time // one moment for the whole transaction
}

func (s *Service) newView(tx *store.Tx, c *caller) (*view, error) {
	r, err := s.rightsIn(tx, c)
	return &view{tx: tx, rights: r, caller: c, now: time.Now()}, err
}

// inView builds a reply from one snapshot.
func inView[R any](ctx context.Context, s *Service, build func(*view) (R, error)) (reply R, err error) {
	c := callerOf(ctx)
	err = s.store.View(ctx, c.GetTenant(), func(tx *store.Tx) error {
		v, err := s.newView(tx, c)
		if err == nil {
			reply, err = build(v)
		}
		return err
	})
	return reply, err
}

// underLock builds a reply under the tenant's lock, and returns it once that work is committed.
func underLock[R any](ctx context.Context, s *Service, w store.Write, build func(*view) (R, error)) (R, error) {
	c := callerOf(ctx)
	var reply, none R
	w.Run = func(tx *store.Tx) error {
		v, err := s.newView(tx, c)
		if err == nil {
			reply, err = build(v)
		}
		return err
	}
	if err := s.store.Write(ctx, c.GetTenant(), w); err != nil {
		return none, err // reply may still be being built
	}
	return reply, nil
}

// A tree gives the folder with an id, in some state of the tree, once it has been loaded.
type tree func(id string) *store.Folder

// loadAncestors loads all that lineage needs for the folders, a level at a time.
func (v *view) loadAncestors(t tree, folders []*store.Folder) error {
	seen := map[string]bool{"": true}
	for len(folders) > 0 {
		var parents []string
		for _, f := range folders {
			if f != nil && !seen[f.Parent] {
				seen[f.Parent], parents = true, append(parents, f.Parent)
			}
		}
		if err := v.tx.Load(parents...); err != nil {
			return err
		}
		folders = mapped(parents, t)
	}
	return nil
}

// lineage returns a folder and its ancestors, from the top down.
func (t tree) lineage(f *store.Folder) []*store.Folder {
	if f == nil {
		return nil
	}
	return append(t.lineage(t(f.Parent)), f)
}

func (t tree) path(f *store.Folder) string {
	return folderpath.Join(mapped(t.lineage(f), func(f *store.Folder) string { return f.Name }))
}

// nearestLiveAncestry gives for each of the ids the folder's key or, if it is deleted, that of the nearest
// of its last ancestors that is not. For any other id it gives the top's key.
func (v *view) nearestLiveAncestry(ids []string) (func(id string) store.Ancestry, error) {
	lastParents := map[string]string{}
	for len(ids) > 0 {
		if err := v.tx.Load(ids...); err != nil {
			return nil, err
		}
		tombstones, err := v.tx.Tombstones(filtered(distinct(ids), func(id string) bool {
			_, known := lastParents[id]
			return id != top.ID && v.tx.Folder(id) == nil && !known
		}))
		if err != nil {
			return nil, err
		}
		maps.Copy(lastParents, tombstones)
		ids = slices.Collect(maps.Values(tombstones))
	}
	return func(id string) store.Ancestry {
		for id != top.ID && v.tx.Folder(id) == nil { // it ends, since a parent is never deleted before its child
			id = lastParents[id]
		}
		return cmp.Or(v.tx.Folder(id), top).Ancestry
	}, nil
}

// readableIDs tells of each of the ids whether the caller may read at its whereabouts.
func (v *view) readableIDs(ids []string) (func(id string) bool, error) {
	if v.rights.scope.All {
		return func(string) bool { return true }, nil
	}
	ancestryOf, err := v.nearestLiveAncestry(ids)
	return func(id string) bool { return v.rights.actionsAt(ancestryOf(id)).has(read) }, err
}

// refusal returns err if it is the service's own verdict on a request, and otherwise nil.
func refusal(err error) *fault.Error {
	failure, _ := err.(*fault.Error) //nolint:errorlint // a wrapped one is a failure of the store
	return failure
}

// inItem says which item of a list failed.
func inItem(index, of int, err error) error {
	if failure := refusal(err); failure != nil && index != noItem {
		failure.Detail.Index = new(int32(index))
		if of > 1 {
			failure.Problem = fmt.Sprintf("item %d (counting from 0): %s", index, failure.Problem)
		}
	}
	return err
}

func timestamp(micros int64) *timestamppb.Timestamp {
	if micros == 0 {
		return nil
	}
	return timestamppb.New(time.UnixMicro(micros))
}

func idOf(f *store.Folder) string { return f.ID }

func plural(n int64, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
