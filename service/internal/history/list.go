// Package history reads what has happened to a tree, and works out how to undo it.
package history

import (
	"cmp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

const (
	defaultFoldersPerChange = 10
	// maxHistoryBytes stops a page from listing more folders where paths or values are very long.
	maxHistoryBytes = 32 << 20
)

// A changeListing finds one page of ListChanges.
type changeListing struct {
	view  *tree.View
	sight *sight
	query store.ChangeQuery
	// folder is the id of the one folder to follow, and under that of the folder to look within. Either may be "".
	folder, under string
	// from is the position from which to list folders, and perChange how many of each change.
	from, perChange int64
	limit           int
	// room is how many more folders the page may list.
	room int64

	found []*listedChange
	// nextBefore is the revision below which the next page goes on, or 0 if there is none.
	nextBefore int64
}

// A listedChange is a change, and those of its images that a page lists.
type listedChange struct {
	record *store.Change
	ranges []store.ImageRange
	// next is the position of the first image that did not fit, if more is set.
	next int64
	more bool
}

// ListChanges answers a ListChangesRequest.
func ListChanges(v *tree.View, request *folderv1.ListChangesRequest) (*folderv1.ListChangesResponse, error) {
	l, err := newChangeListing(request)
	if err != nil {
		return nil, err
	}
	l.view = v
	if l.sight, err = loadSight(v); err != nil {
		return nil, err
	}
	response := &folderv1.ListChangesResponse{Revision: v.Tx.Revision}
	possible, err := l.narrow(request)
	if err != nil || !possible {
		return response, err
	}
	if err := l.find(); err != nil {
		return nil, err
	}
	if l.nextBefore > 0 {
		response.NextPageToken = cursor.Encode(l.nextBefore)
	}
	response.Changes, err = l.present()
	return response, err
}

func newChangeListing(request *folderv1.ListChangesRequest) (*changeListing, error) {
	l := &changeListing{
		query: store.ChangeQuery{
			ID:     strings.ToLower(request.GetChange()),
			MadeBy: request.GetUser(),
			Kind:   int64(request.GetKind()),
		},
		perChange: defaultFoldersPerChange,
		limit:     int(cmp.Or(request.GetLimit(), query.DefaultLimit)),
		room:      wire.MaxItems,
	}
	if request.GetSince() != nil {
		l.query.Since = new(request.GetSince().AsTime().UnixMicro())
	}
	if request.GetUntil() != nil {
		l.query.Until = new(request.GetUntil().AsTime().UnixMicro())
	}
	pageToken, foldersToken := request.GetPageToken(), request.GetFoldersToken()
	goodPage := pageToken == "" || cursor.Decode(pageToken, &l.query.Before) && l.query.Before > 0
	goodFolders := foldersToken == "" || cursor.Decode(foldersToken, &l.from) && l.from >= 0 && l.query.ID != ""
	if !goodPage || !goodFolders {
		return nil, fault.InvalidQuery.Errorf("the cursor is damaged, or a folders_token came without its change").
			WithRepair("pass it as it came, or start again without it")
	}
	if request.FolderLimit != nil {
		l.perChange = int64(request.GetFolderLimit())
	}
	if request.GetFolder() != "" { // Several folders above it may have moved at once.
		l.perChange = min(l.perChange, 1)
	}
	return l, nil
}

// narrow limits the listing to the request's moment and folders, and to what the caller may list. It
// reports whether anything can still match.
func (l *changeListing) narrow(request *folderv1.ListChangesRequest) (possible bool, err error) {
	v, q := l.view, &l.query
	if request.GetSinceMoment() != nil {
		if q.After, err = revisionAt(v, request.GetSinceMoment()); err != nil {
			return false, err
		}
	}
	if until, isTime := timeOf(v, request.GetUntilMoment()); isTime {
		q.Until = new(until.UnixMicro())
	} else if request.GetUntilMoment() != nil {
		last, err := revisionAt(v, request.GetUntilMoment())
		if err != nil {
			return false, err
		}
		q.Before = min(cmp.Or(q.Before, last+1), last+1)
	}
	if !v.Rights.Anywhere().Has(access.SeesPast) {
		if q.MadeBy != "" && q.MadeBy != v.Caller.GetUser() {
			return false, nil
		}
		q.MadeBy = v.Caller.GetUser()
	}
	if err := mayFilterByUser(v, q.MadeBy); err != nil {
		return false, err
	}
	l.folder, possible, err = historyRoot(v, l.sight, request.GetFolder())
	if err != nil || !possible {
		return false, err
	}
	l.under, possible, err = historyRoot(v, l.sight, request.GetUnder())
	return possible, err
}

// find fills the page. It looks into the changes only where it cannot tell from their records alone.
func (l *changeListing) find() error {
	v, q := l.view, l.query
	if l.folder != "" {
		return l.followFolder()
	}
	if l.under != "" || !v.Caller.GetAdmin() && q.MadeBy != v.Caller.GetUser() {
		return l.scan()
	}
	q.Limit = l.limit + 1
	changes, err := v.Tx.Changes(q)
	if len(changes) > l.limit {
		changes = changes[:l.limit]
		l.nextBefore = changes[l.limit-1].Revision
	}
	l.found = lists.Map(changes, l.firstImages)
	return err
}

// full reports whether more changes have been found than fit the page, and if so cuts them down to it.
func (l *changeListing) full() bool {
	if len(l.found) <= l.limit {
		return false
	}
	l.nextBefore = l.found[l.limit].record.Revision + 1
	l.found = l.found[:l.limit]
	return true
}

// firstImages lists as many of a change's images as fit.
func (l *changeListing) firstImages(record *store.Change) *listedChange {
	count := max(0, min(l.perChange, record.Size()-l.from, l.room))
	l.room -= count
	listed := &listedChange{record: record, next: l.from + count, more: l.from+count < record.Size()}
	if count > 0 {
		listed.ranges = []store.ImageRange{{Revision: record.Revision, From: l.from, To: listed.next}}
	}
	return listed
}

// matchingImages lists as many of a change's matches as fit.
func (l *changeListing) matchingImages(record *store.Change, matches []match) *listedChange {
	count := min(int64(len(matches)), l.perChange, l.room)
	l.room -= count
	listed := &listedChange{record: record, more: count < int64(len(matches))}
	if listed.more {
		listed.next = matches[count].position
	}
	for _, m := range matches[:count] {
		one := store.ImageRange{Revision: record.Revision, From: m.position, To: m.position + 1}
		listed.ranges = append(listed.ranges, one)
	}
	return listed
}
