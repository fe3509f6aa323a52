package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
)

const wordsNote = "No folder holds that exact text. The filter _words, on name or description, " +
	"finds words in any order and ignores accents."

// readNote says why a read may have found less than its caller expects.
func readNote(v *tree.View, r *reading, found []*folder.Folder) (string, error) {
	holds, err := holdsNote(v, r.Filter)
	if err != nil {
		return "", err
	}
	notes := []string{holds}
	if err := r.NoteCase(v, func(note string) { notes = append(notes, note) }); err != nil {
		return "", err
	}
	if r.isFruitlessSearch(found) {
		notes = append(notes, wordsNote)
	}
	if r.mayLackKeys(found) {
		merged, err := mergedNotes(v, r.IDs)
		if err != nil {
			return "", err
		}
		notes = append(notes, merged...)
	}
	return strings.TrimSpace(strings.Join(notes, " ")), nil
}

func (r *reading) isFirstPage() bool { return r.After == nil && r.Offset == 0 && r.Limit > 0 }

func (r *reading) isFruitlessSearch(found []*folder.Folder) bool {
	return len(found) == 0 && r.isFirstPage() && r.Search != "" && r.SearchID == ""
}

// mayLackKeys reports whether the read named folders, and found fewer than it had room for.
func (r *reading) mayLackKeys(found []*folder.Folder) bool {
	return r.isFirstPage() && int64(len(found)) < min(int64(len(r.IDs)), r.Limit)
}

// mergedNotes names the readable survivors of the first few of the ids that were merged away.
func mergedNotes(v *tree.View, ids []string) (notes []string, err error) {
	survivorOf, err := v.Survivors(ids)
	if err != nil {
		return nil, err
	}
	merged := lists.Filter(lists.Distinct(ids), func(id string) bool {
		return v.Rights.Reads(survivorOf(id)) && survivorOf(id).ID != id
	})
	for _, id := range merged[:min(len(merged), 5)] {
		label, err := v.PathLabel(survivorOf(id))
		if err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("The folder %s was merged into %s.", id, label))
	}
	return notes, nil
}

const noHolds = "system has reported any holds here, so a filter on holds sees every folder as empty, " +
	"even one that has files"

// holdsNote warns of a filter on holds that cannot tell a full folder from an empty one.
func holdsNote(v *tree.View, filter *folderv1.Filter) (string, error) {
	if !testsHolds(filter) {
		return "", nil
	}
	has, err := v.Tx.HasHolds()
	if has {
		return "", err
	}
	return "No " + noHolds + ".", err
}

// CheckHoldsKnown refuses such a filter in a write, where "delete what is empty" would delete everything.
func CheckHoldsKnown(v *tree.View, filter *folderv1.Filter) error {
	if note, err := holdsNote(v, filter); err != nil || note == "" {
		return err
	}
	return fault.InvalidQuery.Errorf("no %s", noHolds).
		WithRepair("have the system that keeps the files report them first, or ask a person which folders are empty")
}

func testsHolds(filter *folderv1.Filter) bool {
	if filter == nil {
		return false
	}
	return folder.FieldOf(filter.GetCondition().GetField()).Intersects(folder.FieldHolds|folder.FieldTotalHolds) ||
		testsHolds(filter.GetChildren().GetFilter()) ||
		slices.ContainsFunc(filter.GetAll().GetFilters(), testsHolds) ||
		slices.ContainsFunc(filter.GetAny().GetFilters(), testsHolds)
}
