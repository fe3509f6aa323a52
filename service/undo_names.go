package service

import "github.com/folderd/folderd/internal/folder"

// nameRivals applies --unique-names to an undo. An undo may bring back siblings of one name that stood
// together before, so only a sibling that came later is in its way. A nil one allows every name.
type nameRivals struct {
	past *timeline
	// staying has the folders that are at each place and remain, and arriving the reversals that go there.
	staying  map[folder.Place][]string
	arriving map[folder.Place][]*reversal
	// accepted says how many of a place's staying folders are known to have been there at a revision.
	accepted map[placeAt]int
}

type placeAt struct {
	place    folder.Place
	revision int64
}

// takesPlace reports whether the folder gets a parent, or a name that compares differently.
func (e *effect) takesPlace() bool {
	return e.placed() || e.after != nil && e.before.Name != e.after.Name && e.before.Place() != e.after.Place()
}

func (e *effect) vacatesPlace() bool { return e.before != nil && (e.leaves() || e.takesPlace()) }

func (s *obstacleSearch) loadNames() error {
	if !s.writer.policy.UniqueNames {
		return nil
	}
	s.names = &nameRivals{past: s.past, staying: map[folder.Place][]string{}, arriving: map[folder.Place][]*reversal{}, accepted: map[placeAt]int{}}
	var places []folder.Place
	for _, r := range s.queue {
		if r.takesPlace() {
			place := r.after.Place()
			places, s.names.arriving[place] = append(places, place), append(s.names.arriving[place], r)
		}
	}
	found, err := s.tx.FoldersAt(places)
	if err != nil {
		return err
	}
	var ids []string
	for place, folders := range found {
		for _, f := range folders {
			ids = append(ids, f.ID)
			if r := s.activeReversal(f.ID); r == nil || !r.vacatesPlace() {
				s.names.staying[place] = append(s.names.staying[place], f.ID)
			}
		}
	}
	return s.past.load(s.tx, ids...)
}

// stays notes that a reversal is left out, and returns those that wanted the place that it keeps.
func (n *nameRivals) stays(r *reversal) []*reversal {
	if n == nil || !r.vacatesPlace() {
		return nil
	}
	place := r.before.Place()
	n.staying[place] = append(n.staying[place], r.id)
	return n.arriving[place]
}

func (n *nameRivals) obstacleTo(r *reversal) *obstacle {
	if n == nil || !r.takesPlace() {
		return nil
	}
	place := r.after.Place()
	staying := n.staying[place]
	if place != (folder.Place{Parent: r.origin.parent, Name: folder.NormalizeName(r.origin.name)}) {
		// Later work has changed the other half of its place, so it has never stood there.
		for _, other := range n.arriving[place] {
			if other != r && other.active() {
				return nameTaken(r, other.id)
			}
		}
		if len(staying) > 0 {
			return nameTaken(r, staying[0])
		}
		return nil
	}
	key := placeAt{place, r.placedAt - 1}
	for ; n.accepted[key] < len(staying); n.accepted[key]++ {
		id := staying[n.accepted[key]]
		if !n.stoodAt(id, key) && !n.stoodAt(id, placeAt{place, n.past.since}) {
			return nameTaken(r, id)
		}
	}
	return nil
}

func (n *nameRivals) stoodAt(id string, at placeAt) bool {
	f := n.past.at(at.revision)(id)
	return f != nil && f.Place() == at.place
}
