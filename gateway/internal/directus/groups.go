package directus

import (
	"strconv"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Aggregate lists the fields over which to compute each function.
type Aggregate struct {
	Count         []string `json:"count,omitempty" mcp:"commas"`
	CountDistinct []string `json:"countDistinct,omitempty" mcp:"commas"`
	Min           []string `json:"min,omitempty" mcp:"commas"`
	Max           []string `json:"max,omitempty" mcp:"commas"`
}

// Given reports whether any function has a field.
func (a *Aggregate) Given() bool { return len(a.Count)+len(a.CountDistinct)+len(a.Min)+len(a.Max) > 0 }

var functions = map[string]folderv1.Function{
	"count":         folderv1.Function_FUNCTION_COUNT,
	"countDistinct": folderv1.Function_FUNCTION_COUNT_DISTINCT,
	"min":           folderv1.Function_FUNCTION_MIN,
	"max":           folderv1.Function_FUNCTION_MAX,
}

// Grouping is what a query's aggregate and groupBy ask for: of the service, and in the result.
type Grouping struct {
	By         []folderv1.Field
	Aggregates []*folderv1.Aggregate // one for each field of each call, in order
	keys       []string
	calls      []functionCall
}

// functionCall is one entry of aggregate, such as "min": ["name", "depth"].
type functionCall struct {
	function string
	fields   []string
}

// Grouping translates aggregate and groupBy.
func (q *Query) Grouping() (*Grouping, error) {
	g := &Grouping{keys: lists.Distinct(q.GroupBy)}
	for _, name := range g.keys {
		field, err := fieldNamed(name, "group by")
		if err != nil {
			return nil, err
		}
		g.By = append(g.By, field)
	}
	a := &q.Aggregate
	calls := []functionCall{{"count", a.Count}, {"countDistinct", a.CountDistinct}, {"min", a.Min}, {"max", a.Max}}
	for _, f := range calls {
		f.fields = lists.Distinct(f.fields)
		if len(f.fields) > 0 {
			g.calls = append(g.calls, f)
		}
		for _, name := range f.fields {
			one := &folderv1.Aggregate{Function: functions[f.function]}
			var err error
			if name != "*" {
				one.Field, err = fieldNamed(name, "aggregate")
			} else if f.function != "count" || len(f.fields) > 1 {
				err = fault.InvalidQuery.Errorf("* can only stand alone in `count`").
					WithRepair("name a field, such as id")
			}
			if err != nil {
				return nil, err
			}
			g.Aggregates = append(g.Aggregates, one)
		}
	}
	return g, nil
}

// Rows writes groups as Directus does: {"parent": ..., "count": "3", "min": {"name": ...}}.
func (g *Grouping) Rows(groups []*folderv1.Group) jsonvalue.Encoded {
	return jsonvalue.AppendList(nil, groups, func(b []byte, group *folderv1.Group) []byte {
		b = append(b, '{')
		for i, key := range g.keys {
			b = appendValue(jsonvalue.AppendKey(b, key), group.GetKeys()[i])
		}
		values := group.GetValues()
		for _, f := range g.calls {
			b = f.appendTo(jsonvalue.AppendKey(b, f.function), values)
			values = values[len(f.fields):]
		}
		return append(b, '}')
	})
}

func (f functionCall) appendTo(b []byte, values []*folderv1.Value) []byte {
	write := appendValue
	if f.function == "count" || f.function == "countDistinct" {
		write = func(b []byte, v *folderv1.Value) []byte {
			return jsonvalue.AppendString(b, strconv.FormatInt(v.GetNumber(), 10))
		}
	}
	if f.fields[0] == "*" {
		return write(b, values[0])
	}
	b = append(b, '{')
	for i, field := range f.fields {
		b = write(jsonvalue.AppendKey(b, field), values[i])
	}
	return append(b, '}')
}

func appendValue(b []byte, value *folderv1.Value) []byte {
	switch kind := value.GetKind().(type) {
	case *folderv1.Value_Text:
		return jsonvalue.AppendString(b, kind.Text)
	case *folderv1.Value_Number:
		return strconv.AppendInt(b, kind.Number, 10)
	}
	return appendTime(b, value.GetTime())
}
