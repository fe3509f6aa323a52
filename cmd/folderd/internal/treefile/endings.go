package treefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// fileName matches a name with an extension that is common for files, and rare for folders.
var fileName = anyOf(`.+\.(pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|md|csv|json|xml|ya?ml|html?|css|log|eml|msg|` +
	`jpe?g|png|gif|webp|svg|tiff?|heic|psd|eps|mp[34]|m4a|wav|flac|mov|avi|mkv|zip|gz|7z|rar|exe|go|py|java|cpp)`)

// pathEndings notices a listing that has files too. Tar, zip and object stores tell its folders by a slash at
// the end, and otherwise only the extensions do.
type pathEndings struct {
	// slashed and plain are the first paths with and without that slash.
	slashed, plain numberedPath
	// lastPlain has the names of the latest path without it.
	lastPlain []string
	// plainIsFolder is set once such a path had a child, which shows that the slash means nothing.
	plainIsFolder bool
	// files counts those of all the paths that end like a file, and firstFile is one of them.
	files, all int
	firstFile  numberedPath
}

func (e *pathEndings) add(path numberedPath, names []string, slashed bool) {
	if n := len(e.lastPlain); n > 0 && n < len(names) && slices.Equal(names[:n], e.lastPlain) {
		e.plainIsFolder = true
	}
	last := names[len(names)-1]
	e.all++
	if !slashed && strings.Contains(last, ".") && fileName.MatchString(last) {
		e.files++
		e.firstFile = cmp.Or(e.firstFile, path)
	}
	switch {
	case !slashed:
		e.lastPlain = names
		if e.plain.line == 0 {
			e.plain = path
		}
	case strings.TrimSpace(last) == last && e.slashed.line == 0: // After a space, the slash only protects it.
		e.slashed = path
	}
}

func (e *pathEndings) check() *flaw {
	switch {
	case e.slashed.line != 0 && e.plain.line != 0 && !e.plainIsFolder:
		return newFlaw(e.plain.line, "%s may be a file, since it does not end in a slash as %s on line %d does; "+
			"remove the files, as grep '/$' does, or if every path is a folder, add --verbatim",
			fault.Quote(e.plain.text), fault.Quote(e.slashed.text), e.slashed.line)
	case e.files*10 > e.all:
		return newFlaw(e.firstFile.line, "%d of the %d paths end like a file, such as %s; "+
			"list only folders, as find . -type d does, or if every path is a folder, add --verbatim",
			e.files, e.all, fault.Quote(e.firstFile.text))
	}
	return nil
}
