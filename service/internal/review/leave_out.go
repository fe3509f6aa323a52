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
	entries []string
	// named has the folders that the entries match, with the index of an entry for each.
	named map[string]int
	// paths has the path of what each entry names.
	paths []string
}

// choose matches entries against the paths that a set was planned with.
func choose(set *change.Set, entries []string) (*choice, error) {
	c := &choice{entries: entries}
	if len(entries) == 0 {
		return c, nil
	}
	m, err := newMatcher(entries)
	if err != nil {
		return nil, err
	}
	before, after := set.Trees()
	oldSide := &side{matcher: m, tree: before, known: map[string]bool{}}
	newSide := &side{matcher: m, tree: after, known: map[string]bool{}}
	for _, e := range set.Effects {
		// Both sides are asked, so that each notes the entries that it matches.
		inOld, inNew := oldSide.within(e.ID), newSide.within(cmp.Or(e.ForwardAfter, e.ID))
		if inOld || inNew {
			c.effects = append(c.effects, e.ID)
		}
	}
	for i, entry := range entries {
		if !m.used[i] {
			return nil, fault.InItem(i, len(entries), fault.NotFound.
				Errorf("no effect has its old or its new place at or below %s", fault.Quote(entry)).
				WithRepair("take a path or an effect's own id from the effects, also for a file; "+
					"a folder that is only carried along has no effect to leave out"))
		}
		c.paths = append(c.paths, pathOf(m.parsed[i], before, after))
	}
	c.named = m.named
	return c, nil
}

// pathOf returns the path of what an entry names, or else the pattern that it is.
func pathOf(entry pattern.Entry, before, after tree.Lookup) string {
	switch {
	case entry.Pattern != nil:
		return entry.Text
	case entry.ID == "":
		return folderpath.Join(entry.Paths[len(entry.Paths)-1])
	case after(entry.ID) != nil:
		return after.Path(after(entry.ID))
	}
	return before.Path(before(entry.ID))
}

// checkNotCarried refuses an entry whose folder or file a remaining effect would still take along.
func (c *choice) checkNotCarried(remaining *change.Checked) error {
	named := slices.Sorted(maps.Keys(c.named))
	today, err := remaining.Before.FoldersAndLeaves(lists.Filter(named, folder.IsFileKey))
	if err != nil {
		return err
	}
	spared := change.Spared{}
	for _, id := range named {
		if f := today(id); f != nil {
			spared.Add(c.entries[c.named[id]], f.Ancestry)
		}
	}
	for _, e := range remaining.Effects {
		if err := spared.CheckNotCarried(remaining.Before, e, "leave_out"); err != nil {
			return fault.InItem(slices.Index(c.entries, spared[e.Before.Ancestry]), len(c.entries), err)
		}
	}
	return nil
}

// A matcher tests folders against ids, paths and patterns, and notes which of those have matched.
type matcher struct {
	parsed []pattern.Entry
	// exact has the entries by id and by loose path. A pattern is there too, in case a folder has that very path.
	exact    map[string][]int
	patterns map[int]*pattern.Pattern
	used     map[int]bool
	named    map[string]int
}

func newMatcher(entries []string) (*matcher, error) {
	parsed, err := pattern.ParseEntries("leave_out", entries)
	m := &matcher{
		parsed:   parsed,
		exact:    map[string][]int{},
		patterns: map[int]*pattern.Pattern{},
		used:     map[int]bool{},
		named:    map[string]int{},
	}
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
		m.used[i], m.named[id] = true, i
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
