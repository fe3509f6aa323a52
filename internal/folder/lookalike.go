package folder

import (
	"strings"
	"unicode"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
)

// Skeleton returns a key that names share if they look alike in different scripts, as "Payroll" does
// with a Latin and with a Cyrillic "a". Names in ASCII share it only if they match loosely, so "Modern"
// is not "Modem". Pass the name as it is written, since a Greek capital and its small letter look like
// different Latin ones. The key follows Unicode's table of confusables, and is not meant to be stored.
func Skeleton(name string) string {
	if IsASCII(name) {
		return NormalizeName(name)
	}
	var skeleton strings.Builder
	for _, r := range norm.NFKD.String(name) {
		if r <= unicode.MaxASCII || !unicode.In(r, unicode.Letter, unicode.Digit) {
			skeleton.WriteRune(r)
		} else {
			skeleton.WriteString(prototype(r))
		}
	}
	return NormalizeName(skeleton.String())
}

// prototype returns the text that stands for all the look-alikes of a letter, in either case.
func prototype(r rune) string {
	for _, form := range []rune{r, unicode.ToUpper(r), unicode.ToLower(r)} {
		switch alike := confusables.Skeleton(string(form)); {
		case alike == "l" && unicode.IsUpper(form): // The table writes every capital I as a small L.
			return "i"
		case IsASCII(alike):
			return alike
		}
	}
	return confusables.Skeleton(string(unicode.ToLower(r)))
}

// MixesScripts reports whether one word of a name has letters from two scripts that look alike, such
// as Latin and Cyrillic. Whole words in different scripts do not count, nor do signs such as the μ in "μm".
func MixesScripts(name string) bool {
	if IsASCII(name) {
		return false
	}
	var wordScript *unicode.RangeTable
	for _, r := range name {
		script := lookAlikeScript(r)
		switch {
		case script != nil && wordScript != nil && script != wordScript:
			return true
		case script != nil:
			wordScript = script
		case !unicode.In(r, unicode.Letter, unicode.Mark) && !IsInvisible(r):
			wordScript = nil
		}
	}
	return false
}

// lookAlikeScript returns a letter's script if its letters can pass for those of another, and else nil.
func lookAlikeScript(r rune) *unicode.RangeTable {
	if unicode.Is(unicode.Greek, r) && IsASCII(confusables.Skeleton(string(r))) {
		return unicode.Greek
	}
	for _, script := range []*unicode.RangeTable{unicode.Latin, unicode.Cyrillic, unicode.Armenian, unicode.Cherokee} {
		if unicode.Is(script, r) {
			return script
		}
	}
	return nil
}
