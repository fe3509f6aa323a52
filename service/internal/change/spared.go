package change

import (
	"cmp"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/tree"
)

// Spared knows the ancestors of the folders and files that a list, such as except or leave_out, is to keep where
// they are. It has an entry of that list for each ancestor.
type Spared map[folder.Ancestry]string

// Add notes what an entry names.
func (s Spared) Add(entry string, named folder.Ancestry) {
	for ancestor := range named.Parent().Upward() {
		s[ancestor] = entry
	}
}

// AnyBelow reports whether something that is spared lies below a folder.
func (s Spared) AnyBelow(f *folder.Folder) bool { return s[f.Ancestry] != "" }

// CheckNotCarried refuses an effect that would take something spared along. list is the name of the list.
func (s Spared) CheckNotCarried(v *tree.View, e *Effect, list string) error {
	if !e.Moves() && !e.Removes() || !s.AnyBelow(e.Before) {
		return nil
	}
	label, err := v.PathLabel(e.Before)
	return cmp.Or[error](err, fault.InvalidPayload.
		Errorf("%s is in %s, but would still be carried along with %s", fault.Quote(s[e.Before.Ancestry]), list, label).
		WithRepair("put both into %s, or neither", list))
}
