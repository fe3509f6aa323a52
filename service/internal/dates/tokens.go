package dates

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/folder"
)

// Four digits outside these years are taken for some other number.
const (
	firstYear = 1900
	lastYear  = 2099
)

// A token is a number or a word in a text.
type token struct {
	start, end int
	// gap is the text between the token before and this one.
	gap string
	// digits has a number's digits in ASCII, and is empty for a word.
	digits string
	// number is the value of the digits, or the month that a word names.
	number int
	// isOrdinal marks a number such as 7th, which can only be a day.
	isOrdinal bool
}

// A Chinese, Japanese or Korean date has a sign for year, month or day after each number.
var tokenPattern = regexp.MustCompile(`(\p{Nd}+)[年月日년월일]?|[\p{Latin}\pM]+|\pL`)

func tokenize(text string) []token {
	var tokens []token
	end := 0
	for _, at := range tokenPattern.FindAllStringSubmatchIndex(text, -1) {
		t := token{start: at[0], end: at[1], gap: text[end:at[0]]}
		word, last := strings.ToLower(text[t.start:t.end]), len(tokens)-1
		followsDay := last >= 0 && tokens[last].fits('D')
		switch {
		case at[2] >= 0:
			t.digits = folder.PlainDigits(text[at[2]:at[3]])
			t.number, _ = strconv.Atoi(t.digits) // A number that is too large for an int fits no field of a date.
			tokens = append(tokens, t)
		case followsDay && t.gap == "" && slices.Contains([]string{"st", "nd", "rd", "th"}, word):
			tokens[last].end, tokens[last].isOrdinal = t.end, true
		case followsDay && tokens[last].isOrdinal && word == "of":
			// The word is dropped, so that "7th of March" reads as "7th March".
		default:
			t.number = monthNamed(word)
			tokens = append(tokens, t)
		}
		end = t.end
	}
	return tokens
}

// monthNamed returns the number of the month that has an English name or abbreviation, or 0.
func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) || word == "sept" && name == "September" {
			return int(month)
		}
	}
	return 0
}

// fits reports whether a token has the form of a field of a layout.
func (t token) fits(field byte) bool {
	isShort := len(t.digits) == 1 || len(t.digits) == 2
	switch field {
	case 'Y':
		return len(t.digits) == 4 && firstYear <= t.number && t.number <= lastYear
	case 'y':
		return len(t.digits) == 2 && !t.isOrdinal
	case 'M':
		return isShort && !t.isOrdinal
	case 'N':
		return t.digits == "" && t.number != 0
	default:
		return isShort
	}
}
