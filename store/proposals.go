package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Proposal is a write that waits, or waited, for a person's decision.
type Proposal struct {
	Tenant string `gorm:"primaryKey"`
	ID     string `gorm:"primaryKey"`
	// State is a folderv1.ProposalState. It may still say pending after ExpiresAt, so read it with StateAt.
	State             int64
	MadeAt, ExpiresAt int64
	MadeBy            string
	// Credential is the id of the author's token.
	Credential string
	// Fingerprint is the same for requests that ask for the same.
	Fingerprint string
	// Draft is the name of the draft that it was, if any.
	Draft  string
	Detail ProposalDetail `gorm:"serializer:json"`
}

// ProposalDetail is the part of a proposal that nothing searches.
type ProposalDetail struct {
	Kind   int64  `json:"kind"`
	Reason string `json:"reason,omitempty"`
	// Change says who asked and by which way, and has the counts, as the record of the change would.
	Change ChangeDetail `json:"change"`
	// Agent and NoDeletes are the restrictions that the author was under.
	Agent     bool `json:"agent,omitempty"`
	NoDeletes bool `json:"no_deletes,omitempty"`

	// Confirm is the value with which it was approved.
	Confirm string `json:"confirm,omitempty"`
	// Because says why it needs approval, and ShiftsAccess that it changes who can do anything.
	Because      string `json:"because,omitempty"`
	ShiftsAccess bool   `json:"shifts_access,omitempty"`
	// DeclinedIn is the earlier proposal that Because names, if it names one.
	DeclinedIn string `json:"declined_in,omitempty"`
	// Carried counts the folders that the moves carry along, and CarriedSeen those that the author may read.
	Carried     int64 `json:"carried,omitempty"`
	CarriedSeen int64 `json:"carried_seen,omitempty"`
	// ReplacedBy is the proposal that was submitted in the place of this withdrawn one.
	ReplacedBy string `json:"replaced_by,omitempty"`

	DecidedBy string `json:"decided_by,omitempty"`
	DecidedAt int64  `json:"decided_at,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// ChangeID is the change that an approval made.
	ChangeID string `json:"change_id,omitempty"`
	// LeftOut counts the effects that an approval did not make.
	LeftOut int64 `json:"left_out,omitempty"`
}

const (
	statePending = folderv1.ProposalState_PROPOSAL_STATE_PENDING
	stateLapsed  = folderv1.ProposalState_PROPOSAL_STATE_LAPSED
	// storedAsPending has its number written out, since only then does it match the partial index.
	storedAsPending = "state = 1"
)

// StateAt returns where the proposal stands at a time.
func (p *Proposal) StateAt(now int64) folderv1.ProposalState {
	state := folderv1.ProposalState(p.State)
	if state == statePending && p.ExpiresAt <= now {
		return stateLapsed
	}
	return state
}

// ProposalQuery selects proposals. A field's zero value does not narrow it.
type ProposalQuery struct {
	// Pending and Closed select by the state at the time Now.
	Pending, Closed bool
	Now             int64

	MadeBy, Fingerprint, Draft string
	// Before is an id.
	Before string
	Limit  int
}

// Proposal returns the proposal with an id, or nil.
func (tx *Tx) Proposal(id string) (*Proposal, error) { return first[Proposal](tx, "id = ?", id) }

// Proposals returns the proposals that match, newest first.
func (tx *Tx) Proposals(q ProposalQuery) (proposals []*Proposal, err error) {
	err = tx.orm(func(db *gorm.DB) *gorm.DB {
		pending := "(" + storedAsPending + " AND expires_at > ?)"
		if q.Pending {
			db = db.Where(pending, q.Now)
		}
		if q.Closed {
			db = db.Where("NOT "+pending, q.Now)
		}
		db = db.Where(&Proposal{MadeBy: q.MadeBy, Fingerprint: q.Fingerprint, Draft: q.Draft})
		if q.Before != "" {
			db = db.Where("id < ?", q.Before)
		}
		return db.Order("id DESC").Limit(q.Limit).Find(&proposals)
	})
	return proposals, err
}

// SaveProposal inserts or replaces a proposal.
func (tx RecordTx) SaveProposal(p *Proposal) error { return tx.upsert(p) }

// UpdatePending stores a proposal's state and detail if it is still pending, and reports whether it was. Of
// two transactions that decide or withdraw a proposal, only one succeeds.
func (tx RecordTx) UpdatePending(p *Proposal) (updated bool, err error) {
	tx.writes++
	err = tx.orm(func(db *gorm.DB) *gorm.DB {
		db = db.Model(p).Where(storedAsPending).Select("state", "detail").Updates(p)
		updated = db.RowsAffected > 0
		return db
	})
	return updated, err
}

func (tx RecordTx) upsert(record any) error {
	tx.writes++
	return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Clauses(clause.OnConflict{UpdateAll: true}).Create(record) })
}

// LapseExpired marks as lapsed the pending proposals that have expired by a time.
func (tx RecordTx) LapseExpired(now int64) error { return tx.lapse("expires_at <= ?", now) }

// LapseMadeWith marks as lapsed the pending proposals that were made with a token.
func (tx RecordTx) LapseMadeWith(token string) error { return tx.lapse("credential = ?", token) }

func (tx RecordTx) lapse(test string, value any) error {
	tx.writes++
	return tx.orm(func(db *gorm.DB) *gorm.DB {
		return db.Model(&Proposal{}).Where(storedAsPending).Where(test, value).Update("state", int64(stateLapsed))
	})
}

// Part names one of the large values that belong to a proposal.
type Part string

// The parts of a proposal.
const (
	// PartSet is its change set. One that was made in format 2 has PartRequest in its place.
	PartSet     Part = "set"
	PartRequest Part = "request"
	// PartEffects is its effects as they were shown when it was made, or else approved.
	PartEffects Part = "effects"
	// PartReply is the reply to the write that made it, for a retry after the approval.
	PartReply Part = "reply"
)

type proposalPart struct {
	Tenant   string `gorm:"primaryKey"`
	Proposal string `gorm:"primaryKey"`
	Part     string `gorm:"primaryKey"`
	Content  []byte
}

// SavePart inserts or replaces a part of a proposal.
func (tx RecordTx) SavePart(proposal string, part Part, content []byte) error {
	return tx.upsert(&proposalPart{
		Tenant: tx.tenant, Proposal: proposal, Part: string(part), Content: append([]byte{}, content...),
	})
}

// Part returns a part of a proposal, or nil.
func (tx *Tx) Part(proposal string, part Part) ([]byte, error) {
	row, err := first[proposalPart](tx, "proposal = ? AND part = ?", proposal, string(part))
	if row == nil {
		return nil, err
	}
	return row.Content, err
}

// PruneProposals removes the proposals that expired, or would have, before a time.
func (s *Store) PruneProposals(ctx context.Context, before int64) error {
	var tenants []string
	err := s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB {
			return db.Model(&Proposal{}).Distinct().Where("expires_at < ?", before).Pluck("tenant", &tenants)
		})
	})
	if err != nil {
		return err
	}
	prune := func(tx *WriteTx) error {
		const old = " FROM proposals WHERE tenant = $1 AND expires_at < $2"
		args := []any{tx.tenant, before}
		return tx.exec(
			statement{sql: "DELETE FROM proposal_parts WHERE tenant = $1 AND proposal IN (SELECT id" + old + ")", args: args},
			statement{sql: "DELETE" + old, args: args},
		)
	}
	for _, tenant := range tenants {
		if err := s.Write(ctx, tenant, Write{Alone: true, Run: prune}); err != nil {
			return err
		}
	}
	return nil
}
