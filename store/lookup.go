package store

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Lookup is the result of FindWithoutTx.
type Lookup struct {
	Page
	// Head is the tenant's, from the same snapshot as the page.
	Head Head
	// Forwarded says that the page is empty, and one of the query's ids belongs to a folder that was merged away.
	Forwarded bool
}

// tenantFacts are further columns that a statement reads along with a page.
type tenantFacts struct {
	columns string
	into    []any
}

func (c *compiler) factsFor(found *Lookup) *tenantFacts {
	facts := &tenantFacts{", t.revision, t.access_epoch", []any{&found.Head.Revision, &found.Head.AccessEpoch}}
	if ids := withoutTop(c.query.IDs); len(ids) > 0 {
		facts.columns += ", _id IS NULL AND EXISTS (SELECT 1 FROM tombstones WHERE tenant = $1 AND " +
			in(c.builder, "id", "uuid", ids) + " AND merged_into <> id)"
		facts.into = append(facts.into, &found.Forwarded)
	}
	return facts
}

// FindWithoutTx runs a query as one statement with no transaction around it, which saves two round trips.
func (s *Store) FindWithoutTx(ctx context.Context, tenant string, q *Query) (*Lookup, error) {
	if found := s.findBatched(ctx, tenant, q); found != nil {
		return found, nil
	}
	found := &Lookup{}
	return found, s.withConnection(ctx, tenant, false, func(tx *Tx) error {
		c, f := &compiler{builder: tx.builder(), tx: tx, query: q, paged: true}, &source{name: "f"}
		where, err := tx.where(c, f)
		if err != nil {
			return err
		}
		st, err := c.selecting(f, where, &found.Page, c.factsFor(found))
		if err != nil {
			return err
		}
		return tx.exec(st)
	})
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
func (s *Store) findBatched(ctx context.Context, tenant string, q *Query) *Lookup {
	switch {
	case !s.dialect.batchesLookups || q.Limit+q.Offset > largestLookup:
		return nil
	case q.lookup():
		found, _ := s.sendLookup(ctx, tenant, q, "")
		return found
	case !s.trigrams || !q.plainSearch() || s.sharding != unsharded: // The hits below are those of all tenants.
		return nil
	}
	for _, term := range s.termsToTry(q.term()) {
		found, hits := s.sendLookup(ctx, tenant, q, term)
		if hits < largestLookup {
			return found
		}
		s.commonTerms.Set(term, true) // The search may have missed folders, since its hits reached their limit.
	}
	return nil
}

// termsToTry returns texts by which the trigram index may quickly find the few folders that hold a
// term. One rare word is far quicker than the whole term, whose common words the index would also read.
func (s *Store) termsToTry(term string) (terms []string) {
	words := strings.Fields(term)
	for _, word := range words[max(len(words)-3, 0):] {
		if _, isCommon := s.commonTerms.Get(word); !isCommon && word != term && hasTrigram.MatchString(word) {
			terms = append(terms, word)
		}
	}
	slices.Reverse(terms) // What sets a name apart tends to come last.
	if hasTrigram.MatchString(term) {
		terms = append(terms, term)
	}
	return terms
}

// sendLookup queues a query for a batch, and returns nil if that fails or takes long. With a term, it
// considers only the first folders that hold the term, and also returns how many those were.
func (s *Store) sendLookup(ctx context.Context, tenant string, q *Query, term string) (*Lookup, int) {
	c := &compiler{builder: s.builder(tenant), query: q}
	f := &source{name: "f"}
	found := &Lookup{}
	hits := new(int)
	facts := c.factsFor(found)
	var with, indexed string
	if term != "" {
		// With no tenant to go by, the only plan is the trigram index. That is right for a rare term.
		with = "WITH hits AS MATERIALIZED (SELECT tenant, id FROM folder_texts WHERE " + c.bodyContains(term) +
			" LIMIT " + strconv.Itoa(largestLookup) + ") "
		indexed = "f.id = ANY (ARRAY(SELECT id FROM hits WHERE tenant = $1))"
		facts.columns, facts.into = facts.columns+", (SELECT count(*) FROM hits)", append(facts.into, hits)
	}
	st, err := c.selecting(f, c.where(f, indexed), &found.Page, facts)
	if err != nil {
		return nil, 0
	}
	st.sql, st.prepared = with+st.sql, true
	connection := strconv.Itoa(rand.N(s.batchConns))
	if err := s.lookups.do(connection, &queued[statement]{work: st, ctx: ctx}, time.After(s.batchTimeout)); err != nil {
		return nil, 0 // The batch may still be writing to found.
	}
	return found, *hits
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
