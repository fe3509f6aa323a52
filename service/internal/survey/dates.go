package survey

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/service/internal/dates"
)

// A dateStyle is a way to write a date that has a day.
type dateStyle struct {
	expression string
	found      *regexp.Regexp
	// leading, if set, captures the first two numbers of a date in which day and month may be either way round.
	leading *regexp.Regexp
}

func newDateStyle(expression string) *dateStyle {
	return &dateStyle{expression: expression, found: regexp.MustCompile("(?i)" + expression)}
}

func yearLastStyle(separator string) *dateStyle {
	style := newDateStyle(`\d` + separator + `\d\d?` + separator + `\d\d`)
	style.leading = regexp.MustCompile(`(?:^|\D)(\d\d?)` + separator + `(\d\d?)` + separator + `\d{4}`)
	return style
}

var (
	isoStyle    = newDateStyle(`\d{4}-\d\d-\d\d`)
	dottedStyle = yearLastStyle(`\.`)
	namedStyle  = newDateStyle(`\d\w*\W[a-z]{3,9}\W+\d{4}|[a-z]{3}\W+\d\w*\W+\d{4}`)
	// A name has the first style that it matches.
	dateStyles = []*dateStyle{
		isoStyle, newDateStyle(`\d{4}[-./_]\d\d?[-./_]\d`), newDateStyle(`\d{8}`),
		dottedStyle, yearLastStyle(`/`), yearLastStyle(`-`), yearLastStyle(`_`), namedStyle,
	}

	// plainlyADate tells a date from a version such as 1.2.10, by a full year or a leading zero.
	plainlyADate = regexp.MustCompile(`(19|20)\d\d|(^|\D)0\d`)
	anyYear      = regexp.MustCompile(`(^|\D)(19|20)\d\d(\D|$)`)
)

// A datedName is a name that has a date.
type datedName struct {
	style *dateStyle
	// isDoubtful says that it counts as a date only beside a sibling that plainly has one.
	isDoubtful bool
	// label is the text before the date, in small letters.
	label string
}

// counts reports whether a name is taken for a date, given the labels of the siblings that plainly have one.
// "Release 1.2.10" may be a version, so it needs a sibling such as "Release 2024-03-07".
func (d datedName) counts(plainLabels map[string]bool) bool {
	if d.isDoubtful && d.style == dottedStyle {
		return plainLabels[d.label]
	}
	return d.style != nil && len(plainLabels) > 0
}

// readDate returns the zero datedName for a name without a date.
func readDate(name string) datedName {
	digits := 0
	for _, r := range name {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	if digits < 4 || digits == len(name) && digits != len("20240307") {
		return datedName{}
	}
	i := slices.IndexFunc(dateStyles, func(style *dateStyle) bool { return style.found.MatchString(name) })
	if i < 0 {
		return datedName{}
	}
	iso, err := dates.ToISO(name, dates.DMY)
	day := isoStyle.found.FindString(iso)
	if err != nil || day == "" {
		return datedName{}
	}
	// "03 March 2024" may be a month with its number.
	mayBeMonth := dateStyles[i] == namedStyle && day[5:7] == day[8:]
	label, _, _ := strings.Cut(iso, day)
	return datedName{
		style:      dateStyles[i],
		isDoubtful: mayBeMonth || !plainlyADate.MatchString(name),
		label:      strings.ToLower(strings.Trim(label, " _-")),
	}
}

func findDates(s *subtree) (finding, error) {
	f := finding{summary: "Dates in several styles. The steps write them as 2024-03-07."}
	read := remembering(readDate)
	byStyle := map[*dateStyle][]*node{}
	for _, parent := range s.parents {
		plainLabels := map[string]bool{}
		for _, n := range parent.children {
			if dated := read(n.name); dated.style != nil && !dated.isDoubtful {
				plainLabels[dated.label] = true
			}
		}
		for _, n := range parent.children {
			if dated := read(n.name); dated.counts(plainLabels) {
				byStyle[dated.style] = append(byStyle[dated.style], n)
			}
		}
	}
	if len(byStyle) < 2 {
		return f, nil
	}
	renamings, ambiguous := dateRenamings(byStyle)
	err := s.rename(&f, renamings...)
	if ambiguous != nil {
		f.summary += fmt.Sprintf(` They leave %d that can be read in two ways; use date("DMY") or date("MDY").`,
			len(ambiguous))
	}
	for _, n := range ambiguous {
		f.places = append(f.places, place{n, "day or month first?"})
	}
	f.harm = 2 * len(f.places)
	return f, err
}

// dateRenamings returns a renaming for each order of day and month, and the folders whose order is not known.
func dateRenamings(byStyle map[*dateStyle][]*node) (renamings []renaming, ambiguous []*node) {
	expressions := map[dates.Order][]string{}
	wanted := map[dates.Order][]*node{}
	for _, style := range dateStyles[1:] {
		order := style.orderIn(byStyle[style])
		for _, n := range byStyle[style] {
			if _, err := dates.ToISO(n.name, order); err != nil {
				ambiguous = append(ambiguous, n)
			} else {
				wanted[order] = append(wanted[order], n)
			}
		}
		if byStyle[style] != nil {
			expressions[order] = append(expressions[order], style.expression)
		}
	}
	for _, order := range []dates.Order{dates.DMY, dates.MDY, ""} {
		if wanted[order] == nil {
			continue
		}
		r := renaming{to: "{n|date}", wanted: wanted[order]}
		if order != "" { // The dates that need no order come along, which saves a step.
			r = renaming{to: fmt.Sprintf("{n|date(%s)}", order), wanted: append(wanted[order], wanted[""]...)}
			expressions[order] = append(expressions[order], expressions[""]...)
			wanted[""], expressions[""] = nil, nil
		}
		r.expression = "(?i).*(" + strings.Join(expressions[order], "|") + ").*"
		renamings = append(renamings, r)
	}
	return renamings, ambiguous
}

// orderIn returns the order of day and month that some names of this style prove, as 25.12.2024 does, if
// none proves the other.
func (style *dateStyle) orderIn(folders []*node) dates.Order {
	if style.leading == nil {
		return ""
	}
	dayFirst, monthFirst := false, false
	for _, n := range folders {
		if numbers := style.leading.FindStringSubmatch(n.name); numbers != nil {
			dayFirst = dayFirst || numberIn(numbers[1]) > 12
			monthFirst = monthFirst || numberIn(numbers[2]) > 12
		}
	}
	switch {
	case dayFirst && !monthFirst:
		return dates.DMY
	case monthFirst && !dayFirst:
		return dates.MDY
	}
	return ""
}

// numberIn returns the value of a few digits, and 0 for none.
func numberIn(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}
