// Package directus translates Directus's query language and items into the service's typed
// requests, and writes the service's folders and groups as Directus's records.
package directus

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway/internal/schema"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Query is Directus's query object.
type Query struct {
	Fields    []string          `json:"fields,omitempty" mcp:"commas" description:"Such as *, path, parent.name."`
	Filter    map[string]any    `json:"filter,omitempty"`
	Search    string            `json:"search,omitempty" description:"In name, description and tags."`
	Sort      []string          `json:"sort,omitempty" mcp:"commas" description:"Fields, path or natural_name; -name descends."`
	Limit     *int64            `json:"limit" description:"Default 100; -1 for all."`
	Offset    int64             `json:"offset,omitempty" mcp:"hidden"`
	Page      int64             `json:"page,omitempty" mcp:"hidden"`
	Cursor    string            `json:"cursor,omitempty" mcp:"hidden"`
	Aggregate Aggregate         `json:"aggregate,omitzero"`
	GroupBy   []string          `json:"groupBy,omitempty" mcp:"commas"`
	Alias     map[string]string `json:"alias,omitempty" mcp:"hidden"`
	Deep      map[string]any    `json:"deep,omitempty" mcp:"hidden"`

	// These mean nothing for folders, in Directus too.
	Export     string `json:"export,omitempty" mcp:"hidden"`
	Version    string `json:"version,omitempty" mcp:"hidden"`
	VersionRaw bool   `json:"versionRaw,omitempty" mcp:"hidden"`
	Backlink   bool   `json:"backlink,omitempty" mcp:"hidden"`
}

// defaultPage is the service's page size, from which a page number without a limit counts.
const defaultPage = 100

// Filters reports whether the query has a filter or a search.
func (q *Query) Filters() bool { return len(q.Filter) > 0 || strings.TrimSpace(q.Search) != "" }

// Truncates reports whether paging would leave some of n folders out.
func (q *Query) Truncates(n int) bool {
	return q.Offset > 0 || q.Page > 1 || (q.Limit != nil && *q.Limit >= 0 && *q.Limit < int64(n))
}

// Groups reports whether the query asks for groups in place of folders.
func (q *Query) Groups() bool { return q.Aggregate.Given() || len(q.GroupBy) > 0 }

// Empty reports whether the query holds nothing but empty values.
func (q *Query) Empty() bool {
	return !q.Filters() && !q.Groups() && !q.shapes() &&
		len(q.Sort) == 0 && q.Limit == nil && q.Offset == 0 && q.Page == 0 && q.Cursor == ""
}

// Selection translates the parts that say which folders, and in what order. $CURRENT_USER stands for user.
func (q *Query) Selection(user string) (_ *folderv1.Query, err error) {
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
		s.Offset = (q.Page - 1) * size
		s.Limit = new(int32(size))
	}
	if len(q.Filter) > 0 {
		if s.Filter, err = parseFilter(q.Filter, user); err != nil {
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

// parseSort reads name, -name, parent.name, metadata.KEY, count or -count.id.
func parseSort(key string) (_ *folderv1.Sort, err error) {
	sort := &folderv1.Sort{}
	key, sort.Descending = strings.CutPrefix(key, "-")
	first, rest, _ := strings.Cut(key, ".")
	sort.Function = functions[first]
	if sort.GetFunction() != folderv1.Function_FUNCTION_UNSPECIFIED {
		if rest == "" || rest == "*" {
			return sort, nil
		}
		key = rest
	}
	for ; strings.HasPrefix(key, "parent."); key = key[len("parent."):] {
		sort.ParentHops++
	}
	key, sort.Key = cutMetadataKey(key)
	sort.Field, err = fieldNamed(key, "sort by (-name descends)")
	return sort, err
}

// cutMetadataKey splits "metadata.KEY" in two. Any other field comes back with no key.
func cutMetadataKey(name string) (field, key string) {
	if key, ok := strings.CutPrefix(name, "metadata."); ok {
		return "metadata", key
	}
	return name, ""
}

// fields are those that a query can test, sort and group by, under their names in JSON.
var fields = func() map[string]folderv1.Field {
	named := map[string]folderv1.Field{}
	for number := range folderv1.Field_name {
		field := folderv1.Field(number)
		if field != folderv1.Field_FIELD_UNSPECIFIED && !slices.Contains(onlyOfFiles, enum.Word(field)) {
			named[enum.Word(field)] = field
		}
	}
	return named
}()

// fileFields are those that a filter on files can test.
var fileFields = map[string]folderv1.Field{
	"id":         folderv1.Field_FIELD_ID,
	"name":       folderv1.Field_FIELD_NAME,
	"type":       folderv1.Field_FIELD_TYPE,
	"size":       folderv1.Field_FIELD_SIZE,
	"created_at": folderv1.Field_FIELD_CREATED_AT,
	"holder":     folderv1.Field_FIELD_HOLDER,
}

var onlyOfFiles = []string{"type", "size", "holder"}

// fieldNamed returns a field to sort, group or aggregate by. Whether it can serve for that is the service's to say.
func fieldNamed(name, purpose string) (folderv1.Field, error) {
	field, ok := fields[name]
	if !ok {
		return 0, noField(name, purpose, fieldsExcept("tags", "merged_ids"))
	}
	return field, nil
}

func fieldsExcept(unfit ...string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(field string) bool {
		return slices.Contains(unfit, field)
	})
}

func noField(name, purpose string, known []string) error {
	if slices.Contains(onlyOfFiles, name) {
		return fault.InvalidQuery.Errorf("only files have `%s`, so folders have no such field to %s", name, purpose).
			WithRepair("use folder_files, or `holds` for how many files a folder has")
	}
	if slices.Contains(known, schema.Synonym(name)) {
		known = []string{schema.Synonym(name)}
	}
	slices.Sort(known)
	return fault.InvalidQuery.Errorf("there is no field %s to %s", fault.Quote(name), purpose).
		WithRepair("use %s", strings.Join(known, ", "))
}
