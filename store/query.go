package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Query selects folders. The service has checked it, and turned its paths into ids.
type Query struct {
	Scope Scope
	// IDs, unless nil, are the only folders to consider.
	IDs []string
	// ExactPath, unless nil, selects the folder that has exactly these names from the top down. It
	// selects nothing if siblings share one of them.
	ExactPath []string
	// Filter names the top as "".
	Filter *folderv1.Filter
	// Subtrees has the ancestry of each folder that the filter asks to be under, if it exists.
	Subtrees map[string]folder.Ancestry
	// Search is looked for in the fields SearchIn. SearchID, if set, also matches id or parent.
	Search, SearchID string
	SearchIn         []folderv1.Field

	Sort []*folderv1.Sort
	// After continues from the Next of an earlier page.
	After         Cursor
	Limit, Offset int64

	// Trim, if set, drops from each folder what a reply will not show. The query then fails as soon as
	// the rest passes the limit on a reply. Such folders must not be remembered or written.
	Trim func(*folder.Folder)
}

// Cursor is a place in a query's order: the values of its sort keys, nil for null.
type Cursor []*string

// Page is a query's result.
type Page struct {
	Folders []*folder.Folder
	// Next is nil on the last page.
	Next Cursor
}

// Find runs a query. Unless the query trims them, the folders that it finds are loaded.
func (tx *Tx) Find(q *Query) (Page, error) {
	tx.reads.everything, tx.reads.reports = true, true
	c, f := &compiler{builder: tx.builder(), tx: tx, query: q, paged: true}, &source{name: "f"}
	where, err := tx.where(c, f)
	if err != nil {
		return Page{}, err
	}
	var page Page
	st, err := c.selecting(f, where, &page, nil)
	if err == nil {
		err = tx.query(st)
	}
	if err == nil && q.Trim == nil {
		tx.remember(page.Folders)
	}
	return page, err
}

// selecting returns the statement that fills a page. With facts, it reads those as well.
func (c *compiler) selecting(f *source, where string, page *Page, facts *tenantFacts) (statement, error) {
	q := c.query
	var keys []sortKey
	for _, sort := range append(slices.Clip(q.Sort), &folderv1.Sort{Field: folderv1.Field_FIELD_ID}) {
		keys = append(keys, sortKeys(c.ordered(f, sort), sort.GetDescending())...)
		if sort.GetField() == folderv1.Field_FIELD_NAME {
			where += " AND f.name_key <> ''" // This always holds, and lets the partial index be used.
		}
		if sort.GetField() == folderv1.Field_FIELD_NATURAL_NAME {
			where += " AND f.natural_key <> ''"
		}
		if sort.GetField() == folderv1.Field_FIELD_ID && sort.GetParentHops() == 0 {
			break
		}
	}
	if q.After != nil {
		after, ok := c.after(keys, q.After)
		if !ok {
			return statement{}, DamagedCursor()
		}
		where += " AND " + after
	}

	// The last key is always the id, which needs no column of its own.
	var keyColumns, keyNames string
	var more []any
	values := make(Cursor, len(keys)-1)
	for i := range values {
		name := "key" + strconv.Itoa(i)
		keyColumns += ", CAST(" + keys[i].expr + " AS text) AS " + name
		keyNames += ", " + name
		more = append(more, &values[i])
	}
	sql := "SELECT " + folderColumns + keyColumns + " FROM " + c.from(f) + " WHERE " + where + orderBy(keys) + c.window()
	if facts != nil {
		// With one row on the left, the join keeps the page's order, and gives a row even for an empty page.
		sql = "SELECT " + outerFolderColumns + keyNames + facts.columns +
			" FROM tenants t LEFT JOIN (" + sql + ") page ON true WHERE t.tenant = $1"
		more = append(more, facts.into...)
	}
	var last Cursor
	var textBytes int
	st := c.unprepared(sql, func(row scanner) error {
		if q.Limit > 0 && int64(len(page.Folders)) == q.Limit {
			page.Next = last
			return nil
		}
		folder, err := scanFolder(row, more...)
		if err != nil || folder.ID == "" || q.Limit == 0 {
			return err
		}
		if q.Trim != nil {
			q.Trim(folder)
			textBytes += folder.Bytes() - len(folder.Ancestry)
			if textBytes > wire.MaxReplyBytes {
				return wire.ReplyTooLarge()
			}
		}
		page.Folders = append(page.Folders, folder)
		if int64(len(page.Folders)) == q.Limit {
			last = append(slices.Clone(values), &folder.ID)
		}
		return c.tx.keep(folder.Footprint())
	})
	st.prepared = q.lookup()
	return st, nil
}

// lookup reports whether the query is one of the few plain forms that have one best plan.
func (q *Query) lookup() bool {
	if len(q.Sort) > 0 || q.Search != "" || q.After != nil {
		return false
	}
	if q.Filter.GetKind() == nil {
		return len(q.IDs) == 1 || q.ExactPath != nil
	}
	return q.IDs == nil && q.Anchored() && len(q.Filter.GetCondition().GetTexts()) == 1
}

func (tx *Tx) where(c *compiler, f *source) (string, error) {
	q := c.query
	listing := !q.Anchored() && q.Filter.GetKind() == nil && q.Search == "" && len(q.Sort) == 0
	if listing && c.paged && !q.Scope.All {
		var err error
		if c.scanByID, err = tx.prefersIDScan(q.Scope, q.Limit+q.Offset); err != nil {
			return "", err
		}
	}
	indexed, err := tx.indexed(c.builder, q.term())
	return c.where(f, indexed), err
}

// where is the query's tests, with one through the trigram index unless that is empty.
func (c *compiler) where(f *source, indexed string) string {
	q := c.query
	tests := []string{"f.tenant = $1"}
	if indexed != "" {
		tests = []string{c.dialect.ofTenant("f"), indexed} // The folders are looked up for each hit.
	}
	if q.IDs != nil {
		tests = append(tests, in(c.builder, "f.id", "uuid", withoutTop(q.IDs)))
	}
	if q.Filter.GetKind() != nil {
		tests = append(tests, c.filter(f, q.Filter))
	}
	if q.ExactPath != nil {
		tests = append(tests, "f.id = "+c.idAtExactPath(q.ExactPath))
	}
	if cond := q.metadataEquality(); cond != nil {
		tests = append(tests, c.inMetadataIndex(cond))
	}
	if q.Search != "" {
		tests = append(tests, c.search())
	}
	if c.scanByID {
		tests = append(tests, "f.ancestry <> ''") // This always holds, and lets the partial index be used.
	}
	if !q.Scope.All {
		tests = append(tests, c.scope(c.scanByID || indexed != "" || q.Anchored()))
	}
	return strings.Join(tests, " AND ")
}

// window asks for one row more than the limit, to learn whether another page follows.
func (c *compiler) window() string {
	window := " LIMIT " + c.count(c.query.Limit+1)
	if c.query.Offset > 0 {
		window += " OFFSET " + c.count(c.query.Offset)
	}
	return window
}

type sortKey struct {
	expr, sqlType        string
	nullable, descending bool
}

// sortKeys orders text by its folded form first.
func sortKeys(o operand, descending bool) []sortKey {
	exact := sortKey{o.value, o.sqlType, o.nullable, descending}
	if o.folded == "" {
		return []sortKey{exact}
	}
	return []sortKey{{o.folded, o.sqlType, o.nullable, descending}, exact}
}

func orderBy(keys []sortKey) string {
	if len(keys) == 0 {
		return ""
	}
	parts := make([]string, len(keys))
	for i, key := range keys {
		switch parts[i] = key.expr; {
		case key.descending && key.nullable:
			parts[i] += " DESC NULLS FIRST"
		case key.descending:
			parts[i] += " DESC"
		case key.nullable:
			parts[i] += " NULLS LAST"
		}
	}
	return " ORDER BY " + strings.Join(parts, ", ")
}

// after tests that a row comes after the cursor. It fails for a cursor that does not fit the keys.
func (c *compiler) after(keys []sortKey, cursor Cursor) (string, bool) {
	if len(cursor) != len(keys) {
		return "", false
	}
	test := ""
	for i, key := range slices.Backward(keys) {
		later := never
		same := key.expr + " IS NULL"
		from := always
		if key.descending {
			later = key.expr + " IS NOT NULL"
		}
		if cursor[i] != nil {
			value, ok := typed(*cursor[i], key.sqlType)
			if !ok {
				return "", false
			}
			arg, beyond := c.typed(value, key.sqlType), " >"
			if key.descending {
				beyond = " <"
			}
			later, same = key.expr+beyond+" "+arg, key.expr+" = "+arg
			if !key.nullable {
				from = key.expr + beyond + "= " + arg // lets an index start at the cursor
			} else if !key.descending {
				later = "(" + later + " OR " + key.expr + " IS NULL)"
			}
		}
		if test == "" {
			test = later
		} else {
			test = "(" + from + " AND (" + later + " OR " + same + " AND " + test + "))"
		}
	}
	return test, true
}

func typed(text, sqlType string) (any, bool) {
	switch sqlType {
	case "bigint":
		number, err := strconv.ParseInt(text, 10, 64)
		return number, err == nil
	case "uuid":
		id, err := uuid.Parse(text)
		return id.String(), err == nil
	}
	return text, !strings.Contains(text, "\x00")
}

// DamagedCursor is the refusal of a cursor that does not fit its query's order.
func DamagedCursor() error {
	return fault.InvalidQuery.Errorf("the cursor is damaged").
		WithRepair("pass it exactly as it came, or start again without it")
}
