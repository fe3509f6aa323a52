package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Of derives a schema from a struct type. The comment on gateway.SchemaOf lists the types and tags.
func Of(t reflect.Type) (*Node, error) { return requireObject(nodeOf(t, nil)) }

func nodeOf(t reflect.Type, within []reflect.Type) (*Node, error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%v contains itself, which no portable schema can say; use a flat type", t)
	}
	within = append(within, t)
	switch zero, pointer := reflect.Zero(t), reflect.PointerTo(t); {
	case t.Kind() == reflect.Pointer:
		return nodeOf(t.Elem(), within)
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &Node{goType: t, kind: "string"}, nil
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()),
		t == reflect.TypeFor[[]byte](), t == reflect.TypeFor[json.Number]():
		// Their JSON does not follow from their Go type.
	case t.Kind() == reflect.String:
		return &Node{goType: t, kind: "string"}, nil
	case t.Kind() == reflect.Bool:
		return &Node{goType: t, kind: "boolean"}, nil
	case zero.CanInt(), zero.CanUint():
		return &Node{goType: t, kind: "integer"}, nil
	case zero.CanFloat():
		return &Node{goType: t, kind: "number"}, nil
	case t.Kind() == reflect.Slice:
		items, err := nodeOf(t.Elem(), within)
		return &Node{goType: t, kind: "array", items: items}, err
	case t == reflect.TypeFor[map[string]any]():
		return &Node{goType: t, kind: "object"}, nil
	case t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]():
		values, err := nodeOf(t.Elem(), within)
		return &Node{goType: t, kind: "object", items: values}, err
	case t.Kind() == reflect.Struct:
		return structNode(t, within)
	}
	return nil, fmt.Errorf("%v has no portable schema; "+
		"use a string, number, boolean, slice, struct or map[string]any", t)
}

func structNode(t reflect.Type, within []reflect.Type) (*Node, error) {
	n := &Node{goType: t, kind: "object", closed: true}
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
			n.properties = append(n.properties, child.properties...)
			continue
		}
		flags := strings.Split(field.Tag.Get("mcp"), ",")
		child.description = field.Tag.Get("description")
		flagged := func(flag string) bool { return slices.Contains(flags, flag) }
		child.single = flagged("single")
		child.commas = flagged("commas")
		child.brief = flagged("brief")
		child.number = flagged("number")
		if shown, ok := field.Tag.Lookup("show"); ok {
			cmp.Or(child.items, child).hideAllBut(strings.Split(shown, ","))
		}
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
			name: cmp.Or(name, field.Name), Node: child,
			required: !strings.Contains(options, "omit") && field.Type.Kind() != reflect.Pointer,
			hidden:   flagged("hidden"), keepsNull: flagged("null"),
			quoted: slices.Contains(strings.Split(options, ","), "string"), inline: field.Anonymous && name == "",
		})
	}
	return n, nil
}

// hideAllBut stops advertising an object's other properties.
func (n *Node) hideAllBut(names []string) {
	for i := range n.properties {
		n.properties[i].hidden = !slices.Contains(names, n.properties[i].name)
	}
}
