package treefile

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// jsonParser reads lists of folders, replies that wrap such a list, and bare folders, in any number.
type jsonParser struct {
	*parser
	decoder *json.Decoder
	// heldValues counts the values in memory, and heldFrom is the offset of the first.
	heldValues int
	heldFrom   int64
	// listsPaths is set once a list has held a path.
	listsPaths bool
	// inReply is set while the rows being read are inside the wrapper of a reply.
	inReply bool
}

func (p *parser) readJSON() error {
	j := &jsonParser{parser: p, decoder: json.NewDecoder(p.source)}
	j.decoder.UseNumber()
	for {
		token, err := j.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = j.container(token, 0)
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return flawf(j.line(), "this is not valid JSON (%s); mend it, or export the file again", syntax)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return flawf(j.line(), "the JSON stops before its end; export or download the file again")
		}
		if err != nil {
			return err
		}
	}
}

func (j *jsonParser) line() int { return j.source.line }

// release notes that the values read so far are no longer held.
func (j *jsonParser) release() { j.heldValues, j.heldFrom = 0, j.decoder.InputOffset() }

// container reads the rest of the list or object that token opened.
func (j *jsonParser) container(token json.Token, depth int) error {
	const mostWrappers = 3
	switch {
	case token == json.Delim('['):
		return j.list()
	case token == json.Delim('{') && depth < mostWrappers:
		return j.object(depth)
	}
	return flawf(j.line(), `a list of folders should be here, such as [{"id": "...", "name": "Logos", "parent": null}]`)
}

func (j *jsonParser) list() error {
	for j.decoder.More() {
		j.release()
		item, err := j.nextValue(0)
		if err != nil {
			return err
		}
		if err := j.addItem(item); err != nil {
			return err
		}
	}
	_, err := j.decoder.Token()
	return err
}

// addItem takes a path or an object from a list that is in no folder.
func (j *jsonParser) addItem(item jsonValue) error {
	if item.kind != jsonString {
		return j.addFolder(item, nil)
	}
	j.listsPaths = true
	r := &row{line: int(item.line)}
	r.columns.add(pathColumn)
	r.values[pathColumn] = item.text
	j.seen |= r.columns
	return j.add(r.line, j.entry(r))
}

// wrappers are the keys that may hold the list of folders. Those that a tool's reply uses are true.
var wrappers = map[string]bool{"raw": true, "data": true, "folders": false}

// object reads an object that is not in a list, and so may be a wrapper too large to hold.
func (j *jsonParser) object(depth int) error {
	j.release()
	rest := jsonValue{kind: jsonObject, line: int32(j.line())}
	listKey, isList := "", false
	for j.decoder.More() {
		token, err := j.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		token, err = j.decoder.Token()
		if err != nil {
			return err
		}
		isReply, isWrapper := wrappers[strings.ToLower(key)]
		if isWrapper && !j.namesInside(key) && j.layout.named[titleKey(key)] == nil {
			listKey, isList = key, token == json.Delim('[')
			wasInReply := j.inReply
			j.inReply = wasInReply || isReply
			err = j.container(token, depth+1)
			j.inReply = wasInReply
		} else {
			var member jsonValue
			member, err = j.value(token, 0)
			member.key = key
			rest.items = append(rest.items, member)
		}
		if err != nil {
			return err
		}
	}
	if _, err := j.decoder.Token(); err != nil {
		return err
	}
	if failures := rest.member("errors"); failures.listsObjects() {
		return flawf(int(rest.line), "this is an error from the server that was asked for the folders: %s; "+
			"check the URL and the token, and export again", fault.Quote(failures.items[0].member("message").text))
	}
	if listKey == "" {
		return j.addOutermost(rest)
	}
	if j.isNamed(rest) {
		// The rows were read as if they were at the top, so what was found in them is beside the point.
		j.report.Problems = nil
		var childrenKeys []string
		if isList && !j.listsPaths && j.report.Rows > 0 {
			childrenKeys = []string{listKey}
		}
		return flawf(int(rest.line), "%s", lostFolders(listKey, childrenKeys))
	}
	return j.addWrapped(rest)
}

// readPaging looks in a wrapper for signs that it holds one page of several.
func (j *jsonParser) readPaging(wrapper jsonValue) {
	if wrapper.member("nextpagetoken").text+wrapper.member("nextcursor").text != "" {
		j.note(int(wrapper.line), "the reply says that another page follows it")
	}
	for _, key := range []string{"filtercount", "totalcount"} {
		total, _ := strconv.ParseInt(wrapper.member("meta").member(key).text, 10, 64) // absent is 0
		j.total = max(j.total, total)
	}
}

// namesInside reports whether an option names a member of the object under this key, as "attributes.title" does.
func (j *jsonParser) namesInside(key string) bool {
	return slices.ContainsFunc(j.layout.titles, func(title string) bool { return strings.HasPrefix(title, key+".") })
}

// members returns an object's members, and those of any inner object that an option names.
func (j *jsonParser) members(object jsonValue) []jsonValue {
	if object.kind != jsonObject {
		return nil
	}
	members := slices.Clip(object.items)
	for i := 0; i < len(members); i++ {
		if outer := members[i]; outer.kind == jsonObject && j.namesInside(outer.key) {
			for _, inner := range outer.items {
				inner.key = outer.key + "." + inner.key
				members = append(members, inner)
			}
		}
	}
	return members
}

// isNamed reports whether an object has a name or a path that is not empty.
func (j *jsonParser) isNamed(object jsonValue) bool {
	return slices.ContainsFunc(j.members(object), func(member jsonValue) bool {
		m := j.layout.meaningOf(member.key)
		return (m.columns.givesName() || m.level > 0) && member.text != ""
	})
}

// row returns nil for an object that is left out or has a problem.
func (j *jsonParser) row(line int, members []jsonValue) *row {
	var cells []cell
	var faulty []jsonValue
	for _, member := range members {
		m := j.meaning(member.key)
		text, ok := member.cellText(m)
		if !ok {
			faulty = append(faulty, member)
		}
		if m.columns.has(childrenColumn) {
			text = ""
		}
		cells = append(cells, cell{title: member.key, text: text, meaning: m})
	}
	if !j.keeps(line, cells) {
		return nil
	}
	r := j.newRow(line, cells)
	for _, member := range faulty {
		j.problem(line, "%s must be a text in quotes, not %s", fault.Quote(member.key), fault.Quote(member.String()))
		r = nil
	}
	if r != nil {
		r.inReply = j.inReply
	}
	return r
}
