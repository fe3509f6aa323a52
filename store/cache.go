package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/folderd/folderd/internal/folder"
)

// A txCache is what a Tx has read or written, so that it need not ask the database again.
type txCache struct {
	folders     map[string]*folder.Folder // nil for an id that is known to be absent
	tombstones  map[string]*Tombstone     // nil for an id that is known to have none
	childCounts map[string]int64          // by parent
	usage       map[string]*Usage         // by user
	files       map[string]*File          // by key; nil for one that is known to be absent
	places      placeCache
	drafts      map[DraftName]*Draft // nil for one that is known to be absent
	notedHolds  *[]Hold              // nil until they are loaded
}

// set stores a value in a map that may not have been made yet.
func set[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

// reserve gives each id that a map lacks the zero value, and returns those ids for loading.
func reserve[V any](m *map[string]V, ids []string) (unknown []string) {
	var zero V
	for _, id := range ids {
		if _, known := (*m)[id]; !known && id != "" {
			set(m, id, zero)
			unknown = append(unknown, id)
		}
	}
	slices.Sort(unknown) // The database then visits each page of its index once.
	return unknown
}

// Prefetch names what a write will ask for. It is loaded in the round trip that takes the lock.
type Prefetch struct {
	// Folders are ids for Load.
	Folders []string
	// Parents are ids for ChildCounts.
	Parents []string
	// Names are the places that Occupancy will be asked about.
	Names []NewName
	// Users are those whose Usage is needed, at the time Now. Their writes also ask for NotedHolds.
	Users []string
	Now   int64
}

// A DraftRead names the draft that a read is of, and the loose names of the one path that it asks for, if any.
type DraftRead struct {
	DraftName
	Path []string
}

type draftReadKey struct{}

// ExpectDraftRead returns a context whose snapshots load what that read needs as they begin. That halves its
// round trips.
func ExpectDraftRead(ctx context.Context, read DraftRead) context.Context {
	return context.WithValue(ctx, draftReadKey{}, read)
}

func (tx *Tx) loadExpected() (statements []statement) {
	read, expected := tx.ctx.Value(draftReadKey{}).(DraftRead)
	if expected {
		set(&tx.cache.drafts, read.DraftName, nil)
		keep := func(d *Draft) { tx.cache.drafts[read.DraftName] = d }
		statements = append(statements, tx.selectDrafts(read.DraftName, keep))
	}
	if len(read.Path) > 0 {
		statements = append(statements, tx.loadPlacesAlong(folder.Top.ID, read.Path))
	}
	return statements
}

// NewName is a name that a folder will get: below Parent, or else where the folder Renamed is.
type NewName struct{ Parent, Renamed, Name string }

func (p *Prefetch) add(other Prefetch) {
	p.Folders = append(p.Folders, other.Folders...)
	p.Parents = append(p.Parents, other.Parents...)
	p.Names = append(p.Names, other.Names...)
	p.Users = append(p.Users, other.Users...)
	p.Now = cmp.Or(p.Now, other.Now)
}

func (tx *Tx) prefetch(p Prefetch) []statement {
	statements := slices.Concat(
		tx.loadFolders(p.Folders),
		tx.loadChildCounts(p.Parents),
		tx.loadVacantPlaces(p.Names),
		tx.loadUsage(p.Users, p.Now),
	)
	if p.Users != nil {
		statements = append(statements, tx.loadNotedHolds())
	}
	return statements
}

// Flush sends any pending rows and forgets what was loaded, to bound the memory of long work.
func (tx *Tx) Flush() error {
	err := tx.query()
	tx.cache = txCache{}
	return err
}
