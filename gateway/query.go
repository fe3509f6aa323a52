package gateway

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// query is Directus's query object.
type query struct {
	Fields    []string          `json:"fields,omitempty" mcp:"commas" description:"Such as *, path, parent.name."`
	Filter    map[string]any    `json:"filter,omitempty"`
	Search    string            `json:"search,omitempty" description:"In name, description and tags."`
	Sort      []string          `json:"sort,omitempty" mcp:"commas" description:"Fields; -name descends."`
	Limit     *int64            `json:"limit" description:"Default 100; -1 for all."`
	Offset    int64             `json:"offset,omitempty"`
	Page      int64             `json:"page,omitempty"`
	Cursor    string            `json:"cursor,omitempty" description:"The last next_cursor."`
	Aggregate aggregate         `json:"aggregate,omitzero"`
	GroupBy   []string          `json:"groupBy,omitempty" mcp:"commas"`
	Alias     map[string]string `json:"alias,omitempty" description:"New name to field."`
	Deep      map[string]any    `json:"deep,omitempty" description:"{parent:{_filter}} limits expanded parents."`

	// These mean nothing for folders, in Directus too.
	Export     string `json:"export,omitempty" mcp:"hidden"`
	Version    string `json:"version,omitempty" mcp:"hidden"`
	VersionRaw bool   `json:"versionRaw,omitempty" mcp:"hidden"`
	Backlink   bool   `json:"backlink,omitempty" mcp:"hidden"`
}

// defaultPage is the service's page size, from which a page number without a limit counts.
const defaultPage = 100

// tests reports whether the query chooses folders by what they hold.
func (q *query) tests() bool { return len(q.Filter) > 0 || strings.TrimSpace(q.Search) != "" }

// cuts reports whether paging would leave some of n folders out.
func (q *query) cuts(n int) bool {
	return q.Offset > 0 || q.Page > 1 || (q.Limit != nil && *q.Limit >= 0 && *q.Limit < int64(n))
}

func (q *query) aggregates() bool { return q.Aggregate.given() || len(q.GroupBy) > 0 }

// selection translates the parts that say which folders, in what order.
func (q *query) selection(call *Call) (_ *folderv1.Query, err error) {
	s := &folderv1.Query{Search: strings.TrimSpace(q.Search), Offset: q.Offset}
	size := int64(defaultPage)
	if q.Limit != nil {
		size = *q.Limit
		s.Limit = new(int32(size))
	}
	switch {
	case size < -1:
		return nil, fault.InvalidQuery.Errorf("`limit` cannot be %d", size).WithRepair("send 0 or more, or -1 for all")
	case size > wire.MaxPage:
		return nil, fault.LimitExceeded.Errorf("`limit` is past the largest page, %d", wire.MaxPage).
			WithRepair("ask for less, and follow next_cursor")
	case q.Offset < 0 || q.Page < 0 || q.Page > math.MaxInt32:
		return nil, fault.InvalidQuery.Errorf("`offset` or `page` is out of range").
			WithRepair("offsets count from 0 and pages from 1")
	case q.Page > 0 && size >= 0:
		s.Offset, s.Limit = (q.Page-1)*size, new(int32(size))
	}
	if len(q.Filter) > 0 {
		if s.Filter, err = parseFilter(q.Filter, call.who.accountability.GetUser()); err != nil {
			return nil, err
		}
	}
	for _, key := range q.Sort {
		sort, err := parseSort(key)
		if err != nil {
			return nil, err
		}
		s.Sort = append(s.Sort, sort)
	}
	return s, nil
}

// parseSort reads name, -name, parent.name, count or -count.id.
func parseSort(key string) (_ *folderv1.Sort, err error) {
	sort := &folderv1.Sort{}
	key, sort.Descending = strings.CutPrefix(key, "-")
	first, rest, _ := strings.Cut(key, ".")
	if sort.Function = functions[first]; sort.GetFunction() != folderv1.Function_FUNCTION_UNSPECIFIED {
		if key = rest; key == "" || key == "*" {
			return sort, nil
		}
	}
	for ; strings.HasPrefix(key, "parent."); key = key[len("parent."):] {
		sort.ParentHops++
	}
	sort.Field, err = fieldNamed(key, "sort by (-name descends)")
	return sort, err
}

// fields are those that a query can test, sort and group by, under their names in JSON.
var fields = func() map[string]folderv1.Field {
	named := map[string]folderv1.Field{}
	for number := range folderv1.Field_name {
		if field := folderv1.Field(number); field != folderv1.Field_FIELD_UNSPECIFIED {
			named[word(field, "FIELD_")] = field
		}
	}
	return named
}()

// word spells an enum value as JSON does: FIELD_CREATED_AT is created_at.
func word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

// fieldNamed returns a field to sort, group or aggregate by, which tags cannot be.
func fieldNamed(name, purpose string) (folderv1.Field, error) {
	field, ok := fields[name]
	if !ok {
		return 0, noField(name, purpose, slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(field string) bool { return field == "tags" }))
	}
	return field, nil
}

func noField(name, purpose string, known []string) error {
	if slices.Contains(known, synonyms[name]) {
		known = []string{synonyms[name]}
	}
	slices.Sort(known)
	return fault.InvalidQuery.Errorf("there is no field %s to %s", fault.Quote(name), purpose).
		WithRepair("use %s", strings.Join(known, ", "))
}
