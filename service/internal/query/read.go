package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// DefaultLimit is the size of a page that the request does not size.
const DefaultLimit = 100

// A reading is a checked ReadRequest.
type reading struct {
	*Query
	request   *folderv1.ReadRequest
	selection *Selection
}

// Read answers a ReadRequest.
func Read(v *tree.View, request *folderv1.ReadRequest) (*folderv1.ReadResponse, error) {
	r, err := newReading(v.Rights, v.Now, request)
	if err != nil {
		return nil, err
	}
	if err := Bind(v, r.Query); err != nil {
		return nil, err
	}
	if r.grouped() {
		return groups(v, r)
	}
	page, err := Find(v, &r.Query.Query)
	if err != nil {
		return nil, err
	}
	shown, err := Present(v, page.Folders, r.selection)
	if err != nil {
		return nil, err
	}
	response, err := r.response(shown, page.Next, v.Tx.Revision)
	if err != nil {
		return nil, err
	}
	response.Note, err = readNote(v, r, page.Folders)
	return response, err
}

// ReadWithoutTx answers a plain read with one statement, using the rights that the caller last had. It
// returns nil if the read is not plain, or the result does not prove that those rights still hold.
func ReadWithoutTx(
	ctx context.Context, db *store.Store, tenant string, rights *access.Rights, now time.Time,
	request *folderv1.ReadRequest,
) (*folderv1.ReadResponse, error) {
	r, err := newReading(rights, now, request)
	if err != nil {
		return nil, nil //nolint:nilerr // The full read reports it, if today's rights give it too.
	}
	r.tryExactPath()
	if !r.bound() || r.grouped() || !r.selection.plain() || testsHolds(r.Filter) ||
		slices.ContainsFunc(conjuncts(r.Filter), comparesParentsCount) {
		return nil, nil
	}
	found, err := db.FindWithoutTx(ctx, tenant, &r.Query.Query)
	if err != nil || !rights.IsCurrent(found.Head) {
		return nil, err
	}
	pathFailed := r.ExactPath != nil && found.Folders == nil
	if found.Forwarded || pathFailed || found.Folders != nil && r.mayLackKeys(found.Folders) {
		return nil, nil // The full read can say what became of the folder.
	}
	shown := rights.Show(found.Folders, r.selection.fields)
	meter := tree.ReplyMeter{Hold: limit.ClaimOf(ctx).Hold}
	if err := meter.AddFolders(shown); err != nil {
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
		r.ExactPath = names
		r.IDs = nil
		r.paths = nil
	}
}

// OnlyPath returns the loose names in a read's key, if it has just one and that is a sound path.
func OnlyPath(request *folderv1.ReadRequest) []string {
	keys := request.GetKeys().GetValues()
	if len(keys) != 1 || !folderpath.Is(keys[0]) {
		return nil
	}
	walk, err := tree.NewWalk(keys[0])
	if err != nil {
		return nil
	}
	return lists.Map(walk.Names, folder.NormalizeName)
}

func newReading(rights *access.Rights, now time.Time, request *folderv1.ReadRequest) (r *reading, err error) {
	r = &reading{request: request}
	if r.Query, err = New(rights, now, request.GetFilter(), request.GetSearch(), request.GetSort()); err != nil {
		return nil, err
	}
	if r.selection, err = NewSelection(rights, now, request); err != nil {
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
		r.Limit = int64(max(DefaultLimit, len(r.IDs)))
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
		if err := r.checkOrderable("an aggregate", a.GetField(), folder.GroupedFields,
			a.GetFunction() == folderv1.Function_FUNCTION_COUNT); err != nil {
			return err
		}
	}
	if !r.grouped() {
		return CheckSortsFolders(r.Sort)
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

// CheckSortsFolders refuses a sort by an aggregate, which only groups have.
func CheckSortsFolders(sort []*folderv1.Sort) error {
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
		order += fmt.Sprintf("%d.%d.%d.%.1s,", key.GetField(), key.GetParentHops(), key.GetFunction(),
			strconv.FormatBool(key.GetDescending()))
		order += key.GetKey()
	}
	if r.grouped() {
		order += fmt.Sprintf("%d", r.request.GetGroupBy())
	}
	return order
}

// TooManyRows is the refusal of a result that is past the largest page.
func TooManyRows() error {
	return fault.LimitExceeded.Errorf("more than %d match, which is the limit for one call", wire.MaxPage).
		WithRepair("narrow the query, or give a limit and work in pages")
}

func (r *reading) response(
	folders []*folderv1.Folder, next store.Cursor, revision int64,
) (*folderv1.ReadResponse, error) {
	response := &folderv1.ReadResponse{Folders: folders, Revision: revision}
	if next != nil {
		if r.request.GetLimit() < 0 {
			return nil, TooManyRows()
		}
		response.NextPageToken = cursor.Encode(pageToken{Order: r.order(), After: next})
	}
	return response, nil
}

func groups(v *tree.View, r *reading) (*folderv1.ReadResponse, error) {
	groupBy, aggregates := r.request.GetGroupBy(), r.request.GetAggregates()
	rows, err := aggregate(v, &r.Query.Query, groupBy, aggregates)
	if err != nil {
		return nil, err
	}
	response := &folderv1.ReadResponse{Revision: v.Tx.Revision}
	if response.Note, err = holdsNote(v, r.Filter); err != nil {
		return nil, err
	}
	if int64(len(rows)) > r.Limit {
		if r.request.GetLimit() < 0 {
			return nil, TooManyRows()
		}
		rows = rows[:r.Limit]
		if r.Limit > 0 {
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
