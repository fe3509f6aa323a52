package schema

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
)

// Bind stores arguments that Read returned in the struct from whose type n was derived.
func (n *Node) Bind(pointer any, arguments map[string]any) error {
	return n.bind(pointer, arguments).err()
}

func (n *Node) bind(pointer any, arguments map[string]any) *mismatch {
	value, wrong := n.forUnmarshal(arguments)
	if wrong != nil {
		return wrong
	}
	raw, err := jsonvalue.Marshal(value)
	if err == nil {
		err = jsonvalue.UnmarshalExactly(raw, pointer)
	}
	if err != nil { // a list filter has given the tool a schema that its handler cannot follow
		return mismatchf("does not fit the tool (%.200v)", err).withRepair("correct it")
	}
	return nil
}

// forUnmarshal returns a copy of a value in the form that encoding/json wants for n's Go type. It
// also tries each number and time, since an error of encoding/json would not say which one is wrong.
func (n *Node) forUnmarshal(value any) (_ any, wrong *mismatch) {
	switch value := value.(type) {
	case nil:
		return n.zero(), nil
	case json.Number:
		if json.Unmarshal([]byte(value), reflect.New(n.goType).Interface()) != nil {
			return nil, mismatchf("is out of range at %.40s", value).
				withRepair("send a number that fits %v", n.goType.Kind())
		}
	case string:
		return n.parseText(value)
	case []any:
		if n.kind != "array" {
			return nil, n.unfit(value)
		}
		list := make([]any, len(value))
		for i, item := range value {
			list[i], wrong = n.items.forUnmarshal(item)
			if wrong != nil {
				return nil, wrong.within(i)
			}
		}
		return list, nil
	case map[string]any:
		return n.objectForUnmarshal(value)
	}
	return value, nil
}

func (n *Node) objectForUnmarshal(object map[string]any) (any, *mismatch) {
	if !n.closed && n.items == nil {
		return object, nil
	}
	out := make(map[string]any, len(object))
	for key, value := range object {
		p := &property{Node: n.items}
		if n.closed {
			p = n.property(key)
		}
		if p == nil {
			continue
		}
		value, wrong := p.forUnmarshal(value)
		members, isObject := value.(map[string]any)
		switch {
		case wrong != nil:
			return nil, wrong.within(key)
		case p.inline && p.closed && isObject:
			maps.Copy(out, members)
		case p.quoted && !isObject && p.kind != "array":
			out[key] = string(jsonvalue.MustMarshal(value))
		default:
			out[key] = value
		}
	}
	return out, nil
}

// zero stands in for a null that Read kept, so that the pointer which takes it is set.
func (n *Node) zero() any {
	switch n.kind {
	case "array":
		return []any{}
	case "object":
		return map[string]any{}
	}
	return reflect.Zero(n.goType).Interface()
}

func (n *Node) parseText(text string) (any, *mismatch) {
	parsed, ok := reflect.New(n.goType).Interface().(encoding.TextUnmarshaler)
	if !ok {
		return text, nil
	}
	if err := parsed.UnmarshalText([]byte(text)); err != nil {
		return nil, mismatchf("is not valid (%.200v)", err).withRepair("correct it")
	}
	if own, ok := parsed.(json.Marshaler); ok { // its JSON need not be a string, as with big.Int
		return own, nil
	}
	return text, nil
}
