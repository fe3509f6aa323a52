package history

import (
	"cmp"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/store"
)

// present shows the changes that the listing has found.
func (l *changeListing) present() ([]*folderv1.Change, error) {
	if len(l.found) == 0 {
		return nil, nil
	}
	var ranges []store.ImageRange
	for _, listed := range l.found {
		ranges = append(ranges, listed.ranges...)
	}
	images, err := l.view.Tx.Images(ranges)
	if err != nil {
		return nil, err
	}
	p, err := l.newPresenter(images)
	if err != nil {
		return nil, err
	}
	var messages []*folderv1.Change
	bytes := 0
	for _, listed := range l.found {
		m := changeMessage(l.view.Caller, l.view.Rights, listed.record)
		for _, image := range images[listed.record.Revision] {
			if bytes > maxHistoryBytes && l.folder == "" {
				listed.next, listed.more = image.Position, true
				break
			}
			if shown := p.show(image, owns(l.view.Caller, listed.record)); shown != nil {
				m.Folders = append(m.Folders, shown)
				bytes += proto.Size(shown)
			}
		}
		if listed.more && l.folder == "" {
			m.NextFoldersToken = cursor.Encode(listed.next)
		}
		messages = append(messages, m)
	}
	if err := l.narrowCounts(messages); err != nil {
		return nil, err
	}
	return messages, l.markUndone(messages)
}

// narrowCounts counts, in other users' changes, only the folders that the caller reviews. An author has had
// the whole counts in the reply to the write.
func (l *changeListing) narrowCounts(messages []*folderv1.Change) error {
	m := &matcher{view: l.view, sight: l.sight, enough: math.MaxInt64}
	var records []*store.Change
	byRevision := map[int64]*folderv1.Change{}
	for i, listed := range l.found {
		if m.mustLookInto(listed.record) {
			records = append(records, listed.record)
			byRevision[listed.record.Revision] = messages[i]
		}
	}
	for len(records) > 0 {
		batch, _ := m.nextBatch(records)
		matches, err := m.matchBatch(batch)
		if err != nil {
			return err
		}
		for _, record := range batch {
			var tally change.Tally
			for _, found := range matches[record.Revision] {
				tally[found.kind]++
			}
			byRevision[record.Revision].Counts = tally.Counts()
		}
		records = records[len(batch):]
	}
	return nil
}

// markUndone names the undo of each change that is undone.
func (l *changeListing) markUndone(messages []*folderv1.Change) error {
	log, err := loadUndoLog(l.view.Tx, lists.Map(messages, (*folderv1.Change).GetRevision))
	if err != nil {
		return err
	}
	standing := log.standing()
	var revisions []int64
	for _, m := range messages {
		if undo, undone := standing[m.GetRevision()]; undone {
			revisions = append(revisions, undo.UndoneAt)
		}
	}
	if revisions == nil {
		return nil
	}
	records, err := l.view.Tx.Changes(store.ChangeQuery{Revisions: revisions, Limit: len(revisions)})
	ids := map[int64]string{}
	for _, record := range records {
		ids[record.Revision] = record.ID
	}
	for _, m := range messages {
		undo := standing[m.GetRevision()]
		m.UndoneBy, m.PartlyUndone = ids[undo.UndoneAt], undo.Partly
	}
	return err
}

// A presenter shows images to one caller.
type presenter struct {
	sight *sight
	// past has the images' folders and their ancestors.
	past *timeline
	// readable tells whether the caller may read where a folder is today, or last was.
	readable func(id string) bool
}

func (l *changeListing) newPresenter(byRevision map[int64][]store.Image) (*presenter, error) {
	var ids, related []string
	since := l.view.Tx.Revision
	for revision, images := range byRevision {
		since = min(since, revision-1)
		for _, image := range images {
			before, after := cmp.Or(image.Before, folder.Top), cmp.Or(image.After, folder.Top)
			ids = append(ids, image.Folder)
			related = append(related, image.Folder, before.Parent, after.Parent, image.AfterForward)
		}
	}
	past := newTimeline(since)
	if err := past.load(l.view.Tx, ids...); err != nil {
		return nil, err
	}
	readable, err := l.view.ReadableIDs(related)
	return &presenter{sight: l.sight, past: past, readable: readable}, err
}

// show returns an image as the caller may see it, or nil. own says that it is from the caller's own change.
func (p *presenter) show(image store.Image, own bool) *folderv1.FolderChange {
	before, seesBefore := p.side(image.Before, image.Revision-1, own)
	after, seesAfter := p.side(image.After, image.Revision, own)
	if !seesBefore && !seesAfter {
		return nil
	}
	m := newFolderChange(image)
	m.Before, m.After = before, after
	if image.AfterForward != "" && p.readable(image.AfterForward) {
		m.MergedInto = image.AfterForward
	}
	return m
}

// newFolderChange returns the message for an image, without its sides.
func newFolderChange(image store.Image) *folderv1.FolderChange {
	m := &folderv1.FolderChange{Id: image.Folder}
	if file := cmp.Or(image.After, folder.Empty).File; file != nil {
		m.File = &folderv1.FileRef{Holder: file.Holder, Id: file.ID}
	}
	return m
}

// side shows a folder as it was at a revision. One that the caller may not see is there, but empty.
//
// A side shows if the caller reviews its place. In the caller's own change it also shows if the caller could
// read it at the time, and may read the folder today.
func (p *presenter) side(f *folder.Folder, revision int64, own bool) (m *folderv1.Folder, seen bool) {
	if f == nil {
		return nil, false
	}
	s, lineage := p.sight, p.past.lineageOf(revision, f)
	if !s.reviews(lineage) && (!own || !p.readable(readAt(f)) || !s.couldRead(lineage, revision)) {
		return &folderv1.Folder{Id: f.ID, Path: preview.HiddenName}, false
	}
	seesParent := p.readable(f.Parent) || s.reviews(p.past.lineage(revision, f.Parent))
	hidden := s.hidden(lineage, revision) | folder.FieldIf(!seesParent, folder.FieldParent)
	m = folder.ToProto(f, folder.StoredFields&^hidden)
	m.Path = s.pathAt(p.past, revision, f)
	return m, true
}

// changeMessage shows a change without its folders.
func changeMessage(caller *folderv1.Accountability, rights *access.Rights, record *store.Change) *folderv1.Change {
	d := record.Detail
	m := &folderv1.Change{
		Id:          record.ID,
		Revision:    record.Revision,
		Time:        folder.Timestamp(record.MadeAt),
		Kind:        folderv1.ChangeKind(record.Kind),
		Counts:      change.CountsOf(d),
		Undoes:      d.Undoes,
		UndoesCount: d.UndoesCount,
		Partial:     d.Partial,
		Proposal:    d.Proposal,
	}
	switch {
	case owns(caller, record):
		m.Accountability = access.Author(caller.GetTenant(), record.MadeBy, d)
		m.Credential = d.Credential
		m.Delegate = d.Delegate
		m.Via = d.Via
		m.Summary = d.Summary
		m.Access = d.Access.Message
		m.ApprovedBy = d.ApprovedBy
	case rights.SeesAuthors():
		m.Accountability = &folderv1.Accountability{User: record.MadeBy}
		m.ApprovedBy = d.ApprovedBy
	}
	return m
}
