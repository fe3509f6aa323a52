package treefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// place fills in where the folder goes. Ids outrank a path, which cannot tell twins apart.
func (p *parser) place(r *row, entry *folderv1.ImportEntry) bool {
	byID := r.columns.has(idColumn) && r.columns.has(nameColumn) && r.columns.has(parentColumn)
	switch {
	case len(r.levels) > 0:
		return p.placeByLevels(r, entry)
	case !r.columns.givesName():
		p.problem(r.line, "this folder has neither a name nor a path; give it one")
		return false
	case byID || !r.columns.has(pathColumn):
		return p.placeByParent(r, entry)
	}
	return p.placeByPath(r, entry)
}

func (p *parser) placeByLevels(r *row, entry *folderv1.ImportEntry) bool {
	p.seen.add(pathColumn)
	names := trimEach(r.levels)
	for len(names) > 1 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	if gap := slices.Index(names, ""); gap >= 0 {
		p.problem(r.line, "the level %s is empty; fill in every level down to the folder's own, "+
			"or leave the row out with --where", fault.Quote(p.options.Levels[gap]))
		return false
	}
	entry.Path = folderpath.Join(names)
	p.endings.addName(numberedPath{r.line, entry.GetPath()}, names[len(names)-1])
	return true
}

func (p *parser) placeByPath(r *row, entry *folderv1.ImportEntry) bool {
	if blank(r.values[pathColumn]) {
		p.problem(r.line, "the path is empty; fill it in, or remove the row")
		return false
	}
	if r.columns.has(parentColumn) {
		p.noteUnused("parent")
	}
	path, ok := p.strip(r.line, r.values[pathColumn])
	if !ok || blank(path) {
		return false
	}
	before := len(p.report.Problems)
	names := p.splitPath(r.line, path)
	if len(p.report.Problems) > before || p.paths.doubted {
		return false
	}
	last := path // the top has no name but its path
	if len(names) > 0 {
		last = names[len(names)-1]
	}
	name := strings.TrimSpace(r.values[nameColumn])
	if name != "" && name != strings.TrimSpace(last) {
		p.problem(r.line, "the path %s does not end in the name %s; make it the folder's whole path, "+
			"or leave one of the two unread with --ignore", fault.Quote(path), fault.Quote(name))
		return false
	}
	entry.Path = folderpath.Join(names)
	return len(names) > 0
}

func (p *parser) placeByParent(r *row, entry *folderv1.ImportEntry) bool {
	name, path := r.values[nameColumn], r.values[pathColumn]
	if r.columns.has(idColumn) && (!r.columns.has(parentColumn) || r.values[parentColumn] == notExported) {
		entry.KeepParent = true
	} else {
		entry.Parent = p.parentOf(r)
		entry.ParentMayBeHidden = r.inReply && r.values[parentColumn] == ""
	}
	if entry.GetParent() == "" && p.belowTop(path, name) && !r.nested {
		p.problem(r.line, "the parent is empty, but the path %s is not at the top; "+
			"fill in the parent, or to go by the path use --column parent=", fault.Quote(path))
		return false
	}
	if r.columns.has(pathColumn) {
		p.noteUnused("path")
	}
	if trimmed := strings.TrimSpace(name); trimmed != name && trimmed != "" {
		p.note(r.line, keptSpace)
	}
	if p.pathLikeName.line == 0 && entry.GetParent() == "" && holdsSeparator(name, p.options.Separator) {
		p.pathLikeName = numberedPath{r.line, name}
	}
	// Rows with UUIDs and no nesting are how folderd and Directus export folders, whatever their names.
	if _, hasUUID := folder.ParseID(entry.GetId()); !hasUUID || r.nested {
		p.endings.addName(numberedPath{r.line, name}, name)
	}
	entry.Name = name
	return true
}

const keptSpace = "a name starts or ends with a space, which is kept"

// meansTop knows the ways in which databases and spreadsheets write "none".
func meansTop(text string) bool {
	switch strings.ToLower(text) {
	case "", "null", "none", "nan", "na", "n/a", "-", `\n`, folderpath.Top:
		return true
	}
	return false
}

// topWords tracks words such as "NA", which mean the top unless they are some row's id or name.
type topWords struct {
	// asTop and asKey have the first line on which each word was a parent, and a row's own key.
	asTop, asKey map[string]int
}

// parentOf returns the row's parent, or "" for the top.
func (p *parser) parentOf(r *row) string {
	words := &p.topWords
	parent := strings.TrimSpace(r.values[parentColumn])
	if parent != "" && meansTop(parent) && words.asKey[parent] == 0 {
		words.asTop[parent] = cmp.Or(words.asTop[parent], r.line)
		parent = ""
	}
	key := strings.TrimSpace(r.values[nameColumn])
	if r.columns.has(idColumn) {
		key = strings.TrimSpace(r.values[idColumn])
	}
	if key != "" && meansTop(key) && words.asKey[key] == 0 {
		words.asKey[key] = r.line
		if line := words.asTop[key]; line > 0 {
			p.problem(line, "the parent %s could be the top or the folder on line %d; "+
				"leave it empty for the top, or else put that folder's row first", fault.Quote(key), r.line)
		}
	}
	return parent
}
