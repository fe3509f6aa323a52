package folder

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Words returns the words of a text, as the operator that finds them compares them.
func Words(text string) []string { return strings.Fields(Unaccent(text)) }

// The results of the functions in this file are stored, so a change to one needs a migration.

var caseFold = cases.Fold()

// Fold removes differences of case and Unicode composition. It is done here, and its result stored,
// because the engines disagree on lower(). It takes ß for ss, so it serves to search and to sort, but
// not to tell whether two names are the same.
func Fold(text string) string {
	if IsASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(caseFold.String(norm.NFD.String(text)))
}

// NormalizeName returns the form in which names are compared loosely. It has no case, no outer
// spaces and no invisible characters, and has plain quotes, dashes and spaces for typographic ones.
func NormalizeName(name string) string {
	folded := strings.TrimSpace(foldKeepingLetters(name))
	if IsASCII(folded) {
		return folded
	}
	// A stored name may have nothing visible, and must still be found.
	return cmp.Or(norm.NFC.String(strings.TrimSpace(strings.Map(plainPunctuation, folded))), folded)
}

// NormalizePart is NormalizeName for a part of a name, whose outer spaces count.
func NormalizePart(text string) string {
	return norm.NFC.String(strings.Map(plainPunctuation, foldKeepingLetters(text)))
}

// foldKeepingLetters is Fold without the two foldings that turn one word into another: ß to ss, as in
// Maße and Masse, and the Greek iota below a letter to an iota beside it. The other foldings join only
// ways of writing one word: ſ and s, ς and σ, ﬁ and fi. The Turkish İ and ı stay apart from i.
func foldKeepingLetters(text string) string {
	if IsASCII(text) {
		return strings.ToLower(text)
	}
	var folded strings.Builder
	for rest := norm.NFD.String(text); ; {
		at := strings.IndexAny(rest, "ßẞ\u0345")
		if at < 0 {
			return norm.NFC.String(folded.String() + caseFold.String(rest))
		}
		kept, size := utf8.DecodeRuneInString(rest[at:])
		folded.WriteString(caseFold.String(rest[:at]))
		folded.WriteRune(unicode.ToLower(kept))
		rest = rest[at+size:]
	}
}

func plainPunctuation(r rune) rune {
	switch {
	case r < utf8.RuneSelf || r == '\u200c' || r == '\u200d': // The joiners change how a word is written.
		return r
	case unicode.IsSpace(r):
		return ' '
	case IsInvisible(r):
		return -1
	case strings.ContainsRune("‘’‚‛ʼ′‹›", r):
		return '\''
	case strings.ContainsRune("“”„‟″«»", r):
		return '"'
	case strings.ContainsRune("‐‑‒–—―−", r):
		return '-'
	}
	return r
}

// IsInvisible reports whether a character draws nothing and takes no room.
func IsInvisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// plainLetters covers the Latin letters whose stroke or ligature is not a combining mark.
var plainLetters = strings.NewReplacer(
	"ø", "o", "ł", "l", "đ", "d", "ð", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th",
)

// Unaccent folds text, and also drops its accents and makes its punctuation plain. Marks that are
// part of a letter, as in Japanese or Hindi, stay.
func Unaccent(text string) string {
	folded := Fold(text)
	if IsASCII(folded) {
		return folded
	}
	plain := strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return plainPunctuation(r)
	}, norm.NFD.String(folded))
	return norm.NFC.String(plainLetters.Replace(plain))
}

// NaturalKey returns text that sorts by code point as people expect the name to sort. Each number
// in it is preceded by its length, so that 2 comes before 10.
//
// A collation library's keys would do this too, but they change between the library's versions.
func NaturalKey(name string) string {
	const digits = "0123456789"
	var key strings.Builder
	rest := cmp.Or(strings.TrimSpace(PlainDigits(Unaccent(name))), name)
	for start := strings.IndexAny(rest, digits); start >= 0; start = strings.IndexAny(rest, digits) {
		after := strings.TrimLeft(rest[start:], digits)
		number := strings.TrimLeft(rest[start:len(rest)-len(after)], "0")
		key.WriteString(rest[:start])
		if len(number) < 9 {
			key.WriteByte(digits[len(number)])
		} else {
			fmt.Fprintf(&key, "9%03d", len(number))
		}
		key.WriteString(number)
		rest = after
	}
	key.WriteString(rest)
	return FirstRunes(key.String(), 510) // An entry of an index has a largest size.
}

// PlainDigits writes the decimal digits of every script, such as the full-width ones, as 0 to 9.
func PlainDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf || !unicode.IsDigit(r) {
			return r
		}
		// Unicode keeps each set of digits together, from 0 to 9. Some sets follow one another directly.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, text)
}

// FirstRunes returns at most the first n code points of a text.
func FirstRunes(text string, n int) string {
	for i := range text {
		if n == 0 {
			return text[:i]
		}
		n--
	}
	return text
}

// IsASCII reports whether a text has only ASCII characters.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
