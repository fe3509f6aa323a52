package pattern

import (
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/lists"
)

// bindCaptures points each capture in a level of to at the capture of that name in from.
func bindCaptures(to *Pattern, l *Level, from *Pattern) error {
	for i, given := range l.Parts {
		if !given.Wildcard {
			continue
		}
		if given.capture == "" && l.AnyDepth {
			return to.invalid("to cannot have a **").WithRepair(`capture those levels in from, as in "/{above:**}/IMG_{rest}", and write "/{above}/{rest}" in to`)
		}
		if given.capture == "" {
			return to.invalid("to cannot have a *").WithRepair(`capture the text in from, as in "/Old/{name}", and write {name} in to, ` +
				`or end to with "/" to keep each name; to copy one folder to several places, send a step for each`)
		}
		l.Parts[i].Slot = slices.Index(from.Captures, given.capture)
		if l.Parts[i].Slot < 0 {
			known := lists.Map(from.Captures, func(name string) string { return "{" + name + "}" })
			return to.invalid("from does not capture {%s}", given.capture).WithRepair("%s", strings.Join(append([]string{"capture it there"}, known...), ", or use "))
		}
		l.AnyDepth = slices.ContainsFunc(from.Levels, func(l Level) bool { return l.AnyDepth && l.Parts[0].capture == given.capture })
		if l.AnyDepth && len(l.Parts) > 1 {
			return to.invalid("{%s} stands for whole levels, and is part of a name here", given.capture).WithRepair("put it between slashes")
		}
	}
	return nil
}

// A Template is a step's to: a path with captures to fill in.
type Template struct {
	levels []Level
	// IsParent says that it ends in a slash, so each match keeps its name and goes inside.
	IsParent bool
}

// ParseTemplate parses a destination, whose captures are those of from.
func ParseTemplate(to string, from *Pattern) (*Template, error) {
	p, err := ParseLevels(to)
	if err != nil {
		return nil, err
	}
	for i := range p.Levels {
		if err := bindCaptures(p, &p.Levels[i], from); err != nil {
			return nil, err
		}
	}
	return &Template{levels: p.Levels, IsParent: p.EndsInSlash}, nil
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
			names = append(names, values.Captured[l.Parts[0].Slot]...)
			continue
		}
		var name strings.Builder
		for _, part := range l.Parts {
			if part.Wildcard {
				name.WriteString(values.Captured[part.Slot][0])
			} else {
				name.WriteString(part.Literal)
			}
		}
		names = append(names, name.String())
	}
	return names, nil
}
