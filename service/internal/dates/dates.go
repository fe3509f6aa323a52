// Package dates reads the dates that people write in names, such as "7.3.24" and "March 7th, 2024".
// Where a text can be read in two ways it refuses, and does not guess.
package dates

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
)

// An Order says how to read a date whose numbers alone do not tell. The zero Order says nothing.
type Order string

// These are the orders of day, month and year.
const (
	DMY Order = "DMY"
	MDY Order = "MDY"
	YMD Order = "YMD"
)

// A date is one way to read a text. Its day is 0 if the text names only a month of a year.
type date struct {
	year, month, day int
	order            Order
}

func (d date) iso() string {
	if d.day == 0 {
		return fmt.Sprintf("%04d-%02d", d.year, d.month)
	}
	return fmt.Sprintf("%04d-%02d-%02d", d.year, d.month, d.day)
}

// ToISO returns the text with each date in it written as 2024-03-07, or as 2024-03 if it has no day.
func ToISO(text string, order Order) (string, error) {
	mentions, err := findDates(text, tokenize(text), order)
	if err != nil {
		return "", err
	}
	if mentions == nil {
		return "", unreadable(text, `has no date with a year, such as "7.3.2024" or "March 7, 2024"`)
	}
	var rewritten strings.Builder
	copied := 0
	for _, m := range mentions {
		iso, err := agreed(text, m, date.iso)
		if err != nil {
			return "", err
		}
		rewritten.WriteString(text[copied:m.start] + iso)
		copied = m.end
	}
	return rewritten.String() + text[copied:], nil
}

// Year returns the year of the date in a text, or else the one year that stands in it.
func Year(text string, order Order) (int, error) {
	tokens := tokenize(text)
	year, err := partOfDate(text, tokens, order, func(d date) int { return d.year })
	if err != nil || year != 0 {
		return year, err
	}
	for _, t := range tokens {
		if t.fits('Y') {
			if year != 0 && year != t.number {
				return 0, unreadable(text, "has more than one year")
			}
			year = t.number
		}
	}
	if year == 0 {
		return 0, unreadable(text, "has no date, and no year from %d to %d", firstYear, lastYear)
	}
	return year, nil
}

// Month returns the month of the date in a text. A text without a date must be a month and no more:
// a number, or an English name with any numbers beside it. So "3-Mar" is a month, and "Jan Novak" is not.
func Month(text string, order Order) (time.Month, error) {
	tokens := tokenize(text)
	month, err := partOfDate(text, tokens, order, func(d date) int { return d.month })
	if err != nil || month != 0 {
		return time.Month(month), err
	}
	words := slices.DeleteFunc(slices.Clone(tokens), func(t token) bool { return t.digits != "" })
	switch {
	case len(words) == 1 && words[0].fits('N'):
		return time.Month(words[0].number), nil
	case len(tokens) == 1 && tokens[0].fits('M') && 1 <= tokens[0].number && tokens[0].number <= 12:
		return time.Month(tokens[0].number), nil
	}
	return 0, unreadable(text, "is not an English month or a number from 1 to 12, and has no date")
}

// Day returns the day of the date in a text. A text without a date must be a day and no more, perhaps
// beside the name of a month, as in "March 7th".
func Day(text string, order Order) (int, error) {
	tokens := tokenize(text)
	day, err := partOfDate(text, tokens, order, func(d date) int { return d.day })
	if err != nil || day != 0 {
		return day, err
	}
	rest := slices.DeleteFunc(tokens, func(t token) bool { return t.fits('N') })
	if len(rest) == 1 && rest[0].fits('D') && 1 <= rest[0].number && rest[0].number <= 31 {
		return rest[0].number, nil
	}
	return 0, unreadable(text, "has no date with a day")
}

// partOfDate returns the part that all dates in a text share, or 0 if the text has no date.
func partOfDate(text string, tokens []token, order Order, part func(date) int) (int, error) {
	mentions, err := findDates(text, tokens, order)
	if err != nil {
		return 0, err
	}
	shared := 0
	for i, m := range mentions {
		value, err := agreed(text, m, part)
		if err != nil {
			return 0, err
		}
		if i > 0 && value != shared {
			return 0, unreadable(text, "has more than one date")
		}
		shared = value
	}
	return shared, nil
}

// agreed returns a part of a date if all of its readings agree on it: 7.3.2024 has one year, but two months.
func agreed[T comparable](text string, m mention, part func(date) T) (T, error) {
	first := m.readings[0]
	for _, other := range m.readings[1:] {
		if part(other) != part(first) {
			return part(first), fault.InvalidPayload.
				Errorf("the date in %s can be %s or %s", fault.Quote(text), first.iso(), other.iso()).
				WithRepair("give its order: date(%q) for the first, or date(%q) for the second",
					first.order, other.order)
		}
	}
	return part(first), nil
}

func unreadable(text, format string, args ...any) *fault.Error {
	return fault.InvalidPayload.Errorf("%s %s", fault.Quote(text), fmt.Sprintf(format, args...)).
		WithRepair("leave that folder out with except, or change from so that it captures only what can be read")
}
