package directus

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type operator struct {
	folderv1.Operator
	negate, ignoreCase bool
	list               bool // takes several values
}

var operators = func() map[string]operator {
	all := map[string]operator{
		"_lt":    {Operator: folderv1.Operator_OPERATOR_LESS},
		"_lte":   {Operator: folderv1.Operator_OPERATOR_LESS_OR_EQUAL},
		"_gt":    {Operator: folderv1.Operator_OPERATOR_GREATER},
		"_gte":   {Operator: folderv1.Operator_OPERATOR_GREATER_OR_EQUAL},
		"_under": {Operator: folderv1.Operator_OPERATOR_UNDER},
		"_words": {Operator: folderv1.Operator_OPERATOR_WORDS},
	}
	withInverse := func(name string, op operator) {
		all["_"+name] = op
		op.negate = true
		all["_n"+name] = op
	}
	withInverse("in", operator{Operator: folderv1.Operator_OPERATOR_IN, list: true})
	withInverse("between", operator{Operator: folderv1.Operator_OPERATOR_BETWEEN, list: true})
	withInverse("glob", operator{Operator: folderv1.Operator_OPERATOR_GLOB})
	withInverse("null", operator{Operator: folderv1.Operator_OPERATOR_NULL})
	withInverse("empty", operator{Operator: folderv1.Operator_OPERATOR_NULL})
	for name, op := range map[string]folderv1.Operator{
		"eq":          folderv1.Operator_OPERATOR_IN,
		"contains":    folderv1.Operator_OPERATOR_CONTAINS,
		"starts_with": folderv1.Operator_OPERATOR_STARTS_WITH,
		"ends_with":   folderv1.Operator_OPERATOR_ENDS_WITH,
	} {
		withInverse(name, operator{Operator: op})
		withInverse("i"+name, operator{Operator: op, ignoreCase: true})
	}
	return all
}()

// valueType says which of a condition's lists takes a field's values.
type valueType int

const (
	textValue valueType = iota
	keyValue
	numberValue
	timeValue
)

var valueTypes = map[string]valueType{
	"id": keyValue, "parent": keyValue, "path": keyValue,
	"version": numberValue, "depth": numberValue, "child_count": numberValue, "holds": numberValue,
	"descendant_count": numberValue, "total_holds": numberValue, "size": numberValue,
	"created_at": timeValue, "updated_at": timeValue, "last_activity": timeValue,
}

// valueType returns the type of the field in scope. A file's id is any text.
func (s scope) valueType() valueType {
	if s.ofFiles && s.field == "id" {
		return textValue
	}
	return valueTypes[s.field]
}

// condition reads one operator of the field in scope.
func (s scope) condition(name string, value any) (*folderv1.Filter, error) {
	op, ok := operators[name]
	if !ok {
		return nil, fault.InvalidQuery.Errorf("there is no operator %s for `%s`", fault.Quote(name), s.field).
			WithRepair("use %s", strings.Join(slices.Sorted(maps.Keys(operators)), ", "))
	}
	kind := s.valueType()
	if kind == keyValue && (op.ignoreCase || strings.HasSuffix(name, "empty")) {
		return nil, fault.InvalidQuery.Errorf("%s is for text, which `%s` is not", name, s.field).
			WithRepair("use _eq, _in or _null")
	}
	c := &folderv1.Condition{
		Field:      fields[s.field],
		Key:        s.key,
		ParentHops: s.hops,
		Operator:   op.Operator,
		Negate:     op.negate,
		IgnoreCase: op.ignoreCase,
	}
	if s.ofFiles {
		c.Field = fileFields[s.field]
	}
	if s.field == "path" && op.Operator != folderv1.Operator_OPERATOR_GLOB {
		if strings.HasSuffix(name, "contains") || strings.HasSuffix(name, "_with") {
			return nil, fault.InvalidQuery.Errorf("%s cannot look into `path`", name).
				WithRepair("use _under for all below a folder, _glob for a pattern like /A/*/B*, or test `name`")
		}
		c.Field = folderv1.Field_FIELD_ID
	}
	// A folder may be called "null", so that word is null only where no text is expected.
	isNull := func(value any) bool { return value == nil || (kind != textValue && value == "null") }

	var values []any
	switch {
	case op.Operator == folderv1.Operator_OPERATOR_NULL:
		wanted, err := truth(name, value)
		if err != nil {
			return nil, err
		}
		c.Negate = op.negate == wanted
	case op.Operator == folderv1.Operator_OPERATOR_IN && !op.list && isNull(value):
		c.Operator = folderv1.Operator_OPERATOR_NULL
		c.IgnoreCase = false
	case op.Operator == folderv1.Operator_OPERATOR_IN && op.list:
		values = listOf(value, kind)
		if op.negate && slices.ContainsFunc(values, isNull) {
			return constant(false), nil // as in SQL, nothing is known to differ from null
		}
		values = slices.DeleteFunc(slices.Clone(values), isNull)
	case op.list:
		// One condition cannot hold both a time and a distance from now, so each end gets its own.
		values = listOf(value, kind)
		if kind == timeValue && len(values) == 2 {
			if op.negate {
				return s.group("_or", []any{map[string]any{"_lt": values[0]}, map[string]any{"_gt": values[1]}})
			}
			return s.object(map[string]any{"_gte": values[0], "_lte": values[1]})
		}
	default:
		values = []any{value}
	}
	for _, value := range values {
		if err := s.add(c, name, value); err != nil {
			return nil, err
		}
	}
	if s.field == "type" && !s.ofFiles { // the column of Directus 12, in which every folder here has "files"
		if c.GetOperator() != folderv1.Operator_OPERATOR_IN {
			return nil, fault.InvalidQuery.Errorf("`type` is always \"files\"").
				WithRepair("leave it out of the filter, or use folder_files to find files by their type")
		}
		return constant(slices.Contains(c.GetTexts(), "files") != c.GetNegate()), nil
	}
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: c}}, nil
}

func constant(matches bool) *folderv1.Filter {
	if matches {
		return &folderv1.Filter{}
	}
	none := &folderv1.Condition{Field: folderv1.Field_FIELD_ID, Operator: folderv1.Operator_OPERATOR_IN}
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: none}}
}

func truth(operator string, value any) (bool, error) {
	switch value {
	case true, "true", nil, "":
		return true, nil
	case false, "false":
		return false, nil
	}
	return false, fault.InvalidQuery.Errorf("%s cannot be %s", operator, jsonvalue.Describe(value)).
		WithRepair("send true or false")
}

// listOf takes an array, one value alone, or a string with commas between the values.
func listOf(value any, kind valueType) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	text, isText := value.(string)
	if !isText || (kind == keyValue && folderpath.Is(text)) {
		return []any{value}
	}
	var list []any
	for part := range strings.SplitSeq(text, ",") {
		if kind != textValue {
			part = strings.TrimSpace(part)
		}
		list = append(list, part)
	}
	return list
}

// add puts a value in the list that fits the field.
func (s scope) add(c *folderv1.Condition, operator string, value any) error {
	unfit := func(wanted string) error {
		return fault.InvalidQuery.Errorf("%s on `%s` cannot take %s", operator, s.field, jsonvalue.Describe(value)).
			WithRepair("send %s", wanted)
	}
	var text string
	switch value := value.(type) {
	case string:
		text = value
	case json.Number:
		text = string(value)
	case bool:
		text = strconv.FormatBool(value)
	default:
		if s.field == "tags" {
			return unfit("one tag, and join several such tests with _and or _or")
		}
		return unfit("one string or number, or several in an array with _in")
	}
	switch s.valueType() {
	case numberValue:
		whole, isWhole := jsonvalue.Integer(json.Number(text))
		n, err := whole.Int64()
		if !isWhole || err != nil {
			return unfit("a whole number")
		}
		c.Numbers = append(c.Numbers, n)
	case timeValue:
		if distance, ok := parseFromNow(text); ok {
			c.FromNow = append(c.FromNow, durationpb.New(distance))
		} else if t, ok := parseTime(text); ok {
			c.Times = append(c.Times, timestamppb.New(t))
		} else {
			return unfit("a time like 2026-01-31T09:00:00Z, a date, $NOW or $NOW(-7 days)")
		}
	case keyValue:
		if s.field == "path" && !folderpath.Is(text) {
			return unfit(`a path that starts with "/"`)
		}
		c.Texts = append(c.Texts, text)
	case textValue:
		if text == "$CURRENT_USER" {
			text = s.user
		}
		c.Texts = append(c.Texts, text)
	}
	return nil
}
