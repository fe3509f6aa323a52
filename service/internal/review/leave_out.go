package review

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
)

// A choice is what some entries of leave_out stand for in one set.
type choice struct {
	// effects are the ids of those whose old or new place is at or below an entry.
	effects []string
	// named has the highest folders that the entries match, with the entry of each.
	named map[string]string
}

// choose matches entries against the paths that a set was planned with.
func choose(set *change.Set, entries []string) (*choice, error) {
	c := &choice{named: map[string]string{}}
	if len(entries) == 0 {
		return c, nil
	}
	m, err := newMatcher(entries)
	if err != nil {
		return nil, err
	}
	before, after := set.Trees()
	sides := []*side{{matcher: m, tree: before, known: map[string]bool{}}, {matcher: m, tree: after, known: map[string]bool{}}}
	for _, e := range set.Effects {
		inOld, inNew := sides[0].within(e.ID), sides[1].within(cmp.Or(e.ForwardAfter, e.ID))
		if inOld || inNew {
			c.effects = append(c.effects, e.ID)
		}
	}
	for i, entry := range entries {
		if !m.used[i] {
			return nil, fault.InItem(i, len(entries), fault.NotFound.
				Errorf("no effect has its old or its new place at or below %s", fault.Quote(entry)).
				WithRepair("take a path or an id from the effects; "+
					"a folder that is only carried along has no effect to leave out"))
		}
	}
	c.named = m.named
	return c, nil
}

// checkNotCarried refuses an entry whose folder or file a remaining move would still take along.
func (c *choice) checkNotCarried(remaining *change.Checked) error {
	if len(c.named) == 0 {
		return nil
	}
	movers := map[folder.Node]*folder.Folder{}
	for _, e := range lists.Filter(remaining.Effects, (*change.Effect).Moves) {
		movers[e.Before.Ancestry.Node()] = e.Before
	}
	named := slices.Sorted(maps.Keys(c.named))
	today, err := remaining.Before.FoldersAndLeaves(lists.Filter(named, folder.IsFileKey))
	if err != nil {
		return err
	}
	for _, id := range named {
		f := today(id)
		if f == nil {
			continue
		}
		for ancestor := range f.Ancestry.Parent().Upward() {
			if mover := movers[ancestor.Node()]; mover != nil {
				label, err := remaining.Before.PathLabel(mover)
				return cmp.Or[error](err, fault.InvalidPayload.
					Errorf("%s would still be carried along by the move of %s", fault.Quote(c.named[id]), label).
					WithRepair("leave that folder out too, or neither"))
			}
		}
	}
	return nil
}

// A matcher tests folders against ids, paths and patterns, and notes which of those have matched.
type matcher struct {
	entries []string
	// exact has the entries by id and by loose path. A pattern is there too, in case a folder has that very path.
	exact    map[string][]int
	patterns map[int]*pattern.Pattern
	used     map[int]bool
	named    map[string]string
}

func newMatcher(entries []string) (*matcher, error) {
	m := &matcher{
		entries:  entries,
		exact:    map[string][]int{},
		patterns: map[int]*pattern.Pattern{},
		used:     map[int]bool{},
		named:    map[string]string{},
	}
	parsed, err := pattern.ParseEntries("leave_out", entries)
	for i, entry := range parsed {
		if entry.ID != "" {
			m.exact[entry.ID] = append(m.exact[entry.ID], i)
		}
		for _, names := range entry.Paths {
			m.exact[loosePath(names)] = append(m.exact[loosePath(names)], i)
		}
		if entry.Pattern != nil {
			m.patterns[i] = entry.Pattern
		}
	}
	return m, err
}

func loosePath(names []string) string { return folderpath.Join(lists.Map(names, folder.NormalizeName)) }

// matches reports whether any entry names the folder with an id and a path.
func (m *matcher) matches(id string, names []string) bool {
	found := slices.Concat(m.exact[id], m.exact[loosePath(names)])
	for i, p := range m.patterns {
		if pattern.MatchNames(p.Levels, names, make(pattern.Captured, len(p.Captures))) {
			found = append(found, i)
		}
	}
	for _, i := range found {
		m.used[i], m.named[id] = true, m.entries[i]
	}
	return len(found) > 0
}

// A side is the tree before or after a set.
type side struct {
	*matcher
	tree  tree.Lookup
	known map[string]bool
}

// within reports whether a folder is at or below an entry on this side.
func (s *side) within(id string) bool {
	f := s.tree(id)
	if within, known := s.known[id]; known || f == nil {
		return within
	}
	s.known[id] = false // This ends the walk in a damaged tree that has a cycle.
	below := s.within(f.Parent)
	names := lists.Map(s.tree.Lineage(f), func(f *folder.Folder) string { return f.Name })
	s.known[id] = s.matches(id, names) || below
	return s.known[id]
}
