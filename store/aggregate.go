package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Aggregate groups the folders that q selects. Each row has the values of groupBy, then those of
// aggregates, as text or nil. There is one row more than q.Limit if another page follows.
func (tx *Tx) Aggregate(q *Query, groupBy []folderv1.Field, aggregates []*folderv1.Aggregate) ([][]*string, error) {
	c, f := &compiler{builder: tx.builder(), tx: tx, query: q}, &source{name: "f"}
	where, err := tx.where(c, f)
	if err != nil {
		return nil, err
	}
	g := &grouping{compiler: c, source: f, inner: []string{"1 AS one"}, fields: map[folderv1.Field]operand{}}

	var selected, grouped []string
	var keys []sortKey
	for _, sort := range q.Sort {
		if sort.GetFunction() == folderv1.Function_FUNCTION_UNSPECIFIED {
			keys = append(keys, sortKeys(g.field(sort.GetField()), sort.GetDescending())...)
		} else {
			expr := g.aggregateExpr(sort.GetFunction(), sort.GetField())
			keys = append(keys, sortKey{expr: expr, nullable: true, descending: sort.GetDescending()})
		}
	}
	for _, field := range groupBy {
		selected = append(selected, "CAST("+g.field(field).value+" AS text)")
		for _, key := range sortKeys(g.field(field), false) {
			keys, grouped = append(keys, key), append(grouped, key.expr)
		}
	}
	for _, a := range aggregates {
		expr := g.aggregateExpr(a.GetFunction(), a.GetField())
		isExtreme := a.GetFunction() == folderv1.Function_FUNCTION_MIN || a.GetFunction() == folderv1.Function_FUNCTION_MAX
		if isExtreme && g.field(a.GetField()).folded != "" { // Drop the folded form that it was ordered by.
			expr = fmt.Sprintf("substr(%[1]s, %[2]s(%[1]s, %[3]s(1)) + 1)", expr, g.dialect.strpos, g.dialect.chr)
		}
		selected = append(selected, "CAST("+expr+" AS text)")
	}
	sql := "SELECT " + strings.Join(selected, ", ") +
		" FROM (SELECT " + strings.Join(g.inner, ", ") + " FROM " + c.from(f) + " WHERE " + where + ") g"
	if grouped != nil {
		sql += " GROUP BY " + strings.Join(grouped, ", ") + orderBy(keys)
	}

	var result [][]*string
	var textBytes int
	err = tx.query(c.unprepared(sql+c.window(), func(row scanner) error {
		values, dest := make([]*string, len(selected)), make([]any, len(selected))
		for i := range values {
			dest[i] = &values[i]
		}
		result = append(result, values)
		if err := row.Scan(dest...); err != nil {
			return err
		}
		bytes := 0
		for _, value := range values {
			if value != nil {
				bytes += len(*value)
			}
		}
		textBytes += bytes
		if textBytes > wire.MaxReplyBytes {
			return wire.ReplyTooLarge()
		}
		const perValue = 150 // as a string here, and as a message in the reply
		return tx.keep(3*bytes + perValue*len(values))
	}))
	return result, err
}

// A grouping computes each field once, in an inner SELECT, for the outer one to refer to.
type grouping struct {
	*compiler
	source *source
	inner  []string
	fields map[folderv1.Field]operand
}

func (g *grouping) field(field folderv1.Field) operand {
	o, seen := g.fields[field]
	if seen {
		return o
	}
	o = g.ordered(g.source, ownField(field))
	for _, expr := range []*string{&o.value, &o.folded} {
		if *expr != "" {
			name := "g" + strconv.Itoa(len(g.inner))
			// Unqualified, ORDER BY would take the name for the output column, which is text.
			g.inner, *expr = append(g.inner, *expr+" AS "+name), "g."+name
		}
	}
	g.fields[field] = o
	return o
}

// aggregateExpr returns an aggregate as SQL. The minimum or maximum of a text is its folded form, a
// separator and its exact form, which orders as a sort does.
func (g *grouping) aggregateExpr(function folderv1.Function, field folderv1.Field) string {
	if field == folderv1.Field_FIELD_UNSPECIFIED {
		return "count(*)"
	}
	o := g.field(field)
	switch function {
	case folderv1.Function_FUNCTION_COUNT:
		return "count(" + o.value + ")"
	case folderv1.Function_FUNCTION_COUNT_DISTINCT:
		return "count(DISTINCT " + o.value + ")"
	}
	value := o.value
	if o.folded != "" {
		value = fmt.Sprintf("replace(%[1]s, %[3]s(1), %[3]s(2)) || %[3]s(1) || %[2]s", o.folded, o.value, g.dialect.chr)
	} else if o.sqlType == "uuid" {
		value = fmt.Sprintf(g.dialect.comparableID, value)
	}
	if function == folderv1.Function_FUNCTION_MIN {
		return "min(" + value + ")"
	}
	return "max(" + value + ")"
}
