package pattern

import (
	"regexp"
	"strings"
	"time"
)

// A Template is a step's to: a path with captures to fill in.
type Template struct {
	levels []Level
	// IsParent says that it ends in a slash, so each match keeps its name and goes inside.
	IsParent bool
}

// ParseTemplate parses a destination, whose captures are those of from.
func ParseTemplate(to string, from *Pattern) (*Template, error) {
	p, err := parseLevels(to, func(p *Pattern, l *Level) error { return p.parseReference(l, from) })
	if err != nil {
		return nil, err
	}
	for _, l := range p.Levels {
		for _, part := range l.parts {
			switch {
			case part.wildcard && part.capture == "" && l.AnyDepth:
				return nil, p.invalid("to cannot have a **").WithRepair(
					`capture those levels in from, as in "/{above:**}/IMG_{rest}", and write "/{above}/{rest}" in to`)
			case part.wildcard && part.capture == "":
				return nil, p.invalid("to cannot have a *").WithRepair(
					`capture the text in from, as in "/Old/{name}", and write {name} in to, or end to with "/" ` +
						`to keep each name; to copy one folder to several places, send a step for each`)
			}
		}
	}
	return &Template{levels: p.Levels, IsParent: p.endsInSlash}, nil
}

var referenceStart = regexp.MustCompile(`^\{([\pL_][\pL\pN_-]*)`)

var list = regexp.MustCompile(`^\{[^{}:|]*,`)

// parseReference is the bracesParser of a destination, where braces refer to a capture of from.
func (p *Pattern) parseReference(l *Level, from *Pattern) error {
	if list.MatchString(p.Text[l.End:]) {
		return p.invalid("braces hold a capture, not a list").WithRepair("for several destinations, send a step for each")
	}
	start := referenceStart.FindStringSubmatch(p.Text[l.End:])
	if start == nil {
		return p.invalid("a { is not followed by the name of a capture").
			WithRepair("write it like {year}, or " + escapeRepair)
	}
	name, rest := start[1], p.Text[l.End+len(start[0]):]
	reference, isCaptured := from.captureNamed(name)
	if !isCaptured {
		repair := "capture it there"
		for _, known := range from.Captures {
			repair += ", or use {" + known + "}"
		}
		return p.invalid("from does not capture {%s}", name).WithRepair("%s", repair)
	}
	if reference.expression != "" {
		rest = strings.TrimPrefix(rest, ":"+reference.expression)
	}
	rest, isClosed := strings.CutPrefix(rest, "}")
	if !isClosed {
		return p.invalid("only its own expression in from may follow the name of {%s}", name).
			WithRepair("write just {%s}", name)
	}
	l.parts = append(l.parts, reference)
	l.AnyDepth = l.AnyDepth || reference.expression == "**"
	l.End = len(p.Text) - len(rest)
	return nil
}

// captureNamed returns the wildcard that captures under a name.
func (p *Pattern) captureNamed(name string) (wildcard part, found bool) {
	for _, l := range p.Levels {
		for _, part := range l.parts {
			if part.capture == name {
				return part, true
			}
		}
	}
	return part{}, false
}

// Values are what a template is filled with, for one match.
type Values struct {
	Captured Captured
	// CreatedAt is the match's own time of creation.
	CreatedAt time.Time
	// Number is the match's place among those with the same new parent, from 1.
	Number int
}

// Fill returns the names in the path that the template gives for a match.
func (t *Template) Fill(values Values) (names []string, err error) {
	for _, l := range t.levels {
		if l.AnyDepth {
			names = append(names, values.Captured[l.parts[0].slot]...)
			continue
		}
		var name strings.Builder
		for _, part := range l.parts {
			if part.wildcard {
				name.WriteString(values.Captured[part.slot][0])
			} else {
				name.WriteString(part.literal)
			}
		}
		names = append(names, name.String())
	}
	return names, nil
}
