package treefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// place fills in where the folder goes. Ids outrank a path, which cannot tell twins apart.
func (p *parser) place(r *row, entry *folderv1.ImportEntry) bool {
	byID := r.has.has(idColumn) && r.has.has(nameColumn) && r.has.has(parentColumn)
	switch {
	case len(r.levels) > 0:
		return p.placeByLevels(r, entry)
	case !r.has.givesName():
		p.problem(r.line, "this folder has neither a name nor a path; give it one")
		return false
	case byID || !r.has.has(pathColumn):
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
		p.problem(r.line, "the level %s is empty; fill in every level down to the folder's own", fault.Quote(p.options.Levels[gap]))
		return false
	}
	entry.Path = folderpath.Join(names)
	return true
}

func (p *parser) placeByPath(r *row, entry *folderv1.ImportEntry) bool {
	if blank(r.values[pathColumn]) {
		p.problem(r.line, "the path is empty; fill it in, or remove the row")
		return false
	}
	if r.has.has(parentColumn) {
		p.noteUnused("parent")
	}
	path, ok := p.strip(r.line, r.values[pathColumn])
	if !ok || blank(path) {
		return false
	}
	if len(p.paths.first) < sampleRows {
		p.paths.first = append(p.paths.first, numberedPath{r.line, path})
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
		p.problem(r.line, "the path %s does not end in the name %s; %s", fault.Quote(path), fault.Quote(name), p.pathAndNameAdvice(r, last, name))
		return false
	}
	entry.Path = folderpath.Join(names)
	return len(names) > 0
}

// pathAndNameAdvice offers no flag if the path may be the parent's, since none would read that.
func (p *parser) pathAndNameAdvice(r *row, last, name string) string {
	switch {
	case r.nested:
		return "to go by the names and the nesting, add --column path="
	case titleKey(last) == titleKey(name):
		return "to go by the path, add --column name="
	}
	return "make it the folder's whole path, or give the name's column another title"
}

func (p *parser) placeByParent(r *row, entry *folderv1.ImportEntry) bool {
	name, path := r.values[nameColumn], r.values[pathColumn]
	parent := p.parentOf(r)
	switch {
	case p.options.Update && entry.GetId() != "" && !r.has.has(parentColumn) && !r.nested && !p.layout.dropped.has(parentColumn):
		p.problem(r.line, "this row gives no parent, so --update would move its folder to the top; add the parent, empty if that is what you want")
	case parent == "" && p.belowTop(path, name) && !r.nested:
		p.problem(r.line, "the parent is empty, but the path %s is not at the top; fill in the parent, or to go by the path add --column parent=", fault.Quote(path))
	default:
		if r.has.has(pathColumn) {
			p.noteUnused("path")
		}
		if trimmed := strings.TrimSpace(name); trimmed != name && trimmed != "" {
			p.note(r.line, keptSpace)
		}
		if p.pathLikeName.line == 0 && holdsSeparator(name, p.options.Separator) {
			p.pathLikeName = numberedPath{r.line, name}
		}
		entry.Name, entry.Parent = name, parent
		return true
	}
	return false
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
	if r.has.has(idColumn) {
		key = strings.TrimSpace(r.values[idColumn])
	}
	if key != "" && meansTop(key) && words.asKey[key] == 0 {
		words.asKey[key] = r.line
		if line := words.asTop[key]; line > 0 {
			p.problem(line, "the parent %s could be the top or the folder on line %d; leave it empty for the top, or else put that folder's row first", fault.Quote(key), r.line)
		}
	}
	return parent
}
