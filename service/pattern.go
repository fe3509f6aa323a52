package service

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
)

// These limits bound the time that matching one name can take.
const (
	maxWildcards   = 32
	maxRegexpBytes = 1000
)

// A pattern is a path with wildcards, such as /Clients/{client}/**/Draft*.
type pattern struct {
	text   string
	levels []level
	// captures has the name of each capture, from the left.
	captures []string
	// endsInSlash is set for "/" too.
	endsInSlash bool
}

// A level is the part of a pattern between two slashes.
type level struct {
	parts []part
	// anyDepth marks ** and {x:**}. Such a level has one part.
	anyDepth bool
	// end is where the level ends in the pattern's text.
	end int
}

// A part is literal text or one wildcard.
type part struct {
	literal  string
	wildcard bool
	// capture is the name of a wildcard in braces, and slot its place in the pattern's captures.
	capture string
	slot    int
	regexp  *regexp.Regexp
	// loose is the literal as it compares with a name.
	loose string
}

// name returns the level's text, if it has no wildcard.
func (l level) name() (name string, isLiteral bool) {
	return l.parts[0].literal, len(l.parts) == 1 && !l.parts[0].wildcard
}

// names returns the names in a pattern that has no wildcard, and so is a plain path.
func (p *pattern) names() (names []string, isPlain bool) {
	for _, l := range p.levels {
		name, isLiteral := l.name()
		if !isLiteral {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

const escapeRepair = `write \*, \{, \}, \/ or \\ for that character in a name`

func (p *pattern) invalid(format string, args ...any) *fault.Error {
	return fault.InvalidPayload.Errorf("%s is not valid: %s", fault.Quote(p.text), fmt.Sprintf(format, args...))
}

// parsePattern parses a pattern to match, in which each capture has a name of its own.
func parsePattern(text string) (*pattern, error) {
	p, err := parseLevels(text)
	if err != nil {
		return nil, err
	}
	for i, name := range p.captures {
		if slices.Contains(p.captures[:i], name) {
			return nil, p.invalid("it captures {%s} twice", name).WithRepair("give each capture its own name")
		}
	}
	for _, l := range p.levels {
		normalizeLiterals(l.parts)
	}
	return p, nil
}

// parseLevels parses the syntax that patterns and destinations share.
func parseLevels(text string) (*pattern, error) {
	p := &pattern{text: text}
	if !folderpath.Is(text) {
		return nil, p.invalid(`it does not start with "/"`).WithRepair(`write it like "/Clients/*/Contracts", or "/**/Contracts" to look everywhere`)
	}
	wildcards := 0
	for at := 1; at < len(text); {
		l, err := p.parseLevel(at)
		if err != nil {
			return nil, err
		}
		wildcards += len(filtered(l.parts, func(part part) bool { return part.wildcard }))
		if wildcards > maxWildcards {
			return nil, p.invalid("it has more than %d wildcards", maxWildcards).WithRepair("use fewer, or split the step")
		}
		if len(p.levels) == maxDepth {
			return nil, fault.TooDeep.Errorf("the path has more than %d names, and no folder is that deep", maxDepth).WithRepair("shorten it")
		}
		p.levels, at = append(p.levels, l), l.end+1
	}
	p.endsInSlash = len(p.levels) == 0 || p.levels[len(p.levels)-1].end < len(text)
	return p, nil
}

// parseLevel parses from a place in the text up to the next slash.
func (p *pattern) parseLevel(start int) (level, error) {
	l := level{end: start}
	var literal strings.Builder
	endLiteral := func() {
		if literal.Len() > 0 {
			l.parts = append(l.parts, part{literal: literal.String()})
			literal.Reset()
		}
	}
	for l.end < len(p.text) && p.text[l.end] != '/' {
		switch rest := p.text[l.end:]; rest[0] {
		case '\\':
			if len(rest) == 1 || !strings.ContainsRune(`*{}/\`, rune(rest[1])) {
				return l, p.invalid("it has a lone backslash").WithRepair(escapeRepair)
			}
			literal.WriteByte(rest[1])
			l.end += 2
		case '*':
			stars := len(rest) - len(strings.TrimLeft(rest, "*"))
			endLiteral()
			l.parts, l.anyDepth, l.end = append(l.parts, part{wildcard: true}), l.anyDepth || stars > 1, l.end+stars
		case '{':
			endLiteral()
			if err := p.parseCapture(&l); err != nil {
				return l, err
			}
		default:
			literal.WriteByte(rest[0])
			l.end++
		}
	}
	endLiteral()
	switch {
	case len(l.parts) == 0:
		return l, p.invalid("it has two slashes in a row").WithRepair(`remove one, or write \/ for a slash in a name`)
	case l.anyDepth && len(l.parts) > 1:
		return l, p.invalid("** stands for whole levels, and is part of a name here").WithRepair(`put it between slashes, as in "/**/Draft*", or use one *`)
	}
	return l, nil
}

var captureName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

// parseCapture adds to a level the wildcard in braces that starts at its end.
func (p *pattern) parseCapture(l *level) error {
	length := bracedLength(p.text[l.end:])
	if length < 0 {
		return p.invalid("a { is never closed").WithRepair("close it, or " + escapeRepair)
	}
	inner := p.text[l.end+1 : l.end+length-1]
	name, expr, hasExpr := strings.Cut(inner, ":")
	wildcard := part{wildcard: true, capture: name, slot: len(p.captures)}
	switch {
	case !hasExpr && strings.Contains(name, ","):
		return p.invalid("braces hold a capture, not a list").WithRepair("in from, match one of several texts with %s; for several destinations, send a step for each",
			fault.Quote("{x:"+strings.ReplaceAll(name, ",", "|")+"}"))
	case !captureName.MatchString(name):
		return p.invalid("%s is not a name for a capture", fault.Quote(name)).WithRepair("write it like {year} or {year:[0-9]{4}}, or " + escapeRepair)
	case expr == "**":
		l.anyDepth = true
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
	l.parts, l.end, p.captures = append(l.parts, wildcard), l.end+length, append(p.captures, name)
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

var patternEscaper = strings.NewReplacer(`*`, `\*`, `{`, `\{`, `}`, `\}`)
