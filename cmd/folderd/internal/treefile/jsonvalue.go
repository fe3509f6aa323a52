package treefile

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

type jsonKind byte

const (
	jsonNull jsonKind = iota
	jsonString
	jsonLiteral // a number, true or false
	jsonList
	jsonObject
)

// jsonValue is a value with its line, and with an object's members in the order of the file.
type jsonValue struct {
	kind jsonKind
	line int32
	// key is set if the value is a member of an object.
	key, text string
	items     []jsonValue
}

const (
	// maxNesting is ample for a tree of 100 levels, each of which takes an object and a list.
	maxNesting = 500
	// maxHeldValues and maxHeldBytes bound a nested tree, which is held whole since a folder's name
	// may follow its children.
	maxHeldValues = 8_000_000
	maxHeldBytes  = 512 << 20
)

// value reads the value that token starts.
func (j *jsonParser) value(token json.Token, depth int) (jsonValue, error) {
	v := jsonValue{line: int32(j.line())}
	j.heldValues++
	if depth > maxNesting {
		return v, flawf(int(v.line), "this is nested far deeper than the 100 levels that a tree can have; flatten it")
	}
	if j.heldValues > maxHeldValues || j.decoder.InputOffset()-j.heldFrom > maxHeldBytes {
		return v, flawf(int(v.line), "one nested tree may have 8,000,000 values and 512 MiB; "+
			"split it, or list the folders with their parents' ids")
	}
	switch token := token.(type) {
	case string:
		v.kind, v.text = jsonString, token
	case json.Number:
		v.kind, v.text = jsonLiteral, token.String()
	case bool:
		v.kind, v.text = jsonLiteral, strconv.FormatBool(token)
	case json.Delim:
		v.kind = jsonList
		if token == '{' {
			v.kind = jsonObject
			j.source.rowDone(int(v.line))
		}
		return v, j.readItems(&v, depth)
	}
	return v, nil
}

func (j *jsonParser) readItems(v *jsonValue, depth int) error {
	for j.decoder.More() {
		var key string
		if v.kind == jsonObject {
			token, err := j.decoder.Token()
			if err != nil {
				return err
			}
			key, _ = token.(string)
		}
		item, err := j.nextValue(depth + 1)
		if err != nil {
			return err
		}
		item.key = key
		v.items = append(v.items, item)
	}
	_, err := j.decoder.Token()
	return err
}

func (j *jsonParser) nextValue(depth int) (jsonValue, error) {
	token, err := j.decoder.Token()
	if err != nil {
		return jsonValue{}, err
	}
	return j.value(token, depth)
}

// member returns an object's member of that key, whatever its case and punctuation, or else null.
func (v jsonValue) member(key string) jsonValue {
	if i := slices.IndexFunc(v.items, func(item jsonValue) bool { return titleKey(item.key) == key }); i >= 0 {
		return v.items[i]
	}
	return jsonValue{}
}

// listsObjects reports whether the value is a list that starts with an object.
func (v jsonValue) listsObjects() bool {
	return v.kind == jsonList && len(v.items) > 0 && v.items[0].kind == jsonObject
}

// holds reports whether a test is true of the value, or of any value inside it.
func (v jsonValue) holds(test func(jsonValue) bool) bool {
	return test(v) || slices.ContainsFunc(v.items, func(item jsonValue) bool { return item.holds(test) })
}

// String writes the value as JSON.
func (v jsonValue) String() string {
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		parts[i] = item.String()
		if v.kind == jsonObject {
			parts[i] = jsonText(item.key) + ":" + parts[i]
		}
	}
	switch v.kind {
	case jsonNull:
		return "null"
	case jsonString:
		return jsonText(v.text)
	case jsonList:
		return "[" + strings.Join(parts, ",") + "]"
	case jsonObject:
		return "{" + strings.Join(parts, ",") + "}"
	}
	return v.text
}

// cellText returns the value as a CSV cell of that meaning would hold it.
func (v jsonValue) cellText(m *meaning) (text string, ok bool) {
	switch {
	case v.kind != jsonList && v.kind != jsonObject:
		return v.text, true // A tool that guesses types writes the name "2025" as a number.
	case m.columns.has(parentColumn) && v.kind == jsonObject:
		id := v.member("id").text // Directus expands the parent when it is asked for "*.*".
		return id, id != ""
	case m.columns.has(parentColumn) && len(v.items) == 0:
		return "", true
	case m.columns.has(parentColumn):
		return v.items[0].text, len(v.items) == 1 && v.items[0].text != ""
	case m.columns.has(metadataColumn), m.columns.has(tagsColumn) && v.kind == jsonList,
		m.columns == 0 && m.metadataKeys != nil:
		return v.String(), true
	}
	unread := !m.used() || m.ignored || m.columns.has(childrenColumn)
	if v.kind == jsonList {
		return "[...]", unread
	}
	return "{...}", unread
}
