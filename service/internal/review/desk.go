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
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/cache"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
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
	return &Desk{authorOf: authorOf, cache: cache.NewWeighted(cacheBytes, 30*time.Minute, func(s sized) int { return s.bytes })}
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
	// Agent says that it is a model, Delegated that its call came through a gateway, and ReadOnly that it may not write.
	Agent, Delegated, ReadOnly bool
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

// decodeSet returns the change set that read gives, which never changes under its key. It is nil if there is none.
func (d *Desk) decodeSet(tx *store.Tx, key string, read func() ([]byte, error)) (*change.Set, error) {
	return cached(d, "set "+key, func() (set *change.Set, bytes int, err error) {
		stored, err := read()
		if stored == nil {
			return nil, 0, err
		}
		if err := decode(stored, &set); err != nil {
			return nil, 0, err
		}
		for _, e := range set.Effects {
			bytes += e.Footprint()
		}
		return set, bytes, tx.Hold(bytes)
	})
}

// shown is how a draft or a proposal looks. A proposal stores the one from when it was made, or else approved.
type shown struct {
	List *preview.List `json:"list"`
	// Dropped has the effects that are blocked or left out. It is nil if there are none.
	Dropped *preview.List `json:"left_out,omitempty"`
	// isStored says that List has the paths of an earlier tree.
	isStored bool
}

func (s *shown) footprint() int { return s.List.Footprint() + s.Dropped.Footprint() }

// stored returns the effects that are stored with a proposal.
func (d *Desk) stored(tx *store.Tx, p *store.Proposal) (*shown, error) {
	return cached(d, fmt.Sprint("shown ", p.Tenant, " ", p.ID, " ", p.Detail.ChangeID), func() (*shown, int, error) {
		s := &shown{isStored: true}
		content, err := tx.Part(p.ID, store.PartEffects)
		if err == nil {
			err = decode(content, s)
		}
		return s, s.footprint(), cmp.Or(err, tx.Hold(s.footprint()))
	})
}

// page returns a page of each list, as far as a caller may see it. A page token moves on the list that it
// came from, and the other shows its first page.
func (s *shown) page(v *tree.View, seesAccess bool, query *folderv1.EffectQuery) (list, dropped *folderv1.Preview, err error) {
	viewer := preview.Viewer{Before: v.Rights, After: v.Rights, Needs: access.Read, SeesAccess: seesAccess}
	if s.isStored && !seesAccess {
		if viewer.Hides, err = outOfSight(v, s.List, false); err != nil {
			return nil, nil, err
		}
	}
	if s.Dropped == nil {
		list, err = s.List.SeenBy(&viewer).Page(query)
		return list, nil, err
	}
	listQuery, droppedQuery := query, proto.CloneOf(cmp.Or(query, &folderv1.EffectQuery{}))
	droppedQuery.PageToken = ""
	if preview.ListOf(query.GetPageToken()) == s.Dropped.Identity {
		listQuery, droppedQuery = droppedQuery, listQuery
	}
	if list, err = s.List.SeenBy(&viewer).Page(listQuery); err != nil {
		return nil, nil, err
	}
	droppedViewer := viewer
	if droppedViewer.Hides, err = outOfSight(v, s.Dropped, seesAccess); err != nil {
		return nil, nil, err
	}
	dropped, err = s.Dropped.SeenBy(&droppedViewer).Page(droppedQuery)
	return list, dropped, err
}

// outOfSight returns a test for the entries of a stored list that the caller may not see. A grant that came later
// does not open what the author could not read at the time, unless the caller reviews the list.
func outOfSight(v *tree.View, l *preview.List, reviews bool) (func(*preview.Entry) bool, error) {
	unreadable, err := unreadableToday(v, l)
	return func(e *preview.Entry) bool { return e.Unread && !reviews || unreadable != nil && unreadable(e) }, err
}

// unreadableToday returns a test for the entries whose folder, new parent or source has gone to where the
// caller may not read. Such entries have the paths that they were planned with.
func unreadableToday(v *tree.View, l *preview.List) (func(*preview.Entry) bool, error) {
	concerned := func(e *preview.Entry) []string {
		for _, id := range preview.LineageIn(l.After, cmp.Or(e.MergedInto, e.ID)) {
			if _, existed := l.Before[id]; existed || v.Folder(id) != nil {
				return append(slices.Clone(e.Sources), id)
			}
		}
		return e.Sources
	}
	if v.Rights.Scope.All {
		return nil, nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(l.Before)), maps.Keys(l.After))
	for _, e := range l.Effects {
		ids = append(ids, e.Sources...)
	}
	readable, err := v.ReadableIDs(ids)
	if err != nil {
		return nil, err
	}
	tookUnreadable := map[string]bool{}
	for _, e := range l.Effects {
		if e.Kind == folderv1.EffectKind_EFFECT_KIND_MERGED && !readable(e.ID) {
			tookUnreadable[e.MergedInto] = true
		}
	}
	return func(e *preview.Entry) bool {
		if tookUnreadable[e.ID] && e.New != nil {
			return true
		}
		_, existed := l.Before[e.ID]
		return existed && !readable(e.ID) || slices.ContainsFunc(concerned(e), func(id string) bool { return !readable(id) })
	}, nil
}
