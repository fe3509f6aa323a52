package treefile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// rowKinds is what the file has shown about which of its rows are folders.
type rowKinds struct {
	// leftOut counts the rows that Options.Where left out, and values has some of what they hold.
	leftOut int64
	values  []string
	// other is the first cell that says its row is not a folder, and problem is the remark about it.
	other   cell
	problem *folderv1.Remark
	// folderValues has, by title, a value that says a row is a folder.
	folderValues map[string]string
}

// A kindColumn is a column in which listings tell folders from other things.
type kindColumn struct {
	titles, folder, other *regexp.Regexp
	// usual is the value for a folder, in case the file has no folder to show it.
	usual string
}

func anyOf(words string) *regexp.Regexp { return regexp.MustCompile(`(?i)^(` + words + `)$`) }

var (
	yes, no     = anyOf(`true|t|yes|y|1`), anyOf(`false|f|no|n|0`)
	kindColumns = []kindColumn{
		{anyOf(`isdir|isdirectory|isfolder|iscontainer|psiscontainer`), yes, no, "true"},
		{anyOf(`dir|directory|folder`), anyOf(`true`), anyOf(`false`), "true"},
		{anyOf(`isfile`), no, yes, "false"},
		{
			anyOf(`(item|object|entry|node|file|resource|mime|content)?type|kind|tag`),
			anyOf(`files|d|dir|tree|(.*\W)?(folder|directory)`), // "files" is a folder of files in Directus
			anyOf(`flows|f|(regular )?file|blob|symlink|url|bookmark|(application|audio|image|text|video)/.+`),
			"folder",
		},
	}
)

// keeps reports whether a row is to be read. It counts a row that Options.Where leaves out, and
// refuses one that says it is not a folder.
func (p *parser) keeps(line int, cells []cell) bool {
	p.addSample(line, cells)
	if !p.satisfies(cells) {
		p.kinds.leftOut++
		return false
	}
	kept := true
	for _, cell := range cells {
		if cell.meaning.columns == 0 && cell.meaning.level == 0 && cell.meaning.required == nil && p.saysOther(cell) {
			kept = false
			if p.kinds.problem == nil {
				p.kinds.other = cell
				p.kinds.problem = p.problem(line, "%s is %s, so this row is not a folder", fault.Quote(cell.title), fault.Quote(cell.text))
			}
		}
	}
	return kept
}

// satisfies takes a cell that the row lacks as empty.
func (p *parser) satisfies(cells []cell) bool {
	if p.layout.conditions == 0 {
		return true
	}
	for key, named := range p.layout.meanings {
		if named.required == nil {
			continue
		}
		text := ""
		if i := slices.IndexFunc(cells, func(c cell) bool { return c.meaning.key == key }); i >= 0 {
			text = strings.TrimSpace(cells[i].text)
		}
		if !slices.ContainsFunc(named.required, func(value string) bool { return strings.EqualFold(value, text) }) {
			if len(p.kinds.values) < maxProblems && !slices.Contains(p.kinds.values, text) {
				p.kinds.values = append(p.kinds.values, text)
			}
			return false
		}
	}
	return true
}

// saysOther reports whether a cell says that its row is not a folder.
func (p *parser) saysOther(c cell) bool {
	kind, text := c.meaning.kind, strings.TrimSpace(c.text)
	if kind == nil {
		return false
	}
	if kind.folder.MatchString(text) {
		p.kinds.folderValues[c.meaning.key] = text
		return false
	}
	return kind.other.MatchString(text)
}

func kindColumnOf(key string) *kindColumn {
	for i, kind := range kindColumns {
		if kind.titles.MatchString(key) {
			return &kindColumns[i]
		}
	}
	return nil
}

// concludeKinds names the flag only at the end, when the file has shown its word for a folder.
func (p *parser) concludeKinds() {
	kinds := &p.kinds
	if kinds.problem != nil {
		usual := kinds.other.meaning.kind.usual
		if strings.EqualFold(kinds.other.text, "flows") {
			usual = "files"
		}
		value := cmp.Or(kinds.folderValues[kinds.other.meaning.key], usual)
		kinds.problem.Message += "; to import only the folders, add " + flag("where", strings.TrimSpace(kinds.other.title)+"="+value)
	}
	switch {
	case kinds.leftOut == 0 || len(p.report.Problems) > 0:
	case p.report.Rows == 0:
		p.problem(0, "no row has the value that --where asks for, so there is nothing to import; the rows have %s", quoteAll(kinds.values))
	default:
		p.note(0, fmt.Sprintf("--where left out %d of %d rows", kinds.leftOut, kinds.leftOut+p.report.Rows))
	}
}
