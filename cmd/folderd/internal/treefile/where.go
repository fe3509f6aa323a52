package treefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

func anyOf(words string) *regexp.Regexp { return regexp.MustCompile(`(?i)^(` + words + `)$`) }

// kindColumns are the columns in which listings tell folders from other things, each with the
// values that say that a row is not a folder.
var kindColumns = []struct{ titles, notFolder *regexp.Regexp }{
	{anyOf(`isdir|isdirectory|isfolder|iscontainer|psiscontainer`), anyOf(`false|f|no|n|0`)},
	{anyOf(`dir|directory|folder`), anyOf(`false`)},
	{anyOf(`isfile`), anyOf(`true|t|yes|y|1`)},
	{
		anyOf(`(item|object|entry|node|file|resource|mime|content)?type|kind|tag`),
		anyOf(`flows|f|(regular )?file|blob|symlink|url|bookmark|(application|audio|image|text|video)/.+`),
	},
}

// folderMediaType matches the media types that cloud drives give to folders.
var folderMediaType = anyOf(`.*\W(folder|directory)`)

// keeps reports whether a row is to be read. It counts a row that Options.Where leaves out, and
// refuses one that says it is not a folder.
func (p *parser) keeps(line int, cells []cell) bool {
	p.sample.add(line, cells)
	if !p.layout.isSatisfiedBy(cells) {
		p.leftOut++
		return false
	}
	for _, cell := range cells {
		text, notFolder := strings.TrimSpace(cell.text), cell.meaning.notFolder
		if notFolder != nil && notFolder.MatchString(text) && !folderMediaType.MatchString(text) {
			p.problemOnce("kind", line, "%s is %s, so this row is not a folder; to import only the folders, add %s "+
				"with the value that they have",
				fault.Quote(cell.title), fault.Quote(text), flag("where", cell.title+"=VALUE"))
			return false
		}
	}
	return true
}

// isSatisfiedBy reports whether a row has the values of Options.Where. A cell that it lacks is empty.
func (l *layout) isSatisfiedBy(cells []cell) bool {
	for key, named := range l.named {
		if named.required == nil {
			continue
		}
		text := ""
		if i := slices.IndexFunc(cells, func(c cell) bool { return c.meaning.key == key }); i >= 0 {
			text = strings.TrimSpace(cells[i].text)
		}
		if !slices.ContainsFunc(named.required, func(value string) bool { return strings.EqualFold(value, text) }) {
			return false
		}
	}
	return true
}
