package directus

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/schema"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Shape is what a query's fields, alias and deep ask for: of the service, and in the result.
type Shape struct {
	Fields        []string
	ParentFilters []*folderv1.Filter
	columns       []column

	user     string
	expanded int // how many columns show a parent
}

// column is one key of a record.
type column struct {
	key, field string
	ifSet      bool     // left out when empty
	below      []string // for a parent that is shown as a record, its fields
	parent     []column // and then its columns
	only       []string // for metadata, the keys that were named; nil means all
}

// starFields are what * stands for.
var starFields = []string{"id", "name", "parent", "description", "tags", "metadata"}

// maxExpansions bounds a record, which aliases of parent would otherwise double at every level.
const maxExpansions = 32

// DefaultShape is that of a query which names no fields.
var DefaultShape, _ = (&Query{}).shapeFor("")

func (q *Query) shapes() bool { return len(q.Fields)+len(q.Alias)+len(q.Deep) > 0 }

// Shape translates fields, alias and deep. $CURRENT_USER stands for user.
func (q *Query) Shape(user string) (*Shape, error) {
	if !q.shapes() {
		return DefaultShape, nil
	}
	return q.shapeFor(user)
}

func (q *Query) shapeFor(user string) (_ *Shape, err error) {
	const most = 200
	if len(q.Fields)+len(q.Alias) > most {
		return nil, fault.LimitExceeded.Errorf("the query names more than the limit of %d fields and aliases", most).
			WithRepair("name each once")
	}
	s := &Shape{user: user}
	names := q.Fields
	if len(names) == 0 {
		names = []string{"*"}
	}
	if s.columns, err = s.level(names, q.Alias, q.Deep, 0); err != nil {
		return nil, err
	}
	slices.Sort(s.Fields)
	s.Fields = slices.Compact(s.Fields)
	if !slices.ContainsFunc(s.ParentFilters, func(f *folderv1.Filter) bool { return f.GetKind() != nil }) {
		s.ParentFilters = nil
	}
	return s, nil
}

// level makes the columns of a folder that lies so many hops up.
func (s *Shape) level(names []string, alias map[string]string, deep map[string]any, hops int) ([]column, error) {
	columns, err := columnsOf(names, alias)
	if err != nil {
		return nil, err
	}
	for key := range deep {
		if fieldOf(key, alias) != "parent" {
			return nil, fault.InvalidQuery.Errorf("`deep` names %s, which is not a relation", fault.Quote(key)).
				WithRepair("the only one is parent")
		}
	}
	prefix := strings.Repeat("parent.", hops)
	for i := range columns {
		switch c := &columns[i]; {
		case c.below != nil:
			if c.parent, err = s.expand(c.below, deep[c.key], hops); err != nil {
				return nil, err
			}
		case c.ifSet: // naming a field that is hidden from the caller would be refused
			s.Fields = append(s.Fields, prefix+"*")
		case c.field == "type":
			s.Fields = append(s.Fields, prefix+"id")
		default:
			s.Fields = append(s.Fields, prefix+c.field)
		}
	}
	return columns, nil
}

func fieldOf(key string, alias map[string]string) string {
	if field, ok := alias[key]; ok {
		return field
	}
	return key
}

// columnsOf sorts names such as *, name and parent.name by their first part.
func columnsOf(names []string, alias map[string]string) ([]column, error) {
	aliases := slices.Sorted(maps.Keys(alias))
	for _, key := range aliases {
		if key == "" || len(key) > 64 || strings.ContainsAny(key, ".*") {
			return nil, fault.InvalidQuery.Errorf("%s cannot be an alias", fault.Quote(key)).
				WithRepair("use up to 64 characters, without . or *")
		}
		if writers[alias[key]] == nil {
			return nil, noField(alias[key], "alias", showable())
		}
	}
	var columns []column
	for _, name := range names {
		first, rest, nested := strings.Cut(name, ".")
		keys := []string{first}
		if first == "*" {
			keys = slices.Concat(starFields, aliases)
		}
		for _, key := range keys {
			field := fieldOf(key, alias)
			if writers[field] == nil {
				return nil, noField(key, "show", showable())
			}
			if nested && field != "parent" && field != "metadata" && first != "*" {
				return nil, fault.InvalidQuery.Errorf("%s has no fields of its own", fault.Quote(key)).
					WithRepair("only parent and metadata have, like parent.name")
			}
			i := slices.IndexFunc(columns, func(c column) bool { return c.key == key })
			isNew := i < 0
			if isNew {
				i = len(columns)
				columns = append(columns, column{key: key, field: field, ifSet: key == field && isEmpty[field] != nil})
			}
			columns[i].ifSet = columns[i].ifSet && first == "*"
			oneKey := nested && field == "metadata" && first != "*" && rest != "*"
			if !oneKey {
				columns[i].only = nil
			} else if isNew || columns[i].only != nil {
				columns[i].only = append(columns[i].only, rest)
			}
			if nested && field == "parent" {
				columns[i].below = append(columns[i].below, rest)
			}
		}
	}
	return columns, nil
}

// deepOptions are the keys of a deep object that start with an underscore.
type deepOptions struct {
	Filter map[string]any    `json:"_filter,omitempty"`
	Search string            `json:"_search,omitempty"`
	Alias  map[string]string `json:"_alias,omitempty"`
	// A folder has one parent, so there is nothing to order or page.
	Sort   []string `json:"_sort,omitempty" mcp:"commas"`
	Limit  int64    `json:"_limit,omitempty"`
	Offset int64    `json:"_offset,omitempty"`
	Page   int64    `json:"_page,omitempty"`
}

var deepSchema, _ = schema.Of(reflect.TypeFor[deepOptions]())

// expand makes the columns of the parent of a folder that lies so many hops up.
func (s *Shape) expand(names []string, deep any, hops int) ([]column, error) {
	if hops == wire.MaxParentHops {
		return nil, errTooManyHops()
	}
	s.expanded++
	if s.expanded > maxExpansions {
		return nil, fault.LimitExceeded.Errorf("a record would hold more than the limit of %d parents", maxExpansions).
			WithRepair("use fewer aliases of parent")
	}
	options, further, err := splitDeep(deep)
	if err != nil {
		return nil, err
	}
	tests := []any{options.Filter}
	if options.Search != "" {
		tests = append(tests, map[string]any{"name": map[string]any{"_icontains": options.Search}})
	}
	filter, err := parseFilter(map[string]any{"_and": tests}, s.user)
	switch {
	case err != nil:
		return nil, err
	case hops == len(s.ParentFilters):
		s.ParentFilters = append(s.ParentFilters, filter)
	case !proto.Equal(filter, s.ParentFilters[hops]):
		return nil, fault.InvalidQuery.Errorf("`deep` filters two names for the same parent differently").
			WithRepair("give both one filter, or make two reads")
	}
	return s.level(names, options.Alias, further, hops+1)
}

// splitDeep splits a deep object into its own options and the relations beyond it.
func splitDeep(deep any) (options deepOptions, further map[string]any, err error) {
	object, ok := deep.(map[string]any)
	if !ok && deep != nil {
		return options, nil, fault.InvalidQuery.Errorf("`deep` cannot hold %s", jsonvalue.Describe(deep)).
			WithRepair("send it like {\"parent\": {\"_filter\": {...}}}")
	}
	own, further := maps.Clone(object), maps.Clone(object)
	maps.DeleteFunc(own, func(key string, _ any) bool { return !strings.HasPrefix(key, "_") })
	maps.DeleteFunc(further, func(key string, _ any) bool { return strings.HasPrefix(key, "_") })
	err = deepSchema.ReadPart(&options, own, "query", "deep", "parent")
	return options, further, err
}
