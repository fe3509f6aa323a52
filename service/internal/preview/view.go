package preview

import (
	"cmp"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
)

// A Viewer says how much of a List one caller may see.
type Viewer struct {
	// Before and After are the rights that apply to each side. They differ only within a write.
	Before, After *access.Rights
	// Needs is what the caller must hold on a folder, where it stood on that side, to see it there.
	Needs access.Actions
	// SeesAccess shows the access shifts.
	SeesAccess bool
	// KnowsName, if set, reports whether the caller may see this name of an ancestor that it cannot
	// see itself. Without it every such name shows, as it does in a folder's present path.
	KnowsName func(id, name string) bool
	// EitherSide also shows an effect of which only one side can be seen, and counts only the effects
	// that show. It is for history, where the rest is none of the caller's doing.
	EitherSide bool
	// Hides, if set, keeps an effect from the caller although it may see the places.
	Hides func(*Entry) bool
}

// HiddenName stands in a path for a name that the viewer may not see.
const HiddenName = "…"

// A pathNode is a path. Paths that start alike share their nodes, so long ones take little memory.
type pathNode struct {
	parent   *pathNode
	name     string
	depth    int
	children map[string]*pathNode
}

func (n *pathNode) child(name string) *pathNode {
	if n.children == nil {
		n.children = map[string]*pathNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &pathNode{parent: n, name: name, depth: n.depth + 1}
	}
	return n.children[name]
}

// ancestorAt returns the start of the path that has this many names, or all of it if it is shorter.
func (n *pathNode) ancestorAt(depth int) *pathNode {
	for n.depth > depth {
		n = n.parent
	}
	return n
}

func (n *pathNode) String() string {
	if n == nil {
		return ""
	}
	var names []string
	for ; n.parent != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return folderpath.Join(names)
}

// A seenSide is the tree before or after, as a viewer sees it.
type seenSide struct {
	viewer  *Viewer
	rights  *access.Rights
	folders map[string]change.Position
	top     seenFolder
	parents map[string]seenFolder
}

type seenFolder struct {
	path *pathNode
	held access.Actions
}

func newSeenSide(vw *Viewer, r *access.Rights, folders map[string]change.Position, root *pathNode) *seenSide {
	return &seenSide{
		viewer:  vw,
		rights:  r,
		folders: folders,
		top:     seenFolder{root, r.Top},
		parents: map[string]seenFolder{},
	}
}

// parent returns the path of a folder's parent, and the actions held there.
func (s *seenSide) parent(f change.Position) seenFolder {
	if seen, known := s.parents[f.Parent]; known {
		return seen
	}
	parent, exists := s.folders[f.Parent]
	s.parents[f.Parent] = s.top // This also ends the walk in a damaged tree that has a cycle.
	if !exists {
		return s.top
	}
	seen, name := s.parent(parent), parent.Name
	seen.held |= s.rights.ByID[f.Parent]
	if !seen.held.Has(s.viewer.Needs) && s.viewer.KnowsName != nil && !s.viewer.KnowsName(f.Parent, name) {
		name = HiddenName
	}
	seen.path = seen.path.child(name)
	s.parents[f.Parent] = seen
	return seen
}

// find returns where a folder stands on this side, or nil if the viewer may not see it there.
func (s *seenSide) find(id string) *seenPlace {
	f, exists := s.folders[id]
	if !exists {
		return nil
	}
	parent := s.parent(f)
	if !(parent.held | s.rights.ByID[id]).Has(s.viewer.Needs) {
		return nil
	}
	return &seenPlace{parentID: f.Parent, parent: parent.path, name: f.Name}
}

type seenPlace struct {
	parentID string
	parent   *pathNode
	name     string
}

func (p *seenPlace) path() string {
	if p == nil {
		return ""
	}
	return folderpath.Child(p.parent.String(), p.name)
}

// A seenEffect is an effect that the viewer may see. A side that it may not see is nil.
type seenEffect struct {
	*Entry
	before, after, survivor, source *seenPlace
}

// place is where the effect is filed: where the folder ends up, or else where it was, or else where its id leads.
func (e *seenEffect) place() *seenPlace { return cmp.Or(e.after, e.before, e.survivor) }

// A Seen is a List as one viewer sees it.
type Seen struct {
	list    *List
	viewer  *Viewer
	root    *pathNode
	effects []*seenEffect // by kind, deletes first
	// created has the ids of the new folders, once a branch has needed them.
	created map[string]bool
}

// SeenBy returns the part of the list that a viewer may see.
func (l *List) SeenBy(vw *Viewer) *Seen {
	seen := &Seen{list: l, viewer: vw, root: &pathNode{}}
	before, after := newSeenSide(vw, vw.Before, l.Before, seen.root), newSeenSide(vw, vw.After, l.After, seen.root)
	var byKind [len(change.Tally{})][]*seenEffect
	for _, entry := range l.Effects {
		e := &seenEffect{Entry: entry}
		if entry.hasOldPlace() {
			e.before = before.find(e.ID)
		}
		if entry.hasNewPlace() {
			e.after = after.find(e.ID)
		}
		if entry.MergedInto != "" {
			e.survivor = after.find(entry.MergedInto)
		}
		if entry.Sources != nil {
			e.source = before.find(entry.Sources[0])
		}
		whole := entry.hasOldPlace() == (e.before != nil) && entry.hasNewPlace() == (e.after != nil)
		shows := whole && e.place() != nil || vw.EitherSide && cmp.Or(e.before, e.after) != nil
		if shows && (vw.Hides == nil || !vw.Hides(entry)) {
			byKind[e.Kind] = append(byKind[e.Kind], e)
		}
	}
	seen.effects = slices.Concat(byKind[:]...)
	return seen
}

// Len returns how many effects the viewer sees.
func (s *Seen) Len() int { return len(s.effects) }

func (s *Seen) toProto(e *seenEffect) *folderv1.Effect {
	m := &folderv1.Effect{
		Kind:      e.Kind,
		Before:    e.before.path(),
		After:     e.after.path(),
		Carried:   e.Carried,
		SameNamed: e.SameNamed,
		Restored:  e.Restored,
		Cause:     e.Cause,
		Why:       e.Why,
	}
	if !e.Generated {
		m.Id = e.ID
	}
	if e.File != nil {
		m.File = &folderv1.FileRef{Holder: e.File.Holder, Id: e.File.ID}
	}
	if s.list.Steps != nil {
		m.Step = new(e.Step)
	}
	if e.survivor != nil {
		m.MergedIntoPath = e.survivor.path()
		if _, existed := s.list.Before[e.MergedInto]; existed || !s.isGenerated(e.MergedInto) {
			m.MergedInto = e.MergedInto
		}
	}
	stays := e.hasOldPlace() && e.hasNewPlace()
	if stays && (e.before == nil || e.after == nil) { // It came from, or went to, a place that the viewer may not see.
		m.Before, m.After = cmp.Or(m.GetBefore(), HiddenName), cmp.Or(m.GetAfter(), HiddenName)
		m.Fields = (e.Fields & folder.FieldParent).List()
		return m
	}
	hidden := s.viewer.After.Hidden
	m.Fields = (e.Fields &^ hidden).List()
	m.Files, m.CopiedFrom, m.LooksLike = e.Files, e.source.path(), e.LooksLike
	if dropped := s.droppedFields(e); dropped != 0 && e.survivor != nil {
		m.DroppedValues = folder.ToProto(e.Dropped, dropped)
	}
	if content := s.contentSetBy(e); content != 0 {
		m.NewValues = folder.ToProto(e.New, content)
		if e.before != nil {
			m.OldValues = folder.ToProto(e.Old, content)
		}
	}
	if s.viewer.SeesAccess {
		m.Access = lists.Map(e.Access, func(shift Shift) *folderv1.AccessShift { return shift.toProto(e.ID) })
	}
	return m
}

// droppedFields returns the fields whose content a merge drops, as far as the viewer may see them.
func (s *Seen) droppedFields(e *seenEffect) folder.Fields {
	return folder.ContentFields(cmp.Or(e.Dropped, folder.Empty)) &^ s.viewer.After.Hidden
}

func (s *Seen) isGenerated(id string) bool {
	created := s.ofKind(folderv1.EffectKind_EFFECT_KIND_CREATED)
	return slices.ContainsFunc(created, func(e *seenEffect) bool { return e.Generated && e.ID == id })
}

func (s *Seen) ofKind(kind folderv1.EffectKind) []*seenEffect {
	find := func(kind folderv1.EffectKind) int {
		i, _ := slices.BinarySearchFunc(s.effects, kind, func(e *seenEffect, kind folderv1.EffectKind) int {
			return cmp.Compare(e.Kind, kind)
		})
		return i
	}
	return s.effects[find(kind):find(kind+1)]
}

func (shift Shift) toProto(id string) *folderv1.AccessShift {
	m := &folderv1.AccessShift{Folder: id, Gained: shift.Gained.List(), Lost: shift.Lost.List()}
	if shift.Crossing == folderv1.Crossing_CROSSING_UNSPECIFIED {
		m.Subject = access.SubjectMessage(shift.Subject)
	} else {
		m.Hold = &folderv1.HoldShift{Holder: shift.Holder, Note: shift.Note, Crossing: shift.Crossing}
	}
	return m
}
