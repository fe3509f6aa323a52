// Package folderpath reads and writes paths such as /Marketing/2026.
package folderpath

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// Top is the path of the place above all folders.
const Top = "/"

// Is reports whether a reference to a folder is a path, as opposed to an id.
func Is(ref string) bool { return strings.HasPrefix(ref, Top) }

var escaper = strings.NewReplacer(`\`, `\\`, `/`, `\/`)

// Child returns the path of a folder called name below parent, which is "" or Top at the top.
func Child(parent, name string) string {
	if parent == Top {
		parent = ""
	}
	return parent + "/" + escaper.Replace(name)
}

// Join returns the path of the names from the top down.
func Join(names []string) string {
	if len(names) == 0 {
		return Top
	}
	var path strings.Builder
	for _, name := range names {
		path.WriteString(Child("", name))
	}
	return path.String()
}

// Split is the inverse of Join. It allows one slash at the end.
func Split(path string) ([]string, error) {
	if !Is(path) {
		return nil, invalid(path, `it does not start with "/"`).WithRepair(`write it like "/Marketing/2026"`)
	}
	var names []string
	var name []byte
	for i := 1; i < len(path); i++ {
		switch c := path[i]; c {
		case '\\':
			i++
			if i == len(path) || (path[i] != '\\' && path[i] != '/') {
				return nil, invalid(path, "it has a lone backslash").
					WithRepair(`write \\ for a backslash in a name and \/ for a slash`)
			}
			name = append(name, path[i])
		case '/':
			if len(name) == 0 {
				return nil, invalid(path, "it has two slashes in a row").
					WithRepair(`remove one, or write \/ for a slash in a name`)
			}
			names, name = append(names, string(name)), name[:0]
		default:
			name = append(name, c)
		}
	}
	if len(name) > 0 {
		names = append(names, string(name))
	}
	return names, nil
}

func invalid(path, why string) *fault.Error {
	return fault.InvalidPayload.Errorf("the path %s is not valid: %s", fault.Quote(path), why)
}

var wildcardEscaper = strings.NewReplacer(`*`, `\*`, `{`, `\{`, `}`, `\}`)

// AsPattern returns the pattern that matches a path literally.
func AsPattern(path string) string { return wildcardEscaper.Replace(path) }
