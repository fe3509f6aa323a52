package service

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/store"
)

const defaultLimit = 100

// A reading is a checked ReadRequest.
type reading struct {
	*query
	request   *folderv1.ReadRequest
	selection *selection
}

func (s folderService) Read(ctx context.Context, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	var response *folderv1.ReadResponse
	err := limit.ClaimOf(ctx).Run(ctx, func() (err error) {
		response, err = s.readWithoutTx(ctx, request)
		return err
	})
	if response != nil || err != nil {
		return response, err
	}
	return inView(ctx, s.Service, func(v *view) (*folderv1.ReadResponse, error) {
		r, err := newReading(v.rights, request)
		if err != nil {
			return nil, err
		}
		if err := v.bind(r.query); err != nil {
			return nil, err
		}
		if r.grouped() {
			return v.groups(r)
		}
		page, err := v.tx.Find(&r.Query)
		if err != nil {
			return nil, err
		}
		shown, err := v.present(page.Folders, r.selection)
		if err != nil {
			return nil, err
		}
		response, err := r.response(shown, page.Next, v.tx.Revision)
		if err != nil {
			return nil, err
		}
		response.Note, err = v.readNote(r, page.Folders)
		return response, err
	})
}

// readWithoutTx answers a plain read with one statement, using the rights that the caller last had. It
// returns nil if the read is not plain, or the result does not prove that those rights still hold.
func (s folderService) readWithoutTx(ctx context.Context, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	c := callerOf(ctx)
	rights := s.lastRights(c)
	if rights == nil {
		return nil, nil
	}
	r, err := newReading(rights, request)
	if err != nil {
		return nil, nil //nolint:nilerr // The full read reports it, if today's rights give it too.
	}
	r.tryExactPath()
	if !r.bound() || r.grouped() || !r.selection.plain() || testsHolds(r.Filter) {
		return nil, nil
	}
	found, err := s.store.FindWithoutTx(ctx, c.GetTenant(), &r.Query)
	if err != nil || !rights.IsCurrent(found.Head) {
		return nil, err
	}
	if found.Forwarded || r.ExactPath != nil && found.Folders == nil || found.Folders != nil && r.mayLackKeys(found.Folders) {
		return nil, nil // The full read can say what became of the folder.
	}
	shown, meter := rights.Show(found.Folders, r.selection.fields), replyMeter{hold: limit.ClaimOf(ctx).Hold}
	if err := meter.addFolders(shown); err != nil {
		return nil, err
	}
	response, err := r.response(shown, found.Next, found.Head.Revision)
	if err == nil && r.isFruitlessSearch(found.Folders) {
		response.Note = wordsNote
	}
	return response, err
}

// maxExactPath is how many names a path may have for the store to follow it within one statement.
const maxExactPath = 12

// tryExactPath has the store follow the read's one path. An exact match always comes first, so a
// readable folder that is found this way is the one that the path names.
func (r *reading) tryExactPath() {
	if len(r.IDs) != 1 || len(r.paths) != 1 {
		return
	}
	names, err := folderpath.Split(r.IDs[0])
	if err == nil && len(names) > 0 && len(names) <= maxExactPath {
		r.ExactPath, r.IDs, r.paths = names, nil, nil
	}
}

func newReading(rights *access.Rights, request *folderv1.ReadRequest) (r *reading, err error) {
	r = &reading{request: request}
	if r.query, err = newQuery(rights, request.GetFilter(), request.GetSearch(), request.GetSort()); err != nil {
		return nil, err
	}
	if r.selection, err = newSelection(rights, request); err != nil {
		return nil, err
	}
	r.Trim = r.selection.dropUnselected
	if request.GetKeys() != nil {
		if err := r.restrict(request.GetKeys().GetValues()); err != nil {
			return nil, err
		}
	}
	if err := r.checkGrouping(); err != nil {
		return nil, err
	}
	r.Limit, r.Offset = int64(request.GetLimit()), request.GetOffset()
	if request.Limit == nil {
		r.Limit = int64(max(defaultLimit, len(r.IDs)))
	} else if r.Limit < 0 {
		r.Limit = wire.MaxPage
	}
	if request.GetPageToken() != "" {
		var token pageToken
		if !cursor.Decode(request.GetPageToken(), &token) || token.Order != r.order() || token.Offset < 0 {
			return nil, fault.InvalidQuery.Errorf("the cursor is damaged, or belongs to another sort").
				WithRepair("pass it as it came with the same query, or start again without it")
		}
		r.After, r.Offset = token.After, token.Offset
	}
	return r, nil
}

func (r *reading) grouped() bool {
	return len(r.request.GetAggregates())+len(r.request.GetGroupBy()) > 0
}

func (r *reading) checkGrouping() error {
	for _, field := range r.request.GetGroupBy() {
		if err := r.checkOrderable("grouping", field, folder.GroupedFields, false); err != nil {
			return err
		}
	}
	for _, a := range r.request.GetAggregates() {
		if err := r.checkOrderable("an aggregate", a.GetField(), folder.GroupedFields, a.GetFunction() == folderv1.Function_FUNCTION_COUNT); err != nil {
			return err
		}
	}
	if !r.grouped() {
		return checkSortsFolders(r.Sort)
	}
	if len(r.request.GetGroupBy()) == 0 {
		r.Sort = nil // there is one row
	}
	for _, key := range r.Sort {
		if key.GetParentHops() > 0 || !byAggregate(key) && !slices.Contains(r.request.GetGroupBy(), key.GetField()) {
			return fault.InvalidQuery.Errorf("groups cannot be sorted by %s", folder.FieldText(key.GetField())).
				WithRepair("sort by a field that you group by, or by an aggregate")
		}
	}
	return nil
}

func byAggregate(key *folderv1.Sort) bool {
	return key.GetFunction() != folderv1.Function_FUNCTION_UNSPECIFIED
}

func checkSortsFolders(sort []*folderv1.Sort) error {
	if slices.ContainsFunc(sort, byAggregate) {
		return fault.InvalidQuery.Errorf("only groups can be sorted by an aggregate").
			WithRepair("add the aggregate and a grouping, or sort by child_count")
	}
	return nil
}

// A pageToken continues a read: folders by keyset, groups by offset.
type pageToken struct {
	Order  string       `json:"s,omitempty"`
	After  store.Cursor `json:"a,omitempty"`
	Offset int64        `json:"o,omitempty"`
}

// order identifies the order to which a page token belongs.
func (r *reading) order() (order string) {
	for _, key := range r.Sort {
		order += fmt.Sprintf("%d.%d.%d.%.1s,", key.GetField(), key.GetParentHops(), key.GetFunction(), strconv.FormatBool(key.GetDescending()))
		order += key.GetKey()
	}
	if r.grouped() {
		order += fmt.Sprintf("%d", r.request.GetGroupBy())
	}
	return order
}

func tooManyRows() error {
	return fault.LimitExceeded.Errorf("more than %d match, which is the limit for one call", wire.MaxPage).
		WithRepair("narrow the query, or give a limit and work in pages")
}

func (r *reading) response(folders []*folderv1.Folder, next store.Cursor, revision int64) (*folderv1.ReadResponse, error) {
	response := &folderv1.ReadResponse{Folders: folders, Revision: revision}
	if next != nil {
		if r.request.GetLimit() < 0 {
			return nil, tooManyRows()
		}
		response.NextPageToken = cursor.Encode(pageToken{Order: r.order(), After: next})
	}
	return response, nil
}

func (v *view) groups(r *reading) (*folderv1.ReadResponse, error) {
	groupBy, aggregates := r.request.GetGroupBy(), r.request.GetAggregates()
	rows, err := v.tx.Aggregate(&r.Query, groupBy, aggregates)
	if err != nil {
		return nil, err
	}
	response := &folderv1.ReadResponse{Revision: v.tx.Revision}
	if response.Note, err = v.holdsNote(r.Filter); err != nil {
		return nil, err
	}
	if int64(len(rows)) > r.Limit {
		if r.request.GetLimit() < 0 {
			return nil, tooManyRows()
		}
		if rows = rows[:r.Limit]; r.Limit > 0 {
			response.NextPageToken = cursor.Encode(pageToken{Order: r.order(), Offset: r.Offset + r.Limit})
		}
	}
	for _, row := range rows {
		group := &folderv1.Group{}
		for i, field := range groupBy {
			group.Keys = append(group.Keys, value(row[i], folder.FieldOf(field)))
		}
		for i, a := range aggregates {
			kind := folder.FieldChildCount
			if a.GetFunction() == folderv1.Function_FUNCTION_MIN || a.GetFunction() == folderv1.Function_FUNCTION_MAX {
				kind = folder.FieldOf(a.GetField())
			}
			group.Values = append(group.Values, value(row[len(groupBy)+i], kind))
		}
		response.Groups = append(response.Groups, group)
	}
	return response, nil
}

// value gives the store's text the type of a field.
func value(text *string, field folder.Fields) *folderv1.Value {
	if text == nil {
		return &folderv1.Value{}
	}
	switch number, _ := strconv.ParseInt(*text, 10, 64); {
	case field.Intersects(folder.NumberFields):
		return &folderv1.Value{Kind: &folderv1.Value_Number{Number: number}}
	case field.Intersects(folder.TimeFields):
		return &folderv1.Value{Kind: &folderv1.Value_Time{Time: folder.Timestamp(number)}}
	}
	return &folderv1.Value{Kind: &folderv1.Value_Text{Text: *text}}
}
