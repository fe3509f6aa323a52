package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// maxDiffBytes bounds a list of net effects. It is about half a million effects with little text.
const maxDiffBytes = 128 << 20

// bytesPerEffect is what an effect adds to a list beside its text.
const bytesPerEffect = 250

// Diff answers a DiffRequest. History never changes, so the net effects are kept for later pages.
func Diff(v *tree.View, kept cache.Cache[*preview.List], request *folderv1.DiffRequest) (*folderv1.DiffResponse, error) {
	covered, needs, err := spanOf(v, request)
	if err != nil {
		return nil, err
	}
	list, err := netEffects(v, kept, covered)
	if err != nil {
		return nil, err
	}
	knowsName, err := knownNames(v, list)
	if err != nil {
		return nil, err
	}
	seen := list.SeenBy(&preview.Viewer{Before: v.Rights, After: v.Rights, Needs: needs, EitherSide: true, KnowsName: knowsName})
	if request.GetChange() != "" && needs == access.SeesPast && seen.Len() == 0 && covered.under == "" {
		return nil, noChange(request.GetChange())
	}
	response := &folderv1.DiffResponse{SinceRevision: covered.since, UntilRevision: covered.until, Revision: v.Tx.Revision}
	response.Preview, err = seen.Page(request.GetPreview())
	return response, err
}

func netEffects(v *tree.View, kept cache.Cache[*preview.List], covered span) (*preview.List, error) {
	if covered.since == covered.until {
		return &preview.List{Identity: covered.String()}, nil
	}
	// A database that is restored from a backup uses its revisions again, but not the ids of its changes.
	last, err := changeAt(v, covered.until)
	if err != nil {
		return nil, err
	}
	key := "diff " + last.ID + " " + covered.String()
	if list, found := kept.Get(key); found {
		return list, nil
	}
	d := &differ{tx: v.Tx, span: covered, past: newTimeline(covered.since), list: preview.NewList()}
	if err := d.run(); err != nil {
		return nil, err
	}
	kept.Set(key, d.list)
	return d.list, nil
}

// A span is the stretch of history that a diff covers, within one folder or the whole tree.
type span struct {
	since, until int64
	under        string
}

func (s span) String() string { return fmt.Sprint(s.since, " ", s.until, " ", s.under) }

// spanOf returns what a request covers, and what the caller must hold on a place to see an effect there.
func spanOf(v *tree.View, request *folderv1.DiffRequest) (covered span, needs access.Actions, err error) {
	needs = access.SeesPast
	if request.GetChange() == "" {
		covered, err = spanOfMoments(v, request)
	} else {
		covered, needs, err = spanOfChange(v, request.GetChange())
	}
	if err != nil {
		return covered, needs, err
	}
	under, readable, err := historyRoot(v, request.GetUnder())
	if err == nil && !readable {
		err = tree.NoFolder(request.GetUnder())
	}
	covered.under = under
	return covered, needs, err
}

func spanOfChange(v *tree.View, id string) (span, access.Actions, error) {
	change, err := findChange(v, id)
	switch {
	case err != nil:
		return span{}, 0, err
	case change == nil || !owns(v, change) && !v.Rights.Anywhere().Has(access.SeesPast):
		return span{}, 0, noChange(id)
	case owns(v, change):
		return span{since: change.Revision - 1, until: change.Revision}, access.Read, nil
	}
	return span{since: change.Revision - 1, until: change.Revision}, access.SeesPast, nil
}

func spanOfMoments(v *tree.View, request *folderv1.DiffRequest) (covered span, err error) {
	if err := v.Rights.MayReview("a diff between moments"); err != nil {
		return covered, err
	}
	since, until := request.GetSince(), cmp.Or(request.GetUntil(), atRevision(v.Tx.Revision))
	// Now, and a time that follows the clock, stay on every page where they were for the first.
	var first span
	if _, err := fmt.Sscan(preview.ListOf(request.GetPreview().GetPageToken()), &first.since, &first.until); err == nil && first.since >= 0 {
		if followsClock(since) {
			since = atRevision(first.since)
		}
		if request.GetUntil() == nil || followsClock(until) {
			until = atRevision(first.until)
		}
	}
	if covered.since, err = revisionAt(v, since); err != nil {
		return covered, err
	}
	if covered.until, err = revisionAt(v, until); err != nil {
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

// A differ builds the list of a span's net effects.
type differ struct {
	tx   *store.Tx
	span span
	// past has the parents and survivors of the folders that changed.
	past  *timeline
	list  *preview.List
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
	followMerges(d.list)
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
		related = append(related, cmp.Or(e.Before, folder.Top).Parent, cmp.Or(e.After, folder.Top).Parent, e.ForwardAfter)
	}
	if err := d.past.load(d.tx, related...); err != nil {
		return err
	}
	before, after := d.past.at(d.span.since), d.past.at(d.span.until)
	if root := d.span.under; root != "" {
		effects = lists.Filter(effects, func(e *change.Effect) bool { return before.Within(root, e.Before) || after.Within(root, e.After) })
	}
	for _, e := range d.list.Add(effects, before, after) {
		d.list.Counts[e.Kind]++
		d.bytes += bytesPerEffect + e.Old.Bytes() + e.New.Bytes() + len(d.list.Before[e.ID].Name) + len(d.list.After[e.ID].Name)
	}
	return nil
}

// netEffectsOn returns each folder as it was at two revisions, if it differs between them.
func netEffectsOn(tx *store.Tx, ids []string, since, until int64) ([]*change.Effect, error) {
	byID := make(map[string]*change.Effect, len(ids))
	err := tx.EachImageOf(ids, since, until, func(image store.Image) {
		e := byID[image.Folder]
		if e == nil {
			e = &change.Effect{ID: image.Folder, After: image.After, ForwardAfter: image.AfterForward}
			byID[e.ID] = e
		}
		e.Before, e.ForwardBefore = image.Before, image.BeforeForward
	})
	return lists.Filter(lists.Map(ids, func(id string) *change.Effect { return byID[id] }), func(e *change.Effect) bool {
		return e != nil && e.Changes() && e.Kind() != folderv1.EffectKind_EFFECT_KIND_FORWARDED
	}), err
}

// followMerges names the last survivor where a survivor was itself merged later in the list.
func followMerges(l *preview.List) {
	merged := map[string]*preview.Entry{}
	for _, e := range l.Effects {
		if e.MergedInto != "" {
			merged[e.ID] = e
		}
	}
	for _, e := range merged {
		var chain []*preview.Entry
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
func knownNames(v *tree.View, list *preview.List) (func(id, name string) bool, error) {
	r := v.Rights
	if r.Top.Has(access.Read) {
		return nil, nil
	}
	type naming struct{ id, name string }
	known := map[naming]bool{}
	var ancestors []string
	for _, folders := range []map[string]change.Position{list.Before, list.After} {
		for granted := range r.ByID {
			var held access.Actions
			for _, id := range slices.Backward(preview.LineageIn(folders, granted)) {
				if held |= r.ByID[id]; held.Has(access.Read) {
					known[naming{id, folders[id].Name}] = true
				}
				ancestors = append(ancestors, id)
			}
		}
	}
	err := v.Load(ancestors...)
	return func(id, name string) bool { return known[naming{id, name}] || r.KnowsName(v.Folder(id), name) }, err
}
