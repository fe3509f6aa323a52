package preview

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/cursor"
)

// branchShare is how many of its own branches an inner branch of an outline lists.
const branchShare = 20

// An effectOutline nests branches within a budget.
type effectOutline struct {
	list  *Seen
	room  int
	bytes int
}

// An outlinedBranch is a branch whose message may yet be given the branches inside it.
type outlinedBranch struct {
	*branch
	message *folderv1.Branch
	// depth is that of its path, and inside has its effects but for the one that the message shows itself.
	depth  int
	inside []*seenEffect
}

// outline returns a branch for each kind among the effects, or else the one that the token names.
func (s *Seen) outline(effects []*seenEffect, token effectToken, limit int) ([]*folderv1.Branch, error) {
	if token.Effect != nil {
		if *token.Effect < 0 || *token.Effect >= len(s.effects) || token.Depth < 0 {
			return nil, cursor.Damaged()
		}
		named := s.effects[*token.Effect]
		place := named.place()
		path := place.parent.child(place.name).ancestorAt(token.Depth)
		effects = lists.Filter(effects, func(e *seenEffect) bool {
			return e.Kind == named.Kind && e.place().isWithin(path)
		})
	}
	o := &effectOutline{list: s}
	var roots []outlinedBranch
	for start, end := 0, 1; end <= len(effects); end++ {
		if end == len(effects) || effects[end].Kind != effects[start].Kind {
			roots, start = append(roots, o.add(&branch{kind: effects[start].Kind, effects: effects[start:end]})), end
		}
	}
	var messages []*folderv1.Branch
	for _, root := range roots {
		root.message.Example = s.toProto(root.effects[len(root.effects)/2])
		messages = append(messages, root.message)
	}
	// Each kind has an equal part of the limit, and what the small ones leave goes to the others.
	sortBySize(roots)
	for i, root := range roots {
		part := max(1, limit/(len(roots)-i))
		o.room = part
		o.fill(root, token.Offset)
		limit -= part - o.room
	}
	return messages, nil
}

func (p *seenPlace) isWithin(path *pathNode) bool {
	return path.parent == nil || p.parent.ancestorAt(path.depth-1) == path.parent && p.nameAt(path.depth) == path.name
}

func sortBySize(branches []outlinedBranch) {
	slices.SortStableFunc(branches, func(a, b outlinedBranch) int { return len(a.effects) - len(b.effects) })
}

func (o *effectOutline) add(b *branch) outlinedBranch {
	added := outlinedBranch{
		branch:  b,
		message: o.list.branchToProto(b),
		depth:   sharedPath(b.effects).depth,
		inside:  b.effects,
	}
	atPath := lists.Filter(b.effects, func(e *seenEffect) bool { return e.place().parent.depth < added.depth })
	if len(atPath) == 1 {
		added.message.Effect = o.list.toProto(atPath[0])
		added.inside = lists.Filter(b.effects, func(e *seenEffect) bool { return e != atPath[0] })
	}
	o.bytes += proto.Size(added.message)
	return added
}

// fill opens a branch, and then those inside it, a level at a time. The smallest go first, since they
// are the likeliest to differ from the rest.
func (o *effectOutline) fill(root outlinedBranch, offset int) {
	level := o.open(root, offset, func(int) int { return o.room })
	for len(level) > 0 {
		sortBySize(level)
		var next []outlinedBranch
		for _, b := range level {
			next = append(next, o.open(b, 0, o.share)...)
		}
		level = next
	}
}

// share returns how many of so many inner branches to list: a whole share, or none.
func (o *effectOutline) share(branches int) int {
	if wanted := min(branches, branchShare); wanted <= o.room && o.bytes < maxPageBytes {
		return wanted
	}
	return 0
}

// open lists some of the branches inside b, from an offset on, and gives b a token for the rest.
func (o *effectOutline) open(b outlinedBranch, offset int, howMany func(branches int) int) (listed []outlinedBranch) {
	b.message.Unlisted = int64(len(b.inside))
	if o.room > 0 {
		inside := o.list.divide(b.inside, b.depth)
		if len(inside) > branchShare {
			largestFirst(inside)
		}
		offset = min(offset, len(inside))
		for _, next := range inside[offset:min(len(inside), offset+howMany(len(inside)))] {
			if listed != nil && o.bytes > maxPageBytes {
				break
			}
			listed = append(listed, o.add(next))
		}
		o.room, offset = o.room-len(listed), offset+len(listed)
		for _, passed := range inside[:offset] {
			b.message.Unlisted -= int64(len(passed.effects))
		}
	}
	b.message.Branches = lists.Map(listed, func(b outlinedBranch) *folderv1.Branch { return b.message })
	if b.message.GetUnlisted() > 0 {
		index := slices.Index(o.list.effects, b.effects[0])
		token := effectToken{List: o.list.list.Identity, Offset: offset, Effect: &index, Depth: b.depth}
		b.message.NextPageToken = cursor.Encode(token)
	}
	return listed
}

// largestFirst keeps a large subtree from hiding at the end of a long list of single folders.
func largestFirst(branches []*branch) {
	for len(branches) > 0 && branches[0].name == "" {
		branches = branches[1:]
	}
	for _, b := range branches {
		for _, e := range b.effects {
			b.reach += 1 + e.Carried
		}
	}
	slices.SortStableFunc(branches, func(a, b *branch) int { return cmp.Compare(b.reach, a.reach) })
}
