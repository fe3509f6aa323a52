package oidc

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/wire"
)

// claims is a JSON object whose values are left undecoded, so that a long number keeps its digits.
type claims map[string]json.RawMessage

var integer = regexp.MustCompile(`^-?[0-9]+$`)

// values returns the strings and integers in a claim, which holds one or a list. It leaves out empty
// strings, and those that are unfit for a header or a log.
func (c claims) values(name string) []string {
	claim := c.find(name)
	var items []json.RawMessage
	if json.Unmarshal(claim, &items) != nil {
		items = []json.RawMessage{claim}
	}
	var values []string
	for _, item := range items {
		var text string
		switch {
		case integer.Match(item):
			values = append(values, string(item))
		case json.Unmarshal(item, &text) == nil && text != "" && text == wire.Clean(text):
			values = append(values, text)
		}
	}
	return values
}

// one returns the value of a claim that has exactly one, and otherwise "".
func (c claims) one(name string) string {
	if values := c.values(name); len(values) == 1 {
		return values[0]
	}
	return ""
}

// has reports whether any of the claims is present.
func (c claims) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c[name] != nil })
}

// find returns a claim, or nil. Each dot in the name either steps into an object or is part of a key,
// as in "kubernetes.io.namespace". The longest key that leads to a claim wins.
func (c claims) find(name string) json.RawMessage {
	if claim, ok := c[name]; ok {
		return claim
	}
	for dot := strings.LastIndex(name, "."); dot >= 0; dot = strings.LastIndex(name[:dot], ".") {
		var object claims
		if json.Unmarshal(c[name[:dot]], &object) != nil {
			continue
		}
		if claim := object.find(name[dot+1:]); claim != nil {
			return claim
		}
	}
	return nil
}
