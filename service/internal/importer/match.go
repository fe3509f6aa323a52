package importer

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
)

// A matcher gives an id to each entry that has no UUID: that of the folder with its name in its
// place, or a new one.
//
// It runs before anything is written, so a match never depends on what an earlier line did. It
// leaves one entry for each folder, which is what change.Editor and history require.
type matcher struct {
	file *File
	view *tree.View
	// made has the folders that the import made on the way to its under.
	made map[string]bool
	// at has the entries that go to each place. Names are exact, since a file may hold both "Logos" and "logos".
	at map[exactPlace][]*entry
	// sameAs has the entries that turned out to be another entry's folder.
	sameAs map[*entry]*entry
	// shared has the folders that one entry found by name and another gives by UUID.
	shared []sharedFolder
}

type exactPlace struct{ parent, name string }

type sharedFolder struct {
	folder       *folder.Folder
	byName, byID *entry
}

func (e *entry) place() exactPlace { return exactPlace{e.parentID, e.name} }

// hasFixedPlace reports whether the file alone says where an entry with a UUID goes.
func (e *entry) hasFixedPlace() bool { return e.hasUUID && (e.parent == nil || e.parent.hasUUID) }

func (r *run) matchByName() error {
	if !slices.ContainsFunc(r.file.entries, func(e *entry) bool { return !e.hasUUID }) {
		return nil
	}
	m := &matcher{file: r.file, view: r.view, made: r.made, at: map[exactPlace][]*entry{}, sameAs: map[*entry]*entry{}}
	for _, e := range r.file.entries {
		if e.hasFixedPlace() {
			m.arrive(e)
		}
	}
	for _, level := range r.file.levels() {
		if err := m.matchLevel(level); err != nil {
			return err
		}
	}
	m.checkShared()
	m.dropDuplicates()
	return nil
}

// arrive adds an entry to its place, and returns those that were there before it.
func (m *matcher) arrive(e *entry) []*entry {
	if e.parent != nil {
		e.parentID = e.parent.id
	}
	earlier := m.at[e.place()]
	m.at[e.place()] = append(earlier, e)
	return earlier
}

func (m *matcher) matchLevel(level []*entry) error {
	var waiting []*entry
	for _, e := range level {
		if !e.hasUUID {
			waiting = append(waiting, e)
			m.arrive(e)
		} else if !e.hasFixedPlace() {
			m.checkLateArrival(e, m.arrive(e))
		}
	}
	for chunk := range slices.Chunk(waiting, Chunk) {
		var places []folder.Place
		for _, e := range chunk {
			if e.parent == nil || e.parent.existed || e.parent.hasUUID {
				places = append(places, folder.Place{Parent: e.parentID, Name: folder.NormalizeName(e.name)})
			}
		}
		siblings, err := m.view.FoldersAt(places)
		if err != nil {
			return err
		}
		for _, e := range chunk {
			if e.id == "" {
				m.matchPlace(m.at[e.place()], m.foldersCalled(e, siblings))
			}
		}
		if len(places) > 0 && len(m.file.entries) > Chunk {
			// This forgets the folders that were loaded.
			if err := m.view.Tx.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLateArrival refuses an entry with a UUID at a place that was settled without it. That takes
// a file which reaches one parent in two ways.
func (m *matcher) checkLateArrival(e *entry, earlier []*entry) {
	for _, other := range earlier[:min(len(earlier), 1)] {
		if !other.hasUUID && other.id != "" && other.id != e.id {
			m.file.problems.add(e.line, "line %d has a folder called %s in this place too, without this id; "+
				"give both lines ids, or remove one", other.line, fault.Quote(e.name))
		}
	}
}

// foldersCalled returns the existing folders that have the entry's name and parent, as far as the caller may know.
func (m *matcher) foldersCalled(e *entry, siblings map[folder.Place][]*folder.Folder) []*folder.Folder {
	if len(siblings) == 0 {
		return nil
	}
	place := folder.Place{Parent: e.parentID, Name: folder.NormalizeName(e.name)}
	return lists.Filter(siblings[place], func(f *folder.Folder) bool {
		return f.Name == e.name && m.view.Rights.OnPath(f, access.Everything)
	})
}

// matchPlace settles all entries that go to one place, given the folders that are there.
func (m *matcher) matchPlace(entries []*entry, folders []*folder.Folder) {
	m.matchSourceIDs(entries, folders)
	// Each choice is an entry that has its folder already, or a folder that no such entry has.
	settled := lists.Filter(entries, func(e *entry) bool { return e.id != "" && m.sameAs[e] == nil })
	taken := map[string]bool{}
	for _, e := range settled {
		taken[e.id] = true
	}
	free := lists.Filter(folders, func(f *folder.Folder) bool { return !taken[f.ID] || m.givesUnreadable(f) })
	for _, e := range lists.Filter(entries, func(e *entry) bool { return e.id == "" }) {
		m.checkClear(e, len(settled)+len(free))
		for _, f := range free {
			m.noteShared(e, f)
		}
		switch {
		case len(settled) > 0:
			e.id = settled[0].id
			e.existed = settled[0].existed || settled[0].hasUUID
			e.noAccess = settled[0].noAccess
			m.sameAs[e] = settled[0]
		case len(free) > 0:
			m.take(e, free[0])
			settled, free = append(settled, e), free[1:]
		default:
			m.take(e, nil)
			settled = append(settled, e)
		}
	}
}

// matchSourceIDs gives each entry with a source id a folder of its own: the one that has that id
// stored, or else one that no other entry has a claim to, or else a new one.
func (m *matcher) matchSourceIDs(entries []*entry, folders []*folder.Folder) {
	waiting := lists.Filter(entries, func(e *entry) bool { return e.id == "" && e.sourceID() != "" })
	if waiting == nil {
		return
	}
	bySourceID, taken := map[string]*entry{}, map[string]bool{}
	for _, e := range entries {
		taken[e.id] = true
	}
	for _, e := range waiting {
		bySourceID[e.sourceID()] = e
	}
	var free []*folder.Folder
	for _, f := range lists.Filter(folders, func(f *folder.Folder) bool { return !taken[f.ID] }) {
		owner := bySourceID[f.Metadata[sourceIDKey]]
		if owner != nil && owner.id == "" {
			m.take(owner, f)
			m.noteShared(owner, f)
		} else if m.file.byKey[f.ID] == nil {
			free = append(free, f)
		}
	}
	for _, e := range lists.Filter(waiting, func(e *entry) bool { return e.id == "" }) {
		m.checkClear(e, len(free))
		if len(free) == 0 {
			m.take(e, nil)
		} else {
			m.take(e, free[0])
			free = free[1:]
		}
	}
}

// take gives the entry an existing folder, or a new one for nil.
func (m *matcher) take(e *entry, f *folder.Folder) {
	if f == nil {
		e.id = folder.NewID()
		return
	}
	e.id = f.ID
	e.existed = true
	e.noAccess = m.view.Rights.At(f.Ancestry) == 0
	if m.made[f.ID] && e.content != nil {
		m.file.problems.add(e.line, "--under creates %s, which this line describes too; import this line first",
			fault.Quote(e.name))
	}
}

// checkClear refuses an entry that could be any of several folders, if it matters which.
func (m *matcher) checkClear(e *entry, choices int) {
	describes := cmp.Or(e.content, noContent).given != 0 && m.file.Options.GetUpdate()
	if choices > 1 && (e.hasChildren || describes) {
		m.file.problems.add(e.line, "the tree and the file have %d folders called %s in that place, "+
			"so it is unclear which is meant; rename one, or import by id", choices, fault.Quote(e.name))
	}
}

// givesUnreadable reports whether the file has the UUID of a folder that the caller may not read.
// That entry is refused as any taken id is, and must not show which folder has the id.
func (m *matcher) givesUnreadable(f *folder.Folder) bool {
	return m.file.byKey[f.ID] != nil && !m.view.Rights.Reads(f)
}

func (m *matcher) noteShared(e *entry, f *folder.Folder) {
	if other := m.file.byKey[f.ID]; other != nil && m.view.Rights.Reads(f) {
		m.shared = append(m.shared, sharedFolder{folder: f, byName: e, byID: other})
	}
}

// checkShared refuses a line that names a folder by a place from which another line takes it. It runs
// last, when the parent of every entry is known.
func (m *matcher) checkShared() {
	for _, s := range m.shared {
		wanted, given := s.byID.folder(nil)
		different := folder.Differences(s.folder, wanted) & comparableFields(m.view, s.folder, wanted, given)
		// Without update, the difference is refused by itself.
		if different.Intersects(folder.PlaceFields) && m.file.Options.GetUpdate() {
			m.file.problems.add(s.byName.line, "this line and line %d both match %s: "+
				"this one by its present place, and that one by its id, to move or rename it; "+
				"remove one of the two, or import this one afterwards", s.byID.line, m.view.Rights.Label(s.folder))
		}
		if s.byName.id == s.folder.ID {
			m.sameAs[s.byName] = s.byID
		}
	}
}

// dropDuplicates leaves one entry for each folder, and makes it the parent of all that go into that folder.
func (m *matcher) dropDuplicates() {
	kept := func(e *entry) *entry {
		for m.sameAs[e] != nil {
			e = m.sameAs[e]
		}
		return e
	}
	namedParents := map[string]*entry{}
	for _, e := range m.file.entries {
		if e.parent == nil {
			namedParents[e.parentID] = nil
		}
	}
	for _, e := range m.file.entries {
		if m.sameAs[e] != nil {
			m.file.combine(kept(e), e)
		} else if _, named := namedParents[e.id]; named && !e.hasUUID && e.id != "" {
			namedParents[e.id] = e
		}
	}
	m.file.entries = slices.DeleteFunc(m.file.entries, func(e *entry) bool { return m.sameAs[e] != nil })
	for _, e := range m.file.entries {
		e.parent = kept(cmp.Or(e.parent, namedParents[e.parentID]))
	}
	m.file.order(nil)
}
