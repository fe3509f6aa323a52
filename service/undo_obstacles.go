package service

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// An obstacleSearch blocks each reversal that would leave the tree unsound, then each that those in
// turn block, until the rest is sound. apply checks the same rules again, but can only refuse the whole.
type obstacleSearch struct {
	*undo
	// queue has the reversals to check, and dependents those to check again if a folder is left out.
	queue      []*reversal
	dependents map[string][]*reversal

	// staying counts the children that would remain in each folder that leaves.
	staying map[string]int64
	// forwarded has the ids that forward to each folder that would be deleted.
	forwarded map[string][]string
	// lastChanged has the newest revision of those ids, and of the survivors that have left the tree.
	lastChanged map[string]int64
	names       *nameRivals
}

func (u *undo) findObstacles() error {
	s := &obstacleSearch{undo: u, dependents: map[string][]*reversal{}, lastChanged: map[string]int64{}}
	s.queue = lists.Filter(u.reversals, (*reversal).active)
	if len(s.queue) == 0 || s.refused() {
		return nil
	}
	for _, load := range []func() error{s.loadParents, s.loadForwards, s.loadNames} {
		if err := load(); err != nil {
			return err
		}
	}
	for len(s.queue) > 0 {
		s.checkQueue()
		// These ask about the whole batch, so each waits until the checks before it find nothing more.
		for _, check := range []func() error{u.tx.Err, s.checkLineages, s.checkDepthBelow, s.checkHolds} {
			if len(s.queue) > 0 || s.refused() {
				break
			}
			if err := check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// refused reports whether an obstacle has already decided the matter.
func (s *obstacleSearch) refused() bool {
	return !s.partial && slices.ContainsFunc(s.reversals, (*reversal).leftOut)
}

// activeReversal returns the reversal that changes a folder, or nil.
func (u *undo) activeReversal(id string) *reversal {
	if r := u.byID[id]; r != nil && r.active() {
		return r
	}
	return nil
}

// result is the tree that the reversals which are not blocked would leave.
func (u *undo) result(id string) *folder.Folder {
	if r := u.byID[id]; r != nil && r.obstacle == nil {
		return r.after
	}
	return u.tx.Folder(id)
}

func (s *obstacleSearch) loadParents() (err error) {
	var parents, leaving []string
	for _, r := range s.queue {
		if r.placed() {
			parents = append(parents, r.after.Parent)
			s.dependents[r.after.Parent] = append(s.dependents[r.after.Parent], r)
		} else if r.leaves() {
			leaving = append(leaving, r.id)
		}
	}
	if err := s.tx.Load(parents...); err != nil {
		return err
	}
	// A folder that is left out stays where it is, so the present ancestors of all may be needed.
	lineages := append(lists.Map(parents, s.tx.Folder), lists.Map(s.reversals, func(r *reversal) *folder.Folder { return r.before })...)
	if err := s.view.loadAncestors(s.tx.Folder, lineages); err != nil {
		return err
	}
	if s.staying, err = s.tx.ChildCounts(leaving); err != nil {
		return err
	}
	for _, r := range s.queue {
		if r.leaves() || r.moved() {
			s.staying[r.before.Parent]--
		}
	}
	return nil
}

func (s *obstacleSearch) loadForwards() error {
	var related, deleted []string
	for _, r := range s.queue {
		for _, survivor := range []string{r.forwardBefore, r.forwardAfter} {
			if survivor != "" {
				related, s.dependents[survivor] = append(related, survivor), append(s.dependents[survivor], r)
			}
		}
		if r.leaves() && !r.merged() {
			deleted = append(deleted, r.id)
		}
	}
	tombstones, err := s.tx.MergedInto(deleted)
	if err != nil {
		return err
	}
	s.forwarded = map[string][]string{}
	for _, t := range tombstones {
		s.forwarded[t.MergedInto] = append(s.forwarded[t.MergedInto], t.ID)
		related, s.dependents[t.ID] = append(related, t.ID), append(s.dependents[t.ID], s.byID[t.MergedInto])
	}
	if _, err := s.view.survivors(related); err != nil {
		return err
	}
	gone := lists.Distinct(lists.Filter(related, func(id string) bool { return s.byID[id] == nil && s.tx.Folder(id) == nil }))
	return s.tx.EachImageOf(gone, s.since, s.tx.Revision, func(image store.Image) {
		s.lastChanged[image.Folder] = max(s.lastChanged[image.Folder], image.Revision)
	})
}

func (s *obstacleSearch) checkQueue() {
	for len(s.queue) > 0 {
		r := s.queue[0]
		s.queue = s.queue[1:]
		if !r.active() {
			continue
		}
		o := s.obstacleTo(r)
		if o != nil && !s.partial {
			r.obstacle, s.queue = o, nil
		} else if o != nil {
			s.leaveOut(r, o)
		}
	}
}

// leaveOut blocks a reversal, and queues those that counted on it.
func (s *obstacleSearch) leaveOut(r *reversal, o *obstacle) {
	if !r.active() {
		return
	}
	r.obstacle = o
	s.queue = append(append(s.queue, r), s.dependents[r.id]...) // With r there, the queue is never empty.
	if r.leaves() || r.moved() {
		s.staying[r.before.Parent]++
		if parent := s.activeReversal(r.before.Parent); parent != nil {
			s.queue = append(s.queue, parent)
		}
	}
	s.queue = append(s.queue, s.names.stays(r)...)
}

// obstacleTo checks the rules that concern only a folder and its neighbours.
func (s *obstacleSearch) obstacleTo(r *reversal) *obstacle {
	if r.placed() && !s.canBeParent(r.after.Parent) {
		return lacksParent(r)
	}
	if r.leaves() && s.staying[r.id] > 0 {
		return keepsChild(r)
	}
	if id := r.forwardBefore; id != "" && s.leftSince(id, r) && s.isMerged(id) {
		return survivorLeft(id)
	}
	if id := r.forwardAfter; id != "" && s.leftSince(id, r) {
		return survivorLeft(id)
	}
	for _, id := range s.forwarded[r.id] {
		if s.leftSince(id, r) {
			return tookInAnother(id)
		}
	}
	return s.names.obstacleTo(r)
}

func (s *obstacleSearch) canBeParent(id string) bool {
	if id == folder.Top.ID || s.activeReversal(id) != nil {
		return id == folder.Top.ID || s.result(id) != nil
	}
	f := s.tx.Folder(id)
	return f != nil && s.view.rights.At(f.Ancestry) != 0
}

// leftSince reports whether a folder is out of the tree through a change that came after a reversal's,
// and that the undo does not take back.
func (s *obstacleSearch) leftSince(id string, r *reversal) bool {
	return s.tx.Folder(id) == nil && (s.byID[id].leftOut() || s.lastChanged[id] > r.oldest)
}

func (s *obstacleSearch) isMerged(id string) bool {
	t := s.tx.Tombstone(id)
	return t != nil && t.MergedInto != ""
}

// A depthMap has the depths of folders in the undo's result. A folder in or below a cycle has none.
type depthMap map[string]int

const (
	depthPending = -1
	noDepth      = -2
)

// depthOf works out a folder's depth. It calls onCycle with one folder of each cycle that it meets.
func (d depthMap) depthOf(t tree, id string, onCycle func(id string)) int {
	var below []string
	for ; id != folder.Top.ID && d[id] == 0 && t(id) != nil; id = t(id).Parent {
		d[id], below = depthPending, append(below, id)
	}
	depth := d[id]
	if depth == depthPending {
		depth = noDepth
		onCycle(id)
	}
	for _, id := range slices.Backward(below) {
		if depth != noDepth {
			depth++
		}
		d[id] = depth
	}
	return depth
}

// checkLineages blocks one move in each cycle, and each reversal that would put its folder too deep.
func (s *obstacleSearch) checkLineages() error {
	depths, blocked := depthMap{}, map[*reversal]*obstacle{}
	onCycle := func(start string) {
		members := []string{start}
		for id := s.result(start).Parent; id != start; id = s.result(id).Parent {
			members = append(members, id)
		}
		for _, id := range members {
			if r := s.activeReversal(id); r != nil && r.placed() {
				blocked[r] = makesCycle(members)
				return
			}
		}
	}
	for _, r := range s.reversals {
		if r.active() && r.placed() && depths.depthOf(s.result, r.id, onCycle) > folder.MaxDepth {
			blocked[r] = goesTooDeep(lists.Map(tree(s.result).lineage(r.after), folder.ID))
		}
	}
	s.leaveOutAll(blocked)
	return nil
}

func (s *obstacleSearch) leaveOutAll(blocked map[*reversal]*obstacle) {
	for _, r := range s.reversals {
		if o := blocked[r]; o != nil {
			s.leaveOut(r, o)
		}
	}
}

// checkDepthBelow blocks each move that would carry a descendant past the depth limit.
func (s *obstacleSearch) checkDepthBelow() error {
	depths, byNode, deepest := depthMap{}, map[folder.Node]*reversal{}, 0
	descent := func(r *reversal) int {
		return depths.depthOf(s.result, r.id, func(string) {}) - r.before.Ancestry.Depth()
	}
	var deeper []*folder.Folder
	for _, r := range s.reversals {
		if r.active() && (r.moved() || r.leaves()) {
			byNode[r.before.Ancestry.Node()] = r
		}
		if r.active() && r.moved() && descent(r) > 0 {
			deeper, deepest = append(deeper, r.before), max(deepest, descent(r))
		}
	}
	children, err := s.tx.ChildCounts(lists.Map(deeper, folder.ID))
	if err != nil {
		return err
	}
	roots := lists.Map(lists.Filter(deeper, func(f *folder.Folder) bool { return children[f.ID] > 0 }), func(f *folder.Folder) folder.Ancestry { return f.Ancestry })
	if len(roots) == 0 {
		return nil
	}
	suspect, err := s.tx.FirstDeeperThan(roots, folder.MaxDepth-deepest)
	if err != nil || suspect == "" {
		return err
	}
	blocked := map[*reversal]*obstacle{}
	err = s.tx.EachDescendant(roots, func(f *folder.Folder) {
		for ancestry := range f.Ancestry.Upward() {
			r := byNode[ancestry.Node()]
			if r == nil {
				continue
			}
			if r.moved() && blocked[r] == nil && f.Ancestry.Depth()+descent(r) > folder.MaxDepth {
				blocked[r] = goesTooDeep(append(lists.Map(tree(s.result).lineage(r.after), folder.ID), f.ID, f.Parent))
			}
			return
		}
	})
	s.leaveOutAll(blocked)
	return err
}

// checkHolds blocks each reversal that would take a folder from a hold. In a whole undo that is left
// to apply, whose refusal is IN_USE.
func (s *obstacleSearch) checkHolds() error {
	if !s.partial {
		return nil
	}
	b := &batch{tx: s.tx, view: s.view, writer: s.writer, edits: s.edits(), byID: map[string]*edit{}}
	for _, e := range b.edits {
		b.byID[e.id] = e
	}
	holds, err := b.blockingHolds()
	if err != nil {
		return err
	}
	blocked := map[*reversal]*obstacle{}
	for _, h := range holds {
		// The reversal at fault is the last one on the way from the id that is held.
		var last *reversal
		for id, seen := h.Folder, map[string]bool{}; id != "" && !seen[id]; {
			seen[id] = true
			if r, t := s.activeReversal(id), s.tx.Tombstone(id); r != nil {
				last, id = r, r.forwardAfter
			} else if t != nil {
				id = t.MergedInto
			}
			if last != nil && !h.FollowsMerges {
				break
			}
		}
		blocked[last] = isHeld(h.Holder)
	}
	s.leaveOutAll(blocked)
	return nil
}
