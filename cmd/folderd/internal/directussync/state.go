package directussync

import (
	"errors"
	"maps"
)

// A state is what one pass leaves for the next. folderd stores it, and it holds no secret.
type state struct {
	// folders has each folder as it was when the two sides last agreed on it.
	folders tree
	// pendingLocal, pendingRemote and moves are saved, by id, before they are carried out. They let the pass
	// after a killed one tell the sync's own writes from those of agents and editors.
	pendingLocal, pendingRemote map[string]operation
	moves                       map[string]fileMove
	// holds has the sync's holds in folderd, by their keys.
	holds map[string]hold
	// binding has the levels of each hold that decides access, once folderd has had it for every change that has yet
	// to reach Directus.
	binding map[string]uint32
	// stuck has, for each folder or file that Directus would not change, the revisions that wait for it.
	stuck map[string][]int64
	// site has facts about the Directus as a whole.
	site map[string]string
}

// siteProject is the key in a state's site for the id of the Directus project.
const siteProject = "project"

// A fileMove is a move of a file that the sync may have made, and has not reported.
type fileMove struct {
	// To has the folders in which the move may have left the file.
	To []string `json:"to"`
	// Version is that of the wish for which it was moved.
	Version int64 `json:"version"`
}

func newState() *state {
	return &state{
		folders:       tree{},
		pendingLocal:  map[string]operation{},
		pendingRemote: map[string]operation{},
		moves:         map[string]fileMove{},
		holds:         map[string]hold{},
		binding:       map[string]uint32{},
		stuck:         map[string][]int64{},
		site:          map[string]string{},
	}
}

// checkProject refuses another Directus than the state's, in which every folder would look deleted. A licence
// can give a project a new id, so a Directus that has most of the known folders counts as the same.
func (s *state) checkProject(remote remoteView) error {
	if known := s.site[siteProject]; known != "" && known != remote.project {
		gone := s.folders.where(func(id string, _ folder) bool { return !remote.tree.has(id) })
		if len(gone) > len(s.folders)/2 {
			return errors.New("this is another Directus project than the one that was synced; " +
				"check --directus-url, or start with a first pass, which deletes nothing: folderd sync reset")
		}
	}
	s.site[siteProject] = remote.project
	return nil
}

// observe brings the state up to date with what both sides have now.
func (s *state) observe(local localView, remote tree) {
	for id, op := range s.pendingLocal {
		if op.kind() == creating && local.forwards[id] != "" && !op.Unmerges {
			s.record(op) // It has been merged since.
		}
	}
	s.recover(s.pendingLocal, local.tree)
	s.recover(s.pendingRemote, remote)

	maps.DeleteFunc(s.folders, func(id string, _ folder) bool { return !local.tree.has(id) && !remote.has(id) })
	for id, here := range local.tree {
		there, onBothSides := remote[id]
		base, known := s.folders[id]
		if !onBothSides || !known && here != there {
			continue
		}
		if here.Name == there.Name {
			base.Name = here.Name
		}
		if here.Parent == there.Parent {
			base.Parent = here.Parent
		}
		s.folders[id] = base
	}
}

// adopt gives a base to the folders that both sides have in different forms, once the difference is
// reported. It takes folderd's form, so that what Directus has stays the change to bring over.
func (s *state) adopt(local, remote tree) {
	for id, f := range local {
		if remote.has(id) && !s.folders.has(id) {
			s.folders[id] = f
		}
	}
}

// recover records those of the pending operations that took effect on their side, and forgets them all.
func (s *state) recover(pending map[string]operation, side tree) {
	for _, op := range pending {
		now, exists := side[op.ID]
		if exists == (op.kind() == deleting) {
			continue
		}
		if op.kind() == updating {
			op = op.only(now.Name == op.After.Name, now.Parent == op.After.Parent)
		}
		s.record(op)
	}
	clear(pending)
}

// record notes that an operation has been carried out.
func (s *state) record(op operation) {
	base, known := s.folders[op.ID]
	switch {
	case op.kind() == creating:
		s.folders[op.ID] = *op.After
	case op.kind() == deleting:
		delete(s.folders, op.ID)
	case known:
		if op.renames() {
			base.Name = op.After.Name
		}
		if op.moves() {
			base.Parent = op.After.Parent
		}
		s.folders[op.ID] = base
	}
}
