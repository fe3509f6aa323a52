package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/folderd/folderd/internal/folder"
)

// These bound each tenant's outbox, which every process fills whether or not any server empties it.
const (
	notificationLifetime = 7 * 24 * time.Hour
	maxNotifications     = 10_000
)

// A Notification says that a proposal was made or decided. It waits in the outbox until it is delivered.
type Notification struct {
	Tenant string `gorm:"primaryKey"`
	ID     string `gorm:"primaryKey"`
	// DueAt is when a server may next try to deliver it, and Attempts how often one has.
	MadeAt, DueAt, Attempts int64
	// Proposal is as it was at MadeAt.
	Proposal Proposal `gorm:"serializer:json"`
}

// Notify puts the news of a proposal into the outbox, and removes what is then past the outbox's bounds.
func (tx RecordTx) Notify(p *Proposal, now int64) error {
	err := tx.upsert(&Notification{Tenant: tx.tenant, ID: folder.NewID(), MadeAt: now, DueAt: now, Proposal: *p})
	if err != nil {
		return err
	}
	const newestSurplus = "SELECT id FROM notifications WHERE tenant = $1 ORDER BY id DESC LIMIT 1 OFFSET $3"
	return tx.exec(statement{
		sql:  "DELETE FROM notifications WHERE tenant = $1 AND (made_at <= $2 OR id <= (" + newestSurplus + "))",
		args: []any{tx.tenant, now - notificationLifetime.Microseconds(), int64(maxNotifications)},
	})
}

// NextNotification returns the notification, of any tenant, that has been due for longest at a time, or nil.
func (s *Store) NextNotification(ctx context.Context, now int64) (*Notification, error) {
	var due []*Notification
	err := s.withConnection(ctx, "", false, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB {
			db = db.Where("due_at <= ? AND made_at > ?", now, now-notificationLifetime.Microseconds())
			return db.Order("due_at, id").Limit(1).Find(&due)
		})
	})
	if len(due) == 0 {
		return nil, err
	}
	return due[0], err
}

// RescheduleNotification stores a notification's DueAt and Attempts, if the stored one still has so many
// attempts, and reports whether it had. Of the servers that begin the same attempt, only one succeeds.
func (s *Store) RescheduleNotification(ctx context.Context, n *Notification, attempts int64) (stored bool, err error) {
	err = s.withConnection(ctx, n.Tenant, true, func(tx *Tx) error {
		return tx.orm(func(db *gorm.DB) *gorm.DB {
			db = db.Model(n).Where("attempts = ?", attempts).Select("due_at", "attempts").Updates(n)
			stored = db.RowsAffected > 0
			return db
		})
	})
	return stored, err
}

// RemoveNotification forgets a notification that has been delivered.
func (s *Store) RemoveNotification(ctx context.Context, n *Notification) error {
	return s.withConnection(ctx, n.Tenant, true, func(tx *Tx) error {
		return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Delete(n) })
	})
}

// PruneNotifications removes the notifications that are too old to deliver at a time, also of idle tenants.
func (s *Store) PruneNotifications(ctx context.Context, now int64) error {
	return s.withConnection(ctx, "", true, func(tx *Tx) error {
		oldest := now - notificationLifetime.Microseconds()
		return tx.exec(statement{sql: "DELETE FROM notifications WHERE made_at <= $1", args: []any{oldest}})
	})
}
