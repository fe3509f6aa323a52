package treefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
)

// numberedPath is a path as the file has it, and its line.
type numberedPath struct {
	line int
	text string
}

// pathStyle is what the paths so far have shown about the file.
type pathStyle struct {
	// firstBare is the first path that starts with a name, and firstRooted the line of the first that does not.
	firstBare   numberedPath
	firstRooted int
	// separated is set once a path held the separator that was given.
	separated bool
	// padded is set if find's "." has spaces after it, as then those after names are padding too.
	padded bool
	// doubted is set once a problem has asked for a flag or a column that mends every line at once.
	doubted bool
	// first has the first paths, after Options.Strip.
	first []string
}

// strip removes what Options.Strip matches. A path that lacks it is a problem, since that is more
// often a title or a total than a folder.
func (p *parser) strip(line int, path string) (rest string, ok bool) {
	rest, ok = p.layout.stripped(path)
	if !ok {
		p.problem(line, "%s does not start with what --strip matches; "+
			"remove the line if it is a title or a total, or else widen the expression", fault.Quote(path))
	} else if len(p.paths.first) < sampleRows {
		p.paths.first = append(p.paths.first, rest)
	}
	return rest, ok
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
var otherSeparators = []string{
	" --> ", " -> ", " => ", " >> ", " > ", "-->", "->", "=>", ">>", ">", `\`, " | ", "|", "»", "›", "→", "::",
}

// otherSeparator returns the first of them that text holds, or "".
func otherSeparator(text string) string {
	if i := slices.IndexFunc(otherSeparators, func(s string) bool { return strings.Contains(text, s) }); i >= 0 {
		return otherSeparators[i]
	}
	return ""
}

// holdsSeparator looks for the separator that was given, or else for any of the usual ones.
func holdsSeparator(text, separator string) bool {
	if separator != "" {
		return strings.Contains(text, separator)
	}
	return strings.Contains(text, "/") || otherSeparator(text) != ""
}

func separatorQuestion(path, mark string) string {
	return fmt.Sprintf("in %s, '%s' could separate names or be part of one; add %s if it separates them, "+
		"or --separator / if not", fault.Quote(path), mark, flag("separator", mark))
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
	switch other := otherSeparator(strings.ReplaceAll(path, `\/`, "")); {
	case style.doubted:
		return false
	case rooted(path):
		style.firstRooted = cmp.Or(style.firstRooted, line)
	case other != "":
		p.problem(line, "%s", separatorQuestion(path, other))
		style.doubted = true
		return false
	case style.firstBare.line == 0:
		style.firstBare = numberedPath{line, path}
	}
	if style.firstBare.line == 0 || style.firstRooted == 0 {
		return true
	}
	p.problem(style.firstBare.line, `this does not start with "/" or "./" as the path on line %d does; `+
		`remove it if it is a title or a total, or else put "/" before it`, style.firstRooted)
	style.doubted = true
	return false
}

// splitAtSeparator lets any kind of space stand for those around the separator. A path with a spaced
// separator is prose, often from a web page, so its no-break spaces become plain ones.
func (p *parser) splitAtSeparator(line int, text string) []string {
	mark := strings.TrimSpace(p.options.Separator)
	if mark == "" || mark == p.options.Separator {
		return strings.Split(text, p.options.Separator)
	}
	needsBefore := !strings.HasPrefix(p.options.Separator, mark)
	needsAfter := !strings.HasSuffix(p.options.Separator, mark)
	parts := strings.Split(strings.ReplaceAll(text, "\u00a0", " "), mark)
	names := []string{parts[0]}
	for i, after := range parts[1:] {
		before := parts[i]
		spaceBefore := strings.TrimRightFunc(before, unicode.IsSpace) != before
		spaceAfter := strings.TrimLeftFunc(after, unicode.IsSpace) != after || (after == "" && i == len(parts)-2)
		if (spaceBefore || !needsBefore) && (spaceAfter || !needsAfter) {
			names = append(names, after)
		} else {
			names[len(names)-1] += mark + after
			p.note(line,
				fmt.Sprintf("a %s without the separator's spaces is taken as part of a name", fault.Quote(mark)))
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
	slashed := len(names) > 0 && names[len(names)-1] == ""
	if slashed {
		names = names[:len(names)-1]
	}
	switch {
	case len(names) == 0:
		return nil
	case slices.Contains(names, ""):
		p.problem(line, "%s has two separators with no name between them; remove one", fault.Quote(text))
		return nil
	case relative && slices.Contains(names, ".."):
		p.problem(line, `%s has ".." in it; write the path from the top down, or run find from inside the directory`,
			fault.Quote(text))
		return nil
	case strings.TrimSpace(names[len(names)-1]) != names[len(names)-1]:
		p.note(line, keptSpace)
	}
	path, lastName := numberedPath{line, text}, names[len(names)-1]
	if slashed {
		lastName += "/" // No file ends so.
	}
	p.endings.addName(path, lastName)
	if separator := p.options.Separator; separator == "" || separator == "/" || separator == `\` {
		p.endings.addSlash(path, names, slashed)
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
