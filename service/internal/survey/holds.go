package survey

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// findEmpty flags the highest folders with no file at or below them. Where the root has no file either, its
// holder may keep none in this part of the tree, so that says nothing.
func findEmpty(s *subtree) (finding, error) { //nolint:unparam // all finders have one type
	f := finding{summary: "Branches without files. The steps delete them, unused templates too."}
	if s.root.totalHolds == 0 {
		return f, nil
	}
	var empty reach
	// Code stays, unless it is part of a larger branch without files.
	keptCode := map[*node]bool{}
	for _, n := range s.folders {
		switch {
		case n.totalHolds > 0:
		case n.isCode && (n.parent.totalHolds > 0 || keptCode[n.parent]):
			keptCode[n] = true
			empty.unwanted = append(empty.unwanted, n)
		case !n.parent.readable:
			empty.unwanted = append(empty.unwanted, n)
		default:
			empty.wanted = append(empty.wanted, n)
			if n.parent.totalHolds > 0 || !n.parent.parent.readable {
				f.places = append(f.places, place{at: n})
			}
		}
	}
	// A step that deletes a folder must select all below it too, which a partial list would not.
	if sel := s.narrow(empty); !sel.isPartial {
		query := s.query(sel, numberIs(folderv1.Field_FIELD_TOTAL_HOLDS, 0, 0))
		step := &folderv1.DeleteStep{From: s.root.pattern() + "/**", Query: query}
		f.add(&folderv1.Step{Kind: &folderv1.Step_Delete{Delete: step}}, sel)
	}
	f.harm = len(f.places) / 4
	return f, nil
}

// maxFiles is how many files a person can still look through.
const maxFiles = 500

// findLooseFiles has no steps, since only the files' own names can tell where they belong.
func findLooseFiles(s *subtree) (finding, error) {
	f := finding{summary: fmt.Sprintf("Files at the top, or over %d in one folder. List them, and use the step file.",
		maxFiles)}
	crowded := lists.Filter(s.folders, func(n *node) bool { return n.holds > maxFiles })
	if s.root.holds > maxFiles {
		crowded = append(crowded, s.root)
	}
	if s.root.parent == nil && s.root.readable {
		atTop := 0
		err := s.view.EachFileIn([]*folder.Folder{folder.Top}, func(*store.File, *folder.Folder) bool {
			atTop++
			return false
		})
		if err != nil {
			return f, err
		}
		if atTop > 0 {
			noun := fault.Plural(int64(atTop), "file", "files")
			f.places = append(f.places, place{s.root, fmt.Sprint(atTop, " ", noun)})
			f.harm = atTop
		}
	}
	slices.SortStableFunc(crowded, func(a, b *node) int { return cmp.Compare(b.holds, a.holds) })
	for _, n := range crowded {
		f.places = append(f.places, place{n, fmt.Sprintf("%d files", n.holds)})
		f.harm += int(n.holds / 2)
	}
	return f, nil
}
