package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// coerce returns the value in the form that n describes. It may change it in place.
func (n *Node) coerce(value any) (any, *mismatch) {
	if text, ok := value.(string); ok && n.kind != "string" {
		var wrong *mismatch
		if value, wrong = n.unquote(text); wrong != nil {
			return nil, wrong
		}
	}
	var fits bool
	switch n.kind {
	case "object":
		if object, ok := value.(map[string]any); ok {
			return object, n.coerceObject(object)
		}
	case "array":
		if list, ok := value.([]any); ok {
			return n.coerceList(list)
		}
		if _, isText := value.(string); (n.single && n.items.resembles(value)) || (n.commas && isText) {
			return n.coerceList([]any{value})
		}
	case "string":
		if number, ok := value.(json.Number); ok && n.number {
			value = string(number)
		}
		_, fits = value.(string)
	case "boolean":
		_, fits = value.(bool)
	case "number":
		_, fits = value.(json.Number)
	case "integer":
		if whole, ok := jsonvalue.Integer(value); ok {
			value = whole
			fits = true
		}
	}
	if !fits {
		return nil, n.unfit(value)
	}
	if len(n.enum) > 0 && !slices.Contains(n.enum, value) {
		return nil, mismatchf("cannot be %s", jsonvalue.Describe(value)).
			withRepair("use one of %s", jsonvalue.MustMarshal(n.enum))
	}
	return value, nil
}

// resembles reports whether a value seems meant to fit n, whatever mistakes it has inside.
func (n *Node) resembles(value any) bool {
	_, isObject := value.(map[string]any)
	return isObject == (n.kind == "object")
}

// unquote reads JSON that was sent inside a string. Any other string comes back as it is.
func (n *Node) unquote(text string) (any, *mismatch) {
	trimmed := strings.TrimSpace(text)
	nested := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	if !nested && (n.kind == "object" || n.kind == "array") {
		return text, nil
	}
	value, err := jsonvalue.Decode([]byte(trimmed))
	refusal, refused := errors.AsType[*fault.Error](err)
	switch {
	case err == nil:
		return value, nil
	case refused:
		return nil, &mismatch{
			reason:  fault.Reason(refusal.Detail.GetReason()),
			problem: "is a string of JSON, in which " + refusal.Problem,
			repair:  refusal.Repair,
		}
	case nested:
		return nil, mismatchf("is a string of broken JSON (%v)", err).
			withRepair("send the %s itself, not in a string", n.kind)
	}
	return text, nil
}

func (n *Node) coerceList(list []any) (any, *mismatch) {
	if n.commas {
		list = splitCommas(list)
	}
	if len(list) > wire.MaxItems {
		problem := fmt.Sprintf("has %d items, and the limit is %d", len(list), wire.MaxItems)
		return nil, &mismatch{reason: fault.LimitExceeded, problem: problem, repair: "send them in several calls"}
	}
	for i, item := range list {
		var wrong *mismatch
		if list[i], wrong = n.items.coerce(item); wrong != nil {
			return nil, wrong.within(i)
		}
	}
	return list, nil
}

func splitCommas(list []any) []any {
	parts := make([]any, 0, len(list))
	for _, item := range list {
		text, ok := item.(string)
		if !ok {
			parts = append(parts, item)
		}
		for part := range strings.SplitSeq(text, ",") {
			part = strings.TrimSpace(part)
			if part != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func (n *Node) coerceObject(object map[string]any) (wrong *mismatch) {
	if !n.closed {
		if n.items != nil {
			for key, value := range object {
				if object[key], wrong = n.items.coerce(value); wrong != nil {
					return wrong.within(key)
				}
			}
		}
		return nil
	}
	for key := range object {
		if n.property(key) == nil {
			return n.unknown(object)
		}
	}
	for _, p := range n.properties {
		value, given := object[p.name]
		unused := p.isFiller(value)
		switch {
		case unused && p.required:
			return mismatchf("is missing").withRepair("send %s", p.expected()).within(p.name)
		case unused && given && p.keepsNull:
			object[p.name] = nil
		case unused:
			delete(object, p.name)
		default:
			if object[p.name], wrong = p.coerce(value); wrong != nil {
				return wrong.within(p.name)
			}
		}
	}
	return nil
}

// isFiller reports whether a value is the null or "" with which some models fill each field that they do not use.
func (p *property) isFiller(value any) bool {
	return value == nil || (value == "" && (!p.required || p.kind != "string"))
}

// synonyms maps the names that models guess to the ones that they mean.
var synonyms = map[string]string{
	"title": "name", "label": "name", "folder": "parent", "parent_id": "parent", "parentId": "parent",
	"id": "keys", "ids": "keys", "key": "keys", "where": "filter", "order": "sort", "orderBy": "sort",
	"select": "fields", "group_by": "groupBy", "dryRun": "dry_run", "next_cursor": "cursor",
	"source": "from", "pattern": "from", "destination": "to", "target": "to",
	"addTags": "add_tags", "removeTags": "remove_tags",
}

// Synonym returns the name that a model probably means by a wrong one, or "".
func Synonym(guess string) string { return synonyms[guess] }

// unknown explains the first of an object's keys that n does not have.
func (n *Node) unknown(object map[string]any) *mismatch {
	var unknownKeys []string
	for key := range object {
		if n.property(key) == nil {
			unknownKeys = append(unknownKeys, key)
		}
	}
	key := slices.Min(unknownKeys)
	wrong := mismatchf("has no field %s", fault.Quote(key))
	if n.property(synonyms[key]) != nil {
		return wrong.withRepair("use `%s`", synonyms[key])
	}
	var names []string
	for _, p := range n.properties {
		if p.property(key) != nil || (p.items != nil && p.items.property(key) != nil) {
			return wrong.withRepair("put it inside `%s`", p.name)
		}
		if !p.hidden {
			names = append(names, p.name)
		}
	}
	if names == nil {
		return wrong.withRepair("leave it out")
	}
	return wrong.withRepair("use only %s", strings.Join(names, ", "))
}

func (n *Node) unfit(value any) *mismatch {
	if text, ok := value.(string); ok && n.kind == "array" && n.items.kind == "string" {
		return mismatchf("must be an array, so send [%s]", fault.Quote(text))
	}
	return mismatchf("cannot be %s", jsonvalue.Describe(value)).withRepair("send %s", n.expected())
}

func (n *Node) expected() string {
	switch {
	case len(n.enum) > 0:
		return "one of " + string(jsonvalue.MustMarshal(n.enum))
	case n.kind == "boolean":
		return "true or false"
	case n.kind == "array":
		return "an array of " + n.items.kind + "s"
	case n.kind == "object", n.kind == "integer":
		return "an " + n.kind
	}
	return "a " + n.kind
}
