package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
)

// CheckVersions refuses unless each of some folders had the given version before the write. original looks
// a folder up in the tree of that time.
func CheckVersions(v *tree.View, original tree.Lookup, versions map[string]int64) error {
	refs := slices.Sorted(maps.Keys(versions))
	folders, err := v.Resolve(refs, false)
	for i, f := range folders {
		if err := checkVersion(v.Rights, f, original(f.ID), versions[refs[i]]); err != nil {
			return err
		}
	}
	return err
}

// checkVersion checks one folder. original is nil if the write has made it.
func checkVersion(rights *access.Rights, f, original *folder.Folder, expected int64) error {
	switch version := cmp.Or(original, f).Version; {
	case version == expected:
		return nil
	case rights.Reads(f):
		return fault.Conflict.Errorf("%s is at version %d, not %d", rights.Label(f), version, expected).
			WithRepair("read it again, and retry if the change still makes sense")
	}
	return fault.Conflict.Errorf("%s is not at version %d", rights.Label(f), expected).
		WithRepair("retry without a version if the change still makes sense")
}
