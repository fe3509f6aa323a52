package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/folderd/folderd/internal/folder"
)

// A Captured is what each capture of a pattern took: one text, or for {x:**} one name for each level.
type Captured [][]string

// normalizeLiterals prepares a level's literals for comparing. A name's outer spaces do not count.
func normalizeLiterals(parts []part) {
	for i := range parts {
		parts[i].loose = folder.NormalizePart(parts[i].literal)
	}
	first, last := &parts[0], &parts[len(parts)-1]
	first.loose = strings.TrimLeft(first.loose, " ")
	last.loose = strings.TrimRight(last.loose, " ")
}

// accepts reports whether a wildcard may take a text. An expression sees the text composed, so that
// "é" is one letter however the name was stored.
func (p part) accepts(text string) bool {
	return p.regexp == nil || p.regexp.MatchString(norm.NFC.String(text))
}

// A cut is a place between two characters of a name, as an offset in the name and in its loose form.
type cut struct{ original, loose int }

// A nameMatcher matches one name against one level. Literals compare with the name's loose form, and
// wildcards take the original text, so it steps through both at once.
type nameMatcher struct {
	parts       []part
	name, loose string
	cuts        []cut
	// next remembers, for each part and cut, at which cut the part ends in the first match from there.
	next []int16
}

// The values of nameMatcher.next that are not cuts.
const (
	noMatch  = -1
	notTried = -2
)

// Match reports whether a name matches a level, and if so stores the level's captures in into.
func (l Level) Match(name string, into Captured) bool {
	if literal, isLiteral := l.Name(); isLiteral {
		return folder.NormalizeName(literal) == folder.NormalizeName(name)
	}
	if only := l.parts[0]; len(l.parts) == 1 { // The usual case needs no search.
		matches := only.accepts(name)
		if matches && only.capture != "" {
			into[only.slot] = []string{name}
		}
		return matches
	}
	m := newNameMatcher(l.parts, name)
	if !m.matchesFrom(0, 0) {
		return false
	}
	start := 0
	for i, part := range l.parts {
		end := int(m.next[i*len(m.cuts)+start])
		if part.capture != "" {
			into[part.slot] = []string{m.text(start, end)}
		}
		start = end
	}
	return true
}

func newNameMatcher(parts []part, name string) *nameMatcher {
	m := &nameMatcher{parts: parts, name: name, cuts: make([]cut, 1, len(name)+1)}
	var loose strings.Builder
	loose.Grow(len(name))
	isASCII := folder.IsASCII(name)
	for at := 0; at < len(name); {
		size := 1
		if !isASCII {
			size = norm.NFC.NextBoundaryInString(name[at:], true) // A letter stays with its accents.
		}
		if c := name[at]; size == 1 && c < utf8.RuneSelf {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			loose.WriteByte(c)
		} else {
			loose.WriteString(folder.NormalizePart(name[at : at+size]))
		}
		at += size
		m.cuts = append(m.cuts, cut{at, loose.Len()})
	}
	m.loose = loose.String()
	m.next = slices.Repeat([]int16{notTried}, len(parts)*len(m.cuts))
	return m
}

func (m *nameMatcher) text(start, end int) string {
	return m.name[m.cuts[start].original:m.cuts[end].original]
}

// matchesFrom reports whether the parts from the ith on match the name from a cut on.
func (m *nameMatcher) matchesFrom(i, start int) bool {
	if i == len(m.parts) {
		return start == len(m.cuts)-1
	}
	next := &m.next[i*len(m.cuts)+start]
	if *next == notTried {
		if m.parts[i].wildcard {
			*next = int16(m.endOfWildcard(i, start))
		} else {
			*next = int16(m.endOfLiteral(i, start))
		}
	}
	return *next != noMatch
}

// endOfWildcard lets a wildcard take as little as it can.
func (m *nameMatcher) endOfWildcard(i, start int) int {
	part, end := m.parts[i], start
	if part.capture != "" && part.regexp == nil {
		end++
	}
	for ; end < len(m.cuts); end++ {
		if m.matchesFrom(i+1, end) && part.accepts(m.text(start, end)) {
			return end
		}
	}
	return noMatch
}

func (m *nameMatcher) endOfLiteral(i, start int) int {
	rest := m.loose[m.cuts[start].loose:]
	if i == 0 {
		rest = strings.TrimLeft(rest, " ")
	}
	rest, found := strings.CutPrefix(rest, m.parts[i].loose)
	if !found {
		return noMatch
	}
	if i == len(m.parts)-1 {
		rest = strings.TrimLeft(rest, " ")
	}
	// Invisible characters put several cuts at one place in the loose form. The literal takes them if it can.
	at := len(m.loose) - len(rest)
	for end := len(m.cuts) - 1; end >= start && m.cuts[end].loose >= at; end-- {
		if m.cuts[end].loose == at && m.matchesFrom(i+1, end) {
			return end
		}
	}
	return noMatch
}

// MatchNames reports whether names match levels, of which any may be **, and if so stores the
// captures in into. A ** at the end takes at least one name.
func MatchNames(levels []Level, names []string, into Captured) bool {
	failed := make([]bool, len(levels)*(len(names)+1))
	var matchesFrom func(i, start int) bool
	matchesFrom = func(i, start int) bool {
		if i == len(levels) {
			return start == len(names)
		}
		if failed[i*(len(names)+1)+start] {
			return false
		}
		l, end := levels[i], start
		if !l.AnyDepth && start < len(names) && matchesFrom(i+1, start+1) && l.Match(names[start], into) {
			return true
		}
		if i == len(levels)-1 {
			end++
		}
		for ; l.AnyDepth && end <= len(names); end++ {
			if matchesFrom(i+1, end) {
				if l.parts[0].capture != "" {
					into[l.parts[0].slot] = names[start:end]
				}
				return true
			}
		}
		failed[i*(len(names)+1)+start] = true
		return false
	}
	return matchesFrom(0, 0)
}
