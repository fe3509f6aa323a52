package server

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
)

// explainJSON says which field of a request has the wrong form, and what the right one is. The decoder
// itself names only the token at which it stopped. For any other mistake, explainJSON returns nil.
func explainJSON(data []byte, message protoreflect.MessageDescriptor) error {
	var request map[string]any
	if json.Unmarshal(data, &request) != nil {
		return nil
	}
	return explainObject("", request, message)
}

func explainObject(prefix string, object map[string]any, message protoreflect.MessageDescriptor) error {
	fields := message.Fields()
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field := fields.ByJSONName(name)
		if field == nil {
			field = fields.ByTextName(name)
		}
		if field == nil {
			return fault.InvalidPayload.Errorf("unknown field %s", fault.Quote(prefix+name)).
				WithRepair("%s has %s", message.Name(),
					nameList(fields.Len(), func(i int) string { return fields.Get(i).JSONName() }))
		}
		if err := explainField(prefix+name, object[name], field); err != nil {
			return err
		}
	}
	return nil
}

func explainField(path string, value any, field protoreflect.FieldDescriptor) error {
	items, isList := value.([]any)
	_, isObject := value.(map[string]any)
	switch {
	case value == nil, field.IsMap() && isObject:
		return nil
	case field.IsMap():
		return wrongForm(path, "an object", `{"key": `+sample(field.MapValue())+"}")
	case !field.IsList():
		return explainValue(path, value, field)
	case !isList:
		return wrongForm(path, "a list", "["+sample(field)+"]")
	}
	for i, item := range items {
		if err := explainValue(fmt.Sprintf("%s[%d]", path, i), item, field); err != nil {
			return err
		}
	}
	return nil
}

func explainValue(path string, value any, field protoreflect.FieldDescriptor) error {
	object, isObject := value.(map[string]any)
	_, isList := value.([]any)
	text, isText := value.(string)
	switch {
	case isObjectField(field) && isObject:
		return explainObject(path+".", object, field.Message())
	case isObjectField(field):
		return wrongForm(path, "an object", sample(field))
	case isObject || isList:
		return wrongForm(path, "a single value", sample(field))
	case field.Enum() != nil && isText && field.Enum().Values().ByName(protoreflect.Name(text)) == nil:
		values := field.Enum().Values()
		names := nameList(values.Len()-1, func(i int) string { return string(values.Get(i + 1).Name()) })
		return fault.InvalidPayload.Errorf("%.300s cannot be %s", path, fault.Quote(text)).
			WithRepair("use one of %s", names)
	}
	return nil
}

// isObjectField leaves out timestamps and durations, which are messages that JSON writes as text.
func isObjectField(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().ParentFile().Package() != "google.protobuf"
}

func wrongForm(path, form, example string) error {
	return fault.InvalidPayload.Errorf("%.300s must be %s", path, form).WithRepair("write it like %s", example)
}

// sample shows the form of one value of a field. It spells out a message that only wraps a list.
func sample(field protoreflect.FieldDescriptor) string {
	switch {
	case isObjectField(field):
		if inner := field.Message().Fields(); inner.Len() == 1 && inner.Get(0).IsList() {
			return fmt.Sprintf("{%q: [...]}", inner.Get(0).JSONName())
		}
		return "{...}"
	case field.Kind() == protoreflect.BoolKind:
		return "true"
	case field.Kind() == protoreflect.StringKind, field.Enum() != nil, field.Message() != nil:
		return `"..."`
	}
	return "1"
}

func nameList(n int, name func(int) string) string {
	if n == 0 {
		return "no fields"
	}
	names := make([]string, n)
	for i := range names {
		names[i] = name(i)
	}
	return strings.Join(names, ", ")
}
