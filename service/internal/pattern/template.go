package pattern

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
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
	for i, l := range p.Levels {
		for _, part := range l.parts {
			switch {
			case part.isNumber() && (i < len(p.Levels)-1 || p.endsInSlash):
				return nil, p.invalid("{#} counts the folders in one parent, so it can stand only in the last name").
					WithRepair(`end to with the new name, as in "/Series/{#|pad(2)} {name}"`)
			case part.wildcard && part.capture == "" && l.AnyDepth:
				return nil, p.invalid("to cannot have a **").WithRepair(
					`capture those levels in from, as in "/{above:**}/IMG_{rest}", and write "/{above}/{rest}" in to`)
			case part.wildcard && part.capture == "":
				return nil, p.invalid("to cannot have a *").WithRepair(
					`capture the text in from, as in "/Old/{name}", and write {name} in to, or end to with "/" ` +
						`to keep each name; to copy into several folders, give their pattern as into`)
			}
		}
	}
	return &Template{levels: p.Levels, IsParent: p.endsInSlash}, nil
}

// Numbered reports whether the template has a {#}, and so needs Values.Number.
func (t *Template) Numbered() bool {
	return slices.ContainsFunc(t.levels, func(l Level) bool { return slices.ContainsFunc(l.parts, part.isNumber) })
}

// EndsInValue reports whether the last name has anything to fill in.
func (t *Template) EndsInValue() bool {
	return len(t.levels) > 0 && slices.ContainsFunc(t.levels[len(t.levels)-1].parts, func(p part) bool {
		return p.wildcard
	})
}

// These slots stand for the values that do not come from a capture.
const (
	createdAtSlot = -1
	numberSlot    = -2
)

var builtInSlots = map[string]int{"created_at": createdAtSlot, "#": numberSlot}

func (p part) isNumber() bool { return p.slot == numberSlot }

var (
	referenceStart = regexp.MustCompile(`^\{(#|[\pL_][\pL\pN_-]*)`)
	listStart      = regexp.MustCompile(`^\{[^{}:|]*,`)
)

// parseReference is the bracesParser of a destination, where braces refer to a capture of from.
func (p *Pattern) parseReference(l *Level, from *Pattern) error {
	start := referenceStart.FindStringSubmatch(p.Text[l.End:])
	switch {
	case listStart.MatchString(p.Text[l.End:]):
		return p.invalid("braces hold a capture, not a list").
			WithRepair("for several destinations, send a step for each")
	case start == nil:
		return p.invalid("a { is not followed by the name of a capture").
			WithRepair("write it like {year}, or " + escapeRepair)
	}
	name, rest := start[1], p.Text[l.End+len(start[0]):]
	reference, isCaptured := from.captureNamed(name)
	if slot, isBuiltIn := builtInSlots[name]; isBuiltIn && !isCaptured {
		reference = part{wildcard: true, capture: name, slot: slot}
	} else if !isCaptured {
		known := append(slices.Clone(from.Captures), "created_at", "#")
		return p.invalid("from does not capture {%s}", name).
			WithRepair("capture it there, or use {%s}", strings.Join(known, "}, {"))
	}
	if reference.expression != "" {
		rest = strings.TrimPrefix(rest, ":"+reference.expression)
	}
	var err error
	if reference.transforms, rest, err = p.parseTransforms(rest); err != nil {
		return err
	}
	rest, isClosed := strings.CutPrefix(strings.TrimLeft(rest, " "), "}")
	switch {
	case !isClosed && !strings.Contains(rest, "}"):
		return p.invalid("a { is never closed").WithRepair("close it, or " + escapeRepair)
	case !isClosed:
		return p.invalid("only transforms, or its own expression in from, may follow the name of {%s}", name).
			WithRepair("write {%[1]s}, or with transforms as in {%[1]s|pad(2)} and {%[1]s|trim|title}", name)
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
	// Captured is what the captures of from took.
	Captured Captured
	// CreatedAt is the match's own time of creation. It is zero for a file whose holder has not said.
	CreatedAt time.Time
	// Number is the match's place among those with the same new parent, from 1.
	Number int
}

// texts returns what a part stands for: one text, or for {x:**} one name for each level.
func (v Values) texts(p part) []string {
	switch {
	case !p.wildcard:
		return []string{p.literal}
	case p.slot == createdAtSlot:
		return []string{v.CreatedAt.UTC().Format(time.DateOnly)}
	case p.slot == numberSlot:
		return []string{strconv.Itoa(v.Number)}
	}
	return v.Captured[p.slot]
}

// Fill returns the names in the path that the template gives for a match. It refuses a value that a
// transform cannot read, or of which the transforms leave no name. The error does not name the folder.
func (t *Template) Fill(values Values) (names []string, err error) {
	for _, l := range t.levels {
		count := 1
		if l.AnyDepth {
			count = len(values.texts(l.parts[0]))
		}
		for i := range count {
			name, err := l.fill(values, i)
			if err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	return names, nil
}

// fill returns the ith name that a level gives. Only {x:**} gives more than one.
func (l Level) fill(values Values, i int) (name string, err error) {
	untransformed := ""
	for _, part := range l.parts {
		if part.wildcard && part.slot == createdAtSlot && values.CreatedAt.IsZero() {
			return "", fault.InvalidPayload.Errorf("created_at is not known").
				WithRepair("add a filter that created_at is not null")
		}
		text := values.texts(part)[i]
		transformed, err := applyTransforms(part.transforms, text)
		if err != nil {
			return "", err
		}
		name, untransformed = name+transformed, untransformed+text
	}
	if untransformed == strings.TrimSpace(untransformed) { // "_temp_" with spaces for underscores is "temp".
		name = strings.TrimSpace(name)
	}
	if name != untransformed && folder.CheckNewName(name) != nil {
		return "", fault.InvalidPayload.
			Errorf("the transforms leave nothing of the name %s", fault.Quote(untransformed)).
			WithRepair("leave that folder out with except, or add some text to that name in to")
	}
	return name, nil
}
