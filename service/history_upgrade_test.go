package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

// The first release writes the start of each history, and this one the rest.
func TestRandomHistoriesFromTheFirstRelease(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		type started struct {
			*chronicle
			dice
			token string
		}
		old, tenants := testserver.StartFirstRelease(t, database), map[string]started{}
		for seed := range seeds(t, 1) {
			d, c, tenant := newDice(seed), &chronicle{}, fmt.Sprint("seed", seed)
			admin := old.Admin(t, tenant)
			c.record(t, admin, "")
			for range 30 {
				c.record(t, admin, c.writeAtRandom(t, d, admin, false))
			}
			tenants[tenant] = started{c, d, admin.Token}
		}
		old.Stop()

		s := testserver.Start(t, server.Config{Database: database})
		for tenant, h := range tenants {
			t.Log(tenant)
			admin := s.Client(h.token)
			s.CheckSound(t, tenant)
			h.putBack(t, h.dice, admin)
			for range 5 {
				h.record(t, admin, h.writeAtRandom(t, h.dice, admin, true))
			}
			h.verify(t, h.dice, admin)
			s.CheckSound(t, tenant)
		}
	})
}
