package dates

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A layout has one letter for each field of a date: Y or y for a year of four or two digits, M or N for
// a month's number or name, and D for a day.
type layout string

// The layouts are tried in three rounds, and the first round that finds a date counts. So the time in
// "2024-03-07 10.11.12" is not taken for a second date.
var (
	withFullYear  = []layout{"YMD", "DMY", "MDY", "DNY", "NDY", "YND"}
	withShortYear = []layout{"DMy", "MDy", "yMD", "DNy", "NDy"}
	withoutDay    = []layout{"YM", "MY", "NY", "YN"}
)

// A mention is a place in a text where a date stands, with each way to read it.
type mention struct {
	start, end int
	readings   []date
}

// findDates returns the dates in a text from the left.
func findDates(text string, tokens []token, order Order) ([]mention, error) {
	for _, layouts := range [][]layout{withFullYear, withShortYear, withoutDay} {
		var mentions []mention
		for i := 0; i < len(tokens); i++ {
			readings, length, hasForm := readAt(tokens, i, layouts)
			if readings == nil {
				// A slip such as 31.02.2024 must not pass as the month 02.2024.
				if hasForm && slices.Equal(layouts, withFullYear) {
					return nil, unreadable(text, "has a date that is not in the calendar")
				}
				continue
			}
			if isInRange(tokens, i, length) {
				return nil, unreadable(text, "has a range of days or months, and not one date")
			}
			readings = inOrder(readings, order)
			if len(tokens[i].digits) == 6 && readings[0].day != 0 && readings[0].order != order {
				if order != "" {
					continue
				}
				return nil, unreadable(text, "has six digits, which may be a date in any order, or no date").
					WithRepair(`if they are a date, give its order: date("YMD"), date("DMY") or date("MDY")`)
			}
			mentions = append(mentions, mention{tokens[i].start, tokens[i+length-1].end, readings})
			i += length - 1
		}
		if mentions != nil {
			return mentions, nil
		}
	}
	return nil, nil
}

// readAt returns each date that starts at the ith token, and how many tokens it takes. hasForm says
// that the tokens are written like a date, even if the calendar has no such day.
func readAt(tokens []token, i int, layouts []layout) (readings []date, length int, hasForm bool) {
	if isLabelled(tokens, i) {
		return nil, 0, false
	}
	for _, l := range layouts {
		fields, taken := l.split(tokens[i]), 1
		if fields == nil && i+len(l) <= len(tokens) && l.allowsGaps(tokens[i:i+len(l)], len(tokens) == len(l)) {
			fields, taken = tokens[i:i+len(l)], len(l)
		}
		if !l.fits(fields) || isInRun(tokens, i, taken) {
			continue
		}
		hasForm = hasForm || taken > 1
		if d, exists := l.read(fields); exists {
			readings, length = append(readings, d), taken
		}
	}
	return readings, length, hasForm
}

// isLabelled reports whether a small number belongs to the letters before it, as in Q1 and v1.2.10.
func isLabelled(tokens []token, i int) bool {
	if i == 0 || tokens[i].gap != "" || !tokens[i].fits('D') {
		return false
	}
	before := tokens[i-1]
	return before.digits == "" && before.end-before.start <= 2
}

// isInRun reports whether some tokens are only a part of an address or a version, such as 10.1.12.20.
// A date with all of its eight digits is a date even there, as in 2024.03.07.10.30.
func isInRun(tokens []token, i, length int) bool {
	digits := 0
	for _, t := range tokens[i : i+length] {
		if t.digits == "" {
			return false
		}
		digits += len(t.digits)
	}
	gap := tokens[i+length-1].gap
	if length == 1 || digits == len("20240307") || gap != "." && gap != "-" {
		return false
	}
	isSmall := func(t token) bool { return t.digits != "" && len(t.digits) <= 3 }
	if i > 0 && tokens[i].gap == gap && isSmall(tokens[i-1]) {
		return true
	}
	return i+length < len(tokens) && tokens[i+length].gap == gap && isSmall(tokens[i+length])
}

// isInRange reports whether the date at the ith token is only one end of a range, as in "3-5 March 2024",
// "Jan-Mar 2024", "01-03.2024" and "2024 Jan-Mar".
func isInRange(tokens []token, i, length int) bool {
	first, last := tokens[i], tokens[i+length-1]
	if i+length < len(tokens) && last.fits('N') && tokens[i+length].fits('N') {
		return true
	}
	if i == 0 || length == 1 {
		return false
	}
	before, isDash := tokens[i-1], first.gap == "-" || first.gap == "–"
	if first.fits('N') {
		return length == 2 && before.fits('N')
	}
	return isDash && before.fits('D') && first.fits('D') && tokens[i+1].gap != first.gap
}

// inOrder keeps the reading that has the given order. A date that cannot be read in that order keeps
// its other readings, since a drive may mix 7.3.2024 with 12/25/2024.
func inOrder(readings []date, order Order) []date {
	if i := slices.IndexFunc(readings, func(d date) bool { return d.order == order }); i >= 0 {
		return readings[i : i+1]
	}
	// Both DMY and MDY say that a year of two digits comes last.
	if order != "" && len(readings) > 1 {
		return slices.DeleteFunc(readings, func(d date) bool { return d.order == YMD })
	}
	return readings
}

// split cuts a number such as 20240307 into the layout's fields. It returns nil if the lengths differ.
func (l layout) split(t token) (fields []token) {
	length := 2 * (len(l) + strings.Count(string(l), "Y"))
	if len(t.digits) != length || strings.Contains(string(l), "N") {
		return nil
	}
	rest := t.digits
	for _, field := range l {
		width := 2
		if field == 'Y' {
			width = 4
		}
		number, _ := strconv.Atoi(rest[:width]) // These are digits.
		fields, rest = append(fields, token{digits: rest[:width], number: number}), rest[width:]
	}
	return fields
}

// allowsGaps reports whether what stands between some tokens lets them be one date. isWhole says
// that the text has no other token.
func (l layout) allowsGaps(tokens []token, isWhole bool) bool {
	hasName, hasDay := strings.Contains(string(l), "N"), len(l) == 3
	for _, t := range tokens[1:] {
		// A wide gap, as in "01 - March 2024", parts a running number from a date.
		isWide := utf8.RuneCountInString(strings.TrimRight(t.gap, "'’")) > 2
		if strings.Trim(t.gap, "-–._/,'’ \u00a0") != "" || hasDay && isWide {
			return false
		}
	}
	switch {
	case !hasName && hasDay:
		return tokens[1].gap == tokens[2].gap && !strings.Contains(tokens[1].gap, ",")
	case !hasName: // "2024-3" and "2024 03" are months, but "Budget 2024_2" and "2024 12 Days" are not.
		gap, hasTwoDigits := tokens[1].gap, len(tokens[strings.Index(string(l), "M")].digits) == 2
		if strings.ContainsAny(gap, ", \u00a0") {
			return isWhole && hasTwoDigits
		}
		return isWhole || hasTwoDigits || gap == "" || gap == "/"
	case strings.Contains(string(l), "y"): // "March 10-12" is not in the year 2012.
		return strings.Trim(tokens[1].gap, ".,'’") == strings.Trim(tokens[2].gap, ".,'’")
	}
	return true
}

func (l layout) fits(fields []token) bool {
	for i, t := range fields {
		// Those who write a year of two digits first also write two digits for month and day.
		if !t.fits(l[i]) || l == "yMD" && len(t.digits) != 2 {
			return false
		}
	}
	return fields != nil
}

// read returns the date in fields that fit the layout, and whether the calendar has it.
func (l layout) read(fields []token) (d date, exists bool) {
	d.order = Order(strings.ToUpper(string(l)))
	day := 1
	for i, t := range fields {
		switch l[i] {
		case 'Y':
			d.year = t.number
		case 'y':
			d.year = 1969 + (t.number+31)%100 // As in POSIX, 69 is 1969 and 68 is 2068.
		case 'M', 'N':
			d.month = t.number
		case 'D':
			d.day, day = t.number, t.number
		}
	}
	normal := time.Date(d.year, time.Month(d.month), day, 0, 0, 0, 0, time.UTC)
	return d, int(normal.Month()) == d.month && normal.Day() == day
}
