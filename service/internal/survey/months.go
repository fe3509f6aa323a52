package survey

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/dates"
)

// A month's layout is January written in its style, such as "01 January", "1-JAN" or "01".
const bestLayout = "01 January"

const (
	shortMonths        = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	monthWord          = `(` + shortMonths + `)[a-z]{0,6}`
	monthExpression    = `(?i)[\d\W_]*` + monthWord + `[\d\W_]*`
	withYearExpression = `(?i)\d{4}.(\d\d?|.*` + monthWord + `.*)|(\d\d?\D|.*` + monthWord + `.*)\d{4}`
)

var (
	monthParts = regexp.MustCompile(`^(\d{0,2})([-._ ]*)([A-Za-z]{3,9})?([-._ ]*)(\d{0,2})$`)
	// yearParts captures a year before a month, the month, and a year after it.
	yearParts = regexp.MustCompile(`^(?:(\d{4})[-._ ]+)?(.+?)(?:[-._/' ]*(\d{4}|\d\d))?$`)
	// highNumber matches a running number that no month has.
	highNumber = regexp.MustCompile(`^(\d{4}[-._ ])?(1[3-9]|[2-9]\d)$`)
	// writableLayout matches the layouts that transforms can write.
	writableLayout = regexp.MustCompile(`^(01[-._ ]*)?(January|Jan)?$`)
	layoutToRule   = strings.NewReplacer(
		"01", "{n|month}",
		"January", "{n|month_name}",
		"Jan", "{n|month_name|first(3)}",
	)
)

// A monthName is a name that is a month, perhaps with its year, and no more.
type monthName struct {
	month time.Month
	// year has four digits, two or none.
	year string
	// layouts has several if the name leaves the style open, as "May" and "10" do.
	layouts  []string
	isNumber bool
}

// hasMonthWord reports whether monthWord matches somewhere in a name, in any case. It is the faster test.
func hasMonthWord(name string) bool {
	name = strings.ToLower(name)
	for month := range strings.SplitSeq(shortMonths, "|") {
		if strings.Contains(name, month) {
			return true
		}
	}
	return false
}

// mayBeMonth rules out most names cheaply.
func mayBeMonth(name string) bool {
	isLatin := func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsLetter(r) }
	return !strings.ContainsFunc(name, isLatin) || hasMonthWord(name)
}

// readMonth returns the zero monthName for any other name.
func readMonth(name string) monthName {
	if !mayBeMonth(name) {
		return monthName{}
	}
	if m := readBareMonth(name); m.month != 0 {
		return m
	}
	parts := yearParts.FindStringSubmatch(name)
	if parts == nil || (parts[1] == "") == (parts[3] == "") {
		return monthName{}
	}
	m := readBareMonth(parts[2])
	if m.month == 0 {
		return m
	}
	if month, _ := dates.Month(name, ""); month != m.month {
		return monthName{}
	}
	m.year = parts[1] + parts[3]
	withYear := strings.Replace(name, m.year, strings.Repeat("Y", len(m.year)), 1)
	m.layouts = lists.Map(m.layouts, func(layout string) string {
		return strings.Replace(withYear, parts[2], layout, 1)
	})
	return m
}

func readBareMonth(name string) monthName {
	parts := monthParts.FindStringSubmatch(name)
	if parts == nil {
		return monthName{}
	}
	month, err := dates.Month(name, "")
	digits, word := parts[1]+parts[5], parts[3]
	if err != nil || digits != "" && (len(digits) > 2 || numberIn(digits) != int(month)) {
		return monthName{}
	}
	m := monthName{month: month, isNumber: word == ""}
	for _, number := range numberLayouts(digits) {
		for _, january := range wordLayouts(word, month) {
			if parts[1] != "" {
				m.layouts = append(m.layouts, number+parts[2]+january+parts[4])
			} else {
				m.layouts = append(m.layouts, parts[2]+january+parts[4]+number)
			}
		}
	}
	return m
}

func numberLayouts(digits string) []string {
	switch {
	case digits == "":
		return []string{""}
	case len(digits) == 1:
		return []string{"1"}
	case digits[0] == '0':
		return []string{"01"}
	}
	return []string{"01", "1"}
}

func wordLayouts(word string, month time.Month) (layouts []string) {
	if word == "" {
		return []string{""}
	}
	if len(word) == len(month.String()) {
		layouts = append(layouts, "January")
	}
	if len(word) == len("Jan") || len(word) < len(month.String()) {
		layouts = append(layouts, "Jan")
	}
	switch word {
	case strings.ToLower(word):
		return lists.Map(layouts, strings.ToLower)
	case strings.ToUpper(word):
		return lists.Map(layouts, strings.ToUpper)
	}
	return layouts
}

// monthsAmong returns the siblings whose names are months and not other numbers. "12" may be a week or an issue,
// so it needs a named month beside it, or all twelve. "May-23" may be a day, so no sibling may be one.
func monthsAmong(siblings []*node, read func(name string) monthName) []*node {
	months := lists.Filter(siblings, func(n *node) bool { return read(n.name).month != 0 })
	if months == nil {
		return nil
	}
	uses, hasNames := map[time.Month]int{}, false
	for _, n := range months {
		uses[read(n.name).month]++
		hasNames = hasNames || !read(n.name).isNumber
	}
	mayBeDay := func(n *node) bool {
		_, err := dates.Day(n.name, "")
		return err == nil
	}
	hasOtherNumbers, hasDays := false, false
	for _, n := range siblings {
		if read(n.name).month == 0 {
			hasOtherNumbers = hasOtherNumbers || highNumber.MatchString(n.name)
			hasDays = hasDays || mayBeDay(n)
		}
	}
	return lists.Filter(months, func(n *node) bool {
		m := read(n.name)
		if m.isNumber {
			return !hasOtherNumbers && (hasNames || len(uses) == 12)
		}
		return m.year == "" || !hasDays && uses[m.month] == 1 || !mayBeDay(n)
	})
}

// monthsIn returns the children that are months and need no year in their names, and those that need theirs and
// differ in style. "May" may be a person, so the parent must be a year, or most of the children must be months.
func monthsIn(parent *node, read func(name string) monthName) (months, withYears []*node) {
	all := monthsAmong(parent.children, read)
	if all == nil {
		return nil, nil
	}
	// The numbers in a folder such as "2024-03" are days.
	_, err := dates.Month(parent.name, "")
	isYear := anyYear.MatchString(parent.name) && err != nil
	year, _ := dates.Year(parent.name, "") // It is 0 for none.
	var ofThisYear []*node
	named, spansYears := map[time.Month]bool{}, false
	for _, n := range all {
		m := read(n.name)
		switch {
		case m.year == "" && !m.isNumber:
			named[m.month] = true
			fallthrough
		case m.year == "":
			months = append(months, n)
		case isYear && year != 0 && strings.HasSuffix(strconv.Itoa(year), m.year):
			ofThisYear = append(ofThisYear, n)
		case len(m.year) == 4:
			spansYears = true
		}
	}
	if !isYear && (len(named) < 2 || 2*len(months) <= len(parent.children)) {
		months = nil
	}
	if spansYears {
		withYears = lists.Filter(all, func(n *node) bool { return len(read(n.name).year) == 4 })
	} else if !shareLayout(slices.Concat(months, ofThisYear), read) {
		months = append(months, ofThisYear...)
	}
	if shareLayout(withYears, read) {
		return months, nil
	}
	return months, withYears
}

// countLayouts returns how many of some months each layout fits.
func countLayouts(months []*node, read func(name string) monthName) map[string]int {
	votes := map[string]int{}
	for _, n := range months {
		for _, layout := range read(n.name).layouts {
			votes[layout]++
		}
	}
	return votes
}

func shareLayout(months []*node, read func(name string) monthName) bool {
	return len(months) == 0 || slices.Contains(slices.Collect(maps.Values(countLayouts(months, read))), len(months))
}

func findMonths(s *subtree) (finding, error) {
	read := remembering(readMonth)
	var months []*node
	dated := renaming{expression: withYearExpression, to: "{n|year}-{n|month}"}
	for _, parent := range s.parents {
		plain, withYears := monthsIn(parent, read)
		months = append(months, plain...)
		for _, n := range withYears {
			if !slices.Contains(read(n.name).layouts, "YYYY-01") {
				dated.wanted = append(dated.wanted, n)
			}
		}
	}
	if shareLayout(months, read) {
		months = nil
	}
	// The tree's own layout wins if it has two thirds of the months.
	layout, votes := bestLayout, countLayouts(months, read)
	for _, candidate := range slices.Sorted(maps.Keys(votes)) {
		if 3*votes[candidate] >= 2*len(months) && votes[candidate] > votes[layout] &&
			writableLayout.MatchString(candidate) {
			layout = candidate
		}
	}
	r := renaming{expression: monthExpression, to: layoutToRule.Replace(layout), mayMatch: mayBeMonth}
	r.wanted = lists.Filter(months, func(n *node) bool { return !slices.Contains(read(n.name).layouts, layout) })
	if slices.ContainsFunc(r.wanted, func(n *node) bool { return read(n.name).isNumber }) {
		r.expression += `|\d\d?\W*|\d+[\W_]\d+`
	}
	if dated.wanted != nil {
		layout += ", or as 2024-01 among several years"
	}
	f := finding{summary: "Months in several styles. The steps write them as " + layout + "."}
	err := s.rename(&f, r, dated)
	f.harm = len(f.places)
	return f, err
}
