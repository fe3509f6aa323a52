package service

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
)

const (
	defaultEffects = 20
	// maxSummarised bounds each list that sums up a preview: steps, access shifts and their groups.
	maxSummarised = 100
	// maxPageBytes ends a page of effects early where paths or values are very long.
	maxPageBytes = 2 << 20
)

type effectToken struct {
	List   string `json:"l,omitempty"`
	Offset int    `json:"o"`
	// Effect and Depth name a branch of an outline: the first Depth names in the path of the effect with that index.
	Effect *int `json:"e,omitempty"`
	Depth  int  `json:"d,omitempty"`
}

// page returns the summary of the list, and the page of its effects or branches that the query asks for.
func (s *seenList) page(query *folderv1.EffectQuery) (*folderv1.Preview, error) {
	token := effectToken{List: s.list.Identity}
	if query.GetPageToken() != "" && (!cursor.Decode(query.GetPageToken(), &token) || token.Offset < 0) {
		return nil, damagedEffectToken()
	}
	if token.List != s.list.Identity {
		return nil, fault.Conflict.Errorf("the effects are no longer those that the cursor belongs to").WithRepair("start again without it")
	}
	effects, under, err := s.matching(query)
	if err != nil {
		return nil, err
	}
	preview, limit := s.summary(), int(cmp.Or(query.GetLimit(), defaultEffects))
	if query.GetOutline() {
		preview.Branches, err = s.outline(effects, token, limit)
		return preview, err
	}
	var shown, total int
	if query.GetFold() {
		branches := s.fold(effects, len(under))
		preview.Branches = pageOf(branches, token.Offset, limit, s.branchToProto)
		shown, total = len(preview.GetBranches()), len(branches)
	} else {
		preview.Effects = pageOf(sampleFirst(effects), token.Offset, limit, s.toProto)
		shown, total = len(preview.GetEffects()), len(effects)
		preview.Truncated = int64(shown) < s.counts().folders()
	}
	if token.Offset += shown; token.Offset < total {
		preview.NextPageToken, preview.Truncated = cursor.Encode(token), true
	}
	return preview, nil
}

func damagedEffectToken() error {
	return fault.InvalidQuery.Errorf("the cursor is damaged").WithRepair("pass it as it came, or start again without it")
}

func pageOf[T any, M proto.Message](items []T, offset, limit int, show func(T) M) (page []M) {
	bytes := 0
	for _, item := range items[min(offset, len(items)):] {
		if len(page) == limit || bytes > maxPageBytes {
			break
		}
		page = append(page, show(item))
		bytes += proto.Size(page[len(page)-1])
	}
	return page
}

// matching returns the effects that pass a query's tests, and the names of the path that it is under.
func (s *seenList) matching(query *folderv1.EffectQuery) (effects []*seenEffect, under []string, err error) {
	if under, err = folderpath.Split(cmp.Or(query.GetUnder(), folderpath.Top)); err != nil {
		return nil, nil, err
	}
	effects = s.effects
	if query.GetKind() != folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED {
		effects = s.ofKind(query.GetKind())
	}
	if query.GetSubject() != nil {
		isSubject := func(shift accessShift) bool { return shift.Subject == access.SubjectText(query.GetSubject()) }
		effects = lists.Filter(effects, func(e *seenEffect) bool { return s.viewer.seesAccess && slices.ContainsFunc(e.Access, isSubject) })
	}
	if len(under) == 0 {
		return effects, nil, nil
	}
	parent := s.root
	for _, name := range under[:len(under)-1] {
		if parent = parent.children[name]; parent == nil {
			return nil, under, nil
		}
	}
	return lists.Filter(effects, func(e *seenEffect) bool {
		place := e.place()
		return place.parent.ancestorAt(parent.depth) == parent && place.nameAt(len(under)) == under[len(under)-1]
	}), under, nil
}

// nameAt returns the name at a depth of the place's path, or "" if the path is shorter.
func (p *seenPlace) nameAt(depth int) string {
	switch {
	case depth <= p.parent.depth:
		return p.parent.ancestorAt(depth).name
	case depth == p.parent.depth+1:
		return p.name
	}
	return ""
}

// sampleFirst reorders effects so that the first page covers every kind and step, as far as it has
// room, and one delete cannot hide behind a thousand moves. Both parts keep deletes first.
func sampleFirst(effects []*seenEffect) []*seenEffect {
	if len(effects) <= defaultEffects {
		return effects
	}
	type group struct {
		kind folderv1.EffectKind
		step int32
	}
	// Each kind gets a turn, then each step of each kind, and then each of those gets more turns.
	type candidate struct{ index, turn int }
	var candidates []candidate
	inGroup := map[group]int{}
	for i, e := range effects {
		g := group{e.Kind, e.Step}
		inGroup[g]++
		if i == 0 || effects[i-1].Kind != e.Kind {
			candidates = append(candidates, candidate{i, 0})
		} else if inGroup[g] <= defaultEffects {
			candidates = append(candidates, candidate{i, inGroup[g]})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.turn - b.turn })
	sampled := make([]bool, len(effects))
	for _, c := range candidates[:defaultEffects] {
		sampled[c.index] = true
	}
	ordered := make([]*seenEffect, 0, len(effects))
	for _, inSample := range []bool{true, false} {
		for i, e := range effects {
			if sampled[i] == inSample {
				ordered = append(ordered, e)
			}
		}
	}
	return ordered
}

func (s *seenList) counts() *tally {
	if !s.viewer.eitherSide {
		return &s.list.Counts
	}
	var seen tally
	for _, e := range s.effects {
		seen[e.Kind]++
	}
	return &seen
}

// summary returns a preview with all but its page.
func (s *seenList) summary() *folderv1.Preview {
	preview := &folderv1.Preview{Counts: s.counts().toProto()}
	for _, step := range s.list.Steps[:min(len(s.list.Steps), maxSummarised)] {
		preview.Steps = append(preview.Steps, step.toProto())
	}
	groups := map[accessShift]*folderv1.AccessGroup{}
	for _, e := range s.effects {
		preview.Carried += e.Carried
		if e.SameNamed {
			preview.SameNamed++
		}
		if !s.viewer.seesAccess {
			continue
		}
		for _, shift := range e.Access {
			if len(preview.GetAccess()) < maxSummarised {
				preview.Access = append(preview.Access, shift.toProto(e.ID))
			}
			if groups[shift] == nil && len(groups) < maxSummarised {
				groups[shift] = &folderv1.AccessGroup{Subject: access.SubjectMessage(shift.Subject), Gained: shift.Gained.List(), Lost: shift.Lost.List(), Example: e.before.path()}
				preview.AccessGroups = append(preview.AccessGroups, groups[shift])
			}
			if group := groups[shift]; group != nil {
				group.Count++
			}
		}
	}
	return preview
}
