package gateway

import (
	"reflect"

	"github.com/folderd/folderd/gateway/internal/schema"
)

// Schema is a JSON Schema for an object, in the subset that every model vendor takes: type,
// properties, required, items, enum and description, with one type on every node. It never changes.
//
// An object with properties allows no others. One without allows anything.
type Schema struct {
	root *schema.Node
	err  error // for Tool.Check to report
}

// SchemaOf derives a schema from a struct, whose fields may be strings, numbers, booleans, types
// that marshal as text (time.Time), structs, and slices, maps and pointers of those. A
// map[string]any takes any object. A type with no portable schema is reported by Tool.Check.
//
// These tags apply:
//
//	json:"name,omitempty"  the name; a field is required unless it has omitempty or omitzero, or is a pointer
//	description:"..."      what a model should know
//	enum:"a,b"             the values that a string, or each string of a slice, may have
//	show:"a,b"             the only properties of a struct that are advertised; its others are accepted too
//	mcp:"hidden"           accepted, and not advertised
//	mcp:"brief"            advertised without the descriptions of its parts
//	mcp:"single"           one item alone will do for this slice
//	mcp:"commas"           "a,b" will do for ["a", "b"]
//	mcp:"number"           7 will do for "7"
//	mcp:"null"             null and "" set this pointer to a zero value, in place of leaving it nil
func SchemaOf[T any]() Schema {
	root, err := schema.Of(reflect.TypeFor[T]())
	return Schema{root, err}
}

// ParseSchema reads a schema from JSON, and refuses one that is not portable.
func ParseSchema(document []byte) (Schema, error) {
	root, err := schema.Parse(document)
	return Schema{root, err}, err
}

// CheckedBy is for a tool whose real schema is not portable. The result is advertised as s is, but
// it also accepts any arguments for which check returns nil. A call that fits neither is refused
// with check's error, which should come from Errorf. check must not change the arguments.
func (s Schema) CheckedBy(check func(arguments map[string]any) error) Schema {
	return Schema{s.node().CheckedBy(check), s.err}
}

// MarshalJSON writes the schema as tools/list sends it.
func (s Schema) MarshalJSON() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	return s.node().MarshalJSON()
}

func (s Schema) node() *schema.Node {
	if s.root == nil {
		return schema.NoArguments
	}
	return s.root
}
