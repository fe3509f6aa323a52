package survey

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/dates"
)

// A month's layout is January written in its style, such as "01 January", "1-JAN" or "01".
const bestLayout = "01 January"

const (
	monthWord       = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}`
	monthExpression = `(?i)[\d\W_]*` + monthWord + `[\d\W_]*`
)

var (
	monthParts = regexp.MustCompile(`^(\d{0,2})([-._ ]*)([A-Za-z]{3,9})?([-._ ]*)(\d{0,2})$`)
	// writableLayout matches the layouts that transforms can write.
	writableLayout = regexp.MustCompile(`^(01[-._ ]*)?(January|Jan)?$`)
	layoutToRule   = strings.NewReplacer(
		"01", "{n|month}",
		"January", "{n|month_name}",
		"Jan", "{n|month_name|first(3)}",
	)
)

// A monthName is a name that is a month and no more.
type monthName struct {
	month time.Month
	// layouts has several if the name leaves the style open, as "May" and "10" do.
	layouts  []string
	isNumber bool
}

// readMonth returns the zero monthName for any other name.
func readMonth(name string) monthName {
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

// monthsIn returns the children that are months. "May" may be a person and "12" a week, so a name alone
// does not tell: the parent must be a year, or most of the children must be months.
func monthsIn(parent *node, read func(name string) monthName) []*node {
	var named, numbered []*node
	different := map[time.Month]bool{}
	hasOtherNumbers := false
	for _, n := range parent.children {
		switch m := read(n.name); {
		case m.month == 0:
			hasOtherNumbers = hasOtherNumbers || len(n.name) <= 2 && numberIn(n.name) > 12
		case m.isNumber:
			numbered = append(numbered, n)
		default:
			named = append(named, n)
			different[m.month] = true
		}
	}
	if hasOtherNumbers {
		numbered = nil
	}
	months := slices.Concat(named, numbered)
	if len(months) == 0 {
		return nil
	}
	// The numbers in a folder such as "2024-03" are days.
	_, err := dates.Month(parent.name, "")
	isYear := anyYear.MatchString(parent.name) && err != nil
	if isYear || len(different) >= 2 && 2*len(months) > len(parent.children) {
		return months
	}
	return nil
}

func findMonths(s *subtree) (finding, error) {
	read := remembering(readMonth)
	var months []*node
	votes := map[string]int{}
	for _, parent := range s.parents {
		for _, n := range monthsIn(parent, read) {
			months = append(months, n)
			for _, layout := range read(n.name).layouts {
				votes[layout]++
			}
		}
	}
	// The tree's own layout wins if it has two thirds of the months.
	layout := bestLayout
	for _, candidate := range slices.Sorted(maps.Keys(votes)) {
		if votes[candidate] == len(months) {
			return finding{}, nil
		}
		if 3*votes[candidate] >= 2*len(months) && votes[candidate] > votes[layout] &&
			writableLayout.MatchString(candidate) {
			layout = candidate
		}
	}
	r := renaming{expression: monthExpression, to: layoutToRule.Replace(layout)}
	r.wanted = lists.Filter(months, func(n *node) bool { return !slices.Contains(read(n.name).layouts, layout) })
	if slices.ContainsFunc(r.wanted, func(n *node) bool { return read(n.name).isNumber }) {
		r.expression += `|\d\d?\W*`
	}
	f := finding{summary: "Months in several styles. The steps write them as " + layout + ".", harm: len(r.wanted)}
	err := s.rename(&f, r)
	return f, err
}
