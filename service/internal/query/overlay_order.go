package query

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// A column has one key of an order for each row.
type column struct {
	values     []datum
	isNumber   bool
	descending bool
}

func compareRows(columns []column, a, b int) int {
	for _, c := range columns {
		if order := c.compare(c.values[a], c.values[b]); order != 0 {
			return order
		}
	}
	return 0
}

func (c column) compare(a, b datum) int {
	if c.descending {
		return b.compare(a)
	}
	return a.compare(b)
}

// columns returns the keys by which a field sorts and groups. A text has its folded form first, and the last
// key is the value itself. An empty text is null.
func (e *evaluator) columns(folders []*folder.Folder, sort *folderv1.Sort) ([]column, error) {
	subjects, err := e.ancestors(folders, sort.GetParentHops())
	if err != nil {
		return nil, err
	}
	values, err := e.values(subjects, sort.GetField(), sort.GetKey())
	if err != nil {
		return nil, err
	}
	field := folder.FieldOf(sort.GetField())
	exact := column{values: values, isNumber: field.Intersects(folder.NumberFields | folder.TimeFields),
		descending: sort.GetDescending()}
	fold := caseFolder(sort.GetField())
	if fold == nil {
		return []column{exact}, nil
	}
	folded := column{values: make([]datum, len(values)), descending: sort.GetDescending()}
	for i := range values {
		if values[i].text == "" && field.Intersects(folder.FieldDescription|folder.FieldMetadata) {
			values[i] = null
		}
		folded.values[i] = datum{text: fold(values[i].text), null: values[i].null}
	}
	return []column{folded, exact}, nil
}

// page sorts the matches, and returns those of the query's page.
func (e *evaluator) page(matches []*folder.Folder) (page store.Page, err error) {
	q := e.query
	var columns []column
	for _, sort := range append(slices.Clip(q.Sort), &folderv1.Sort{Field: folderv1.Field_FIELD_ID}) {
		more, err := e.columns(matches, sort)
		if err != nil {
			return page, err
		}
		columns = append(columns, more...)
		if sort.GetField() == folderv1.Field_FIELD_ID && sort.GetParentHops() == 0 {
			break
		}
	}
	rows, err := rowsAfter(columns, len(matches), q.After)
	if err != nil {
		return page, err
	}
	slices.SortFunc(rows, func(a, b int) int { return compareRows(columns, a, b) })
	rows = rows[min(int64(len(rows)), q.Offset):]
	if int64(len(rows)) > q.Limit {
		rows = rows[:q.Limit]
		if q.Limit > 0 {
			page.Next = lists.Map(columns, func(c column) *string { return c.values[rows[len(rows)-1]].asText() })
		}
	}
	page.Folders = lists.Map(rows, func(row int) *folder.Folder { return matches[row] })
	return page, nil
}

// rowsAfter returns those of so many rows that come after a cursor, which may be nil.
func rowsAfter(columns []column, count int, cursor store.Cursor) (rows []int, err error) {
	if cursor != nil && len(cursor) != len(columns) {
		return nil, store.DamagedCursor()
	}
	for i, text := range cursor { // The cursor becomes one more row.
		value := null
		if text != nil && columns[i].isNumber {
			number, err := strconv.ParseInt(*text, 10, 64)
			if err != nil {
				return nil, store.DamagedCursor()
			}
			value = numberDatum(number)
		} else if text != nil {
			value = datum{text: *text}
		}
		columns[i].values = append(columns[i].values, value)
	}
	for row := range count {
		if cursor == nil || compareRows(columns, row, count) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// groups returns the rows of an aggregation, as store.Tx.Aggregate does.
func (e *evaluator) groups(
	matches []*folder.Folder, groupBy []folderv1.Field, aggregates []*folderv1.Aggregate,
) ([][]*string, error) {
	g := &grouping{fields: map[folderv1.Field][]column{}}
	needed := slices.Concat(groupBy, lists.Map(aggregates, (*folderv1.Aggregate).GetField),
		lists.Map(e.query.Sort, (*folderv1.Sort).GetField))
	for _, field := range lists.Distinct(needed) {
		var err error
		if g.fields[field], err = e.columns(matches,
			&folderv1.Sort{Field: cmp.Or(field, folderv1.Field_FIELD_ID)}); err != nil {
			return nil, err
		}
	}
	g.divide(len(matches), groupBy)
	var order, shown []column
	for _, sort := range e.query.Sort {
		for _, c := range g.apply(sort.GetFunction(), sort.GetField()) {
			c.descending = sort.GetDescending()
			order = append(order, c)
		}
	}
	show := func(function folderv1.Function, field folderv1.Field) {
		columns := g.apply(function, field)
		shown = append(shown, columns[len(columns)-1])
	}
	for _, field := range groupBy {
		show(folderv1.Function_FUNCTION_UNSPECIFIED, field)
	}
	for _, a := range aggregates {
		show(a.GetFunction(), a.GetField())
	}
	groups, _ := rowsAfter(nil, len(g.members), nil)
	slices.SortStableFunc(groups, func(a, b int) int { return compareRows(order, a, b) })
	groups = groups[min(int64(len(groups)), e.query.Offset):]
	return lists.Map(groups[:min(int64(len(groups)), e.query.Limit+1)], func(group int) []*string {
		return lists.Map(shown, func(c column) *string { return c.values[group].asText() })
	}), nil
}

// A grouping divides rows into groups.
type grouping struct {
	fields map[folderv1.Field][]column
	// members has the rows of each group. The groups are in the order of their keys.
	members [][]int
}

func (g *grouping) divide(count int, groupBy []folderv1.Field) {
	rows, _ := rowsAfter(nil, count, nil)
	if len(groupBy) == 0 {
		g.members = [][]int{rows}
		return
	}
	var keys []column
	for _, field := range groupBy {
		keys = append(keys, g.fields[field]...)
	}
	slices.SortFunc(rows, func(a, b int) int { return compareRows(keys, a, b) })
	for i, row := range rows {
		if i == 0 || compareRows(keys, rows[i-1], row) != 0 {
			g.members = append(g.members, nil)
		}
		g.members[len(g.members)-1] = append(g.members[len(g.members)-1], row)
	}
}

// apply returns an aggregate of a field, as keys with a row for each group. Without a function, it returns
// the value that a group's members share.
func (g *grouping) apply(function folderv1.Function, field folderv1.Field) []column {
	keys := g.fields[field]
	exact := keys[len(keys)-1].values
	compare := func(a, b int) int { return compareRows(keys, a, b) }
	result := make([]column, len(keys))
	for _, rows := range g.members {
		rows = lists.Filter(rows, func(row int) bool { return !exact[row].null })
		slices.SortFunc(rows, compare)
		for i := range result {
			value := null
			switch {
			case function == folderv1.Function_FUNCTION_COUNT:
				value = numberDatum(int64(len(rows)))
			case function == folderv1.Function_FUNCTION_COUNT_DISTINCT:
				different := slices.CompactFunc(slices.Clone(rows), func(a, b int) bool { return compare(a, b) == 0 })
				value = numberDatum(int64(len(different)))
			case len(rows) > 0 && function == folderv1.Function_FUNCTION_MAX:
				value = keys[i].values[rows[len(rows)-1]]
			case len(rows) > 0:
				value = keys[i].values[rows[0]]
			}
			result[i].values = append(result[i].values, value)
		}
	}
	return result
}
