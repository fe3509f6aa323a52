package gateway

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// read decodes a call's arguments, mends what models commonly get wrong, and checks the rest.
func (s Schema) read(raw []byte) (map[string]any, error) {
	if len(raw) > wire.MaxRequestBytes {
		return nil, errTooLarge()
	}
	if err := wire.CheckJSON(raw); err != nil {
		return nil, err
	}
	var value any
	if len(raw) > 0 {
		var err error
		if value, err = decode(raw); err != nil {
			return nil, fault.InvalidPayload.Errorf("the arguments are not valid JSON (%v)", err).WithRepair("send an object")
		}
	}
	if value == nil {
		value = map[string]any{}
	}
	value, wrong := s.object().coerce(value)
	if wrong != nil {
		return nil, wrong.fault()
	}
	return value.(map[string]any), nil
}

// coerce returns the value in the form that n describes. It may change it in place.
func (n *node) coerce(value any) (any, *mismatch) {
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
		_, fits = value.(string)
	case "boolean":
		_, fits = value.(bool)
	case "number":
		_, fits = value.(json.Number)
	case "integer":
		if whole, ok := integer(value); ok {
			value, fits = whole, true
		}
	}
	if !fits {
		return nil, n.unfit(value)
	}
	if len(n.enum) > 0 && !slices.Contains(n.enum, value) {
		return nil, mismatchf("cannot be %s; use one of %s", show(value), mustMarshal(n.enum))
	}
	return value, nil
}

// resembles reports whether a value is meant as one of n, however many mistakes it has inside.
func (n *node) resembles(value any) bool {
	_, isObject := value.(map[string]any)
	return isObject == (n.kind == "object")
}

// unquote reads JSON that was sent inside a string. Any other string comes back as it is.
func (n *node) unquote(text string) (any, *mismatch) {
	trimmed := strings.TrimSpace(text)
	nested := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")
	if !nested && (n.kind == "object" || n.kind == "array") {
		return text, nil
	}
	if err := wire.CheckJSON([]byte(trimmed)); err != nil {
		return nil, &mismatch{reason: fault.LimitExceeded, problem: "is a string of JSON, in which " + err.Error()}
	}
	value, err := decode([]byte(trimmed))
	switch {
	case err == nil:
		return value, nil
	case nested:
		return nil, mismatchf("is a string of broken JSON (%v); send the %s itself, not in a string", err, n.kind)
	}
	return text, nil
}

// integer writes a whole number, such as 3.0 or 1e3, in plain digits.
func integer(value any) (json.Number, bool) {
	number, ok := value.(json.Number)
	if !ok || !strings.ContainsAny(string(number), ".eE") {
		return number, ok
	}
	f, err := number.Float64()
	return json.Number(strconv.FormatFloat(f, 'f', 0, 64)), err == nil && f == math.Trunc(f)
}

func (n *node) coerceList(list []any) (any, *mismatch) {
	if n.commas {
		list = splitCommas(list)
	}
	if len(list) > wire.MaxItems {
		return nil, &mismatch{reason: fault.LimitExceeded, problem: fmt.Sprintf(
			"has %d items, and the limit is %d; send them in several calls", len(list), wire.MaxItems)}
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
			if part = strings.TrimSpace(part); part != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func (n *node) coerceObject(object map[string]any) (wrong *mismatch) {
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
		// Some models fill in every field that they do not use, with null or "".
		switch unused := value == nil || (value == "" && (!p.required || p.kind != "string")); {
		case unused && p.required:
			return mismatchf("is missing; send %s", p.expected()).within(p.name)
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

// synonyms maps the names that models guess to the ones that they mean.
var synonyms = map[string]string{
	"title": "name", "label": "name", "folder": "parent", "parent_id": "parent", "parentId": "parent",
	"id": "keys", "ids": "keys", "key": "keys", "where": "filter", "order": "sort", "orderBy": "sort",
	"select": "fields", "group_by": "groupBy", "dryRun": "dry_run", "next_cursor": "cursor",
}

// unknown explains the first of an object's keys that n does not have.
func (n *node) unknown(object map[string]any) *mismatch {
	key := slices.Min(slices.DeleteFunc(slices.Collect(maps.Keys(object)), func(key string) bool { return n.property(key) != nil }))
	if n.property(synonyms[key]) != nil {
		return mismatchf("has no field %s; use `%s`", fault.Quote(key), synonyms[key])
	}
	var names []string
	for _, p := range n.properties {
		if p.property(key) != nil || (p.items != nil && p.items.property(key) != nil) {
			return mismatchf("has no field %s; put it inside `%s`", fault.Quote(key), p.name)
		}
		if !p.hidden {
			names = append(names, p.name)
		}
	}
	if names == nil {
		return mismatchf("has no field %s; leave it out", fault.Quote(key))
	}
	return mismatchf("has no field %s; use only %s", fault.Quote(key), strings.Join(names, ", "))
}

func (n *node) unfit(value any) *mismatch {
	if text, ok := value.(string); ok && n.kind == "array" && n.items.kind == "string" {
		return mismatchf("must be an array, so send [%s]", fault.Quote(text))
	}
	return mismatchf("cannot be %s; send %s", show(value), n.expected())
}

func (n *node) expected() string {
	switch {
	case len(n.enum) > 0:
		return "one of " + string(mustMarshal(n.enum))
	case n.kind == "boolean":
		return "true or false"
	case n.kind == "array":
		return "an array of " + n.items.kind + "s"
	case n.kind == "object", n.kind == "integer":
		return "an " + n.kind
	}
	return "a " + n.kind
}

// show names a decoded JSON value in a message, briefly.
func show(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fault.Quote(value)
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("%.40s", fmt.Sprint(value))
}

// mismatch is a fault in the arguments. It learns its place as the stack unwinds, so that a call
// without one pays nothing for it.
type mismatch struct {
	path    []any // keys and indexes, innermost first
	reason  fault.Reason
	problem string
}

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{reason: fault.InvalidPayload, problem: fmt.Sprintf(format, args...)}
}

func (m *mismatch) within(keyOrIndex any) *mismatch {
	m.path = append(m.path, keyOrIndex)
	return m
}

func (m *mismatch) fault() *fault.Error {
	failure := m.reason.Errorf("the call %s", m.problem)
	var place string
	for _, part := range slices.Backward(m.path) {
		i, isIndex := part.(int)
		switch {
		case !isIndex:
			place += fmt.Sprintf(".%.64s", wire.Clean(part.(string)))
			continue
		case place == ".steps":
			failure.Detail.Step = new(int32(i))
		case failure.Detail.Index == nil:
			failure.Detail.Index = new(int32(i))
		}
		place += fmt.Sprintf("[%d]", i)
	}
	if place != "" {
		failure.Problem = fmt.Sprintf("`%s` %s", place[1:], m.problem)
	}
	return failure
}
