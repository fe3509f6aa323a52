package service

import (
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
)

// noteNames tells the caller of names that are allowed but probably not meant. It returns the ids of
// the folders that newly stand beside a sibling whose name matches theirs loosely. Unless all of those
// are wanted, it stops looking once the write has that note.
func (w *writer) noteNames(effects []*effect, wantAll bool) (sameNamed map[string]bool, err error) {
	var arrived []*effect
	for _, e := range effects {
		if e.after == nil {
			continue
		}
		named := w.undoing == nil && (e.before == nil || e.before.Name != e.after.Name)
		if !w.notedPathName && named && looksLikePath(e.after.Name) && !w.inheritedSlashes[e.after.Name] {
			w.notedPathName = true
			w.note(fmt.Sprintf("%s is stored as one name, slashes included; to put a folder at a path, give its path or parent.", fault.Quote(e.after.Name)))
		}
		// A caller who may not read the parent is not told what else is in it.
		if (e.placed() || e.before.Place() != e.after.Place()) && w.view.rights.At(e.after.Ancestry.Parent()).Has(access.Read) {
			arrived = append(arrived, e)
		}
	}
	if w.notedSameName && !wantAll {
		return nil, nil
	}
	shared, err := w.sharedPlaces(arrived)
	if len(shared) == 0 {
		return nil, err
	}
	sameNamed = map[string]bool{}
	for _, e := range arrived {
		if !shared[e.after.Place()] {
			continue
		}
		sameNamed[e.id] = true
		if !w.notedSameName && w.view.rights.Reads(e.after) {
			w.notedSameName = true
			w.note(fmt.Sprintf("%s has a sibling of the same name, apart from case, spacing or punctuation; a merge would make them one.", fault.Quote(e.after.Name)))
		}
	}
	return sameNamed, err
}

// sharedPlaces reports which of the folders' places hold more than one folder.
func (w *writer) sharedPlaces(arrived []*effect) (map[folder.Place]bool, error) {
	var unknown []folder.Place
	inNewParents := map[folder.Place]int{}
	for _, e := range arrived {
		if parent := w.touched[e.after.Parent]; parent != nil && parent.before == nil {
			inNewParents[e.after.Place()]++ // All children of a new folder are among the effects.
		} else {
			unknown = append(unknown, e.after.Place())
		}
	}
	shared, err := w.tx.SharedPlaces(lists.Distinct(unknown))
	for place, count := range inNewParents {
		if count > 1 {
			shared[place] = true
		}
	}
	return shared, err
}

// looksLikePath reports whether a name has a slash that is not set off by spaces, as in "Sales / EMEA".
func looksLikePath(name string) bool {
	return strings.Contains(strings.ReplaceAll(name, " / ", ""), "/")
}
