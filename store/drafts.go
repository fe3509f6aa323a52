package store

import (
	"context"
	"encoding/json"

	"gorm.io/gorm"
)

// Draft is a change set that its author is still working on.
type Draft struct {
	Tenant string `gorm:"primaryKey"`
	MadeBy string `gorm:"primaryKey"`
	Name   string `gorm:"primaryKey"`
	// Version is an id that differs for each state of the draft.
	Version           string
	MadeAt, ExpiresAt int64
	Detail            DraftDetail `gorm:"serializer:json"`
}

// DraftDetail is the part of a draft that nothing searches.
type DraftDetail struct {
	// Counts has the counts that the record of the change would have.
	Counts ChangeDetail `json:"counts"`
	// Replaces is the proposal that was withdrawn to make this draft.
	Replaces string `json:"replaces,omitempty"`
}

// draftRow is a draft with its change set, which is read only when it is needed.
type draftRow struct {
	Draft   `gorm:"embedded"`
	Content []byte
}

func (draftRow) TableName() string { return "drafts" }

// A DraftName is a user, and the name of one of that user's drafts.
type DraftName struct{ User, Name string }

// Drafts returns a user's drafts that have not expired by a time, by name. A name narrows them to one.
func (tx *Tx) Drafts(user, name string, now int64) (drafts []*Draft, err error) {
	add := func(d *Draft) {
		if d != nil && d.ExpiresAt > now {
			drafts = append(drafts, d)
		}
	}
	which := DraftName{User: user, Name: name}
	if d, known := tx.cache.drafts[which]; known {
		add(d)
		return drafts, nil
	}
	err = tx.query(tx.selectDrafts(which, add))
	return drafts, err
}

func (tx *Tx) selectDrafts(which DraftName, visit func(*Draft)) statement {
	b := tx.builder()
	where := "tenant = $1 AND made_by = " + b.arg(which.User)
	if which.Name != "" {
		where += " AND name = " + b.arg(which.Name)
	}
	selecting := "SELECT name, version, made_at, expires_at, detail FROM drafts WHERE " + where + " ORDER BY name"
	return b.prepared(selecting, func(row scanner) error {
		d := &Draft{Tenant: tx.tenant, MadeBy: which.User}
		var detail []byte
		if err := row.Scan(&d.Name, &d.Version, &d.MadeAt, &d.ExpiresAt, &detail); err != nil {
			return err
		}
		visit(d)
		return json.Unmarshal(detail, &d.Detail)
	})
}

// DraftContent returns a draft's change set as it was saved, or nil.
func (tx *Tx) DraftContent(d *Draft) ([]byte, error) {
	row, err := first[draftRow](tx, "made_by = ? AND name = ?", d.MadeBy, d.Name)
	if row == nil {
		return nil, err
	}
	return row.Content, err
}

// SaveDraft inserts or replaces a draft.
func (tx RecordTx) SaveDraft(d *Draft, content []byte) error {
	return tx.upsert(&draftRow{Draft: *d, Content: content})
}

// RemoveDraft deletes a draft.
func (tx RecordTx) RemoveDraft(d *Draft) error {
	tx.writes++
	return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Delete(d) })
}

// Decline records that a person rejected or left out the effects of a proposal on some folders.
func (tx RecordTx) Decline(ids []string, proposal string, expiresAt int64) error {
	tx.writes++
	return tx.exec(inChunks(ids, func(ids []string) statement {
		return tx.builder().insert("declines", replacing("folder", "proposal", "expires_at"),
			column{name: "folder", texts: ids, isID: true},
			uuids("proposal", ids, func(string) string { return proposal }),
			numbers("expires_at", ids, func(string) int64 { return expiresAt }),
		)
	})...)
}

// DeclinedBy returns the newest proposal whose effect on one of the folders was declined, and has not
// expired by a time. It returns "" if there is none.
func (tx *Tx) DeclinedBy(ids []string, now int64) (proposal string, err error) {
	err = tx.query(inChunks(ids, func(ids []string) statement {
		b := tx.builder()
		v := b.table(idColumn(ids))
		match := "f.folder = v.id AND f.expires_at + 0 > " + b.typed(now, "bigint")
		found := b.lookupJoin(v, "CAST(f.proposal AS text) AS proposal", "declines", match)
		return b.prepared("SELECT coalesce(max(proposal), '') FROM ("+found+") s", func(row scanner) error {
			var id string
			err := row.Scan(&id)
			proposal = max(proposal, id)
			return err
		})
	})...)
	return proposal, err
}

// PruneExpired removes the drafts, the declines and the removals of files that have expired by a time.
func (s *Store) PruneExpired(ctx context.Context, now int64) error {
	return s.withConnection(ctx, "", true, func(tx *Tx) error {
		return tx.exec(
			statement{sql: "DELETE FROM drafts WHERE expires_at <= $1", args: []any{now}},
			statement{sql: "DELETE FROM declines WHERE expires_at <= $1", args: []any{now}},
			statement{sql: "DELETE FROM file_removals WHERE expires_at <= $1", args: []any{now}},
		)
	})
}
