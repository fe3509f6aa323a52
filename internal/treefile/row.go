package treefile

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// column is a field that a CSV header or a JSON key can name.
type column int

const (
	unknownColumn column = iota
	idColumn
	nameColumn
	parentColumn
	pathColumn
	descriptionColumn
	tagsColumn
	escapedColumn
	columnCount
)

var columnsByTitle = map[string]column{
	"id": idColumn, "folderid": idColumn, "uuid": idColumn,
	"name": nameColumn, "foldername": nameColumn,
	"parent": parentColumn, "parentid": parentColumn, "parentfolder": parentColumn, "parentfolderid": parentColumn,
	"path": pathColumn, "folderpath": pathColumn, "fullpath": pathColumn,
	"description": descriptionColumn,
	"tags":        tagsColumn,
	"escaped":     escapedColumn,
}

// columnOf ignores case, spaces and punctuation: "Parent ID", parent_id and parent.id are one.
func columnOf(title string) column { return columnsByTitle[letters(title)] }

func letters(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

type columnSet uint

func (s columnSet) has(c column) bool { return s&(1<<c) != 0 }
func (s *columnSet) add(c column)     { *s |= 1 << c }

// onlyNames reports whether nothing but its name says which folder a row is, or where it goes.
func (s columnSet) onlyNames() bool {
	return !s.has(idColumn) && !s.has(parentColumn) && !s.has(pathColumn)
}

const nested = "the folders inside %s would be lost; put all folders in one list, each with its parent's id or its path, and remove %[1]s"

// noChildren matches an empty value, and one that only counts children or says whether there are any.
var noChildren = regexp.MustCompile(`(?i)^[\s"\[\]{}]*$|^\s*"?(null|true|false|\d+)"?\s*$`)

// listsChildren reports whether a cell or a JSON value that is not used holds folders.
func listsChildren(title, value string) bool {
	switch letters(title) {
	case "children", "subfolders":
		return !noChildren.MatchString(value)
	case "folders", "contents", "items", "nodes":
		return strings.IndexAny(value, "[{") == 0 && !noChildren.MatchString(value)
	}
	return false
}

// checkUnused notes a column that is left out, unless the tree's shape would be lost with it.
func (p *parser) checkUnused(line int, title string, others columnSet) {
	if strings.Contains(letters(title), "parent") && !others.has(parentColumn) && !others.has(pathColumn) {
		p.problem(line, "the column %s is not understood; call it parent if it holds the parents' ids, or else give each folder's whole path in a path column", fault.Quote(title))
		return
	}
	p.noteUnused(title)
}

// row is a CSV record or a JSON object.
type row struct {
	line   int
	has    columnSet
	values [columnCount]string
}

// entry returns the row's folder, or nil if it has none or has a problem.
func (p *parser) entry(r *row) *folderv1.ImportEntry {
	p.seen |= r.has
	entry := &folderv1.ImportEntry{Id: strings.TrimSpace(r.values[idColumn])}
	if r.has.has(descriptionColumn) {
		entry.Description = new(r.values[descriptionColumn])
	}
	if r.has.has(tagsColumn) {
		if entry.Tags = p.tags(r.line, r.values[tagsColumn]); entry.Tags == nil {
			return nil
		}
	}
	if !p.place(r, entry) {
		return nil
	}
	return entry
}

// tags reads a JSON list, or words between commas, which PostgreSQL puts in braces.
func (p *parser) tags(line int, text string) *folderv1.ImportTags {
	tags := &folderv1.ImportTags{}
	words := strings.TrimSpace(text)
	braced := strings.HasPrefix(words, "{") && strings.HasSuffix(words, "}")
	if braced {
		words = words[1 : len(words)-1]
	}
	if strings.HasPrefix(words, "[") || (braced && strings.Contains(words, `"`)) {
		if json.Unmarshal([]byte(text), &tags.Values) != nil {
			p.problem(line, `the tags %s are not a list of texts; write them like ["red","blue"] or red, blue`, fault.Quote(text))
			return nil
		}
	} else {
		if strings.ContainsAny(words, ";|") {
			p.note(line, `a ";" or "|" is taken as part of a tag; to separate tags, use commas`)
		}
		for tag := range strings.SplitSeq(words, ",") {
			if tag = strings.TrimSpace(tag); tag != "" {
				tags.Values = append(tags.Values, tag)
			}
		}
	}
	if len(tags.Values) > wire.MaxItems {
		p.problem(line, "there are %d tags, far more than a folder can have; remove some", len(tags.Values))
		return nil
	}
	return tags
}
