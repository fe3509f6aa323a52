package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/store"
)

const (
	// maxDiffBytes bounds a list of net effects. It is about half a million effects with little text.
	maxDiffBytes = maxCachedEffects
	// bytesPerEffect is what an effect adds to a list beside its text.
	bytesPerEffect = 250
)

// A span is the stretch of history that a diff covers, within one folder or the whole tree.
type span struct {
	since, until int64
	under        string
}

func (s span) String() string { return fmt.Sprint(s.since, " ", s.until, " ", s.under) }

func (s folderService) Diff(ctx context.Context, request *folderv1.DiffRequest) (*folderv1.DiffResponse, error) {
	return inView(ctx, s.Service, func(v *view) (*folderv1.DiffResponse, error) {
		covered, needs, err := v.spanOf(request)
		if err != nil {
			return nil, err
		}
		list, err := s.netEffects(v, covered)
		if err != nil {
			return nil, err
		}
		knowsName, err := v.knownNames(list)
		if err != nil {
			return nil, err
		}
		seen := list.seenBy(&viewer{before: v.rights, after: v.rights, needs: needs, eitherSide: true, knowsName: knowsName})
		if request.GetChange() != "" && needs == access.SeesPast && len(seen.effects) == 0 && covered.under == "" {
			return nil, noChange(request.GetChange())
		}
		preview, err := seen.page(request.GetPreview())
		return &folderv1.DiffResponse{Preview: preview, SinceRevision: covered.since, UntilRevision: covered.until, Revision: v.tx.Revision}, err
	})
}

// spanOf returns what a request covers, and what the caller must hold on a place to see an effect there.
func (v *view) spanOf(request *folderv1.DiffRequest) (covered span, needs access.Actions, err error) {
	needs = access.SeesPast
	if request.GetChange() == "" {
		covered, err = v.spanOfMoments(request)
	} else {
		covered, needs, err = v.spanOfChange(request.GetChange())
	}
	if err != nil {
		return covered, needs, err
	}
	under, readable, err := v.historyRoot(request.GetUnder())
	if err == nil && !readable {
		err = noFolder(request.GetUnder())
	}
	covered.under = under
	return covered, needs, err
}

func (v *view) spanOfChange(id string) (span, access.Actions, error) {
	change, err := v.findChange(id)
	switch {
	case err != nil:
		return span{}, 0, err
	case change == nil || !v.owns(change) && !v.rights.Anywhere().Has(access.SeesPast):
		return span{}, 0, noChange(id)
	case v.owns(change):
		return span{since: change.Revision - 1, until: change.Revision}, access.Read, nil
	}
	return span{since: change.Revision - 1, until: change.Revision}, access.SeesPast, nil
}

func (v *view) spanOfMoments(request *folderv1.DiffRequest) (covered span, err error) {
	if err := v.rights.MayReview("a diff between moments"); err != nil {
		return covered, err
	}
	since, until := request.GetSince(), cmp.Or(request.GetUntil(), atRevision(v.tx.Revision))
	// Now, and a time that follows the clock, stay on every page where they were for the first.
	var token effectToken
	var first span
	if cursor.Decode(request.GetPreview().GetPageToken(), &token) {
		if _, err := fmt.Sscan(token.List, &first.since, &first.until); err == nil && first.since >= 0 {
			if followsClock(since) {
				since = atRevision(first.since)
			}
			if request.GetUntil() == nil || followsClock(until) {
				until = atRevision(first.until)
			}
		}
	}
	if covered.since, err = v.revisionAt(since); err != nil {
		return covered, err
	}
	if covered.until, err = v.revisionAt(until); err != nil {
		return covered, err
	}
	if covered.until < covered.since {
		return covered, fault.InvalidQuery.Errorf("until is revision %d, which is before since, revision %d", covered.until, covered.since).
			WithRepair("give the earlier moment as since")
	}
	return covered, nil
}

func atRevision(revision int64) *folderv1.Moment {
	return &folderv1.Moment{Kind: &folderv1.Moment_Revision{Revision: revision}}
}

// followsClock reports whether the revision that a moment stands for may change as time passes.
func followsClock(moment *folderv1.Moment) bool {
	return moment.GetFromNow() != nil || moment.GetTime() != nil
}

// netEffects returns the net effects of a span. History never changes, so the list is kept for later pages.
func (s *Service) netEffects(v *view, covered span) (*effectList, error) {
	if covered.since == covered.until {
		return &effectList{Identity: covered.String()}, nil
	}
	// A database that is restored from a backup uses its revisions again, but not the ids of its changes.
	last, err := v.changeAt(covered.until)
	if err != nil {
		return nil, err
	}
	key := "diff " + last.ID + " " + covered.String()
	if kept, found := s.effects.Get(key); found {
		return kept.List, nil
	}
	d := &differ{tx: v.tx, span: covered, past: newTimeline(covered.since), list: newEffectList()}
	if err := d.run(); err != nil {
		return nil, err
	}
	s.effects.Set(key, &proposedEffects{List: d.list, jsonBytes: d.bytes})
	return d.list, nil
}

// A differ builds the list of a span's net effects.
type differ struct {
	tx   *store.Tx
	span span
	// past has the parents and survivors of the folders that changed.
	past  *timeline
	list  *effectList
	bytes int
}

func (d *differ) run() error {
	ids, err := foldersChanged(d.tx, d.span.since, d.span.until)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(ids, imageChunk) {
		if err := d.add(ids); err != nil {
			return err
		}
		if d.bytes > maxDiffBytes {
			return fault.LimitExceeded.Errorf("the net effects would take more than %d MiB", maxDiffBytes>>20).
				WithRepair("give a folder as under, or a shorter stretch of history")
		}
	}
	d.list.Identity = d.span.String()
	d.list.followMerges()
	return nil
}

// add lists the net effects on some folders.
func (d *differ) add(ids []string) error {
	effects, err := netEffectsOn(d.tx, ids, d.span.since, d.span.until)
	if err != nil {
		return err
	}
	var related []string
	for _, e := range effects {
		related = append(related, cmp.Or(e.before, folder.Top).Parent, cmp.Or(e.after, folder.Top).Parent, e.forwardAfter)
	}
	if err := d.past.load(d.tx, related...); err != nil {
		return err
	}
	before, after := d.past.at(d.span.since), d.past.at(d.span.until)
	if root := d.span.under; root != "" {
		effects = lists.Filter(effects, func(e *effect) bool { return before.within(root, e.before) || after.within(root, e.after) })
	}
	for _, e := range d.list.add(effects, before, after) {
		d.list.Counts[e.Kind]++
		d.bytes += bytesPerEffect + e.Old.Bytes() + e.New.Bytes() + len(d.list.Before[e.ID].Name) + len(d.list.After[e.ID].Name)
	}
	return nil
}

// netEffectsOn returns each folder as it was at two revisions, if it differs between them.
func netEffectsOn(tx *store.Tx, ids []string, since, until int64) ([]*effect, error) {
	byID := make(map[string]*effect, len(ids))
	err := tx.EachImageOf(ids, since, until, func(image store.Image) {
		e := byID[image.Folder]
		if e == nil {
			e = &effect{id: image.Folder, after: image.After, forwardAfter: image.AfterForward}
			byID[e.id] = e
		}
		e.before, e.forwardBefore = image.Before, image.BeforeForward
	})
	return lists.Filter(lists.Map(ids, func(id string) *effect { return byID[id] }), func(e *effect) bool { return e != nil && e.changed() }), err
}

// within reports whether a folder is the root, or below it.
func (t tree) within(root string, f *folder.Folder) bool {
	return slices.ContainsFunc(t.lineage(f), func(f *folder.Folder) bool { return f.ID == root })
}

// followMerges names the last survivor where a survivor was itself merged later in the list.
func (l *effectList) followMerges() {
	merged := map[string]*listedEffect{}
	for _, e := range l.Effects {
		if e.MergedInto != "" {
			merged[e.ID] = e
		}
	}
	for _, e := range merged {
		var chain []*listedEffect
		for ; merged[e.MergedInto] != nil && len(chain) < len(merged); e = merged[e.MergedInto] {
			chain = append(chain, e)
		}
		for _, earlier := range chain {
			earlier.MergedInto = e.MergedInto
		}
	}
}

// knownNames returns a viewer's knowsName for a list. Only the ancestors of a granted folder can be in
// the path of an effect that shows without being in reach themselves, so it looks at no others.
func (v *view) knownNames(list *effectList) (func(id, name string) bool, error) {
	r := v.rights
	if r.Top.Has(access.Read) {
		return nil, nil
	}
	type naming struct{ id, name string }
	known := map[naming]bool{}
	var ancestors []string
	for _, folders := range []map[string]listedFolder{list.Before, list.After} {
		for granted := range r.ByID {
			var held access.Actions
			for _, id := range slices.Backward(lineageIn(folders, granted)) {
				if held |= r.ByID[id]; held.Has(access.Read) {
					known[naming{id, folders[id].Name}] = true
				}
				ancestors = append(ancestors, id)
			}
		}
	}
	err := v.tx.Load(ancestors...)
	return func(id, name string) bool { return known[naming{id, name}] || r.KnowsName(v.tx.Folder(id), name) }, err
}
