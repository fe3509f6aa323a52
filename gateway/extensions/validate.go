package extensions

import (
	"encoding/json"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/folderd/folderd/gateway"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// validator checks arguments against an extension's own schema. Where that schema cannot be
// compiled here, it accepts all, and the extension does the checking.
func validator(schema any) func(arguments map[string]any) error {
	resolved, err := compile(schema)
	if err != nil {
		return func(map[string]any) error { return nil }
	}
	return func(arguments map[string]any) error {
		var plain any // the library does not know json.Number
		if err := convert(arguments, &plain); err != nil {
			return gateway.Errorf(folderv1.Reason_REASON_INVALID_PAYLOAD,
				"the arguments hold a number that is out of range; send a smaller one")
		}
		if err := resolved.Validate(plain); err != nil {
			return gateway.Errorf(folderv1.Reason_REASON_INVALID_PAYLOAD,
				"the arguments do not fit the tool's schema (%.1000v); correct them", err)
		}
		return nil
	}
}

func compile(document any) (*jsonschema.Resolved, error) {
	var copied any
	if err := convert(document, &copied); err != nil {
		return nil, err
	}
	dropForeignPatterns(copied)
	var schema jsonschema.Schema
	if err := convert(copied, &schema); err != nil {
		return nil, err
	}
	const draft7 = "http://json-schema.org/draft-07/schema#"
	if schema.Schema != draft7 { // the library knows only this and the current draft
		schema.Schema = ""
	}
	return schema.Resolve(nil)
}

// dropForeignPatterns removes the patterns that Go cannot compile, such as those that look ahead.
func dropForeignPatterns(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, item := range schema {
			dropForeignPatterns(item)
		}
	case map[string]any:
		pattern, _ := schema["pattern"].(string)
		if _, err := regexp.Compile(pattern); err != nil {
			delete(schema, "pattern")
		}
		for _, member := range schema {
			dropForeignPatterns(member)
		}
	}
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}
