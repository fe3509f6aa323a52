package history

import (
	"cmp"
	"fmt"
	"maps"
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
func Diff(
	v *tree.View, kept cache.Cache[*preview.List], request *folderv1.DiffRequest,
) (*folderv1.DiffResponse, error) {
	s, err := loadSight(v)
	if err != nil {
		return nil, err
	}
	covered, needs, err := spanOf(v, s, request)
	if err != nil {
		return nil, err
	}
	list, err := netEffects(v, kept, covered)
	if err != nil {
		return nil, err
	}
	viewer, err := diffViewer(v, s, list, covered, needs)
	if err != nil {
		return nil, err
	}
	seen := list.SeenBy(viewer)
	if request.GetChange() != "" && needs == access.SeesPast && seen.Len() == 0 && covered.under == "" {
		return nil, noChange(request.GetChange())
	}
	page, err := seen.Page(request.GetPreview())
	return &folderv1.DiffResponse{
		SinceRevision: covered.since, UntilRevision: covered.until, Preview: page, Revision: v.Tx.Revision,
	}, err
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
func spanOf(v *tree.View, s *sight, request *folderv1.DiffRequest) (covered span, needs access.Actions, err error) {
	needs = access.SeesPast
	if request.GetChange() == "" {
		covered, err = spanOfMoments(v, request)
	} else {
		covered, needs, err = spanOfChange(v, request.GetChange())
	}
	if err != nil {
		return covered, needs, err
	}
	under, readable, err := historyRoot(v, s, request.GetUnder())
	if err == nil && !readable {
		err = tree.NoFolder(request.GetUnder())
	}
	covered.under = under
	return covered, needs, err
}

func spanOfChange(v *tree.View, id string) (span, access.Actions, error) {
	record, err := findChange(v, id)
	if err != nil {
		return span{}, 0, err
	}
	if record == nil || !owns(v.Caller, record) && !v.Rights.Anywhere().Has(access.SeesPast) {
		return span{}, 0, noChange(id)
	}
	covered := span{since: record.Revision - 1, until: record.Revision}
	if owns(v.Caller, record) {
		return covered, access.Read, nil
	}
	return covered, access.SeesPast, nil
}

func spanOfMoments(v *tree.View, request *folderv1.DiffRequest) (covered span, err error) {
	if err := v.Rights.MayReview("a diff between moments"); err != nil {
		return covered, err
	}
	since, until := request.GetSince(), cmp.Or(request.GetUntil(), atRevision(v.Tx.Revision))
	// Now, and a time that follows the clock, stay on every page where they were for the first.
	var first span
	firstPage := preview.ListOf(request.GetPreview().GetPageToken())
	if _, err := fmt.Sscan(firstPage, &first.since, &first.until); err == nil && first.since >= 0 {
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
		return covered, fault.InvalidQuery.
			Errorf("until is revision %d, which is before since, revision %d", covered.until, covered.since).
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
	effects, revisions, err := netEffectsOn(d.tx, ids, d.span.since, d.span.until)
	if err != nil {
		return err
	}
	var related []string
	for _, e := range effects {
		before, after := cmp.Or(e.Before, folder.Top), cmp.Or(e.After, folder.Top)
		related = append(related, before.Parent, after.Parent, e.ForwardAfter)
	}
	if err := d.past.load(d.tx, related...); err != nil {
		return err
	}
	before, after := d.past.at(d.span.since), d.past.at(d.span.until)
	if root := d.span.under; root != "" {
		effects = lists.Filter(effects, func(e *change.Effect) bool {
			return before.Within(root, e.Before) || after.Within(root, e.After)
		})
	}
	extra := standIns{}
	for _, e := range lists.Filter(effects, (*change.Effect).Files) {
		e.Before = extra.anchor(e.Before, d.past, revisions[e.ID].since, before)
		e.After = extra.anchor(e.After, d.past, revisions[e.ID].until, after)
	}
	for _, e := range d.list.Add(effects, extra.over(before), extra.over(after)) {
		d.list.Counts[e.Kind]++
		d.bytes += bytesPerEffect + e.Old.Bytes() + e.New.Bytes()
		d.bytes += len(d.list.Before[e.ID].Name) + len(d.list.After[e.ID].Name)
	}
	return nil
}

// netEffectsOn returns each folder as it was at two revisions, if it differs between them. It also returns the
// shortest span that has all of each one's images.
func netEffectsOn(tx *store.Tx, ids []string, since, until int64) ([]*change.Effect, map[string]span, error) {
	spans := make(map[string]span, len(ids))
	byID := make(map[string]*change.Effect, len(ids))
	err := tx.EachImageOf(ids, since, until, func(image store.Image) {
		e := byID[image.Folder]
		if e == nil {
			e = &change.Effect{ID: image.Folder, After: image.After, ForwardAfter: image.AfterForward}
			byID[e.ID] = e
		}
		e.Before, e.ForwardBefore = image.Before, image.BeforeForward
		spans[e.ID] = span{since: image.Revision - 1, until: max(image.Revision, spans[e.ID].until)}
	})
	var effects []*change.Effect
	for _, id := range ids {
		if e := byID[id]; e != nil && e.Changes() && e.Kind() != folderv1.EffectKind_EFFECT_KIND_FORWARDED {
			effects = append(effects, e)
		}
	}
	return effects, spans, err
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

// diffViewer returns how much of a span's net effects the caller sees.
func diffViewer(
	v *tree.View, s *sight, list *preview.List, covered span, needs access.Actions,
) (*preview.Viewer, error) {
	viewer := &preview.Viewer{Before: v.Rights, After: v.Rights, Needs: needs, EitherSide: true}
	if s.reviews(nil) {
		return viewer, nil
	}
	if needs == access.Read {
		viewer.Before = s.rightsIn(list.Before, covered.since)
		viewer.After = s.rightsIn(list.After, covered.until)
	}
	// Only the ancestors of a granted folder can be in the path of an effect that shows, and not show themselves.
	type naming struct{ id, name string }
	known := map[naming]bool{}
	var ancestors []string
	sides := map[int64]map[string]change.Position{covered.since: list.Before, covered.until: list.After}
	for revision, folders := range sides {
		for _, granted := range s.grantedFolders() {
			lineage := lineageIn(folders, granted)
			for i, id := range lineage {
				if v.Rights.Along(lineage[:i+1]).Has(access.Read) && s.couldRead(lineage, revision) {
					known[naming{id, folders[id].Name}] = true
				}
			}
			ancestors = append(ancestors, lineage...)
		}
	}
	viewer.KnowsName = func(id, name string) bool {
		return known[naming{id, name}] || v.Rights.KnowsName(v.Folder(id), name)
	}
	return viewer, v.Load(ancestors...)
}

// lineageIn returns the ids from the top down to a folder, on one side of a list.
func lineageIn(folders map[string]change.Position, id string) []string {
	lineage := preview.LineageIn(folders, id)
	slices.Reverse(lineage)
	return lineage
}

// grantedFolders returns the folders on which the caller holds a grant, or has held one of read.
func (s *sight) grantedFolders() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(s.reads)), maps.Keys(s.rights.ByID))
}

// rightsIn returns rights that give read where the caller both may read today and sees the state of a revision.
// They serve only a preview.Viewer, for one side of a list.
func (s *sight) rightsIn(folders map[string]change.Position, revision int64) *access.Rights {
	shows := func(lineage []string) bool {
		return s.rights.Along(lineage).Has(access.Read) && s.sees(lineage, revision)
	}
	rights := &access.Rights{ByID: map[string]access.Actions{}, Hidden: s.hidden(nil, revision)}
	if shows(nil) {
		rights.Top = access.Read
	}
	for _, id := range s.grantedFolders() {
		if shows(lineageIn(folders, id)) {
			rights.ByID[id] = access.Read
		}
	}
	return rights
}
