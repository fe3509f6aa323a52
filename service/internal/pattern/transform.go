package pattern

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/dates"
	"github.com/folderd/folderd/service/internal/names"
)

// These limits bound the time and memory that filling in one capture can take.
const (
	maxTransforms  = 16
	maxResultBytes = 4 * utf8.UTFMax * folder.MaxName
)

// A transform changes the text of a capture on its way into a destination.
type transform func(text string) (string, error)

// A transformKind makes a transform from its arguments.
type transformKind struct {
	// build returns nil if the arguments are wrong.
	build func(args []string) transform
	// usage says which arguments are right. It is empty if there are none.
	usage string
}

const (
	countUsage = "one number from 1 to 255, as in (2)"
	orderUsage = `no argument, or one of ("DMY"), ("MDY") and ("YMD")`
)

var transformKinds = map[string]transformKind{
	"upper":      {build: withoutArguments(names.Upper)},
	"lower":      {build: withoutArguments(names.Lower)},
	"title":      {build: withoutArguments(names.Title)},
	"trim":       {build: withoutArguments(names.Trim)},
	"ascii":      {build: withoutArguments(names.ASCII)},
	"safe":       {build: withoutArguments(names.Safe)},
	"replace":    {replace, `a literal text that is not empty and its replacement, as in ("_"," ")`},
	"first":      {withCount(first), countUsage},
	"pad":        {withCount(pad), countUsage},
	"date":       {withOrder(dates.ToISO, "%s"), orderUsage},
	"year":       {withOrder(dates.Year, "%04d"), orderUsage},
	"month":      {withOrder(dates.Month, "%02d"), orderUsage},
	"month_name": {withOrder(dates.Month, "%s"), orderUsage},
	"day":        {withOrder(dates.Day, "%02d"), orderUsage},
}

// An argument stands in double or single quotes, or is bare. In quotes, a backslash escapes a quote or
// one of the characters that it escapes in a name.
const argumentSyntax = `"(?:[^"\\]|\\["'*{}/\\])*"|'(?:[^'\\]|\\["'*{}/\\])*'|[^\s"',(){}|\\]+`

var (
	transformStart = regexp.MustCompile(`^ *\| *(\w*) *`)
	argument       = regexp.MustCompile(argumentSyntax)
	argumentList   = regexp.MustCompile(`^\( *(?:(?:` + argumentSyntax + `) *(?:, *(?:` + argumentSyntax + `) *)*)?\)`)
	escape         = regexp.MustCompile(`\\(.)`)
)

// parseTransforms parses the transforms at the start of a text, such as |pad(2)|upper, and returns the rest.
func (p *Pattern) parseTransforms(text string) (transforms []transform, rest string, err error) {
	for rest = text; ; {
		start := transformStart.FindStringSubmatch(rest)
		if start == nil {
			return transforms, rest, nil
		}
		name := start[1]
		kind, isKnown := transformKinds[name]
		if !isKnown {
			return nil, "", p.invalid("%s is not a transform", fault.Quote(name)).
				WithRepair("use one of %s", strings.Join(slices.Sorted(maps.Keys(transformKinds)), ", "))
		}
		if len(transforms) == maxTransforms {
			return nil, "", p.invalid("a capture has more than %d transforms", maxTransforms).
				WithRepair("use fewer, or split the step")
		}
		var args []string
		args, rest = cutArguments(rest[len(start[0]):])
		built := kind.build(args)
		if built == nil || strings.HasPrefix(rest, "(") {
			return nil, "", p.invalid("the arguments of %s are wrong", name).
				WithRepair("give it %s", cmp.Or(kind.usage, "no arguments"))
		}
		transforms = append(transforms, built)
	}
}

// cutArguments parses the list in parentheses that a text starts with, if it starts with a valid one.
func cutArguments(text string) (args []string, rest string) {
	list := argumentList.FindString(text)
	for _, arg := range argument.FindAllString(list, -1) {
		if arg[0] == '"' || arg[0] == '\'' {
			arg = escape.ReplaceAllString(arg[1:len(arg)-1], "$1")
		}
		args = append(args, norm.NFC.String(arg))
	}
	return args, text[len(list):]
}

// applyTransforms passes a text through transforms from the left. They see it composed.
func applyTransforms(transforms []transform, text string) (string, error) {
	result := text
	for _, change := range transforms {
		var err error
		if result, err = change(norm.NFC.String(result)); err != nil {
			return "", err
		}
		if len(result) > maxResultBytes {
			return "", fault.InvalidPayload.Errorf("the transforms make %s too long for a name", fault.Quote(text)).
				WithRepair("give replace a shorter replacement")
		}
	}
	return result, nil
}

func withoutArguments(change func(string) string) func([]string) transform {
	return func(args []string) transform {
		if len(args) != 0 {
			return nil
		}
		return func(text string) (string, error) { return change(text), nil }
	}
}

func withCount(change func(string, int) (string, error)) func([]string) transform {
	return func(args []string) transform {
		if len(args) != 1 {
			return nil
		}
		count, err := strconv.Atoi(args[0])
		if err != nil || count < 1 || count > folder.MaxName {
			return nil
		}
		return func(text string) (string, error) { return change(text, count) }
	}
}

// withOrder makes the transforms that read a date, and write what they read in a format of fmt.
func withOrder[T string | int | time.Month](
	read func(string, dates.Order) (T, error), format string,
) func([]string) transform {
	return func(args []string) transform {
		order := dates.Order(strings.ToUpper(strings.Join(args, ",")))
		if len(args) != 0 && !slices.Contains([]dates.Order{dates.DMY, dates.MDY, dates.YMD}, order) {
			return nil
		}
		return func(text string) (string, error) {
			value, err := read(text, order)
			return fmt.Sprintf(format, value), err
		}
	}
}

func replace(args []string) transform {
	if len(args) != 2 || args[0] == "" || utf8.RuneCountInString(args[1]) > folder.MaxName {
		return nil
	}
	return func(text string) (string, error) { return strings.ReplaceAll(text, args[0], args[1]), nil }
}

// first returns some characters from the first letter or digit on, so "(Acme)" is filed under A.
func first(text string, count int) (string, error) {
	start := strings.IndexFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
	text = strings.TrimSpace(text[max(start, 0):])
	end := 0
	for characters := uniseg.NewGraphemes(text); count > 0 && characters.Next(); count-- {
		_, end = characters.Positions()
	}
	return strings.TrimSpace(text[:end]), nil
}

var number = regexp.MustCompile(`\p{Nd}+`)

// pad gives the first number in a text leading zeros, up to a count of digits.
func pad(text string, count int) (string, error) {
	at := number.FindStringIndex(text)
	if at == nil {
		return "", fault.InvalidPayload.Errorf("%s has no number to pad", fault.Quote(text)).
			WithRepair("leave that folder out with except, or match only numbers in from, as with {n:[0-9]+}")
	}
	digits := folder.PlainDigits(text[at[0]:at[1]])
	return text[:at[0]] + strings.Repeat("0", max(count-len(digits), 0)) + digits + text[at[1]:], nil
}
