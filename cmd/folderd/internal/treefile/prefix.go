package treefile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// numberedPath is a path as the file has it, and its line.
type numberedPath struct {
	line int
	text string
}

// stripped removes what Options.Strip matches, and reports whether the path had that.
func (p *parser) stripped(path string) (rest string, matched bool) {
	if p.layout.strip == nil {
		return path, true
	}
	for _, text := range []string{path, strings.TrimLeft(path, " \t")} {
		if match := p.layout.strip.FindStringIndex(text); match != nil {
			return strings.TrimLeft(text[match[1]:], " \t"), true
		}
	}
	return path, false
}

// strip is stripped for a path that is being read. One that lacks the prefix is a problem, since it is
// more often a title or a total than a folder.
func (p *parser) strip(line int, path string) (rest string, ok bool) {
	rest, ok = p.stripped(path)
	if !ok {
		p.problem(line, "%s does not start with what --strip matches; remove the line if it is a title or a total, or else widen the expression", fault.Quote(path))
	}
	return rest, ok
}

var (
	// spacedMark and tightMark match an id and the punctuation after it, as in "1 - " and "1:".
	spacedMark = regexp.MustCompile(`^\s*\S+\s+([-:=|–—])\s+\S`)
	tightMark  = regexp.MustCompile(`^\s*(?:\d+([-_.)])|[\w.-]*\d\w*([:=|]))`)
	// measure matches a size, a date, a time or a checksum, or a part of one.
	measure     = anyOf(`[-+]?\d[-+\d.,:/TZ]*([KMGT]i?B?|B)?|[KMGT]i?B|Bytes|[AP]M|UTC|<DIR>|[[:xdigit:]]{32,}`)
	month       = anyOf(`Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec`)
	permissions = regexp.MustCompile(`(^|\s)[-dl]([-r][-w][-xsStT]){3}\S?\s`)
	timeOfDay   = regexp.MustCompile(`\d:\d\d`)
	date        = regexp.MustCompile(`\d+[-./]\d\d?[-./]\d+`)
)

// checkPrefix refuses paths that seem to stand after an id, or after the dates and sizes of a
// listing. Read as they are, each would get a top folder of its own.
func (p *parser) checkPrefix(paths []numberedPath) *flaw {
	separator := cmp.Or(p.options.Separator, "/")
	for _, pattern := range prefixPatterns(paths, separator) {
		split := splitPrefixes(paths, regexp.MustCompile("^"+pattern), separator)
		if !mostOf(len(split.paths), len(paths)) || (!split.isListing() && !split.isNumbered()) {
			continue
		}
		if p.options.Strip != "" {
			pattern = "(?:" + p.options.Strip + `)\s*` + pattern
		}
		last := len(split.paths) - 1
		message := fmt.Sprintf("each path seems to stand after an id, a date or a size, which would become part of a top folder's name; "+
			"to read %s as %s, add %s", fault.Quote(split.paths[last].text), fault.Quote(split.rests[last]), flag("strip", pattern))
		if !split.isListing() && !hasAncestor(split.rests, separator) {
			message += ", or if that text belongs to the names, add --verbatim"
		}
		return newFlaw(split.paths[last].line, "%s", message)
	}
	return nil
}

// mostOf leaves room for a listing's title and total.
func mostOf(some, all int) bool { return some > 0 && some*3 >= all*2 }

// prefixPatterns returns expressions for what the paths may start with, the likeliest first.
func prefixPatterns(paths []numberedPath, separator string) (patterns []string) {
	if len(paths) == 0 {
		return nil
	}
	middle := paths[len(paths)/2].text
	if match := spacedMark.FindStringSubmatch(middle); match != nil && match[1] != strings.TrimSpace(separator) {
		patterns = append(patterns, `\S+\s+`+regexp.QuoteMeta(match[1])+`\s+`)
	}
	if count := leadingFields(paths, separator); count > 0 {
		patterns = append(patterns, fmt.Sprintf(`(\S+\s+){%d}`, count))
	}
	if match := tightMark.FindStringSubmatch(middle); match != nil && match[1] != "" {
		patterns = append(patterns, `\d+`+regexp.QuoteMeta(match[1]))
	} else if match != nil && match[2] != strings.TrimSpace(separator) {
		patterns = append(patterns, `[\w.-]+`+regexp.QuoteMeta(match[2]))
	}
	return patterns
}

// leadingFields counts the words before the path: those up to the last that is a measure in most lines.
func leadingFields(paths []numberedPath, separator string) (count int) {
	const mostFields = 11 // as find -ls prints
	for i := range mostFields {
		var measures, others int
		for _, path := range paths {
			fields := strings.Fields(path.text)
			switch {
			case i >= len(fields)-1 || fields[i+1] == strings.TrimSpace(separator):
			case measure.MatchString(fields[i]) || (i == 0 && hasDigit(fields[i]) && !strings.Contains(fields[i], separator)):
				measures++
			case month.MatchString(fields[i]) || permissions.MatchString(path.text):
				others++ // the owner and the group follow the permissions
			}
		}
		if !mostOf(measures+others, len(paths)) {
			break
		}
		if others == 0 {
			count = i + 1
		}
	}
	return count
}

// prefixed are the paths that start with a pattern, cut where it ends.
type prefixed struct {
	paths           []numberedPath
	prefixes, rests []string
	separator       string
}

func splitPrefixes(paths []numberedPath, pattern *regexp.Regexp, separator string) prefixed {
	split := prefixed{separator: separator}
	for _, path := range paths {
		text := strings.TrimSpace(path.text)
		if prefix := pattern.FindString(text); prefix != "" {
			split.paths = append(split.paths, path)
			split.prefixes = append(split.prefixes, prefix)
			split.rests = append(split.rests, strings.TrimSpace(text[len(prefix):]))
		}
	}
	return split
}

func (s prefixed) isDeep() bool {
	return slices.ContainsFunc(s.rests, func(rest string) bool { return strings.Contains(rest, s.separator) })
}

// isListing reports whether the prefixes are such as no folder's name starts with.
func (s prefixed) isListing() bool {
	prefix := s.prefixes[len(s.prefixes)/2]
	fields := len(strings.Fields(prefix))
	dated := timeOfDay.MatchString(prefix) || date.MatchString(prefix)
	startsAgain := func(rest string) bool { return rooted(rest) && !strings.HasPrefix(rest, "/ ") }
	return permissions.MatchString(prefix) || countFunc(s.rests, startsAgain) == len(s.rests) ||
		(dated && countFunc(strings.Fields(prefix), measure.MatchString) > 1 && (s.isDeep() || fields > 2))
}

// isNumbered reports whether no two paths share a top folder, although some do without their prefixes.
func (s prefixed) isNumbered() bool {
	var with, without []string
	for i, rest := range s.rests {
		top, _, _ := strings.Cut(rest, s.separator)
		top = strings.TrimSpace(top)
		with, without = append(with, s.prefixes[i]+top), append(without, top)
	}
	return s.isDeep() && distinct(with) == len(with) && distinct(without) < len(without)
}

// hasAncestor reports whether one of the paths leads to another.
func hasAncestor(paths []string, separator string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		end := strings.LastIndex(path, separator)
		return end > 0 && slices.Contains(paths, strings.TrimSpace(path[:end]))
	})
}
