package extensions

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway"
)

// narrow makes a portable schema of any other, since one that a model vendor rejects takes all the
// tools down with it. Of several alternatives it keeps the first, and a node without a type becomes
// a string. It is exact if everything that fits the original also fits the result.
//
// The result is only what a model is shown. Calls are checked against the original.
func narrow(schema any) (_ gateway.Schema, exact bool, _ error) {
	root, ok := schema.(map[string]any)
	if !ok {
		return gateway.Schema{}, false, errors.New("its schema is not an object")
	}
	n := narrower{root: root, exact: true, budget: 2000}
	document, err := json.Marshal(n.node(root, nil))
	if err != nil {
		return gateway.Schema{}, false, err
	}
	if n.budget < 0 {
		return gateway.Schema{}, false, errors.New("its schema has more than 2,000 nodes once references are followed")
	}
	portable, err := gateway.ParseSchema(document)
	return portable, n.exact, err
}

type narrower struct {
	root   map[string]any
	exact  bool
	budget int
}

// describedKeywords are the keywords that go into the description. The extension enforces them itself.
var describedKeywords = []string{
	"default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	"minLength", "maxLength", "minItems", "maxItems",
}

func (n *narrower) node(schema any, followed []string) map[string]any {
	if n.budget--; n.budget < 0 {
		return nil
	}
	in, _ := schema.(map[string]any)
	if ref, ok := in["$ref"].(string); ok {
		if slices.Contains(followed, ref) {
			n.exact = false
			return map[string]any{"type": "object"}
		}
		return n.node(merge(n.resolve(ref), in, "$ref"), append(followed, ref))
	}
	for _, combinator := range []string{"anyOf", "oneOf", "allOf"} {
		// Beside properties of its own, a combinator only adds rules, and the extension checks those.
		if branches, ok := in[combinator].([]any); ok && in["properties"] == nil {
			n.exact = n.exact && len(branches) == 1
			return n.node(merge(n.combine(combinator, branches), in, combinator), followed)
		}
	}

	out := map[string]any{"type": n.typeOf(in), "description": describe(in)}
	if value, ok := in["const"]; ok {
		out["enum"] = []any{value}
	} else if values, ok := in["enum"].([]any); ok {
		out["enum"] = slices.DeleteFunc(slices.Clone(values), func(value any) bool { return value == nil })
	}
	if out["type"] == "array" {
		out["items"] = n.node(in["items"], followed)
	}
	if properties, ok := in["properties"].(map[string]any); ok && out["type"] == "object" {
		narrowed := make(map[string]any, len(properties))
		for name, property := range properties {
			narrowed[name] = n.node(property, followed)
		}
		required, _ := in["required"].([]any)
		out["properties"] = narrowed
		out["required"] = slices.DeleteFunc(slices.Clone(required), func(name any) bool {
			key, _ := name.(string)
			return properties[key] == nil
		})
	}
	return out
}

// combine makes one schema of a combinator's branches. It has the properties of every part of an
// allOf, and the values of every literal in a union; in all else it is the first branch.
func (n *narrower) combine(combinator string, branches []any) any {
	combined := merge(firstNotNull(branches), map[string]any{}, "")
	properties := map[string]any{}
	var required, literals []any
	for _, branch := range branches {
		part, _ := branch.(map[string]any)
		if ref, ok := part["$ref"].(string); ok {
			part, _ = n.resolve(ref).(map[string]any)
		}
		own, _ := part["properties"].(map[string]any)
		maps.Copy(properties, own)
		names, _ := part["required"].([]any)
		required = append(required, names...)
		if value, ok := part["const"].(string); ok {
			literals = append(literals, value)
		}
	}
	_, firstIsLiteral := combined["const"].(string)
	switch {
	case combinator == "allOf" && len(branches) > 1 && len(properties) > 0:
		combined["properties"], combined["required"] = properties, required
	case combinator != "allOf" && firstIsLiteral:
		delete(combined, "const")
		combined["enum"] = literals
	}
	return combined
}

func (n *narrower) typeOf(in map[string]any) any {
	if name, ok := in["type"].(string); ok && name != "null" {
		return name
	}
	n.exact = false
	if names, ok := in["type"].([]any); ok && firstNotNull(names) != nil {
		return firstNotNull(names)
	}
	if in["properties"] != nil {
		return "object"
	}
	return "string"
}

// resolve follows a reference within the schema. No other is ever fetched.
func (n *narrower) resolve(ref string) any {
	var at any = n.root
	for _, key := range strings.Split(ref, "/")[1:] {
		object, _ := at.(map[string]any)
		at = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)]
	}
	return at
}

// merge returns base with the keywords of outer, except the one that led to base.
func merge(base any, outer map[string]any, keyword string) map[string]any {
	inner, _ := base.(map[string]any)
	merged := maps.Clone(outer)
	delete(merged, keyword)
	for key, value := range inner {
		if _, overridden := merged[key]; !overridden {
			merged[key] = value
		}
	}
	return merged
}

// firstNotNull takes a list of schemas, or of type names.
func firstNotNull(alternatives []any) any {
	for _, alternative := range alternatives {
		if schema, _ := alternative.(map[string]any); alternative != "null" && schema["type"] != "null" {
			return alternative
		}
	}
	return nil
}

func describe(in map[string]any) string {
	description, _ := in["description"].(string)
	var rules []string
	for _, keyword := range describedKeywords {
		if value, ok := in[keyword]; ok {
			text, _ := json.Marshal(value) // it came from JSON
			rules = append(rules, keyword+" "+string(text))
		}
	}
	if rules == nil {
		return description
	}
	return strings.TrimSpace(description + " (" + strings.Join(rules, ", ") + ")")
}
