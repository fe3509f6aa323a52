// Package pattern parses path patterns and destinations, and matches them against names. It knows no tree.
package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
)

// These limits bound the time that matching one name can take.
const (
	maxWildcards   = 32
	maxRegexpBytes = 1000
)

// A Pattern is a path with wildcards, such as /Clients/{client}/**/Draft*.
type Pattern struct {
	Text   string
	Levels []Level
	// Captures has the name of each capture, from the left.
	Captures []string
	// EndsInSlash is set for "/" too.
	EndsInSlash bool
}

// A Level is the part of a pattern between two slashes.
type Level struct {
	Parts []part
	// AnyDepth marks ** and {x:**}. Such a level has one part.
	AnyDepth bool
	// End is where the level ends in the pattern's text.
	End int
}

// A part is literal text or one wildcard.
type part struct {
	Literal  string
	Wildcard bool
	// capture is the name of a wildcard in braces, and slot its place in the pattern's captures.
	capture string
	Slot    int
	regexp  *regexp.Regexp
	// loose is the literal as it compares with a name.
	loose string
}

// Name returns the level's text, if it has no wildcard.
func (l Level) Name() (name string, isLiteral bool) {
	return l.Parts[0].Literal, len(l.Parts) == 1 && !l.Parts[0].Wildcard
}

// Names returns the names in a pattern that has no wildcard, and so is a plain path.
func (p *Pattern) Names() (names []string, isPlain bool) {
	for _, l := range p.Levels {
		name, isLiteral := l.Name()
		if !isLiteral {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

const escapeRepair = `write \*, \{, \}, \/ or \\ for that character in a name`

func (p *Pattern) invalid(format string, args ...any) *fault.Error {
	return fault.InvalidPayload.Errorf("%s is not valid: %s", fault.Quote(p.Text), fmt.Sprintf(format, args...))
}

// Parse parses a pattern to match, in which each capture has a name of its own.
func Parse(text string) (*Pattern, error) {
	p, err := ParseLevels(text)
	if err != nil {
		return nil, err
	}
	for i, name := range p.Captures {
		if slices.Contains(p.Captures[:i], name) {
			return nil, p.invalid("it captures {%s} twice", name).WithRepair("give each capture its own name")
		}
	}
	for _, l := range p.Levels {
		normalizeLiterals(l.Parts)
	}
	return p, nil
}

// ParseLevels parses the syntax that patterns and destinations share.
func ParseLevels(text string) (*Pattern, error) {
	p := &Pattern{Text: text}
	if !folderpath.Is(text) {
		return nil, p.invalid(`it does not start with "/"`).WithRepair(`write it like "/Clients/*/Contracts", or "/**/Contracts" to look everywhere`)
	}
	wildcards := 0
	for at := 1; at < len(text); {
		l, err := p.parseLevel(at)
		if err != nil {
			return nil, err
		}
		wildcards += len(lists.Filter(l.Parts, func(part part) bool { return part.Wildcard }))
		if wildcards > maxWildcards {
			return nil, p.invalid("it has more than %d wildcards", maxWildcards).WithRepair("use fewer, or split the step")
		}
		if len(p.Levels) == folder.MaxDepth {
			return nil, fault.TooDeep.Errorf("the path has more than %d names, and no folder is that deep", folder.MaxDepth).WithRepair("shorten it")
		}
		p.Levels, at = append(p.Levels, l), l.End+1
	}
	p.EndsInSlash = len(p.Levels) == 0 || p.Levels[len(p.Levels)-1].End < len(text)
	return p, nil
}

// parseLevel parses from a place in the text up to the next slash.
func (p *Pattern) parseLevel(start int) (Level, error) {
	l := Level{End: start}
	var literal strings.Builder
	endLiteral := func() {
		if literal.Len() > 0 {
			l.Parts = append(l.Parts, part{Literal: literal.String()})
			literal.Reset()
		}
	}
	for l.End < len(p.Text) && p.Text[l.End] != '/' {
		switch rest := p.Text[l.End:]; rest[0] {
		case '\\':
			if len(rest) == 1 || !strings.ContainsRune(`*{}/\`, rune(rest[1])) {
				return l, p.invalid("it has a lone backslash").WithRepair(escapeRepair)
			}
			literal.WriteByte(rest[1])
			l.End += 2
		case '*':
			stars := len(rest) - len(strings.TrimLeft(rest, "*"))
			endLiteral()
			l.Parts, l.AnyDepth, l.End = append(l.Parts, part{Wildcard: true}), l.AnyDepth || stars > 1, l.End+stars
		case '{':
			endLiteral()
			if err := p.parseCapture(&l); err != nil {
				return l, err
			}
		default:
			literal.WriteByte(rest[0])
			l.End++
		}
	}
	endLiteral()
	switch {
	case len(l.Parts) == 0:
		return l, p.invalid("it has two slashes in a row").WithRepair(`remove one, or write \/ for a slash in a name`)
	case l.AnyDepth && len(l.Parts) > 1:
		return l, p.invalid("** stands for whole levels, and is part of a name here").WithRepair(`put it between slashes, as in "/**/Draft*", or use one *`)
	}
	return l, nil
}

var captureName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

// parseCapture adds to a level the wildcard in braces that starts at its end.
func (p *Pattern) parseCapture(l *Level) error {
	length := bracedLength(p.Text[l.End:])
	if length < 0 {
		return p.invalid("a { is never closed").WithRepair("close it, or " + escapeRepair)
	}
	inner := p.Text[l.End+1 : l.End+length-1]
	name, expr, hasExpr := strings.Cut(inner, ":")
	wildcard := part{Wildcard: true, capture: name, Slot: len(p.Captures)}
	switch {
	case !hasExpr && strings.Contains(name, ","):
		return p.invalid("braces hold a capture, not a list").WithRepair("in from, match one of several texts with %s; for several destinations, send a step for each",
			fault.Quote("{x:"+strings.ReplaceAll(name, ",", "|")+"}"))
	case !captureName.MatchString(name):
		return p.invalid("%s is not a name for a capture", fault.Quote(name)).WithRepair("write it like {year} or {year:[0-9]{4}}, or " + escapeRepair)
	case expr == "**":
		l.AnyDepth = true
	case len(expr) > maxRegexpBytes:
		return p.invalid("the expression of {%s} is longer than %d bytes", name, maxRegexpBytes).WithRepair("shorten it, or use a filter")
	case hasExpr:
		// Checked alone first, since something like "a)(b" would be valid once it is wrapped.
		_, err := regexp.Compile(expr)
		if err == nil {
			wildcard.regexp, err = regexp.Compile("^(?:" + expr + ")$")
		}
		if err != nil || expr == "" {
			return p.invalid("%s is not an RE2 expression", fault.Quote(expr)).WithRepair("write one like {%[1]s:[0-9]{4}}, or just {%[1]s} for any text", name)
		}
	}
	l.Parts, l.End, p.Captures = append(l.Parts, wildcard), l.End+length, append(p.Captures, name)
	return nil
}

// bracedLength returns the length of the text up to and with the brace that balances its first, or -1.
func bracedLength(text string) int {
	open := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i + 1
			}
		}
	}
	return -1
}

var Escaper = strings.NewReplacer(`*`, `\*`, `{`, `\{`, `}`, `\}`)

// MatchesAll reports whether a pattern, by its form alone, matches every folder: /** and /**/*, say.
func (p *Pattern) MatchesAll() bool {
	anyDepth, fewest := false, 0
	for i, l := range p.Levels {
		if len(l.Parts) > 1 || !l.Parts[0].Wildcard || l.Parts[0].regexp != nil {
			return false
		}
		anyDepth = anyDepth || l.AnyDepth
		if !l.AnyDepth || i == len(p.Levels)-1 {
			fewest++
		}
	}
	return anyDepth && fewest == 1
}
