package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Schema is a JSON Schema for an object, in the subset that every model vendor takes: type,
// properties, required, items, enum and description, with one type on every node. It never changes.
//
// An object with properties allows no others. One without allows anything.
type Schema struct {
	root *node
	err  error // for Tool.Check to report
}

type node struct {
	kind        string // the JSON type
	description string
	enum        []any
	closed      bool // an object that has only these properties
	properties  []property
	items       *node // of an array, or the values of a map

	single bool // an array for which one item alone will do
	commas bool // an array of strings, each of which may hold several with commas between
	brief  bool // advertised without the descriptions below it
}

type property struct {
	name string
	*node
	required  bool
	hidden    bool  // accepted, and not advertised
	keepsNull bool  // null or "" stays in the arguments, as nil
	field     []int // where it goes in a struct
}

var noArguments = &node{kind: "object", closed: true}

func (n *node) property(name string) *property {
	for i := range n.properties {
		if n.properties[i].name == name {
			return &n.properties[i]
		}
	}
	return nil
}

// ParseSchema reads a schema from JSON, and refuses one that is not portable.
func ParseSchema(document []byte) (Schema, error) {
	var top schemaDocument
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(&top); err != nil {
		return Schema{}, fmt.Errorf("a portable schema has only type (a string), properties, required, items, enum and description: %w", err)
	}
	root, err := top.node()
	s := objectSchema(root, err)
	return s, s.err
}

func objectSchema(root *node, err error) Schema {
	if err == nil && root.kind != "object" {
		err = errors.New("the schema must describe an object")
	}
	return Schema{root: root, err: err}
}

type schemaDocument struct {
	Type        string                     `json:"type"`
	Description string                     `json:"description"`
	Enum        []any                      `json:"enum"`
	Properties  map[string]*schemaDocument `json:"properties"`
	Required    []string                   `json:"required"`
	Items       *schemaDocument            `json:"items"`
}

func (d *schemaDocument) node() (_ *node, err error) {
	if d == nil || !slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean"}, d.Type) {
		return nil, errors.New("it needs a type: object, array, string, integer, number or boolean")
	}
	n := &node{kind: d.Type, description: d.Description, enum: d.Enum, closed: d.Properties != nil}
	if d.Type == "array" {
		if n.items, err = d.Items.node(); err != nil {
			return nil, fmt.Errorf("items: %w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Properties)) {
		child, err := d.Properties[name].node()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		n.properties = append(n.properties, property{name: name, node: child, required: slices.Contains(d.Required, name)})
	}
	for _, name := range d.Required {
		if n.property(name) == nil {
			return nil, fmt.Errorf("%s is required, but is not among the properties", name)
		}
	}
	return n, nil
}

// MarshalJSON writes the schema as tools/list sends it.
func (s Schema) MarshalJSON() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	return s.object().appendJSON(nil, true), nil
}

func (s Schema) object() *node {
	if s.root == nil {
		return noArguments
	}
	return s.root
}

// appendJSON keeps the properties in order, which a map would not: a model reads them from the top.
func (n *node) appendJSON(b []byte, described bool) []byte {
	b = appendText(append(b, `{"type":`...), n.kind)
	if described && n.description != "" {
		b = appendText(append(b, `,"description":`...), n.description)
	}
	described = described && !n.brief
	if len(n.enum) > 0 {
		b = append(append(b, `,"enum":`...), mustMarshal(n.enum)...)
	}
	if n.kind == "array" {
		b = n.items.appendJSON(append(b, `,"items":`...), described)
	}
	if n.closed {
		var required []string
		b = append(b, `,"properties":{`...)
		for _, p := range n.properties {
			if !p.hidden {
				b = p.appendJSON(appendKey(appendComma(b), p.name), described)
			}
			if p.required {
				required = append(required, p.name)
			}
		}
		b = append(b, '}')
		if required != nil {
			b = append(append(b, `,"required":`...), mustMarshal(required)...)
		}
	}
	return append(b, '}')
}

// withoutNulls empties the null lists and maps of decoded JSON, and leaves its other null fields out.
func (n *node) withoutNulls(value any) any {
	switch value := value.(type) {
	case nil:
		switch {
		case n.kind == "array":
			return []any{}
		case n.kind == "object" && !n.closed:
			return map[string]any{}
		}
	case []any:
		for i, item := range value {
			value[i] = n.items.withoutNulls(item)
		}
	case map[string]any:
		for _, p := range n.properties {
			if field, ok := value[p.name]; ok {
				if value[p.name] = p.withoutNulls(field); value[p.name] == nil {
					delete(value, p.name)
				}
			}
		}
	}
	return value
}
