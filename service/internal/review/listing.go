package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A listing is how a draft or a proposal looks. A proposal stores the one from when it was made, or else approved.
type listing struct {
	List *preview.List `json:"list"`
	// Dropped has the effects that are blocked or left out. It is nil if there are none.
	Dropped *preview.List `json:"left_out,omitempty"`
	// isStored says that List has the paths of an earlier tree.
	isStored bool
}

func (s *listing) footprint() int { return s.List.Footprint() + s.Dropped.Footprint() }

// storedListing returns the effects that are stored with a proposal.
func (d *Desk) storedListing(tx *store.Tx, p *store.Proposal) (*listing, error) {
	return cached(d, fmt.Sprint("shown ", p.Tenant, " ", p.ID, " ", p.Detail.ChangeID), func() (*listing, int, error) {
		s := &listing{isStored: true}
		content, err := tx.Part(p.ID, store.PartEffects)
		if err == nil {
			err = decode(content, s)
		}
		return s, s.footprint(), cmp.Or(err, tx.Hold(s.footprint()))
	})
}

// A currentListing is a set as people see it today. Its list has the seal as its identity.
type currentListing struct {
	listing
	blocked       int
	leaveOutPaths []string
	// replanned says that it comes from a request of format 2, which may have come to match other folders.
	replanned bool
}

func (s *pendingSet) list(r *rebased) (*currentListing, error) {
	l := &currentListing{blocked: r.blocked(), leaveOutPaths: r.leaveOutPaths, replanned: !s.fixedIDs}
	var err error
	if l.List, err = describe(r.Checked, s.fixedIDs); err != nil {
		return nil, err
	}
	l.List.Identity = l.List.Seal(s.salt)
	if len(r.violations) > 0 {
		l.Dropped = preview.LeftOut(r.set, r.violations)
		l.Dropped.Identity = "dropped " + l.List.Identity
	}
	return l, nil
}

// describe lists a set for a reviewer.
func describe(c *change.Checked, fixedIDs bool) (*preview.List, error) {
	list := preview.NewList()
	err := list.Describe(c, preview.Options{Access: true, Review: true, ToSeal: true, FixedIDs: fixedIDs})
	if !c.MayUndo() {
		list.Notes = append(list.Notes, "Its author could not undo this change; an admin could.")
	}
	return list, err
}

// listToday returns how a set looks without some of its effects. Later pages reuse the work.
func (d *Desk) listToday(s *pendingSet, leaveOut []string) (*currentListing, error) {
	return cached(d, fmt.Sprintf("look %s %q", s.stateKey(), leaveOut), func() (*currentListing, int, error) {
		r, err := s.rebase(leaveOut)
		if err != nil {
			return nil, 0, err
		}
		l, err := s.list(r)
		if err != nil {
			return nil, 0, err
		}
		return l, l.footprint(), nil
	})
}

// page returns a page of each list, as far as a caller may see it. A page token moves on the list that it
// came from, and the other shows its first page.
func (s *listing) page(
	v *tree.View, seesAccess bool, query *folderv1.EffectQuery,
) (list, dropped *folderv1.Preview, err error) {
	viewer := preview.Viewer{Before: v.Rights, After: v.Rights, Needs: access.Read, SeesAccess: seesAccess}
	if s.isStored && !seesAccess {
		if viewer.Hides, err = outOfSight(v, s.List, false); err != nil {
			return nil, nil, err
		}
	}
	if s.Dropped == nil {
		list, err = s.List.SeenBy(&viewer).Page(query)
		return list, nil, err
	}
	listQuery, droppedQuery := query, proto.CloneOf(cmp.Or(query, &folderv1.EffectQuery{}))
	droppedQuery.PageToken = ""
	if preview.ListOf(query.GetPageToken()) == s.Dropped.Identity {
		listQuery, droppedQuery = droppedQuery, listQuery
	}
	if list, err = s.List.SeenBy(&viewer).Page(listQuery); err != nil {
		return nil, nil, err
	}
	droppedViewer := viewer
	if droppedViewer.Hides, err = outOfSight(v, s.Dropped, seesAccess); err != nil {
		return nil, nil, err
	}
	dropped, err = s.Dropped.SeenBy(&droppedViewer).Page(droppedQuery)
	return list, dropped, err
}

// outOfSight returns a test for the entries of a stored list that the caller may not see. A grant that came later
// does not open what the author could not read at the time, unless the caller reviews the list.
func outOfSight(v *tree.View, l *preview.List, reviews bool) (func(*preview.Entry) bool, error) {
	unreadable, err := unreadableToday(v, l)
	return func(e *preview.Entry) bool { return e.Unread && !reviews || unreadable(e) }, err
}

// unreadableToday returns a test for the entries whose folder, new parent or source has gone to where the
// caller may not read. Such entries have the paths that they were planned with.
func unreadableToday(v *tree.View, l *preview.List) (func(*preview.Entry) bool, error) {
	if v.Rights.Scope.All {
		return func(*preview.Entry) bool { return false }, nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(l.Before)), maps.Keys(l.After))
	for _, e := range l.Effects {
		ids = append(ids, e.Sources...)
	}
	readable, err := v.ReadableIDs(ids)
	if err != nil {
		return nil, err
	}
	tookUnreadable := map[string]bool{}
	for _, e := range l.Effects {
		if e.Kind == folderv1.EffectKind_EFFECT_KIND_MERGED && !readable(e.ID) {
			tookUnreadable[e.MergedInto] = true
		}
	}
	unreadable := func(id string) bool { return !readable(id) }
	return func(e *preview.Entry) bool {
		_, existed := l.Before[e.ID]
		if existed && unreadable(e.ID) || tookUnreadable[e.ID] && e.New != nil {
			return true
		}
		// A folder that is yet to be made goes by the nearest one above it that is not.
		for _, id := range preview.LineageIn(l.After, cmp.Or(e.MergedInto, e.ID)) {
			if _, existed := l.Before[id]; existed || v.Folder(id) != nil {
				return unreadable(id) || slices.ContainsFunc(e.Sources, unreadable)
			}
		}
		return slices.ContainsFunc(e.Sources, unreadable)
	}, nil
}
