package directus

import (
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// parseFilter translates a Directus filter. Whether an operator fits a field is the service's to say.
func parseFilter(filter map[string]any, user string) (*folderv1.Filter, error) {
	return scope{user: user}.object(filter)
}

// FileFilter translates a filter on files. It returns nil for an empty one.
func FileFilter(filter map[string]any, user string) (*folderv1.Filter, error) {
	if len(filter) == 0 {
		return nil, nil
	}
	return scope{user: user, ofFiles: true}.object(filter)
}

// scope is a place in a filter.
type scope struct {
	user  string
	field string // whose operators are being read; empty where the keys are fields
	key   string // for the field metadata, the key whose value is tested
	hops  uint32 // how many parents up
	depth int
	// ofFiles says that the filter tests files, not folders.
	ofFiles bool
}

// object reads one level, all of whose entries must match.
func (s scope) object(object map[string]any) (*folderv1.Filter, error) {
	if len(object) == 0 && s.field != "" {
		return nil, fault.InvalidQuery.Errorf("the filter on `%s` has no operator", s.field).
			WithRepair("give it one, like {\"_eq\": ...}")
	}
	var all []*folderv1.Filter
	for _, key := range slices.Sorted(maps.Keys(object)) { // a retry with a request_id must send the same request
		filter, err := s.entry(key, object[key])
		if err != nil {
			return nil, err
		}
		all = append(all, filter)
	}
	return join("_and", all), nil
}

func (s scope) entry(key string, value any) (*folderv1.Filter, error) {
	switch isOperator := strings.HasPrefix(key, "_"); {
	case key == "_and" || key == "_or":
		return s.group(key, value)
	case s.field == "" && isOperator:
		return nil, fault.InvalidQuery.Errorf("%s is not a field, _and or _or", fault.Quote(key)).
			WithRepair("put an operator inside a field, like {\"name\": {\"_neq\": ...}}")
	case s.field == "":
		return s.test(key, value)
	case s.field == "children":
		return s.children(key, value)
	case s.field == "metadata" && s.key == "" && !isOperator:
		return s.test("metadata."+key, value)
	case s.field == "parent" && !isOperator:
		s.hops++
		if s.hops > wire.MaxParentHops {
			return nil, errTooManyHops()
		}
		return s.test(key, value)
	}
	return s.condition(key, value)
}

func errTooManyHops() error {
	return fault.LimitExceeded.Errorf("the query goes up more than the limit of %d parents", wire.MaxParentHops).
		WithRepair("use `path`, or _under")
}

func (s scope) deeper() (scope, error) {
	s.depth++
	if s.depth > wire.MaxFilterDepth {
		return s, fault.LimitExceeded.Errorf("the filter is nested deeper than the limit of %d", wire.MaxFilterDepth).
			WithRepair("flatten it")
	}
	return s, nil
}

func (s scope) group(key string, value any) (*folderv1.Filter, error) {
	s, err := s.deeper()
	if err != nil {
		return nil, err
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fault.InvalidQuery.Errorf("%s cannot be %s", key, jsonvalue.Describe(value)).
			WithRepair("send an array of filters")
	}
	if len(list) > wire.MaxConditions {
		return nil, fault.LimitExceeded.Errorf("the filter has more than the limit of %d conditions",
			wire.MaxConditions).
			WithRepair("put many values in one _in")
	}
	filters := make([]*folderv1.Filter, len(list))
	for i, item := range list {
		object, ok := item.(map[string]any)
		if !ok {
			return nil, fault.InvalidQuery.Errorf("%s cannot hold %s", key, jsonvalue.Describe(item)).
				WithRepair("send an array of filters")
		}
		if filters[i], err = s.object(object); err != nil {
			return nil, err
		}
	}
	return join(key, filters), nil
}

// join combines filters. None, under _or as well, is no test at all.
func join(key string, filters []*folderv1.Filter) *folderv1.Filter {
	switch {
	case len(filters) == 0:
		return &folderv1.Filter{}
	case len(filters) == 1:
		return filters[0]
	case key == "_or":
		return &folderv1.Filter{Kind: &folderv1.Filter_Any{Any: &folderv1.Filters{Filters: filters}}}
	}
	return &folderv1.Filter{Kind: &folderv1.Filter_All{All: &folderv1.Filters{Filters: filters}}}
}

// pseudoFields can be filtered on, though the service has no such Field.
var pseudoFields = []string{"children", "type"}

// test reads what a filter says about one field. A bare value stands for _eq.
func (s scope) test(field string, value any) (*folderv1.Filter, error) {
	if strings.ReplaceAll(field, " ", "") == "$FOLLOW(directus_folders,parent)" {
		field = "children"
	}
	field, s.key = cutMetadataKey(field)
	if _, ok := fileFields[field]; s.ofFiles && !ok {
		return nil, noField(field, "filter files by", slices.Collect(maps.Keys(fileFields)))
	}
	if _, ok := fields[field]; !ok && !s.ofFiles && !slices.Contains(pseudoFields, field) {
		if strings.HasPrefix(field, "parent.") {
			return nil, fault.InvalidQuery.Errorf("a filter has no dotted fields like %s", fault.Quote(field)).
				WithRepair("nest them: {\"parent\": {\"name\": ...}}")
		}
		return nil, noField(field, "filter by", append(fieldsExcept("natural_name", "merged_ids"), "children"))
	}
	s.field = field
	if object, ok := value.(map[string]any); ok {
		if field == "children" && len(object) > 0 &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(object)), isQuantifier) {
			return s.children("_some", object)
		}
		return s.object(object)
	}
	return s.entry("_eq", value)
}

func isQuantifier(key string) bool {
	return key == "_some" || key == "_none" || operators[key].Operator == folderv1.Operator_OPERATOR_NULL
}

func (s scope) children(key string, value any) (*folderv1.Filter, error) {
	children := &folderv1.Children{ParentHops: s.hops, None: key == "_none"}
	object, isObject := value.(map[string]any)
	switch op := operators[key]; {
	case op.Operator == folderv1.Operator_OPERATOR_NULL:
		wanted, err := truth(key, value)
		if err != nil {
			return nil, err
		}
		children.None = wanted != op.negate
	case isQuantifier(key) && isObject:
		child, err := scope{user: s.user, depth: s.depth}.deeper()
		if err != nil {
			return nil, err
		}
		if children.Filter, err = child.object(object); err != nil {
			return nil, err
		}
	default:
		return nil, fault.InvalidQuery.Errorf("`children` takes _some or _none with a filter").
			WithRepair("for no children at all, send {\"_none\": {}}")
	}
	return &folderv1.Filter{Kind: &folderv1.Filter_Children{Children: children}}, nil
}
