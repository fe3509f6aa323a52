package tree

import (
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// Survivors gives the folder in the tree that each of the ids stands for: its own, or the one that it
// forwards to. It gives nil for an id that is unknown or deleted, or whose survivor is deleted.
func (v *View) Survivors(ids []string) (func(id string) *folder.Folder, error) {
	return v.loadTombstoneChains(ids, func(t *store.Tombstone) string { return t.MergedInto })
}

// ForwardingTo returns the tombstones of the other ids that forward to any of some ids, directly or in a chain.
// The nearer ones come first.
func (v *View) ForwardingTo(ids []string) (chains []*store.Tombstone, err error) {
	seen := make(map[string]bool, len(ids))
	for _, id := range ids {
		seen[id] = true
	}
	for len(ids) > 0 {
		tombstones, err := v.MergedInto(ids)
		if err != nil {
			return nil, err
		}
		ids = nil
		for _, t := range tombstones {
			if !seen[t.ID] {
				seen[t.ID] = true
				ids = append(ids, t.ID)
				chains = append(chains, t)
			}
		}
	}
	return chains, nil
}

// MergedIDs returns, for each of the folders, the ids that forward to it directly or in a chain. It
// leaves out those that last stood where the caller may not read.
func (v *View) MergedIDs(ids []string) (map[string][]string, error) {
	survivorOf := make(map[string]string, len(ids))
	for _, id := range ids {
		survivorOf[id] = id
	}
	chains, err := v.ForwardingTo(ids)
	if err != nil {
		return nil, err
	}
	var all []string
	for _, t := range chains {
		survivorOf[t.ID] = survivorOf[t.MergedInto]
		all = append(all, t.ID)
	}
	readable, err := v.ReadableIDs(all)
	if err != nil {
		return nil, err
	}
	slices.Sort(all)
	merged := map[string][]string{}
	for _, id := range lists.Filter(all, readable) {
		merged[survivorOf[id]] = append(merged[survivorOf[id]], id)
	}
	return merged, nil
}

// NamingSurvivor returns a refusal about a missing id. If that id was merged into a folder that the
// caller may read, the refusal names the folder.
func (v *View) NamingSurvivor(ref string, failure *fault.Error) error {
	id, _ := folder.ParseID(ref)
	survivorOf, err := v.Survivors([]string{id})
	if err != nil {
		return err
	}
	survivor := survivorOf(id)
	if !v.Rights.Reads(survivor) || survivor.ID == id {
		return failure
	}
	label, err := v.PathLabel(survivor)
	if err != nil {
		return err
	}
	failure.Problem, failure.Detail.MergedInto = "the folder "+id+" was merged into "+label, survivor.ID
	return failure.WithRepair("use that folder")
}
