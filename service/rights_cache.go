package service

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/store"
)

func (c *caller) subjects() []string {
	subjects := []string{"user:" + c.GetUser()}
	for _, role := range c.GetRoles() {
		subjects = append(subjects, "role:"+role)
	}
	return subjects
}

func (c *caller) rightsKey() string { return c.GetTenant() + "\n" + strings.Join(c.subjects(), "\n") }

// lastRights returns the caller's rights as they last were, or nil. They still hold if stillHold says so.
func (s *Service) lastRights(c *caller) *rights {
	if c.GetAdmin() {
		return adminRights
	}
	r, _ := s.rights.Get(c.rightsKey())
	return r
}

func (r *rights) isCurrent(head store.Head) bool {
	return r == adminRights || r != nil && r.epoch == head.AccessEpoch
}

// rightsIn returns the caller's rights as they are in the transaction.
func (s *Service) rightsIn(tx *store.Tx, c *caller) (*rights, error) {
	if r := s.lastRights(c); r.isCurrent(tx.Head) && (r == adminRights || tx.AccessCommitted()) {
		return r, nil
	}
	r, err := loadRights(tx, c.subjects())
	if err == nil && tx.AccessCommitted() {
		s.rights.Set(c.rightsKey(), r)
	}
	return r, err
}

func loadRights(tx *store.Tx, subjects []string) (*rights, error) {
	r := &rights{grants: map[string]actions{}, epoch: tx.AccessEpoch}
	hidden, err := store.ForSubjects[store.HiddenField](tx, subjects...)
	if err != nil {
		return nil, err
	}
	for _, h := range hidden {
		r.hidden |= 1 << h.Field
	}
	grants, err := store.ForSubjects[store.Grant](tx, subjects...)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, grant := range grants {
		if grant.Folder == top.ID {
			r.top |= actions(grant.Actions)
		} else {
			r.grants[grant.Folder] |= actions(grant.Actions)
			ids = append(ids, grant.Folder)
		}
	}
	if err := tx.Load(ids...); err != nil {
		return nil, err
	}
	return r.placedAt(filtered(mapped(distinct(ids), tx.Folder), func(f *store.Folder) bool { return f != nil })), nil
}

// placedAt returns the same grants, for a tree in which these are the granted folders that exist.
func (r *rights) placedAt(folders []*store.Folder) *rights {
	placed := &rights{
		top: r.top, grants: r.grants, hidden: r.hidden, epoch: r.epoch, folders: folders,
		granted: make(map[store.Node]actions, len(folders)), byID: make(map[string]actions, len(folders)), beneath: map[store.Node]actions{},
	}
	for _, f := range folders {
		granted := r.grants[f.ID]
		placed.granted[f.Ancestry.Node()], placed.byID[f.ID] = granted, granted
		for ancestor := range f.Ancestry.Parent().Upward() {
			if placed.beneath[ancestor.Node()].has(granted) { // So have all ancestors above it.
				break
			}
			placed.beneath[ancestor.Node()] |= granted
		}
	}
	placed.scope = store.Subtrees(slices.DeleteFunc(slices.Clone(folders), func(f *store.Folder) bool {
		return !placed.byID[f.ID].has(read) || placed.actionsAt(f.Ancestry.Parent()).has(read)
	}))
	placed.scope.All = r.top.has(read)
	return placed
}

// refreshRights keeps rights true when folders that carry grants have moved, gone or come back.
// Everyone else's follow from the access epoch. The caller's own are worked out from the edits.
func (b *batch) refreshRights() error {
	had, affectsCaller := b.view.rights, false
	var returned []*store.Folder
	for _, e := range b.edits {
		switch {
		case e.before == nil && e.after != nil && e.after.Version > 1:
			b.tx.Displaced(e.id)
			if had.grants[e.id] != 0 {
				affectsCaller, returned = true, append(returned, e.after)
			}
		case e.leaves() || e.moved():
			b.tx.Displaced(e.id)
			affectsCaller = affectsCaller || had.granted[e.before.Ancestry.Node()]|had.beneath[e.before.Ancestry.Node()] != 0
		}
	}
	if !affectsCaller {
		return nil
	}
	folders := returned
	for _, f := range had.folders {
		now, err := b.folderAfter(f)
		if err != nil {
			return err
		}
		if now != nil {
			folders = append(folders, now)
		}
	}
	b.view.rights = had.placedAt(folders)

	// A grant on a restored folder was still dormant when the moves into it were checked.
	for _, e := range filtered(b.edits, (*edit).moved) {
		if err := had.mayNotGain(e.before, b.view.rights.actionsAt(e.after.Ancestry)); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

// folderAfter returns a folder as the batch leaves it, or nil if it is gone.
func (b *batch) folderAfter(f *store.Folder) (*store.Folder, error) {
	if e := b.byID[f.ID]; e != nil {
		return e.after, nil
	}
	ancestry, err := b.carried(f.Ancestry)
	if ancestry != f.Ancestry {
		f = draft(f)
		f.Ancestry = ancestry
	}
	return f, err
}
