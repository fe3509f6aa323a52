package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// A Person is a user whose name is known.
type Person struct {
	Tenant string `gorm:"primaryKey"`
	ID     string `gorm:"primaryKey"`
	Name   string
}

// People returns those of the users whose names are known.
func (s *Store) People(ctx context.Context, tenant string, users []string) (people []*Person, err error) {
	err = s.withConnection(ctx, tenant, false, func(tx *Tx) error {
		return tx.orm(func(db *gorm.DB) *gorm.DB { return db.Where("id IN ?", users).Find(&people) })
	})
	return people, err
}

// SavePerson stores a user's name. It does not take the tenant's lock, but on SQLite it waits for any write.
func (s *Store) SavePerson(ctx context.Context, person *Person) error {
	return s.withConnection(ctx, "", true, func(tx *Tx) error {
		return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB {
			return db.Clauses(clause.OnConflict{UpdateAll: true}).Create(person)
		})
	})
}
