// Package history reads what has happened to a tree, and works out how to undo it.
package history

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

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
	query store.ChangeQuery
	// under is the id of the folder to look within, or "" for the whole tree.
	under string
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
	change *store.Change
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
		query:     store.ChangeQuery{ID: strings.ToLower(request.GetChange()), MadeBy: request.GetUser(), Kind: int64(request.GetKind())},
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
	if request.GetPageToken() != "" && (!cursor.Decode(request.GetPageToken(), &l.query.Before) || l.query.Before < 1) ||
		request.GetFoldersToken() != "" && (!cursor.Decode(request.GetFoldersToken(), &l.from) || l.from < 0 || l.query.ID == "") {
		return nil, fault.InvalidQuery.Errorf("the cursor is damaged, or a folders_token came without its change").
			WithRepair("pass it as it came, or start again without it")
	}
	if request.FolderLimit != nil {
		l.perChange = int64(request.GetFolderLimit())
	}
	if request.GetFolder() != "" { // Otherwise a few big changes would use up the page's room.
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
	if !v.Rights.Anywhere().Has(access.SeesPast) {
		if q.MadeBy != "" && q.MadeBy != v.Caller.GetUser() {
			return false, nil
		}
		q.MadeBy = v.Caller.GetUser()
	}
	if err := mayFilterByUser(v, q.MadeBy); err != nil {
		return false, err
	}
	q.Folder, possible, err = historyRoot(v, request.GetFolder())
	if err != nil || !possible {
		return false, err
	}
	l.under, possible, err = historyRoot(v, request.GetUnder())
	return possible, err
}

// find fills the page. It looks into the changes only where it cannot tell from their records alone.
func (l *changeListing) find() error {
	v, q := l.view, l.query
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

// firstImages lists as many of a change's images as fit.
func (l *changeListing) firstImages(change *store.Change) *listedChange {
	count := max(0, min(l.perChange, change.Size()-l.from, l.room))
	l.room -= count
	listed := &listedChange{change: change, next: l.from + count, more: l.from+count < change.Size()}
	if count > 0 {
		listed.ranges = []store.ImageRange{{Revision: change.Revision, From: l.from, To: listed.next}}
	}
	return listed
}

func (l *changeListing) present() ([]*folderv1.Change, error) {
	var ranges []store.ImageRange
	for _, listed := range l.found {
		ranges = append(ranges, listed.ranges...)
	}
	page, err := loadImages(l.view.Tx, ranges, l.query.Folder)
	if err != nil {
		return nil, err
	}
	if err := page.loadPast(l.view.Tx); err != nil {
		return nil, err
	}
	p, err := newChangePresenter(l.view, page)
	if err != nil {
		return nil, err
	}
	bytes := 0
	return lists.Map(l.found, func(listed *listedChange) *folderv1.Change {
		m := ChangeMessage(l.view, listed.change)
		for _, image := range page.images[listed.change.Revision] {
			if bytes > maxHistoryBytes && l.query.Folder == "" {
				listed.next, listed.more = image.Position, true
				break
			}
			if shown := p.show(listed.change, image); shown != nil {
				m.Folders, bytes = append(m.Folders, shown), bytes+proto.Size(shown)
			}
		}
		if listed.more && l.query.Folder == "" {
			m.NextFoldersToken = cursor.Encode(listed.next)
		}
		return m
	}), nil
}
