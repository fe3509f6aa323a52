package tree

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agext/levenshtein"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
)

const (
	maxHints = 5
	// Among more than fewSiblings names the nearest may be near by chance, so only a typo counts: the
	// fewest edits, and at most maxTypoEdits.
	fewSiblings  = 100
	maxTypoEdits = 2
	// A parent with more than maxHintedSiblings children gives no hints, since finding them would be slow.
	maxHintedSiblings = 200_000
)

// NearestNames returns, quoted, the names most like name among the children that the caller may see.
func (v *View) NearestNames(parent *folder.Folder, name string) ([]string, error) {
	name = folder.NormalizeName(name[:min(len(name), 4*folder.MaxName)])
	first := map[string]bool{}
	typos := map[string]bool{}
	fewestEdits := maxTypoEdits
	siblings := 0
	nearEnough := levenshtein.NewParams().MaxCost(maxTypoEdits + 1)
	err := v.EachChildName(parent.ID, maxHintedSiblings+1, func(child string, ancestry folder.Ancestry) {
		siblings++
		if !v.Rights.OnPath(&folder.Folder{Ancestry: ancestry}, access.Read) {
			return
		}
		if len(first) <= fewSiblings {
			first[child] = true
		}
		edits := levenshtein.Distance(name, folder.NormalizeName(child), nearEnough)
		if edits < fewestEdits {
			fewestEdits = edits
			clear(typos)
		}
		if edits == fewestEdits && len(typos) <= maxHints {
			typos[child] = true
		}
	})
	var names []string
	switch {
	case err != nil || siblings > maxHintedSiblings:
	case len(first) <= fewSiblings:
		likeness := func(child string) float64 { return levenshtein.Match(name, folder.NormalizeName(child), nil) }
		names = slices.Sorted(maps.Keys(first))
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(likeness(b), likeness(a)) })
	case len(typos) <= maxHints: // With more, a list might leave out the right one.
		names = slices.Sorted(maps.Keys(typos))
	}
	if len(names) == 0 {
		return nil, err
	}
	return lists.Map(names[:min(len(names), maxHints)], fault.Quote), nil
}
