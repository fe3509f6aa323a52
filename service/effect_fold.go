package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// A branch is effects of one kind whose paths have the same name at one depth.
type branch struct {
	kind    folderv1.EffectKind
	name    string // empty for the effect on the folder that was opened
	depth   int
	effects []*seenEffect
}

// fold divides the effects below a path by their kind, and by the next name in their paths.
func (s *seenList) fold(effects []*seenEffect, under []string) (branches []*branch) {
	type key struct {
		kind folderv1.EffectKind
		name string
	}
	byKey, depth := map[key]*branch{}, len(under)+1
	for _, e := range effects {
		k := key{e.Kind, e.place().nameAt(depth)}
		if byKey[k] == nil || k.name == "" { // Same-named folders at the path itself cannot be opened further.
			byKey[k] = &branch{kind: k.kind, name: k.name, depth: depth}
			branches = append(branches, byKey[k])
		}
		byKey[k].effects = append(byKey[k].effects, e)
	}
	order := make(map[*branch]string, len(branches))
	for _, b := range branches {
		order[b] = store.NaturalKey(b.name)
	}
	slices.SortStableFunc(branches, func(a, b *branch) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(order[a], order[b]))
	})
	return branches
}

func (s *seenList) branchToProto(b *branch) *folderv1.Branch {
	m := &folderv1.Branch{Kind: b.kind, Count: int64(len(b.effects))}
	parents := map[string]bool{}
	for _, e := range b.effects {
		m.Carried += e.Carried
		parents[e.place().parentID] = true
	}
	m.Parents = int64(len(parents))
	for _, e := range s.ofKind(folderv1.EffectKind_EFFECT_KIND_CREATED) {
		if parents[e.ID] {
			m.NewParents++
		}
	}
	first := b.effects[0].place()
	if len(b.effects) == 1 {
		m.Path, m.Effect = first.path(), s.toProto(b.effects[0])
		return m
	}
	var shared []string
	for depth := 1; first.nameAt(depth) != ""; depth++ {
		name := first.nameAt(depth)
		if depth > b.depth && slices.ContainsFunc(b.effects, func(e *seenEffect) bool { return e.place().nameAt(depth) != name }) {
			break
		}
		shared = append(shared, name)
	}
	m.Path = folderpath.Join(shared)
	return m
}
