// Package review has what stands between an author and the tree: drafts, proposals, decisions and allowances.
//
// A draft is a stored change set, which each write into it extends. A proposal is a frozen one. Both are
// rebased onto today's tree whenever someone looks at them, so what a person sees is what an approval commits.
// Nothing here takes the tenant's lock: the service does that for an approval.
package review

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"time"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// lifetime is how long a proposal waits, a draft lasts without a change, and a rejection is remembered.
const lifetime = 7 * 24 * time.Hour

// A Desk reads drafts and proposals, and keeps what it has worked out while the tree stands still.
type Desk struct {
	authorOf AuthorOf
	cache    cache.Cache[sized]
}

// AuthorOf returns the view and the policy that a proposal's author has today.
type AuthorOf func(tx *store.Tx, p *store.Proposal) (*tree.View, change.Policy, error)

// sized holds a cached value, which nothing may change, and an estimate of the memory that it takes.
type sized struct {
	value any
	bytes int
}

// NewDesk returns a desk whose cache takes about cacheBytes of memory.
func NewDesk(cacheBytes uint64, authorOf AuthorOf) *Desk {
	weigh := func(s sized) int { return s.bytes }
	return &Desk{authorOf: authorOf, cache: cache.NewWeighted(cacheBytes, 30*time.Minute, weigh)}
}

// cached returns the value under a key, or makes and keeps it.
func cached[T any](d *Desk, key string, build func() (value T, bytes int, err error)) (T, error) {
	if kept, found := d.cache.Get(key); found {
		return kept.value.(T), nil
	}
	value, bytes, err := build()
	if err == nil {
		d.cache.Set(key, sized{value, bytes})
	}
	return value, err
}

// A Caller is who uses the desk, in one transaction.
type Caller struct {
	*tree.View
	// Policy returns what binds the caller's own changes.
	Policy func() (change.Policy, error)
	// Agent says that it is a model, and Delegated that its call came through a gateway.
	Agent, Delegated bool
	ReadOnly         bool
	// PageOf returns the address of a proposal's page, or "".
	PageOf func(proposal string) string
}

func (c *Caller) user() string { return c.Caller.GetUser() }

func (c *Caller) now() int64 { return c.Now.UnixMicro() }

// ErrRaced says that a draft or a proposal changed between the reading and the saving. The work can start again.
var ErrRaced = errors.New("the draft or proposal has changed meanwhile")

// encode returns a value as it is stored: JSON in gzip.
func encode(value any) ([]byte, error) {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // It refuses only an unknown level.
	err := cmp.Or(json.NewEncoder(writer).Encode(value), writer.Close())
	return compressed.Bytes(), err
}

func decode(compressed []byte, value any) error {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(value)
}
