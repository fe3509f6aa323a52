package treefile

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// place fills in where the folder goes. Ids outrank a path, which cannot tell twins apart.
func (p *parser) place(r *row, entry *folderv1.ImportEntry) bool {
	name, path := r.values[nameColumn], r.values[pathColumn]
	byID := r.has.has(idColumn) && r.has.has(nameColumn) && r.has.has(parentColumn)
	switch {
	case !r.has.has(nameColumn) && !r.has.has(pathColumn):
		p.problem(r.line, "this folder has neither a name nor a path; give it one")
		return false
	case byID || !r.has.has(pathColumn):
		return p.placeByParent(r, entry)
	case strings.TrimSpace(path) == "":
		p.problem(r.line, "the path is empty; fill it in, or remove the row")
		return false
	}
	if r.has.has(parentColumn) {
		p.noteUnused("parent")
	}
	before := len(p.Problems)
	names := p.splitPath(r.line, path)
	if len(p.Problems) > before || p.paths.doubted {
		return false
	}
	last := path // the top has no name but its path
	if len(names) > 0 {
		last = names[len(names)-1]
	}
	if name = strings.TrimSpace(name); name != "" && name != strings.TrimSpace(last) {
		p.problem(r.line, "the path %s does not end in the name %s; make it the folder's whole path, or remove the name column", fault.Quote(path), fault.Quote(name))
		return false
	}
	entry.Path = folderpath.Join(names)
	return len(names) > 0
}

func (p *parser) placeByParent(r *row, entry *folderv1.ImportEntry) bool {
	name, parent, path := r.values[nameColumn], parentID(r.values[parentColumn]), r.values[pathColumn]
	switch {
	case p.paths.doubted:
	case p.seen.onlyNames() && (p.Separator != "" || strings.Contains(name, "/") || otherSeparator(name) != ""):
		p.problem(r.line, "the name column could hold names or whole paths; call it path if they are paths, or add an empty parent column if they are names")
		p.paths.doubted = true
	case p.Update && !r.has.has(parentColumn):
		p.problem(r.line, "this row gives no parent, so --update would move its folder to the top; add the parent, empty if that is what you want")
	case parent == "" && p.belowTop(path, name):
		p.problem(r.line, "the parent is empty, but the path %s is not at the top; fill in the parent, or remove the column that is wrong", fault.Quote(path))
	default:
		if r.has.has(pathColumn) {
			p.noteUnused("path")
		}
		if trimmed := strings.TrimSpace(name); trimmed != name && trimmed != "" {
			p.note(r.line, keptSpace)
		}
		entry.Name, entry.Parent = name, parent
		return true
	}
	return false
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
