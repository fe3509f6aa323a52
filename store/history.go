package store

import (
	"context"
	"encoding/json"
	"errors"

	"google.golang.org/protobuf/encoding/protojson"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Change is the record of one write.
type Change struct {
	Revision int64
	ID       string
	MadeAt   int64
	Kind     int64
	MadeBy   string
	Detail   ChangeDetail `gorm:"serializer:json"`
}

// ChangeDetail is the part of a change that nothing searches.
type ChangeDetail struct {
	Roles      []string `json:"roles,omitempty"`
	Admin      bool     `json:"admin,omitempty"`
	IP         string   `json:"ip,omitempty"`
	UserAgent  string   `json:"user_agent,omitempty"`
	Origin     string   `json:"origin,omitempty"`
	Credential string   `json:"credential,omitempty"`
	Delegate   string   `json:"delegate,omitempty"`
	Via        string   `json:"via"`
	Undoes     string   `json:"undoes,omitempty"`
	Created    int64    `json:"created,omitempty"`
	Updated    int64    `json:"updated,omitempty"`
	Moved      int64    `json:"moved,omitempty"`
	Deleted    int64    `json:"deleted,omitempty"`
	// Merged counts those of the deleted that were merged.
	Merged int64 `json:"merged,omitempty"`
	// Filed counts the files that got another folder.
	Filed int64 `json:"filed,omitempty"`
	// Forwards counts the images in which only a forward changes, and neither side has a folder.
	Forwards int64 `json:"forwards,omitempty"`
	// Summary says in words what a change of access did, and Access says it as data.
	Summary string       `json:"summary,omitempty"`
	Access  AccessChange `json:"access,omitzero"`
	// Proposal is the one that the change carried out, and ApprovedBy the user who approved it.
	Proposal   string `json:"proposal,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	// UndoesCount is how many changes an undo took back, and Partial says that it left something out.
	UndoesCount int64 `json:"undoes_count,omitempty"`
	Partial     bool  `json:"partial,omitempty"`
	// Parts is set for a change that is too large to be undone whole. It has the position of each part's first image.
	Parts []int64 `json:"parts,omitempty"`
}

// An AccessChange stores its message in the JSON form of Protocol Buffers.
type AccessChange struct{ Message *folderv1.AccessChange }

// MarshalJSON implements [json.Marshaler].
func (a AccessChange) MarshalJSON() ([]byte, error) { return protojson.Marshal(a.Message) }

// UnmarshalJSON implements [json.Unmarshaler].
func (a *AccessChange) UnmarshalJSON(text []byte) error {
	a.Message = &folderv1.AccessChange{}
	return protojson.Unmarshal(text, a.Message)
}

// Size is the number of the change's images.
func (c *Change) Size() int64 {
	d := &c.Detail
	return d.Created + d.Updated + d.Moved + d.Deleted + d.Filed + d.Forwards
}

// Record adds a change, with the next revision.
func (tx *WriteTx) Record(change *Change) {
	tx.Revision++
	change.Revision = tx.Revision
	tx.pending.changes = append(tx.pending.changes, change)
	tx.writes++
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // plain structs always marshal
	return string(text)
}

func (tx *Tx) insertChanges(changes []*Change) statement {
	return tx.builder().insert("changes", "",
		numbers("revision", changes, func(c *Change) int64 { return c.Revision }),
		uuids("id", changes, func(c *Change) string { return c.ID }),
		numbers("made_at", changes, func(c *Change) int64 { return c.MadeAt }),
		numbers("kind", changes, func(c *Change) int64 { return c.Kind }),
		texts("made_by", changes, func(c *Change) string { return c.MadeBy }),
		texts("detail", changes, func(c *Change) string { return toJSON(&c.Detail) }),
	)
}

// ChangeQuery selects changes. A field's zero value does not narrow it.
type ChangeQuery struct {
	ID, MadeBy   string
	Kind         int64
	Since, Until *int64
	Revisions    []int64
	// After and Before are revisions.
	After, Before int64
	OldestFirst   bool
	Limit         int
}

// Changes returns the changes that match, newest first unless the query says otherwise.
func (tx *Tx) Changes(q ChangeQuery) (changes []*Change, err error) {
	if q.ID == "" && q.Before == 0 { // A later change could be among the results.
		tx.reads.everything = true
	}
	err = tx.orm(func(db *gorm.DB) *gorm.DB {
		db = db.Where(&Change{ID: q.ID, MadeBy: q.MadeBy, Kind: q.Kind})
		if q.Revisions != nil {
			db = db.Where("revision IN ?", q.Revisions)
		}
		if q.Since != nil {
			db = db.Where("made_at >= ?", *q.Since)
		}
		if q.Until != nil {
			db = db.Where("made_at < ?", *q.Until)
		}
		if q.After > 0 {
			db = db.Where("revision > ?", q.After)
		}
		if q.Before > 0 {
			db = db.Where("revision < ?", q.Before)
		}
		order := clause.OrderByColumn{Column: clause.Column{Name: "revision"}, Desc: !q.OldestFirst}
		return db.Order(order).Limit(q.Limit).Find(&changes)
	})
	return changes, err
}

// Request is the stored reply to a write that had a request id.
type Request struct {
	Tenant string `gorm:"primaryKey"`
	MadeBy string `gorm:"primaryKey"`
	ID     string `gorm:"primaryKey"`
	MadeAt int64
	Digest string
	Reply  []byte
	// Proposal is set for a request that became one. That has the reply, once it is approved.
	Proposal string
}

// Request returns a user's request made after a time, or nil.
func (tx *Tx) Request(user, id string, after int64) (*Request, error) {
	return first[Request](tx, "made_by = ? AND id = ? AND made_at > ?", user, id, after)
}

// PruneRequests removes the requests made before a time.
func (s *Store) PruneRequests(ctx context.Context, before int64) error {
	return s.withConnection(ctx, "", true, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB { return db.Where("made_at < ?", before).Delete(&Request{}) })
	})
}

// PruneChanges removes each tenant's oldest changes, up to the first one made at or after a time.
func (s *Store) PruneChanges(ctx context.Context, before int64) error {
	var tenants []string
	err := s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB {
			const oldest = "(SELECT made_at FROM changes c WHERE c.tenant = t.tenant ORDER BY revision LIMIT 1)"
			return db.Table("tenants t").Where(oldest+" < ?", before).Pluck("tenant", &tenants)
		})
	})
	for _, tenant := range tenants {
		for more := true; more && err == nil; {
			err = s.Write(ctx, tenant, Write{Alone: true, Run: func(tx *WriteTx) error { return tx.pruneSome(before) }})
			more = err == nil
			if errors.Is(err, errNonePruned) {
				err = nil
			}
		}
	}
	return err
}

var errNonePruned = errors.New("no change is that old")

// pruneSome removes a few changes, so that the tenant's writers never wait long for it.
func (tx *WriteTx) pruneSome(before int64) error {
	oldest, err := tx.Changes(ChangeQuery{OldestFirst: true, Limit: 1000})
	if err != nil {
		return err
	}
	var through, latest, size int64
	for _, change := range oldest {
		if change.MadeAt >= before || size > 20_000 {
			break
		}
		through = change.Revision
		latest = max(latest, change.MadeAt)
		size += change.Size()
	}
	if through == 0 {
		return errNonePruned
	}
	const mark = "UPDATE tenants SET pruned_through = $2 WHERE tenant = $1 AND pruned_through < $2"
	statements := []statement{{sql: mark, args: []any{tx.tenant, latest}}}
	for _, rows := range []string{
		"images WHERE revision <= $2",
		"changes WHERE revision <= $2",
		"undos WHERE revision <= $2",
		"access_spans WHERE until > 0 AND until <= $2",
	} {
		sql := "DELETE FROM " + rows + " AND tenant = $1"
		statements = append(statements, statement{sql: sql, args: []any{tx.tenant, through}})
	}
	return tx.exec(statements...)
}

// PrunedThrough returns a time that no change which history has lost is later than.
func (tx *Tx) PrunedThrough() (micros int64, err error) {
	err = tx.exec(tx.builder().prepared("SELECT pruned_through FROM tenants WHERE tenant = $1", into(&micros)))
	return micros, err
}

// SaveRequest stores the reply to a request.
func (tx RecordTx) SaveRequest(request *Request) error { return tx.upsert(request) }
