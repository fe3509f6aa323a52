package service

import (
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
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
func (s *Service) lastRights(c *caller) *access.Rights {
	if c.GetAdmin() {
		return access.Admin
	}
	r, _ := s.rights.Get(c.rightsKey())
	return r
}

// rightsIn returns the caller's rights as they are in the transaction.
func (s *Service) rightsIn(tx *store.Tx, c *caller) (*access.Rights, error) {
	if r := s.lastRights(c); r.IsCurrent(tx.Head) && (r == access.Admin || tx.AccessCommitted()) {
		return r, nil
	}
	r, err := access.Load(tx, c.subjects())
	if err == nil && tx.AccessCommitted() {
		s.rights.Set(c.rightsKey(), r)
	}
	return r, err
}

// refreshRights keeps rights true when folders that carry grants have moved, gone or come back.
// Everyone else's follow from the access epoch. The caller's own are worked out from the edits.
func (b *batch) refreshRights() error {
	had, affectsCaller := b.view.rights, false
	var returned []*folder.Folder
	for _, e := range b.edits {
		switch {
		case e.before == nil && e.after != nil && e.after.Version > 1:
			b.tx.Displaced(e.id)
			if had.Grants[e.id] != 0 {
				affectsCaller, returned = true, append(returned, e.after)
			}
		case e.leaves() || e.moved():
			b.tx.Displaced(e.id)
			affectsCaller = affectsCaller || had.Granted[e.before.Ancestry.Node()]|had.Beneath[e.before.Ancestry.Node()] != 0
		}
	}
	if !affectsCaller {
		return nil
	}
	folders := returned
	for _, f := range had.Folders {
		now, err := b.folderAfter(f)
		if err != nil {
			return err
		}
		if now != nil {
			folders = append(folders, now)
		}
	}
	b.view.rights = had.PlacedAt(folders)

	// A grant on a restored folder was still dormant when the moves into it were checked.
	for _, e := range lists.Filter(b.edits, (*edit).moved) {
		if err := had.MayNotGain(e.before, b.view.rights.At(e.after.Ancestry)); err != nil {
			return b.withItemIndex(e, err)
		}
	}
	return nil
}

// folderAfter returns a folder as the batch leaves it, or nil if it is gone.
func (b *batch) folderAfter(f *folder.Folder) (*folder.Folder, error) {
	if e := b.byID[f.ID]; e != nil {
		return e.after, nil
	}
	ancestry, err := b.carried(f.Ancestry)
	if ancestry != f.Ancestry {
		f = folder.Clone(f)
		f.Ancestry = ancestry
	}
	return f, err
}
