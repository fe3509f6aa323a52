package survey

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/lists"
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
	digitsStyle = newDateStyle(`\d{8}`)
	dottedStyle = yearLastStyle(`\. ?`)
	namedStyle  = newDateStyle(`\d(\w\w( of)?)?[\W_]*` + monthWord + `[\W_]*\d|` + monthWord + `[\W_]*\d\w*[\W_]+\d`)
	// A name has the first style that it matches.
	dateStyles = []*dateStyle{
		isoStyle, newDateStyle(`\d{4}[-./_]\d\d?[-./_]\d`), digitsStyle,
		dottedStyle, yearLastStyle(`/`), yearLastStyle(`-`), yearLastStyle(`_`), namedStyle,
	}

	// plainlyADate tells a date from a version such as 1.2.10, by a full year or a leading zero.
	plainlyADate = regexp.MustCompile(`(19|20)\d\d|(^|\D)0\d`)
	anyYear      = regexp.MustCompile(`(^|\D)(19|20)\d\d(\D|$)`)
	// numbering matches a number that the word before it may claim, as in "PO 20190312" and "Week 12 March 2021".
	numbering = regexp.MustCompile(`(?i)(#|(^|\PL)(case|chapter|cw|day|id|invoice|issue|kw|lesson|no|nr|order|part|` +
		`phase|po|ref|sprint|ticket|vol|week|wk))[-._ ]*(\d{8}|\d\d?[ _]` + monthWord + `)`)
	// calendarVersion matches a version that starts with its year, as in "v2023.10.15" and "Unity 2021.3.12".
	calendarVersion = regexp.MustCompile(`(?i)\bv\d{4}\.|[a-z][ _-]?\d{4}\.(\d\.\d|\d\d\.\d\b)`)
)

// A datedName is a name that is written like one with a date.
type datedName struct {
	style *dateStyle
	// isDate is false for a number that only has the form of a date, such as 20190345.
	isDate bool
	// isDoubtful says that it counts as a date only beside a sibling that plainly has one, and needsLabel that
	// this sibling must have the same label. So "Release 1.2.10" needs one such as "Release 2024-03-07".
	isDoubtful, needsLabel bool
	// label is the text before the date, in small letters.
	label string
}

// readDate returns the zero datedName for a name that is in no style.
func readDate(name string) datedName {
	digits := 0
	for _, r := range name {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	i := slices.IndexFunc(dateStyles, func(style *dateStyle) bool {
		mayMatch := digits >= 4 // This spares most names the expressions.
		if style == namedStyle {
			mayMatch = digits >= 2 && hasMonthWord(name)
		}
		return mayMatch && style.found.MatchString(name)
	})
	if i < 0 {
		return datedName{}
	}
	asLabel := func(text string) string { return strings.ToLower(strings.Trim(text, " _-")) }
	d := datedName{style: dateStyles[i]}
	iso, err := dates.ToISO(name, dates.DMY)
	day := isoStyle.found.FindString(iso)
	if err != nil || day == "" {
		d.label = asLabel(name[:strings.IndexAny(name, "0123456789")])
		return d
	}
	before, _, _ := strings.Cut(iso, day)
	d.isDate, d.label = true, asLabel(before)
	// "03 March 2024" may be a month with its number.
	repeatsMonth := d.style == namedStyle && day[5:7] == day[8:]
	d.isDoubtful = repeatsMonth || !plainlyADate.MatchString(name)
	mayBeNumber := d.style != isoStyle && (numbering.MatchString(name) || calendarVersion.MatchString(name))
	d.needsLabel = d.isDoubtful && d.style == dottedStyle || mayBeNumber
	return d
}

// datesIn returns the children whose names are taken for dates.
func datesIn(parent *node, read func(name string) datedName) []*node {
	type series struct {
		style *dateStyle
		label string
	}
	// "AB 20190345" shows that "AB 20190312" is a running number too, and "Lot 45 May 2021" does the like.
	isNumbered := map[series]bool{}
	for _, n := range parent.children {
		if d := read(n.name); !d.isDate && (d.style == digitsStyle || d.style == namedStyle && d.label != "") {
			isNumbered[series{d.style, d.label}] = true
		}
	}
	needsLabel := func(d datedName) bool { return d.needsLabel || isNumbered[series{d.style, d.label}] }
	plainLabels := map[string]bool{}
	for _, n := range parent.children {
		if d := read(n.name); d.isDate && !d.isDoubtful && !needsLabel(d) {
			plainLabels[d.label] = true
		}
	}
	return lists.Filter(parent.children, func(n *node) bool {
		d := read(n.name)
		return d.isDate && len(plainLabels) > 0 && (plainLabels[d.label] || !needsLabel(d))
	})
}

func findDates(s *subtree) (finding, error) {
	f := finding{summary: "Dates in several styles. The steps write them as 2024-03-07."}
	read := remembering(readDate)
	byStyle := map[*dateStyle][]*node{}
	for _, parent := range s.parents {
		for _, n := range datesIn(parent, read) {
			style := read(n.name).style
			byStyle[style] = append(byStyle[style], n)
		}
	}
	if len(byStyle) < 2 {
		return f, nil
	}
	renamings, ambiguous, inferred := dateRenamings(byStyle)
	for i := range renamings {
		renamings[i].mayMatch = func(name string) bool { return read(name).style != nil }
	}
	err := s.rename(&f, renamings...)
	if inferred > 0 {
		f.summary += fmt.Sprintf(" For %d, the order of day and month is inferred from dates nearby.", inferred)
	}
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

var orders = []dates.Order{dates.DMY, dates.MDY, ""}

// dateRenamings returns a renaming for each order of day and month. Of the dates that can be read in two ways, it
// returns those whose order is not known, and counts the others.
func dateRenamings(byStyle map[*dateStyle][]*node) (renamings []renaming, ambiguous []*node, inferred int) {
	expressions := map[dates.Order][]string{}
	wanted := map[dates.Order][]*node{}
	for _, style := range dateStyles[1:] {
		proofs := style.proofsIn(byStyle[style])
		byOrder := map[dates.Order][]*node{}
		for _, n := range byStyle[style] {
			order := proofs.orderFor(n)
			if _, err := dates.ToISO(n.name, ""); err != nil {
				if _, err := dates.ToISO(n.name, order); err != nil {
					ambiguous = append(ambiguous, n)
					continue
				}
				inferred++
			}
			byOrder[order] = append(byOrder[order], n)
		}
		for _, order := range orders {
			if byOrder[order] != nil { // The dates that need no order join the first step that has their style.
				wanted[order] = append(wanted[order], byOrder[order]...)
				delete(byOrder, order)
				wanted[order] = append(wanted[order], byOrder[""]...)
				delete(byOrder, "")
				expressions[order] = append(expressions[order], style.expression)
			}
		}
	}
	for _, order := range orders {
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
	return renamings, ambiguous, inferred
}

// minHabit is how many branches of a folder must prove one order before it holds for the other branches too.
const minHabit = 10

// proofs counts, for an order and a folder, the children at or below which a date must be read in that order.
type proofs map[dates.Order]map[*node]int

// proofsIn finds the names of this style that prove an order of day and month, as 25.12.2024 does.
func (style *dateStyle) proofsIn(folders []*node) proofs {
	if style.leading == nil {
		return nil
	}
	found := proofs{dates.DMY: {}, dates.MDY: {}}
	for _, n := range folders {
		numbers := style.leading.FindStringSubmatch(n.name)
		if numbers == nil || max(numberIn(numbers[1]), numberIn(numbers[2])) <= 12 {
			continue
		}
		counts := found[dates.MDY]
		if numberIn(numbers[1]) > 12 {
			counts = found[dates.DMY]
		}
		for at := n.parent; at != nil; at = at.parent {
			if counts[at]++; counts[at] > 1 {
				break // The folders above have counted this branch already.
			}
		}
	}
	return found
}

// orderFor returns the order that the dates around a folder prove, if none proves the other. One is enough in the
// same folder, or in its other years. Further off it may be another office's, so there it must be a habit.
func (p proofs) orderFor(n *node) dates.Order {
	needed := 1
	for at := n.parent; at != nil; at = at.parent {
		switch dayFirst, monthFirst := p[dates.DMY][at], p[dates.MDY][at]; {
		case dayFirst > 0 && monthFirst > 0:
			return ""
		case dayFirst >= needed:
			return dates.DMY
		case monthFirst >= needed:
			return dates.MDY
		case strings.ContainsFunc(at.name, unicode.IsLetter):
			needed = minHabit
		}
	}
	return ""
}

// numberIn returns the value of a few digits, and 0 for none.
func numberIn(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}
