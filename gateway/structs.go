package gateway

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// SchemaOf derives a schema from a struct, whose fields may be strings, numbers, booleans, types
// that marshal as text (time.Time), structs, and slices, maps and pointers of those. A
// map[string]any takes any object. A type with no portable schema is reported by Tool.Check.
//
// These tags apply:
//
//	json:"name,omitempty"  the name; a field is required unless it has omitempty or omitzero, or is a pointer
//	description:"..."      what a model should know
//	enum:"a,b"             the values that a string, or each string of a slice, may have
//	mcp:"hidden"           accepted, and not advertised
//	mcp:"brief"            advertised without the descriptions of its parts
//	mcp:"single"           one item alone will do for this slice
//	mcp:"commas"           "a,b" will do for ["a", "b"]
//	mcp:"null"             null and "" set this pointer to a zero value, in place of leaving it nil
func SchemaOf[T any]() Schema { return objectSchema(nodeOf(reflect.TypeFor[T](), nil)) }

func nodeOf(t reflect.Type, within []reflect.Type) (*node, error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%v contains itself, which no portable schema can say; use a flat type", t)
	}
	within = append(within, t)
	switch zero, pointer := reflect.Zero(t), reflect.PointerTo(t); {
	case t.Kind() == reflect.Pointer:
		return nodeOf(t.Elem(), within)
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &node{kind: "string"}, nil
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), t == reflect.TypeFor[[]byte](), t == reflect.TypeFor[json.Number]():
		// Their JSON does not follow from their Go type.
	case t.Kind() == reflect.String:
		return &node{kind: "string"}, nil
	case t.Kind() == reflect.Bool:
		return &node{kind: "boolean"}, nil
	case zero.CanInt(), zero.CanUint():
		return &node{kind: "integer"}, nil
	case zero.CanFloat():
		return &node{kind: "number"}, nil
	case t.Kind() == reflect.Slice:
		items, err := nodeOf(t.Elem(), within)
		return &node{kind: "array", items: items}, err
	case t == reflect.TypeFor[map[string]any]():
		return &node{kind: "object"}, nil
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]():
		values, err := nodeOf(t.Elem(), within)
		return &node{kind: "object", items: values}, err
	case t.Kind() == reflect.Struct:
		return structNode(t, within)
	}
	return nil, fmt.Errorf("%v has no portable schema; use a string, number, boolean, slice, struct or map[string]any", t)
}

func structNode(t reflect.Type, within []reflect.Type) (*node, error) {
	n := &node{kind: "object", closed: true}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		embedded := field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct
		if name == "-" || (!field.IsExported() && !embedded) {
			continue
		}
		child, err := nodeOf(field.Type, within)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		if embedded {
			for _, p := range child.properties {
				p.field = slices.Concat(field.Index, p.field)
				n.properties = append(n.properties, p)
			}
			continue
		}
		flags := strings.Split(field.Tag.Get("mcp"), ",")
		child.description = field.Tag.Get("description")
		child.single, child.commas, child.brief = slices.Contains(flags, "single"), slices.Contains(flags, "commas"), slices.Contains(flags, "brief")
		if enum, ok := field.Tag.Lookup("enum"); ok {
			text := cmp.Or(child.items, child)
			if text.kind != "string" {
				return nil, fmt.Errorf("field %s: an enum tag needs a string, or a slice of strings", field.Name)
			}
			for value := range strings.SplitSeq(enum, ",") {
				text.enum = append(text.enum, value)
			}
		}
		n.properties = append(n.properties, property{
			name: cmp.Or(name, field.Name), node: child, field: field.Index,
			required: !strings.Contains(options, "omit") && field.Type.Kind() != reflect.Pointer,
			hidden:   slices.Contains(flags, "hidden"), keepsNull: slices.Contains(flags, "null"),
		})
	}
	return n, nil
}

// bindStruct stores checked arguments in the struct from whose type n was derived. It spares a call
// the second decoding that encoding/json would need.
func (n *node) bindStruct(pointer any, arguments map[string]any) *mismatch {
	return n.bind(reflect.ValueOf(pointer).Elem(), arguments)
}

func (n *node) bind(to reflect.Value, value any) *mismatch {
	if to.Kind() == reflect.Pointer {
		to.Set(reflect.New(to.Type().Elem()))
		return n.bind(to.Elem(), value)
	}
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		if text, ok := to.Addr().Interface().(encoding.TextUnmarshaler); ok {
			if err := text.UnmarshalText([]byte(value)); err != nil {
				return mismatchf("is not valid (%.200v); correct it", err)
			}
			return nil
		}
		if n.kind == "string" {
			to.SetString(value)
			return nil
		}
	case bool:
		if n.kind == "boolean" {
			to.SetBool(value)
			return nil
		}
	case json.Number:
		if n.kind == "integer" || n.kind == "number" {
			return bindNumber(to, string(value))
		}
	case []any:
		if n.kind == "array" {
			to.Set(reflect.MakeSlice(to.Type(), len(value), len(value)))
			for i, item := range value {
				if wrong := n.items.bind(to.Index(i), item); wrong != nil {
					return wrong.within(i)
				}
			}
			return nil
		}
	case map[string]any:
		if n.kind == "object" {
			return n.bindObject(to, value)
		}
	}
	return n.unfit(value) // a list filter has given the tool a schema that its handler cannot follow
}

func (n *node) bindObject(to reflect.Value, object map[string]any) *mismatch {
	switch {
	case n.closed:
		for _, p := range n.properties {
			if value, ok := object[p.name]; ok {
				if wrong := p.bind(to.FieldByIndex(p.field), value); wrong != nil {
					return wrong.within(p.name)
				}
			}
		}
	case n.items == nil:
		to.Set(reflect.ValueOf(object))
	default:
		to.Set(reflect.MakeMap(to.Type()))
		for key, value := range object {
			element := reflect.New(to.Type().Elem()).Elem()
			if wrong := n.items.bind(element, value); wrong != nil {
				return wrong.within(key)
			}
			to.SetMapIndex(reflect.ValueOf(key), element)
		}
	}
	return nil
}

func bindNumber(to reflect.Value, number string) *mismatch {
	var err error
	switch bits := to.Type().Bits(); {
	case to.CanInt():
		var n int64
		n, err = strconv.ParseInt(number, 10, bits)
		to.SetInt(n)
	case to.CanUint():
		var n uint64
		n, err = strconv.ParseUint(number, 10, bits)
		to.SetUint(n)
	default:
		var n float64
		n, err = strconv.ParseFloat(number, bits)
		to.SetFloat(n)
	}
	if err != nil {
		return mismatchf("is out of range at %.40s; send a number that fits %v", number, to.Kind())
	}
	return nil
}
