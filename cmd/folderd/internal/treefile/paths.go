package treefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// pathStyle is what the paths so far have shown about the file.
type pathStyle struct {
	// firstBare is the first path that starts with a name, and firstRooted the first line that starts with "/" or "./".
	firstBare   numberedPath
	firstRooted int
	// separated is set once a path held the separator that was given.
	separated bool
	// padded is set if find's "." has spaces after it, as then those after names are padding too.
	padded bool
	// doubted is set once a problem has asked for a flag or a column that mends every line at once.
	doubted bool
	// first has the first paths of a table's path column.
	first []numberedPath
	// other is a mark that may be the separator, and problem is the remark that asks about it.
	other   string
	problem *folderv1.Remark
	// withSlash and withOther count the paths that hold a "/", and the other mark.
	withSlash, withOther int
}

func rooted(path string) bool { return folderpath.Is(path) || strings.HasPrefix(path+"/", "./") }

// splitPath returns the names in a path: none for the top, and none after a problem.
func (p *parser) splitPath(line int, text string) []string {
	trimmed := strings.TrimSpace(text)
	if p.options.Separator == "" && !p.plainlySlashed(line, trimmed) {
		return nil
	}
	p.paths.padded = p.paths.padded || (trimmed == "." && text != ".")
	var names []string
	switch {
	case p.options.Separator == `\` && strings.HasPrefix(trimmed, `\\`):
		// A UNC path's server becomes a top folder.
		names = trimEach(strings.Split(trimmed[1:], `\`))
	case p.options.Separator != "" && p.options.Separator != "/":
		names = trimEach(p.splitAtSeparator(line, text))
	case strings.HasPrefix(trimmed, "./") && p.paths.padded:
		names = strings.Split(trimmed, "/")
	case strings.HasPrefix(trimmed, "./"):
		// find prints names as they are, backslashes and outer spaces included.
		names = strings.Split(strings.TrimLeftFunc(text, unicode.IsSpace), "/")
	case folderpath.Is(trimmed):
		if !strings.HasSuffix(text, trimmed) {
			p.note(line, `dropped the space at the end of a path; to keep it in the name, put "/" after it`)
		}
		names = splitEscaped(trimmed)
	default:
		names = trimEach(splitEscaped(text))
	}
	p.paths.separated = p.paths.separated || len(names) > 1
	return p.tidy(line, text, names)
}

// otherSeparators are what a path with no "/" at its start may be joined by instead. Each comes
// before those that are a part of it.
var otherSeparators = []string{" --> ", " -> ", " => ", " >> ", " > ", "-->", "->", "=>", ">>", ">", `\`, " | ", "|", "»", "›", "→", "::"}

// otherSeparator returns the first of them that text holds, or "".
func otherSeparator(text string) string {
	if i := slices.IndexFunc(otherSeparators, func(s string) bool { return strings.Contains(text, s) }); i >= 0 {
		return otherSeparators[i]
	}
	return ""
}

// belowTop reports whether a path has several names, given the last, which may hold a separator.
func (p *parser) belowTop(path, name string) bool {
	separator := cmp.Or(p.options.Separator, "/")
	if strings.Contains(name, separator) {
		path = strings.Replace(strings.ReplaceAll(path, `\/`, "/"), name, "name", 1)
	}
	names := trimEach(strings.Split(path, separator))
	return len(slices.DeleteFunc(names, func(n string) bool { return n == "" || n == "." })) > 1
}

// plainlySlashed reports whether a path can be split at "/" without being told to.
func (p *parser) plainlySlashed(line int, path string) bool {
	style := &p.paths
	unescaped := strings.ReplaceAll(path, `\/`, "")
	if !style.doubted && !rooted(path) {
		style.other = otherSeparator(unescaped)
		if style.other != "" {
			style.problem = p.problem(line, "in %s, '%s' could separate names or be part of one", fault.Quote(path), style.other)
			style.doubted = true
		}
	}
	if strings.Contains(unescaped, "/") {
		style.withSlash++
	}
	if style.other != "" && strings.Contains(unescaped, style.other) {
		style.withOther++
	}
	switch {
	case style.doubted:
		return false
	case rooted(path):
		style.firstRooted = cmp.Or(style.firstRooted, line)
	case style.firstBare.line == 0:
		style.firstBare = numberedPath{line, path}
	}
	if style.firstBare.line == 0 || style.firstRooted == 0 {
		return true
	}
	repair := `remove it if it is a title or a total, or else put "/" before it`
	if strings.Contains(style.firstBare.text, "/") && !strings.ContainsAny(style.firstBare.text, " \t") {
		repair = "if it starts at the top all the same, add --separator /"
	}
	p.problem(style.firstBare.line, `this does not start with "/" or "./" as the path on line %d does; %s`, style.firstRooted, repair)
	style.doubted = true
	return false
}

// concludeSeparator names the flag only at the end, when the file has shown which mark it uses more.
func (p *parser) concludeSeparator() {
	switch style := &p.paths; {
	case style.problem == nil:
	case style.withOther > 2*style.withSlash:
		style.problem.Message += fmt.Sprintf(`; add %s, or put "/" before each path in which it is part of a name`, flag("separator", style.other))
	case style.withSlash > 2*style.withOther:
		style.problem.Message += `; since most paths use "/", add --separator /`
	default:
		style.problem.Message += fmt.Sprintf("; add %s if it separates them, or --separator / if not", flag("separator", style.other))
	}
}

// separatorIn returns the separator that was given, or else the one that a path seems to use.
func (p *parser) separatorIn(path string) string {
	return cmp.Or(p.options.Separator, otherSeparator(path), "/")
}

// splitAtSeparator lets any kind of space stand for those around the separator, since text from a
// web page has no-break ones.
func (p *parser) splitAtSeparator(line int, text string) []string {
	mark := strings.TrimSpace(p.options.Separator)
	if mark == "" || mark == p.options.Separator {
		return strings.Split(text, p.options.Separator)
	}
	needsBefore, needsAfter := !strings.HasPrefix(p.options.Separator, mark), !strings.HasSuffix(p.options.Separator, mark)
	parts := strings.Split(text, mark)
	names := []string{parts[0]}
	for i, after := range parts[1:] {
		before := parts[i]
		spaceBefore := strings.TrimRightFunc(before, unicode.IsSpace) != before
		spaceAfter := strings.TrimLeftFunc(after, unicode.IsSpace) != after || (after == "" && i == len(parts)-2)
		if (spaceBefore || !needsBefore) && (spaceAfter || !needsAfter) {
			names = append(names, after)
		} else {
			names[len(names)-1] += mark + after
			p.note(line, fmt.Sprintf("a %s without the separator's spaces is taken as part of a name", fault.Quote(mark)))
		}
	}
	return names
}

// tidy drops what stands for the top, and for a separator at the end.
func (p *parser) tidy(line int, text string, names []string) []string {
	relative := names[0] != ""
	if names[0] == "" || names[0] == "." {
		names = names[1:]
	}
	if len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	switch {
	case slices.Contains(names, ""):
		p.problem(line, "%s has two separators with no name between them; remove one", fault.Quote(text))
		return nil
	case relative && slices.Contains(names, ".."):
		p.problem(line, `%s has ".." in it; write the path from the top down, or run find from inside the directory`, fault.Quote(text))
		return nil
	case len(names) > 0 && strings.TrimSpace(names[len(names)-1]) != names[len(names)-1]:
		p.note(line, keptSpace)
	}
	return names
}

// splitEscaped splits at "/". It reads \/ and \\ as a folder's path does, and any other backslash,
// which that would refuse, as itself.
func splitEscaped(text string) []string {
	var names []string
	var name []byte
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `\/`) || strings.HasPrefix(text[i:], `\\`):
			i++
			name = append(name, text[i])
		case text[i] == '/':
			names, name = append(names, string(name)), name[:0]
		default:
			name = append(name, text[i])
		}
	}
	return append(names, string(name))
}

func trimEach(names []string) []string {
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}
