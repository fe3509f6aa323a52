package preview

import (
	"cmp"
	"slices"
	"strconv"
	"unicode"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/names"
)

// A trait is something that effects can have in common. The first page shows as many different traits as it
// can, the weightiest first.
type trait struct {
	// once is what it adds to the first effect that is chosen with it. each is shared among all that are.
	once, each float64
	effects    int
	chosen     int
}

// The weights put every kind first, with deletes before all, then every step, then warnings, then names of
// a rare shape, and then the branches in turn.
const (
	kindWeight      = 1e6
	stepWeight      = 1e4
	warningWeight   = 100
	rareShapeWeight = 10
	shapeWeight     = 2
	branchWeight    = 4
	parentWeight    = 1
	// A shape is rare if at most one in so many of a step's effects have it.
	rareOneIn = 20
)

// sampleFirst reorders effects so that the first page has what a reader most needs to see: one delete cannot
// hide behind a thousand moves, nor one odd name behind a thousand alike. The others keep their order.
func (s *Seen) sampleFirst(effects []*seenEffect) []*seenEffect {
	if len(effects) <= defaultEffects {
		return effects
	}
	traits := s.traitsOf(effects)
	ordered := make([]*seenEffect, 0, len(effects))
	isChosen := make([]bool, len(effects))
	for range defaultEffects {
		best, bestScore := 0, -1.0
		for i := range effects {
			if score := scoreOf(traits[i]); !isChosen[i] && score > bestScore {
				best, bestScore = i, score
			}
		}
		isChosen[best] = true
		ordered = append(ordered, effects[best])
		for _, t := range traits[best] {
			t.chosen++
		}
	}
	for i, e := range effects {
		if !isChosen[i] {
			ordered = append(ordered, e)
		}
	}
	return ordered
}

func scoreOf(traits []*trait) (score float64) {
	for _, t := range traits {
		if t.chosen == 0 {
			score += t.once
		}
		score += t.each / float64(1+t.chosen)
	}
	return score
}

// traitsOf returns the traits of each effect.
func (s *Seen) traitsOf(effects []*seenEffect) [][]*trait {
	type key struct {
		of, text string
		kind     folderv1.EffectKind
		step     int32
		path     *pathNode
	}
	origin := func(e *seenEffect) *pathNode { return cmp.Or(e.before, e.place()).parent }
	shared := origin(effects[0])
	for _, e := range effects {
		shared = shared.sharedWith(origin(e))
	}
	largest := slices.MaxFunc(effects, func(a, b *seenEffect) int {
		return cmp.Compare(a.Carried+a.Files, b.Carried+b.Files)
	})
	known := map[key]*trait{}
	traits := make([][]*trait, len(effects))
	for i, e := range effects {
		add := func(k key, once, each float64) {
			if known[k] == nil {
				known[k] = &trait{once: once, each: each}
			}
			known[k].effects++
			traits[i] = append(traits[i], known[k])
		}
		add(key{of: "kind", kind: e.Kind}, kindWeight/float64(e.Kind), 0)
		add(key{of: "step", kind: e.Kind, step: e.Step}, stepWeight, branchWeight)
		add(key{of: "shape", kind: e.Kind, step: e.Step, text: shapeOf(e.before) + ">" + shapeOf(e.after)},
			shapeWeight, 0)
		add(key{of: "branch", path: origin(e).ancestorAt(shared.depth + 1)}, branchWeight, branchWeight)
		add(key{of: "parent", path: origin(e)}, 0, parentWeight)
		for _, warning := range s.warningsOf(e, e == largest) {
			add(key{of: "warning", text: warning}, warningWeight, shapeWeight)
		}
	}
	for k, t := range known {
		if k.of == "shape" && t.effects*rareOneIn <= known[key{of: "step", kind: k.kind, step: k.step}].effects {
			t.once = rareShapeWeight + 1/float64(t.effects)
		}
	}
	return traits
}

// warningsOf names what is odd or risky about an effect.
func (s *Seen) warningsOf(e *seenEffect, isLargest bool) (warnings []string) {
	warnIf := func(applies bool, warning string) {
		if applies {
			warnings = append(warnings, warning)
		}
	}
	warnIf(e.SameNamed, "same name")
	warnIf(e.LooksLike != "", "look-alike")
	isRenamed := e.after != nil && (e.before == nil || e.before.name != e.after.name)
	warnIf(isRenamed && names.Trim(e.after.name) != e.after.name, "stray spaces")
	warnIf(e.Dropped != nil && folder.ContentFields(e.Dropped)&^s.viewer.After.Hidden != 0, "drops content")
	warnIf(e.Access != nil && s.viewer.SeesAccess, "shifts access")
	warnIf(isLargest && e.Carried+e.Files > 0, "carries most")
	return warnings
}

// shapeOf returns a place's depth and the form of its name, in which words are "a" and each digit is "9".
func shapeOf(p *seenPlace) string {
	if p == nil {
		return ""
	}
	shape := []rune(strconv.Itoa(p.parent.depth) + "/")
	for _, r := range p.name {
		switch {
		case unicode.IsDigit(r):
			shape = append(shape, '9')
		case !unicode.IsLetter(r) && r != ' ':
			shape = append(shape, r)
		case shape[len(shape)-1] != 'a':
			shape = append(shape, 'a')
		}
	}
	return string(shape)
}
