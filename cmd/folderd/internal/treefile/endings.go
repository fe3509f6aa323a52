package treefile

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// pathEndings notices a listing that tells folders from files by a slash at the end, as tar, zip and
// object stores print them.
type pathEndings struct {
	// slashed and plain are the first paths with and without that slash.
	slashed, plain numberedPath
	// lastPlain has the names of the latest path without it.
	lastPlain []string
	// plainIsFolder is set once such a path had a child, which shows that the slash means nothing.
	plainIsFolder bool
}

func (e *pathEndings) add(path numberedPath, names []string, slashed bool) {
	if n := len(e.lastPlain); n > 0 && n < len(names) && slices.Equal(names[:n], e.lastPlain) {
		e.plainIsFolder = true
	}
	switch last := names[len(names)-1]; {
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
	if e.slashed.line == 0 || e.plain.line == 0 || e.plainIsFolder {
		return nil
	}
	return newFlaw(e.plain.line, "%s may be a file, since it does not end in a slash as %s on line %d does; "+
		"remove the files, as grep '/$' does, or if every path is a folder, add --verbatim",
		fault.Quote(e.plain.text), fault.Quote(e.slashed.text), e.slashed.line)
}
