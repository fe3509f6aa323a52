package treefile

import (
	"encoding/json"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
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

// place fills in where the folder goes. Ids outrank a path, which cannot tell twins apart.
func (p *parser) place(r *row, entry *folderv1.ImportEntry) bool {
	name, path := r.values[nameColumn], r.values[pathColumn]
	byID := r.has.has(idColumn) && r.has.has(nameColumn) && r.has.has(parentColumn)
	switch {
	case !r.has.has(nameColumn) && !r.has.has(pathColumn):
		p.problem(r.line, "this folder has neither a name nor a path; give it one")
		return false
	case byID || !r.has.has(pathColumn):
		if r.has.has(pathColumn) {
			p.noteUnused("path")
		}
		if trimmed := strings.TrimSpace(name); trimmed != name && trimmed != "" {
			p.note(r.line, keptSpace)
		}
		entry.Name, entry.Parent = name, parentID(r.values[parentColumn])
		return true
	case strings.TrimSpace(path) == "":
		p.problem(r.line, "the path is empty; fill it in, or remove the row")
		return false
	}
	if r.has.has(parentColumn) {
		p.noteUnused("parent")
	}
	names := p.splitPath(r.line, path)
	if len(names) == 0 {
		return false
	}
	if name = strings.TrimSpace(name); name != "" && name != strings.TrimSpace(names[len(names)-1]) {
		p.problem(r.line, "the path %s does not end in the name %s; make it the folder's whole path, or remove the name column", fault.Quote(path), fault.Quote(name))
		return false
	}
	entry.Path = folderpath.Join(names)
	return true
}

const keptSpace = "a name starts or ends with a space, which is kept"

// parentID reads the ways in which databases and spreadsheets write "none". No id looks like one.
func parentID(text string) string {
	switch text = strings.TrimSpace(text); strings.ToLower(text) {
	case "null", "none", "nan", "na", "n/a", "-", `\n`, folderpath.Top:
		return ""
	}
	return text
}

// tags reads a JSON list, or words between commas.
func (p *parser) tags(line int, text string) *folderv1.ImportTags {
	tags := &folderv1.ImportTags{}
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		if json.Unmarshal([]byte(text), &tags.Values) != nil {
			p.problem(line, `the tags %s are not a list of texts; write them like ["red","blue"] or red, blue`, fault.Quote(text))
			return nil
		}
	} else {
		for tag := range strings.SplitSeq(text, ",") {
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
