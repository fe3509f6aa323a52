package preview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A branch is effects of one kind whose paths have the same name at one depth.
type branch struct {
	kind    folderv1.EffectKind
	name    string // empty for the effect on the folder that was opened
	effects []*seenEffect
	// order is the name's place in natural order.
	order string
	// first is the index of its first effect, which breaks ties.
	first int
	// reach is how many folders it changes or carries, once largestFirst has counted them.
	reach int64
}

// divide groups the effects below a path of that many names by their kind, and by the next name in their paths.
func (s *Seen) divide(effects []*seenEffect, under int) (branches []*branch) {
	type key struct {
		kind folderv1.EffectKind
		name string
	}
	byKey, depth := map[key]*branch{}, under+1
	for i, e := range effects {
		k := key{e.Kind, e.place().nameAt(depth)}
		if byKey[k] == nil || k.name == "" { // Same-named folders at the path itself cannot be opened further.
			byKey[k] = &branch{kind: k.kind, name: k.name, order: folder.NaturalKey(k.name), first: i}
			branches = append(branches, byKey[k])
		}
		byKey[k].effects = append(byKey[k].effects, e)
	}
	slices.SortFunc(branches, func(a, b *branch) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(a.order, b.order), a.first-b.first)
	})
	return branches
}

func (s *Seen) branchToProto(b *branch) *folderv1.Branch {
	m := &folderv1.Branch{Kind: b.kind, Count: int64(len(b.effects)), Path: sharedPath(b.effects).String()}
	if s.created == nil {
		s.created = map[string]bool{}
		for _, e := range s.ofKind(folderv1.EffectKind_EFFECT_KIND_CREATED) {
			s.created[e.ID] = true
		}
	}
	parents := map[string]bool{}
	var oldParents []*pathNode
	var edited folder.Fields
	for _, e := range b.effects {
		m.Carried += e.Carried
		m.Files += e.Files
		m.ShiftingAccess += oneIf(s.viewer.SeesAccess && e.Access != nil)
		if e.SameNamed {
			m.SameNamed++
		}
		if content := s.contentSetBy(e); content != 0 {
			m.Edited, edited = m.GetEdited()+1, edited|content
		}
		parents[e.place().parentID] = true
		moves := e.Kind == folderv1.EffectKind_EFFECT_KIND_MOVED || e.File != nil
		if moves && e.before != nil && e.after != nil {
			oldParents = append(oldParents, e.before.parent)
			if e.before.name != e.after.name {
				m.Renamed++
			}
		}
	}
	m.Parents, m.Fields = int64(len(parents)), edited.List()
	for id := range parents {
		if s.created[id] {
			m.NewParents++
		}
	}
	if len(b.effects) == 1 {
		m.Effect = s.toProto(b.effects[0])
	} else if oldParents != nil {
		m.Origins = origins(oldParents)
	}
	return m
}

// contentSetBy returns those of the description, tags and metadata that the viewer may see an effect set.
func (s *Seen) contentSetBy(e *seenEffect) folder.Fields {
	bothSides := e.after != nil && (e.before != nil || e.Kind == folderv1.EffectKind_EFFECT_KIND_CREATED)
	if e.New == nil || !bothSides {
		return 0
	}
	return (folder.ContentFields(e.Old) | folder.ContentFields(e.New)) &^ s.viewer.After.Hidden
}

// sharedPath returns the deepest path that all of the effects are at or below.
func sharedPath(effects []*seenEffect) *pathNode {
	shared := effects[0].place().parent
	for _, e := range effects {
		shared = shared.sharedWith(e.place().parent)
	}
	// One of the folders is directly in that parent, or else they part there. So one more name at most is shared.
	name := effects[0].place().nameAt(shared.depth + 1)
	if slices.ContainsFunc(effects, func(e *seenEffect) bool { return e.place().nameAt(shared.depth+1) != name }) {
		return shared
	}
	return shared.child(name)
}

// sharedWith returns the longest start that two paths have in common.
func (n *pathNode) sharedWith(other *pathNode) *pathNode {
	n, other = n.ancestorAt(other.depth), other.ancestorAt(n.depth)
	for n != other {
		n, other = n.parent, other.parent
	}
	return n
}

const maxOrigins = 4

// origins sums up the old parents of moved folders. It divides them where their paths part, so that one
// folder from elsewhere shows beside a thousand that belong together.
func origins(parents []*pathNode) []*folderv1.Origin {
	shared := parents[0]
	for _, parent := range parents {
		shared = shared.sharedWith(parent)
	}
	type origin struct {
		path  *pathNode
		count int64
	}
	var found []*origin
	byStart := map[*pathNode]*origin{}
	for _, parent := range parents {
		start := parent.ancestorAt(shared.depth + 1)
		if byStart[start] == nil {
			if len(found) == maxOrigins {
				return []*folderv1.Origin{{Path: shared.String(), Count: int64(len(parents))}}
			}
			byStart[start] = &origin{path: parent}
			found = append(found, byStart[start])
		}
		o := byStart[start]
		o.path, o.count = o.path.sharedWith(parent), o.count+1
	}
	slices.SortStableFunc(found, func(a, b *origin) int { return cmp.Compare(b.count, a.count) })
	return lists.Map(found, func(o *origin) *folderv1.Origin {
		return &folderv1.Origin{Path: o.path.String(), Count: o.count}
	})
}
