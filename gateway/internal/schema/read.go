package schema

import (
	"errors"
	"maps"
	"slices"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
)

// Read decodes a call's arguments, mends what models commonly get wrong, and checks the rest.
func (n *Node) Read(raw []byte) (map[string]any, error) {
	value, err := decodeArguments(raw)
	if err != nil {
		return nil, err
	}
	sent, isObject := value.(map[string]any)
	if n.check != nil && isObject {
		return n.readChecked(sent, raw)
	}
	return n.mend(value)
}

func decodeArguments(raw []byte) (any, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return map[string]any{}, nil
	}
	value, err := jsonvalue.Decode(raw)
	if _, refused := errors.AsType[*fault.Error](err); err == nil || refused {
		return value, err
	}
	return nil, fault.InvalidPayload.Errorf("the arguments are not valid JSON (%v)", err).WithRepair("send an object")
}

func (n *Node) mend(value any) (map[string]any, error) {
	value, wrong := n.coerce(value)
	arguments, _ := value.(map[string]any)
	return arguments, wrong.err()
}

// CheckedBy returns a copy of n that accepts whatever check accepts, as well as what fits n.
func (n *Node) CheckedBy(check func(arguments map[string]any) error) *Node {
	checked := *n
	checked.check = check
	return &checked
}

// readChecked mends a call only if the check refuses it, since n may misread one that is valid.
func (n *Node) readChecked(sent map[string]any, raw []byte) (map[string]any, error) {
	trimmed := n.withoutFiller(sent).(map[string]any)
	if n.check(trimmed) == nil {
		return trimmed, nil
	}
	refusal := n.check(sent)
	if refusal == nil {
		return sent, nil
	}
	again, _ := decodeArguments(raw) // it decoded before; mend changes its argument
	if mended, err := n.mend(again); err == nil {
		return mended, nil
	}
	return nil, refusal
}

// withoutFiller returns a copy of a value without the optional properties that hold only filler.
func (n *Node) withoutFiller(value any) any {
	switch value := value.(type) {
	case []any:
		list := slices.Clone(value)
		for i := 0; i < len(list) && n.items != nil; i++ {
			list[i] = n.items.withoutFiller(list[i])
		}
		return list
	case map[string]any:
		object := maps.Clone(value)
		for _, p := range n.properties {
			member, given := object[p.name]
			if !p.required && p.isFiller(member) {
				delete(object, p.name)
			} else if given {
				object[p.name] = p.withoutFiller(member)
			}
		}
		return object
	}
	return value
}

// ReadPart mends and checks an object that lies at this path in the arguments, and binds it.
func (n *Node) ReadPart(pointer any, object map[string]any, path ...string) error {
	wrong := n.coerceObject(object)
	if wrong == nil {
		wrong = n.bind(pointer, object)
	}
	if wrong != nil {
		for _, key := range slices.Backward(path) {
			wrong.within(key)
		}
	}
	return wrong.err()
}
