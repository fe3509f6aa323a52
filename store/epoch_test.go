package store

import (
	"testing"
	"time"

	"github.com/folderd/folderd/internal/folder"
)

func TestOnlyAGrantedFolderAdvancesTheEpoch(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		var above, granted, plain *folder.Folder
		write(t, s, "a", func(tx *WriteTx) error {
			above, plain = add(tx, 1, nil, "above"), add(tx, 3, nil, "plain")
			granted = add(tx, 2, above, "granted")
			add(tx, 4, plain, "below")
			return Save(tx, &Grant{Tenant: "a", ID: idOf(9), Subject: "user:ann", Folder: granted.ID, Actions: 2})
		})
		advances := func(f *folder.Folder) bool {
			var before, after int64
			write(t, s, "a", func(tx *WriteTx) error {
				before = tx.AccessEpoch
				tx.Displaced(f.ID)
				return tx.MoveDescendants([]Move{{f.Ancestry, f.Ancestry}})
			})
			must(t, s.View(t.Context(), "a", func(tx *Tx) error { after = tx.AccessEpoch; return nil }))
			return after > before
		}
		for f, want := range map[*folder.Folder]bool{above: true, granted: true, plain: false} {
			if got := advances(f); got != want {
				t.Errorf("moving %s advances the epoch: %v, want %v", f.Name, got, want)
			}
		}
	})
}

func TestALookupThatFindsNothingIsOneRoundTrip(t *testing.T) {
	each(t, func(t *testing.T, s *Store) {
		write(t, s, "a", func(tx *WriteTx) error {
			add(tx, 1, nil, "one")
			tx.PutTombstone(idOf(2), &Tombstone{ID: idOf(2), Version: 1, MergedInto: idOf(1)})
			tx.Record(&Change{ID: idOf(9)})
			return nil
		})
		trips := 0
		s.engine = observedEngine{s.engine, func([]statement) { trips++ }}
		s.batchTimeout = time.Hour
		for n, forwarded := range map[int]bool{2: true, 3: false} {
			trips = 0
			found, err := s.FindWithoutTx(t.Context(), "a", &Query{Scope: Scope{All: true}, IDs: []string{idOf(n)}, Limit: 1})
			must(t, err)
			if found.Folders != nil || found.Head.Revision != 1 || found.Forwarded != forwarded || trips != 1 {
				t.Errorf("id %d gave %+v in %d round trips", n, found, trips)
			}
		}
	})
}
