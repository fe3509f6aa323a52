package preview

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// arrivals returns the effects that give a folder a new place, in a parent that the author may read. An
// author who may not read the parent is not told what else is in it.
func arrivals(after *tree.View, effects []*change.Effect) []*change.Effect {
	return lists.Filter(effects, func(e *change.Effect) bool {
		return e.TakesPlace() && after.Rights.At(e.After.Ancestry.Parent()).Has(access.Read)
	})
}

// SameNamed returns the effects whose folders newly stand beside a sibling with a loosely matching name.
func SameNamed(c *change.Checked) (twins []*change.Effect, err error) {
	arrived := arrivals(c.After, c.Effects)
	places := lists.Map(arrived, func(e *change.Effect) folder.Place { return e.After.Place() })
	counts, err := c.After.Occupancy(places)
	for i, e := range arrived {
		if counts[places[i]] > 1 {
			twins = append(twins, e)
		}
	}
	return twins, err
}

const sameNameNote = " has a sibling of the same name, apart from case, spacing or punctuation; " +
	"a merge would make them one."

// NotesSameName reports whether some notes warn of a same-named sibling. One such warning is enough.
func NotesSameName(notes []string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.HasSuffix(note, sameNameNote) })
}

// AddNotes adds to some notes those of a set, and a warning of the first of its twins, which SameNamed finds.
func AddNotes(notes []string, c *change.Checked, twins []*change.Effect) []string {
	notes = slices.Concat(notes, c.Notes)
	losesForward := func(e *change.Effect) bool { return e.Before == nil && e.After == nil && e.ForwardAfter == "" }
	if slices.ContainsFunc(c.Effects, losesForward) { // Such an id has no place at which to list it.
		notes = append(notes, "Some ids that lead to the folder which they were merged into will lead nowhere.")
	}
	if len(twins) > 0 && !NotesSameName(notes) {
		notes = append(notes, fault.Quote(twins[0].After.Name)+sameNameNote)
	}
	return lists.Distinct(notes)
}

// A review compares every new name with its siblings. A dry run does so for a name in ASCII only in a small change,
// and among few siblings.
const (
	fewArrivals = 100
	fewSiblings = 2000
)

// lookAlikes returns, for each new name that looks like a sibling's but is written in another script, the
// name of that sibling.
func lookAlikes(after *tree.View, effects []*change.Effect, isReview bool) (map[string]string, error) {
	arrived := arrivals(after, effects)
	var always, ifNarrow []string
	for _, e := range arrived {
		if isReview || !folder.IsASCII(e.After.Name) {
			always = append(always, e.After.Parent)
		} else if len(arrived) <= fewArrivals && e.After.Parent != folder.Top.ID {
			ifNarrow = append(ifNarrow, e.After.Parent)
		}
	}
	counts, err := after.ChildCounts(ifNarrow)
	if err != nil {
		return nil, err
	}
	ifNarrow = lists.Filter(ifNarrow, func(id string) bool { return counts[id] > 1 && counts[id] <= fewSiblings })
	siblings, err := after.Children(lists.Distinct(append(always, ifNarrow...)))
	if err != nil || !slices.ContainsFunc(siblings, func(f *folder.Folder) bool { return !folder.IsASCII(f.Name) }) {
		return nil, err
	}
	// Two different names for each look are enough to find one that differs from any given name.
	byLook := map[folder.Place][]string{}
	for _, f := range siblings {
		look := folder.Place{Parent: f.Parent, Name: folder.Skeleton(f.Name)}
		if names := byLook[look]; len(names) == 0 || len(names) == 1 && inOtherScripts(names[0], f.Name) {
			byLook[look] = append(names, f.Name)
		}
	}
	found := map[string]string{}
	for _, e := range arrived {
		for _, name := range byLook[folder.Place{Parent: e.After.Parent, Name: folder.Skeleton(e.After.Name)}] {
			if inOtherScripts(name, e.After.Name) {
				found[e.ID] = name
			}
		}
	}
	return found, nil
}

// inOtherScripts reports whether two names with one look differ in their letters.
func inOtherScripts(a, b string) bool {
	return !folder.IsASCII(a+b) && folder.NormalizeName(a) != folder.NormalizeName(b)
}
