package treefile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
)

// fileName matches a name with an extension that is common for files, and rare for folders.
var fileName = anyOf(`.+\.(pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|md|csv|json|xml|ya?ml|html?|css|log|eml|msg|` +
	`jpe?g|png|gif|webp|svg|tiff?|heic|psd|eps|mp[34]|m4a|wav|flac|mov|avi|mkv|zip|gz|7z|rar|exe|go|py|java|cpp)`)

// endings notices a listing that has files too. Tar, zip and object stores tell its folders by a slash at
// the end, and otherwise only the extensions do.
type endings struct {
	// slashed and plain are the first paths with and without that slash.
	slashed, plain numberedPath
	// lastPlain has the names of the latest path without it.
	lastPlain []string
	// plainIsFolder is set once such a path had a child, which shows that the slash means nothing.
	plainIsFolder bool
	// files counts those of all the rows that end like a file, and firstFile is one of them.
	files, all int
	firstFile  numberedPath
}

func endsLikeFile(name string) bool { return strings.Contains(name, ".") && fileName.MatchString(name) }

// needsSlash reports whether a last name without a slash after it would be trimmed, or taken for a file's.
func needsSlash(name string) bool {
	return strings.TrimRightFunc(name, unicode.IsSpace) != name || endsLikeFile(name)
}

// addName takes the name of a row in any format, and the text that shows the row in a message.
func (e *endings) addName(row numberedPath, name string) {
	e.all++
	if endsLikeFile(name) {
		e.files++
		e.firstFile = cmp.Or(e.firstFile, row)
	}
}

// addSlash takes a path whose separator is a slash or a backslash.
func (e *endings) addSlash(path numberedPath, names []string, slashed bool) {
	if n := len(e.lastPlain); n > 0 && n < len(names) && slices.Equal(names[:n], e.lastPlain) {
		e.plainIsFolder = true
	}
	if !slashed {
		e.lastPlain = names
		e.plain = cmp.Or(e.plain, path)
	} else if !needsSlash(names[len(names)-1]) {
		e.slashed = cmp.Or(e.slashed, path)
	}
}

func (e *endings) check() *flaw {
	switch {
	case e.slashed.line != 0 && e.plain.line != 0 && !e.plainIsFolder:
		return newFlaw(e.plain.line, "%s may be a file, since it does not end in a slash as %s on line %d does; "+
			"remove the files, as grep '/$' does, or if every path is a folder, add --verbatim",
			fault.Quote(e.plain.text), fault.Quote(e.slashed.text), e.slashed.line)
	case e.files*10 > e.all:
		return newFlaw(e.firstFile.line, "%d of the %d rows end like a file, such as %s; "+
			"list only folders, as find . -type d does, or if every row is a folder, add --verbatim",
			e.files, e.all, fault.Quote(e.firstFile.text))
	}
	return nil
}
