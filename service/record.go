package service

import (
	"fmt"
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

// audit records a change of access in history. Its summary holds no folder's name.
func (c *caller) audit(tx *store.WriteTx, now time.Time, format string, args ...any) {
	change := c.newChange(folderv1.ChangeKind_CHANGE_KIND_ACCESS)
	change.Detail.Summary = fmt.Sprintf(format, args...)
	tx.AccessChanged()
	record(tx, change, now)
}

// bulkCommit is the number of folders that must come or go for a set to be written as an import is.
const bulkCommit = 10_000

// commit stores a checked set as a change by the caller. It does nothing with a set that has no effects.
func (c *caller) commit(tx *store.WriteTx, checked *change.Checked, made *store.Change, now time.Time) error {
	tally := checked.Tally()
	run := func() error { return change.Commit(tx, checked, 0) }
	var err error
	if len(checked.Effects) >= bulkCommit {
		err = tx.InBulk(run)
	} else {
		err = run()
	}
	if err == nil && len(checked.Effects) > 0 {
		err = tx.AddUndos(checked.Undone)
	}
	made.Detail.Undoes, made.Detail.Partial = checked.Undoes, checked.Partial
	made.Detail.UndoesCount = int64(len(checked.Undone))
	c.conclude(tx, made, tally, checked.DroppedGrants, now)
	return err
}

// conclude records a change whose sets have been committed, unless they changed nothing.
func (c *caller) conclude(tx *store.WriteTx, made *store.Change, tally change.Tally, dropped []*store.Grant, now time.Time) {
	if tally.StoreIn(&made.Detail); made.Size() > 0 {
		record(tx, made, now)
	}
	for _, grant := range dropped {
		c.audit(tx, now, "dropped %s", describeGrant(grant))
	}
}
