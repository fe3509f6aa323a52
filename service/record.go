package service

import (
	"maps"
	"time"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/store"
)

// newChange returns the record of a change by the caller, without its id and time.
func (c *caller) newChange(kind folderv1.ChangeKind) *store.Change {
	record := &store.Change{Kind: int64(kind), MadeBy: c.GetUser()}
	c.attribute(&record.Detail)
	return record
}

// attribute writes down who the caller is, and by which way it came.
func (c *caller) attribute(d *store.ChangeDetail) {
	d.Roles, d.Admin = c.GetRoles(), c.GetAdmin()
	d.IP = c.GetIp()
	d.UserAgent = c.GetUserAgent()
	d.Origin = c.GetOrigin()
	d.Credential = c.credential
	d.Delegate = c.delegate()
	d.Via = c.via
}

// record adds a change to history.
func record(tx *store.WriteTx, change *store.Change, now time.Time) {
	change.ID, change.MadeAt = folder.NewID(), now.UnixMicro()
	tx.Record(change)
}

// commit stores a checked set as a change by the caller. It does nothing with a set that has no effects.
func (c *caller) commit(tx *store.WriteTx, checked *change.Checked, made *store.Change, now time.Time) error {
	r := &recording{tx: tx, made: made}
	if err := tx.InBulk(len(checked.Effects), func() error { return r.add(checked) }); err != nil {
		return err
	}
	return r.finish(c, now)
}

// A recording commits the sets of one change.
type recording struct {
	tx   *store.WriteTx
	made *store.Change
	// starts has the position of each set's first image, and images counts all.
	starts  []int64
	images  int64
	tally   change.Tally
	dropped []*store.Grant
	// undone is as in change.Set.
	undone map[int64]bool
}

func (r *recording) add(c *change.Checked) error {
	if err := change.Commit(r.tx, c, r.images); err != nil {
		return err
	}
	if len(c.Effects) > 0 {
		r.starts = append(r.starts, r.images)
	}
	r.images += int64(len(c.Effects))
	for _, e := range c.Effects {
		r.tally.Add(e)
	}
	r.dropped = append(r.dropped, c.DroppedGrants...)
	if len(c.Undone) > 0 {
		r.undone = maps.Clone(c.Undone)
	}
	detail := &r.made.Detail
	detail.Undoes = c.Undoes
	detail.Partial = detail.Partial || c.Partial
	return nil
}

// finish adds the change to history, unless it has changed nothing.
func (r *recording) finish(author *caller, now time.Time) error {
	detail := &r.made.Detail
	if r.images > 0 {
		for revision := range r.undone { // The part that was left out may have been in another set.
			r.undone[revision] = r.undone[revision] || detail.Undoes != "" && detail.Partial
		}
		if err := r.tx.AddUndos(r.undone); err != nil {
			return err
		}
		detail.UndoesCount = int64(len(r.undone))
		r.tally.StoreIn(detail)
		record(r.tx, r.made, now)
	}
	for _, grant := range r.dropped {
		author.audit(r.tx, now, &folderv1.AccessChange{Revoked: true, Automatic: true, Grant: grantMessage(grant)})
	}
	return nil
}
