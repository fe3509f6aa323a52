// Package pattern parses path patterns and destinations, and matches them against names. It knows no tree.
package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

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
	// Text is the pattern as it was written.
	Text string
	// Levels has one level for each name in the text, from the top.
	Levels []Level
	// Captures has the name of each capture, from the left.
	Captures []string
	// endsInSlash is set for "/" too.
	endsInSlash bool
}

// A Level is the part of a pattern between two slashes.
type Level struct {
	text  string
	parts []part
	// AnyDepth marks ** and {x:**}. Such a level has one part.
	AnyDepth bool
	// End is where the level ends in the pattern's text.
	End int
}

// A part is literal text or one wildcard.
type part struct {
	literal  string
	wildcard bool
	// capture is the name of a wildcard in braces, and slot its place in the pattern's captures.
	capture string
	slot    int
	// expression is what follows the colon in the braces, as it was written.
	expression string
	regexp     *regexp.Regexp
	// transforms change a capture's text in a destination.
	transforms []transform
	// loose is the literal as it compares with a name.
	loose string
}

// Name returns the level's text, if it has no wildcard.
func (l Level) Name() (name string, isLiteral bool) {
	return l.parts[0].literal, len(l.parts) == 1 && !l.parts[0].wildcard
}

// AsName reads a level that has a wildcard as a plain name, as a path would: "Dune {Lee}" may be a
// folder's name as well as a pattern. ok is false if the level has no wildcard, or is no name in a path.
func (l Level) AsName() (name string, ok bool) {
	if _, isLiteral := l.Name(); isLiteral {
		return "", false
	}
	names, err := folderpath.Split("/" + l.text)
	if err != nil || len(names) != 1 {
		return "", false
	}
	return names[0], true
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
	p, err := parseLevels(text, (*Pattern).parseCapture)
	if err != nil {
		return nil, err
	}
	for i, name := range p.Captures {
		if slices.Contains(p.Captures[:i], name) {
			return nil, p.invalid("it captures {%s} twice", name).WithRepair("give each capture its own name")
		}
	}
	for _, l := range p.Levels {
		normalizeLiterals(l.parts)
	}
	return p, nil
}

// A bracesParser adds to a level the wildcard in braces that starts at the level's end.
type bracesParser func(p *Pattern, l *Level) error

// parseLevels parses the syntax that patterns and destinations share. They differ only inside braces.
func parseLevels(text string, parseBraces bracesParser) (*Pattern, error) {
	p := &Pattern{Text: text}
	if !folderpath.Is(text) {
		return nil, p.invalid(`it does not start with "/"`).
			WithRepair(`write it like "/Clients/*/Contracts", or "/**/Contracts" to look everywhere`)
	}
	wildcards := 0
	for at := 1; at < len(text); {
		l, err := p.parseLevel(at, parseBraces)
		if err != nil {
			return nil, err
		}
		wildcards += len(lists.Filter(l.parts, func(part part) bool { return part.wildcard }))
		if wildcards > maxWildcards {
			return nil, p.invalid("it has more than %d wildcards", maxWildcards).
				WithRepair("use fewer, or split the step")
		}
		if len(p.Levels) == folder.MaxDepth {
			return nil, fault.TooDeep.
				Errorf("the path has more than %d names, and no folder is that deep", folder.MaxDepth).
				WithRepair("shorten it")
		}
		p.Levels = append(p.Levels, l)
		at = l.End + 1
	}
	p.endsInSlash = len(p.Levels) == 0 || p.Levels[len(p.Levels)-1].End < len(text)
	return p, nil
}

// parseLevel parses from a place in the text up to the next slash.
func (p *Pattern) parseLevel(start int, parseBraces bracesParser) (Level, error) {
	l := Level{End: start}
	var literal strings.Builder
	endLiteral := func() {
		if literal.Len() > 0 {
			l.parts = append(l.parts, part{literal: literal.String()})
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
			l.parts = append(l.parts, part{wildcard: true})
			l.AnyDepth = l.AnyDepth || stars > 1
			l.End += stars
		case '{':
			endLiteral()
			if err := parseBraces(p, &l); err != nil {
				return l, err
			}
		default:
			literal.WriteByte(rest[0])
			l.End++
		}
	}
	endLiteral()
	l.text = p.Text[start:l.End]
	switch {
	case len(l.parts) == 0:
		return l, p.invalid("it has two slashes in a row").WithRepair(`remove one, or write \/ for a slash in a name`)
	case l.AnyDepth && len(l.parts) > 1:
		return l, p.invalid("** or its capture stands for whole levels, and is part of a name here").
			WithRepair(`put it between slashes, as in "/**/Draft*", or use one * or a plain {x} in from`)
	}
	return l, nil
}

var captureName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

// parseCapture is the bracesParser of a pattern to match.
func (p *Pattern) parseCapture(l *Level) error {
	length := bracedLength(p.Text[l.End:])
	if length < 0 {
		return p.invalid("a { is never closed").WithRepair("close it, or " + escapeRepair)
	}
	inner := p.Text[l.End+1 : l.End+length-1]
	name, expr, hasExpr := strings.Cut(inner, ":")
	wildcard := part{wildcard: true, capture: name, slot: len(p.Captures), expression: expr}
	switch {
	case !hasExpr && strings.Contains(name, ","):
		return p.invalid("braces hold a capture, not a list").
			WithRepair("match one of several texts with %s, or %s",
				fault.Quote("{x:"+strings.ReplaceAll(name, ",", "|")+"}"), escapeRepair)
	case strings.Contains(name, "|"):
		return p.invalid("a | follows the name of a capture").
			WithRepair("put transforms in to, and write {x:a|b} to match one of several texts")
	case !captureName.MatchString(name):
		return p.invalid("%s is not a name for a capture", fault.Quote(name)).
			WithRepair("write it like {year} or {year:[0-9]{4}}, or " + escapeRepair)
	case expr == "**":
		l.AnyDepth = true
	case len(expr) > maxRegexpBytes:
		return p.invalid("the expression of {%s} is longer than %d bytes", name, maxRegexpBytes).
			WithRepair("shorten it, or use a filter")
	case hasExpr:
		// Checked alone first, since something like "a)(b" would be valid once it is wrapped.
		composed := norm.NFC.String(expr)
		_, err := regexp.Compile(composed)
		if err == nil {
			wildcard.regexp, err = regexp.Compile("^(?:" + composed + ")$")
		}
		if err != nil || expr == "" {
			return p.invalid("%s is not an RE2 expression", fault.Quote(expr)).
				WithRepair("write one like {%[1]s:[0-9]{4}}, or just {%[1]s} for any text", name)
		}
	}
	l.parts = append(l.parts, wildcard)
	l.End += length
	p.Captures = append(p.Captures, name)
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

// levelEscaper makes all of a level literal. What is escaped already stays as it is.
var levelEscaper = strings.NewReplacer(
	`\*`, `\*`, `\{`, `\{`, `\}`, `\}`, `\/`, `\/`, `\\`, `\\`,
	`*`, `\*`, `{`, `\{`, `}`, `\}`, `/`, `\/`, `\`, `\\`,
)

// Escaped returns the pattern's text with the wildcards of one level, counted from 0, made literal.
func (p *Pattern) Escaped(level int) string {
	l := p.Levels[level]
	return p.Text[:l.End-len(l.text)] + levelEscaper.Replace(l.text) + p.Text[l.End:]
}

// IgnoringCase returns the same pattern with expressions that ignore case, or nil if it has no expression.
func (p *Pattern) IgnoringCase() *Pattern {
	relaxed, hasExpression := *p, false
	relaxed.Levels = slices.Clone(p.Levels)
	for i, l := range p.Levels {
		parts := slices.Clone(l.parts)
		for j, part := range parts {
			if part.regexp == nil {
				continue
			}
			// Ignoring case can take an expression past the size that compiles. It then stays as it is.
			if ignoring, err := regexp.Compile("(?i)" + part.regexp.String()); err == nil {
				parts[j].regexp = ignoring
			}
			hasExpression = true
		}
		relaxed.Levels[i].parts = parts
	}
	if !hasExpression {
		return nil
	}
	return &relaxed
}

// MatchesAll reports whether a pattern, by its form alone, matches every folder: /** and /**/*, say.
func (p *Pattern) MatchesAll() bool {
	anyDepth, fewest := false, 0
	for i, l := range p.Levels {
		if len(l.parts) > 1 || !l.parts[0].wildcard || l.parts[0].regexp != nil {
			return false
		}
		anyDepth = anyDepth || l.AnyDepth
		if !l.AnyDepth || i == len(p.Levels)-1 {
			fewest++
		}
	}
	return anyDepth && fewest == 1
}
