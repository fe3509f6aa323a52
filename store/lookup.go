package store

import (
	"context"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"
)

const headColumns = ", (SELECT revision FROM tenants WHERE tenant = $1), (SELECT access_epoch FROM tenants WHERE tenant = $1)"

// FindWithoutTx runs a query as one statement with no transaction around it, which saves two round trips.
// The head comes with the rows, so for an empty page it is unknown.
func (s *Store) FindWithoutTx(ctx context.Context, tenant string, q *Query) (page Page, head Head, err error) {
	if page, head, ok := s.findBatched(ctx, tenant, q); ok {
		return page, head, nil
	}
	err = s.withConnection(ctx, tenant, false, func(tx *Tx) error {
		c, f := &compiler{builder: tx.builder(), query: q, paged: true}, &source{name: "f"}
		where, err := tx.where(c, f)
		if err != nil {
			return err
		}
		st, err := c.selecting(f, where, &page, headColumns, &head.Revision, &head.AccessEpoch)
		if err != nil {
			return err
		}
		return tx.exec(st)
	})
	return page, head, err
}

const (
	// largestLookup bounds the rows of a statement that others wait behind.
	largestLookup = 200
	// batchTenant stands for the tenant of a batch, so that batches have a share of the pool to
	// themselves. No tenant's name can hold this character.
	batchTenant = "\x00"
)

// hasTrigram matches the terms from which pg_trgm gets a trigram in any locale. For others it might
// read the whole index.
var hasTrigram = regexp.MustCompile(`[a-z0-9]{3}`)

// findBatched tries to answer a small query as a prepared statement, in one round trip with the others
// that are waiting. Waking a PostgreSQL process, or planning, costs more than such a query does.
// Each statement is sent after its call began and has its own snapshot, so none is stale.
//
// docs/performance.md has what batching gains.
func (s *Store) findBatched(ctx context.Context, tenant string, q *Query) (_ Page, _ Head, ok bool) {
	if !s.dialect.batchesLookups || q.Limit+q.Offset > largestLookup {
		return Page{}, Head{}, false
	}
	c, f := &compiler{builder: s.builder(tenant), query: q}, &source{name: "f"}
	var found struct {
		Page
		Head
		hits int
	}
	var with, indexed string
	columns, more := headColumns, []any{&found.Revision, &found.AccessEpoch}
	switch {
	case q.lookup():
	case s.trigrams && q.plainSearch() && hasTrigram.MatchString(q.term()):
		// With no tenant to go by, the only plan is the trigram index. That is right for a rare term.
		with = "WITH hits AS MATERIALIZED (SELECT tenant, id FROM folder_texts WHERE " + c.bodyContains(q.term()) + " LIMIT " + strconv.Itoa(largestLookup) + ") "
		indexed = "f.id = ANY (ARRAY(SELECT id FROM hits WHERE tenant = $1))"
		columns, more = columns+", (SELECT count(*) FROM hits)", append(more, &found.hits)
	default:
		return Page{}, Head{}, false
	}
	st, err := c.selecting(f, c.where(f, indexed), &found.Page, columns, more...)
	st.sql, st.prepared = with+st.sql, true
	if err != nil {
		return Page{}, Head{}, false
	}
	connection := strconv.Itoa(rand.N(s.batchConns))
	if err := s.lookups.do(connection, &queued[statement]{work: st, ctx: ctx}, time.After(s.batchTimeout)); err != nil {
		return Page{}, Head{}, false // The batch may still be writing to found.
	}
	// A search may have missed folders if its hits reached their limit. With no rows, it does not know.
	complete := with == "" || 0 < found.hits && found.hits < largestLookup
	return found.Page, found.Head, complete
}

// runLookups sends a group of lookups in one round trip. If one fails they all do, and each caller then
// runs its query by itself.
func (s *Store) runLookups(_ string, group []*queued[statement]) {
	ctx, cancel := whileAnyWaits(group)
	defer cancel()
	err := s.withConnection(ctx, batchTenant, false, func(tx *Tx) error {
		statements := make([]statement, len(group))
		for i, q := range group {
			statements[i] = q.work
		}
		tx.spans = recording(group...)
		return tx.exec(statements...)
	})
	for _, q := range group {
		q.done <- err
	}
}
