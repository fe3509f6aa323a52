package history

import (
	"fmt"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// timeOf returns the time of a moment that is given as one, or as a distance from the transaction's.
func timeOf(v *tree.View, moment *folderv1.Moment) (t time.Time, isTime bool) {
	if distance := moment.GetFromNow(); distance != nil {
		return v.Now.Add(distance.AsDuration()), true
	}
	return moment.GetTime().AsTime(), moment.GetTime() != nil
}

// revisionAt returns the revision that the tenant stood at in a moment. History has every later change.
func revisionAt(v *tree.View, moment *folderv1.Moment) (int64, error) {
	if t, isTime := timeOf(v, moment); isTime {
		return revisionAtTime(v, t)
	}
	given, isChange := moment.GetKind().(*folderv1.Moment_Change)
	if !isChange {
		return moment.GetRevision(), checkKept(v, moment.GetRevision())
	}
	change, err := findChange(v, given.Change)
	if err != nil {
		return 0, err
	}
	if change == nil {
		return 0, lostChange(v, given.Change)
	}
	return change.Revision - 1, nil
}

// findChange returns anyone's change with an id, or nil.
func findChange(v *tree.View, id string) (*store.Change, error) {
	return firstChange(v, store.ChangeQuery{ID: strings.ToLower(id)})
}

func firstChange(v *tree.View, q store.ChangeQuery) (*store.Change, error) {
	q.Limit = 1
	changes, err := v.Tx.Changes(q)
	if len(changes) == 0 {
		return nil, err
	}
	return changes[0], err
}

// EarliestRevision returns the first revision from which history is whole.
func EarliestRevision(v *tree.View) (int64, error) {
	oldest, err := firstChange(v, store.ChangeQuery{OldestFirst: true})
	if oldest == nil {
		return v.Tx.Revision, err
	}
	return oldest.Revision - 1, err
}

// checkKept refuses a revision that is yet to come, or from which history is no longer whole.
func checkKept(v *tree.View, revision int64) error {
	if revision > v.Tx.Revision {
		return fault.RevisionExpired.
			Errorf("there is no revision %d, since history stands at %d", revision, v.Tx.Revision).
			WithRepair("take a revision from history, or from a reply")
	}
	earliest, err := EarliestRevision(v)
	if err == nil && revision < earliest {
		return expired(earliest)
	}
	return err
}

func expired(earliest int64) error {
	return fault.RevisionExpired.Errorf("that moment is before what history keeps").
		WithRepair("give revision %d or a later moment", earliest)
}

// revisionAtTime looks back from the newest change, so it costs the changes since the time.
func revisionAtTime(v *tree.View, t time.Time) (int64, error) {
	last, err := firstChange(v, store.ChangeQuery{Until: new(t.UnixMicro())})
	if err != nil {
		return 0, err
	}
	if last != nil {
		return last.Revision, nil
	}
	earliest, err := EarliestRevision(v)
	if err != nil || earliest == 0 {
		return 0, err
	}
	pruned, err := v.Tx.PrunedThrough()
	if err == nil && t.UnixMicro() <= pruned {
		return 0, expired(earliest)
	}
	return earliest, err
}

// lostChange explains an id that history lacks. The ids of changes sort by time, so one that sorts
// before all that are kept has expired.
func lostChange(v *tree.View, id string) error {
	oldest, err := firstChange(v, store.ChangeQuery{OldestFirst: true})
	switch {
	case err != nil:
		return err
	case oldest == nil && v.Tx.Revision > 0:
		return expired(v.Tx.Revision)
	case oldest != nil && oldest.Revision > 1 && strings.ToLower(id) < oldest.ID:
		return expired(oldest.Revision - 1)
	}
	return fault.NotFound.Errorf("there is no change %s", id).WithRepair("take an id from history")
}

func noChange(id string) error {
	return fault.NotFound.
		Errorf("there is no change %s of yours or under your review, or history no longer has it", id).
		WithRepair("take an id from history")
}

// changeAt returns the change with a revision that history is known to have.
func changeAt(v *tree.View, revision int64) (*store.Change, error) {
	change, err := firstChange(v, store.ChangeQuery{After: revision - 1, Before: revision + 1})
	if err == nil && change == nil {
		err = fmt.Errorf("invariant: history lacks the change with revision %d", revision)
	}
	return change, err
}
