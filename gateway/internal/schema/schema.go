// Package schema holds the JSON Schemas that every model vendor accepts, and reads arguments by
// them. Reading is lenient: it mends the slips that models commonly make.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
)

// Node is a portable schema, or a part of one. It does not change once it is made.
type Node struct {
	kind        string // the JSON type
	description string
	enum        []any
	closed      bool // an object that has only these properties
	properties  []property
	items       *Node // of an array, or the values of a map

	single bool // an array for which one item alone will do
	commas bool // an array of strings, each of which may hold several with commas between
	brief  bool // advertised without the descriptions below it
	number bool // a string for which a number will do

	goType reflect.Type               // what Bind stores the value in, for a node made by Of
	check  func(map[string]any) error // see CheckedBy
}

type property struct {
	name string
	*Node
	required  bool
	hidden    bool // accepted, and not advertised
	keepsNull bool // null or "" stays in the arguments, as nil
	quoted    bool // encoding/json wants its value in a string
	inline    bool // encoding/json wants its members in the enclosing object
}

// NoArguments describes an empty object.
var NoArguments = &Node{kind: "object", closed: true}

func (n *Node) property(name string) *property {
	for i := range n.properties {
		if n.properties[i].name == name {
			return &n.properties[i]
		}
	}
	return nil
}

// Parse reads a schema from JSON, and refuses one that is not portable.
func Parse(document []byte) (*Node, error) {
	var top schemaDocument
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(&top); err != nil {
		return nil, fmt.Errorf("a portable schema has only type (a string), "+
			"properties, required, items, enum and description: %w", err)
	}
	return requireObject(top.node())
}

func requireObject(root *Node, err error) (*Node, error) {
	if err == nil && root.kind != "object" {
		return nil, errors.New("the schema must describe an object")
	}
	return root, err
}

type schemaDocument struct {
	Type        string                     `json:"type"`
	Description string                     `json:"description"`
	Enum        []any                      `json:"enum"`
	Properties  map[string]*schemaDocument `json:"properties"`
	Required    []string                   `json:"required"`
	Items       *schemaDocument            `json:"items"`
}

func (d *schemaDocument) node() (_ *Node, err error) {
	if d == nil || !slices.Contains([]string{"object", "array", "string", "integer", "number", "boolean"}, d.Type) {
		return nil, errors.New("it needs a type: object, array, string, integer, number or boolean")
	}
	n := &Node{kind: d.Type, description: d.Description, enum: d.Enum, closed: d.Properties != nil}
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
		n.properties = append(n.properties, property{
			name: name, Node: child, required: slices.Contains(d.Required, name),
		})
	}
	for _, name := range d.Required {
		if n.property(name) == nil {
			return nil, fmt.Errorf("%s is required, but is not among the properties", name)
		}
	}
	return n, nil
}

// MarshalJSON writes the schema as tools/list sends it.
func (n *Node) MarshalJSON() ([]byte, error) { return n.appendJSON(nil, true), nil }

// Property returns the schema of one of an object's properties, which must exist.
func (n *Node) Property(name string) *Node { return n.property(name).Node }

// appendJSON keeps the properties in order, which a map would not: a model reads them from the top.
func (n *Node) appendJSON(b []byte, described bool) []byte {
	b = jsonvalue.AppendString(append(b, `{"type":`...), n.kind)
	if described && n.description != "" {
		b = jsonvalue.AppendString(append(b, `,"description":`...), n.description)
	}
	described = described && !n.brief
	if len(n.enum) > 0 {
		b = append(append(b, `,"enum":`...), jsonvalue.MustMarshal(n.enum)...)
	}
	if n.kind == "array" {
		b = n.items.appendJSON(append(b, `,"items":`...), described)
	}
	if n.closed {
		var required []string
		b = append(b, `,"properties":{`...)
		for _, p := range n.properties {
			if !p.hidden {
				b = p.appendJSON(jsonvalue.AppendKey(b, p.name), described)
			}
			if p.required {
				required = append(required, p.name)
			}
		}
		b = append(b, '}')
		if required != nil {
			b = append(append(b, `,"required":`...), jsonvalue.MustMarshal(required)...)
		}
	}
	return append(b, '}')
}

// WithoutNulls empties the null lists and maps of decoded JSON, and leaves its other null fields out.
func (n *Node) WithoutNulls(value any) any {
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
			value[i] = n.items.WithoutNulls(item)
		}
	case map[string]any:
		for _, p := range n.properties {
			if field, ok := value[p.name]; ok {
				value[p.name] = p.WithoutNulls(field)
				if value[p.name] == nil {
					delete(value, p.name)
				}
			}
		}
	}
	return value
}
