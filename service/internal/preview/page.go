package preview

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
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

// Page returns the summary of the list, and the page of its effects or branches that the query asks for.
func (s *Seen) Page(query *folderv1.EffectQuery) (*folderv1.Preview, error) {
	token := effectToken{List: s.list.Identity}
	if query.GetPageToken() != "" && (!cursor.Decode(query.GetPageToken(), &token) || token.Offset < 0) {
		return nil, cursor.Damaged()
	}
	if token.List != s.list.Identity {
		return nil, fault.Conflict.Errorf("the effects are no longer those that the cursor belongs to").
			WithRepair("start again without it")
	}
	effects, err := s.matching(query)
	if err != nil {
		return nil, err
	}
	preview, limit := s.Summary(int(query.GetAccessOffset())), int(cmp.Or(query.GetLimit(), defaultEffects))
	if query.GetOutline() {
		preview.Branches, err = s.outline(effects, token, limit)
		return preview, err
	}
	preview.Effects = pageOf(s.sampleFirst(effects), token.Offset, limit, s.toProto)
	preview.Truncated = int64(len(preview.GetEffects())) < s.counts().Changed()+preview.GetForwarded()
	if token.Offset += len(preview.GetEffects()); token.Offset < len(effects) {
		preview.NextPageToken, preview.Truncated = cursor.Encode(token), true
	}
	return preview, nil
}

// ListOf returns the identity of the list that a page token belongs to, or "" if the token is damaged.
func ListOf(pageToken string) string {
	var token effectToken
	cursor.Decode(pageToken, &token)
	return token.List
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

// matching returns the effects that pass a query's tests.
func (s *Seen) matching(query *folderv1.EffectQuery) ([]*seenEffect, error) {
	under, err := folderpath.Split(cmp.Or(query.GetUnder(), folderpath.Top))
	if err != nil {
		return nil, err
	}
	effects := s.effects
	if query.GetKind() != folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED {
		effects = s.ofKind(query.GetKind())
	}
	if query.GetSubject() != nil {
		isSubject := func(shift Shift) bool { return shift.Subject == access.SubjectText(query.GetSubject()) }
		effects = lists.Filter(effects, func(e *seenEffect) bool {
			return s.viewer.SeesAccess && slices.ContainsFunc(e.Access, isSubject)
		})
	}
	if query.GetShiftsAccess() {
		effects = lists.Filter(effects, func(e *seenEffect) bool { return s.viewer.SeesAccess && e.Access != nil })
	}
	if cause := query.GetCause(); cause != folderv1.LeftOutCause_LEFT_OUT_CAUSE_UNSPECIFIED {
		effects = lists.Filter(effects, func(e *seenEffect) bool { return e.Cause == cause })
	}
	if len(under) == 0 {
		return effects, nil
	}
	parent := s.root
	for _, name := range under[:len(under)-1] {
		if parent = parent.children[name]; parent == nil {
			return nil, nil
		}
	}
	return lists.Filter(effects, func(e *seenEffect) bool {
		place := e.place()
		return place.parent.ancestorAt(parent.depth) == parent && place.nameAt(len(under)) == under[len(under)-1]
	}), nil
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

func (s *Seen) counts() *change.Tally {
	if !s.viewer.EitherSide {
		return &s.list.Counts
	}
	var seen change.Tally
	for _, e := range s.effects {
		seen[e.Kind]++
	}
	return &seen
}
