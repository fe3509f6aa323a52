package store

import "gorm.io/gorm"

// An AccessSpan is a grant or a hidden field, with the revisions at which it has been in force. It stays when
// its record is revoked, so that history can tell what a user could read at each revision.
type AccessSpan struct {
	Tenant  string `gorm:"primaryKey"`
	Subject string `gorm:"primaryKey"`
	ID      string `gorm:"primaryKey"`
	// Folder and Actions are a grant's, and Field is a hidden field's.
	Folder         string
	Actions, Field int64
	// Since is the first revision of the span. Until is the first one after it, or 0 while it lasts.
	Since, Until int64
}

// Covers reports whether the record was in force just after a revision.
func (s *AccessSpan) Covers(revision int64) bool {
	return s.Since <= revision && (s.Until == 0 || revision < s.Until)
}

// spanOf returns the span of a grant or hidden field without its revisions, or nil for any other record.
func spanOf(record any) *AccessSpan {
	switch r := record.(type) {
	case *Grant:
		return &AccessSpan{Tenant: r.Tenant, Subject: r.Subject, ID: r.ID, Folder: r.Folder, Actions: r.Actions}
	case *HiddenField:
		return &AccessSpan{Tenant: r.Tenant, Subject: r.Subject, ID: r.ID, Field: r.Field}
	}
	return nil
}

// beginSpan notes that a record is in force from the present revision on.
func (tx *WriteTx) beginSpan(record any) error {
	span := spanOf(record)
	if span == nil {
		return nil
	}
	span.Since = tx.Revision
	return tx.upsert(span)
}

// endSpan notes that a record is no longer in force at the present revision.
func (tx *WriteTx) endSpan(record any) error {
	span := spanOf(record)
	if span == nil {
		return nil
	}
	return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Model(span).Update("until", tx.Revision) })
}
