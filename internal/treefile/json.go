package treefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// jsonParser reads lists of folders, replies that wrap such a list, and bare folders, in any number.
type jsonParser struct {
	*parser
	decoder *json.Decoder
}

// members are an object's keys and values.
type members map[string]json.RawMessage

func (p *parser) readJSON() error {
	p.source.keepBreaks = true
	j := jsonParser{p, json.NewDecoder(p.source)}
	for {
		token, err := j.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = j.container(token, 0)
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return flawf(j.faultLine(), "this is not valid JSON (%s); mend it, or export the file again", syntax)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return flawf(p.source.lines+1, "the JSON stops before its end; export or download the file again")
		}
		if err != nil {
			return err
		}
	}
}

func (j jsonParser) line() int { return j.source.lineAt(j.decoder.InputOffset()) }

// faultLine finds a syntax error within the value that the decoder stopped before. The error's own
// offset leaves out whatever was read as tokens.
func (j jsonParser) faultLine() int {
	offset := j.decoder.InputOffset()
	err := json.NewDecoder(j.decoder.Buffered()).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset += syntax.Offset - 1
	}
	return j.source.lineAt(offset)
}

// container reads the rest of the list or object that token opened.
func (j jsonParser) container(token json.Token, depth int) error {
	const mostWrappers = 3
	switch {
	case token == json.Delim('['):
		return j.list()
	case token == json.Delim('{') && depth < mostWrappers:
		return j.object(depth)
	}
	return flawf(j.line(), `a list of folders should be here, such as [{"id": "...", "name": "Logos", "parent": null}]`)
}

func (j jsonParser) list() error {
	for j.decoder.More() {
		var item json.RawMessage
		if err := j.decoder.Decode(&item); err != nil {
			return err
		}
		line := j.source.lineAt(j.decoder.InputOffset() - int64(len(item)))
		folder := members{}
		switch item[0] {
		case '"':
			folder["path"] = item
		case '{':
			if err := json.Unmarshal(item, &folder); err != nil {
				return err
			}
		}
		if err := j.addObject(line, folder); err != nil {
			return err
		}
	}
	_, err := j.decoder.Token()
	return err
}

// object reads an object that is not in a list, and so may be a wrapper too large to hold.
func (j jsonParser) object(depth int) error {
	line, rest, wrapper := j.line(), members{}, false
	for j.decoder.More() {
		token, err := j.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if slices.Contains([]string{"data", "folders", "raw"}, strings.ToLower(key)) {
			wrapper = true
			if token, err = j.decoder.Token(); err == nil {
				err = j.container(token, depth+1)
			}
		} else {
			var value json.RawMessage
			err = j.decoder.Decode(&value)
			rest[key] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := j.decoder.Token(); err != nil {
		return err
	}
	var failures []struct{ Message string }
	switch {
	case json.Unmarshal(rest["errors"], &failures) == nil && len(failures) > 0:
		return flawf(line, "this is an error from the server that was asked for the folders: %s; check the URL and the token, and export again", fault.Quote(failures[0].Message))
	case !wrapper:
		return j.addObject(line, rest)
	case rest["name"] != nil:
		j.problem(line, nested, `"folders"`)
	case len(rest["nextPageToken"])+len(rest["next_page_token"])+len(rest["next_cursor"]) > len("null"):
		j.note(line, "the reply says that another page follows it")
	}
	var meta struct {
		Filtered json.Number `json:"filter_count"`
		Total    json.Number `json:"total_count"`
	}
	if json.Unmarshal(rest["meta"], &meta) == nil {
		filtered, _ := meta.Filtered.Int64() // absent is 0
		total, _ := meta.Total.Int64()
		j.total = max(j.total, filtered, total)
	}
	return j.add(line, nil)
}

func (j jsonParser) addObject(line int, folder members) error {
	r, before := row{line: line}, len(j.Problems)
	var unused []string
	for _, key := range slices.Sorted(maps.Keys(folder)) {
		c := columnOf(key)
		if c == unknownColumn || c == escapedColumn {
			unused = append(unused, key)
			continue
		}
		text, ok := cellText(c, folder[key])
		switch {
		case !ok:
			j.problem(line, "%s must be a text in quotes, not %s", fault.Quote(key), fault.Quote(string(folder[key])))
		case r.has.has(c) && r.values[c] != text:
			j.problem(line, "%s disagrees with another key that means the same; remove one", fault.Quote(key))
		}
		r.has.add(c)
		r.values[c] = text
	}
	for _, key := range unused {
		if listsChildren(key, string(folder[key])) {
			j.problem(line, nested, fault.Quote(key))
		} else {
			j.checkUnused(line, key, r.has)
		}
	}
	if len(j.Problems) > before {
		return j.add(line, nil)
	}
	return j.add(line, j.entry(&r))
}

// cellText returns a value as a CSV cell would hold it.
func cellText(c column, value json.RawMessage) (text string, ok bool) {
	switch value[0] {
	case '"':
		if !bytes.ContainsRune(value, '\\') {
			return string(value[1 : len(value)-1]), true
		}
		err := json.Unmarshal(value, &text)
		return text, err == nil
	case 'n':
		return "", true
	case '[':
		return string(value), c == tagsColumn
	case '{':
		// Directus expands the parent when it is asked for "*.*".
		var parent struct{ ID string }
		err := json.Unmarshal(value, &parent)
		return parent.ID, c == parentColumn && err == nil && parent.ID != ""
	}
	// A tool that guesses types writes the name "2025" as a number.
	return string(value), true
}
