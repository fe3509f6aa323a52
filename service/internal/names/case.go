// Package names compares and tidies the spellings of folder names. It knows no tree.
package names

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Upper returns a name in capitals. It writes ß as ẞ, since SS would make it another name.
func Upper(name string) string {
	return cases.Upper(language.Und).String(strings.ReplaceAll(name, "ß", "ẞ"))
}

// Lower returns a name in small letters.
func Lower(name string) string { return cases.Lower(language.Und).String(name) }

var (
	wordPattern = regexp.MustCompile(`[\pL\pM]+(?:['’][\pL\pM]+)*`)
	ordinal     = regexp.MustCompile(`(?i)^\d(st|nd|rd|th)$`)
	// elision matches the words whose letter after the apostrophe is a capital too, such as O'Brien.
	elision = regexp.MustCompile(`^([ODL]['’])(\pL{3}.*)`)

	// minorWords stay small between two other words.
	minorWords = strings.Fields("a an and at by for from in of on or the to vs with")
	// particles stay small between the capitals of a name, as in "Ludwig van Beethoven".
	particles = strings.Fields("da de del della den der des di do du et la le und van von y")
	// shortWords are ordinary words that their length alone would mark as abbreviations.
	shortWords = strings.Fields(`ads all an and app apr art at aug bad bar bid big bin box bus buy by car cat co
		copy data day dec dev do doc docs dog end fax feb fee file for from fun gas how in inc info jan job jul jun
		key kit lab law log ltd map mar may men misc mr mrs my net new no not nov oct of off oil old on one or our out
		pay per pre raw red sea sep set six sky sun tax temp ten test the to top two up use van vs war way web with
		work you zoo`)
	// longAbbreviations are abbreviations that their length and vowels would mark as ordinary words.
	longAbbreviations = strings.Fields(`APAC ASAP ASEAN CAPEX COVID EBITDA EMEA FIFA HIPAA IFRS IKEA JPEG JSON LATAM
		NASA NASDAQ NATO OECD OPEX OSHA UNESCO UNHCR UNICEF`)
)

// Title starts each word of a name with a capital. It keeps the capitals that say something: those
// inside a word, as in McDonald and iPhone, and those of an abbreviation, as in HR.
func Title(name string) string {
	allCapitals := !strings.ContainsFunc(name, isSmall)
	var titled strings.Builder
	copied := 0
	for _, at := range wordPattern.FindAllStringIndex(name, -1) {
		before, word, after := name[:at[0]], name[at[0]:at[1]], name[at[1]:]
		titled.WriteString(name[copied:at[0]])
		copied = at[1]
		switch {
		case ordinal.MatchString(name[max(at[0]-1, 0):at[1]]):
			titled.WriteString(strings.ToLower(word))
		case hasInnerCapital(word), isAbbreviation(word, allCapitals), isSuffix(before, word, after),
			isParticle(before, word, after), word == "v" && startsWithDigit(after):
			titled.WriteString(word)
		case len(word) <= 3 && word == strings.ToUpper(word) && // These are initials, as in AT&T.
			(strings.HasSuffix(before, "&") || strings.HasPrefix(after, "&")):
			titled.WriteString(word)
		case isMinor(before, word, after):
			titled.WriteString(strings.ToLower(word))
		default:
			titled.WriteString(capitalize(word))
		}
	}
	return titled.String() + name[copied:]
}

func capitalize(word string) string {
	title := cases.Title(language.Und)
	word = title.String(word)
	if parts := elision.FindStringSubmatch(word); parts != nil {
		return parts[1] + title.String(parts[2])
	}
	return word
}

func hasInnerCapital(word string) bool {
	_, size := utf8.DecodeRuneInString(word)
	return strings.ContainsFunc(word[size:], unicode.IsUpper) && strings.ContainsFunc(word, isSmall)
}

// isSmall leaves out ß, which many write among capitals too.
func isSmall(r rune) bool { return unicode.IsLower(r) && r != 'ß' }

// isAbbreviation reports whether a word in capitals should stay so. In a name that is all capitals
// they say less, so there the word has to be shorter.
func isAbbreviation(word string, allCapitals bool) bool {
	length := utf8.RuneCountInString(word)
	switch {
	case strings.ContainsFunc(word, unicode.IsLower):
		return false
	case length <= 2 && !allCapitals:
		return true
	case slices.Contains(shortWords, strings.ToLower(word)):
		return false
	case length <= 3, length == 4 && !allCapitals, slices.Contains(longAbbreviations, word):
		return true
	}
	hasNoVowel := strings.Trim(word, "BCDFGHJKLMNPQRSTVWXZ") == ""
	isRomanNumeral := strings.Trim(word, "IVX") == ""
	return hasNoVowel || isRomanNumeral
}

// isSuffix reports whether a word only ends something else, as in 1080p, node.js and .git.
func isSuffix(before, word, after string) bool {
	beforeDot, followsDot := strings.CutSuffix(before, ".")
	last, _ := utf8.DecodeLastRuneInString(beforeDot)
	if followsDot {
		return beforeDot == "" || unicode.IsLetter(last) && after == "" && 2 <= len(word) && len(word) <= 3
	}
	return unicode.IsDigit(last) && len(word) <= 2 && !startsWithDigit(after)
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }

func isParticle(before, word, after string) bool {
	return slices.Contains(particles, word) &&
		strings.ContainsFunc(before, unicode.IsUpper) && strings.ContainsFunc(after, unicode.IsUpper)
}

// isMinor reports whether a word such as "of" stands between two others. One that was given a capital
// keeps it, as in "Sign In Sheets".
func isMinor(before, word, after string) bool {
	small := strings.ToLower(word)
	if !slices.Contains(minorWords, small) || word != small && word != strings.ToUpper(word) {
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, " _"))
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, " _"))
	return unicode.IsLetter(previous) && (unicode.IsLetter(next) || unicode.IsDigit(next))
}
