package gateway

import (
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type aggregate struct {
	Count         []string `json:"count,omitempty" mcp:"commas"`
	CountDistinct []string `json:"countDistinct,omitempty" mcp:"commas"`
	Min           []string `json:"min,omitempty" mcp:"commas"`
	Max           []string `json:"max,omitempty" mcp:"commas"`
}

func (a *aggregate) given() bool { return len(a.Count)+len(a.CountDistinct)+len(a.Min)+len(a.Max) > 0 }

var functions = map[string]folderv1.Function{
	"count":         folderv1.Function_FUNCTION_COUNT,
	"countDistinct": folderv1.Function_FUNCTION_COUNT_DISTINCT,
	"min":           folderv1.Function_FUNCTION_MIN,
	"max":           folderv1.Function_FUNCTION_MAX,
}

// grouping is what a query's aggregate and groupBy ask for: of the service, and in the result.
type grouping struct {
	by         []folderv1.Field
	aggregates []*folderv1.Aggregate // one for each field of each figure, in order
	keys       []string
	figures    []figure
}

type figure struct {
	function string
	fields   []string
}

func (q *query) grouping() (*grouping, error) {
	g := &grouping{keys: distinct(q.GroupBy)}
	for _, name := range g.keys {
		field, err := fieldNamed(name, "group by")
		if err != nil {
			return nil, err
		}
		g.by = append(g.by, field)
	}
	a := &q.Aggregate
	for _, f := range []figure{{"count", a.Count}, {"countDistinct", a.CountDistinct}, {"min", a.Min}, {"max", a.Max}} {
		if f.fields = distinct(f.fields); len(f.fields) > 0 {
			g.figures = append(g.figures, f)
		}
		for _, name := range f.fields {
			one := &folderv1.Aggregate{Function: functions[f.function]}
			var err error
			if name != "*" {
				one.Field, err = fieldNamed(name, "aggregate")
			} else if f.function != "count" || len(f.fields) > 1 {
				err = fault.InvalidQuery.Errorf("* can only stand alone in `count`").WithRepair("name a field, such as id")
			}
			if err != nil {
				return nil, err
			}
			g.aggregates = append(g.aggregates, one)
		}
	}
	return g, nil
}

func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// rows writes groups as Directus does: {"parent": ..., "count": "3", "min": {"name": ...}}.
func (g *grouping) rows(groups []*folderv1.Group) encoded {
	return appendList(nil, groups, func(b []byte, group *folderv1.Group) []byte {
		b = append(b, '{')
		for i, key := range g.keys {
			b = appendValue(appendKey(appendComma(b), key), group.GetKeys()[i])
		}
		values := group.GetValues()
		for _, f := range g.figures {
			b = f.appendTo(appendKey(appendComma(b), f.function), values)
			values = values[len(f.fields):]
		}
		return append(b, '}')
	})
}

func (f figure) appendTo(b []byte, values []*folderv1.Value) []byte {
	write := appendValue
	if f.function == "count" || f.function == "countDistinct" {
		write = func(b []byte, v *folderv1.Value) []byte { return appendText(b, strconv.FormatInt(v.GetNumber(), 10)) }
	}
	if f.fields[0] == "*" {
		return write(b, values[0])
	}
	b = append(b, '{')
	for i, field := range f.fields {
		b = write(appendKey(appendComma(b), field), values[i])
	}
	return append(b, '}')
}

func appendValue(b []byte, value *folderv1.Value) []byte {
	switch kind := value.GetKind().(type) {
	case *folderv1.Value_Text:
		return appendText(b, kind.Text)
	case *folderv1.Value_Number:
		return strconv.AppendInt(b, kind.Number, 10)
	}
	return appendTime(b, value.GetTime())
}
