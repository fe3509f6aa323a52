package names

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/folderd/folderd/internal/folder"
)

// Trim removes a name's outer spaces, and makes each run of spaces inside it one plain space.
func Trim(name string) string {
	const zeroWidthSpaces = "\u200b\ufeff"
	return strings.Trim(strings.Join(strings.Fields(name), " "), " "+zeroWidthSpaces)
}

// ASCII writes Latin letters without accents, and punctuation in its plain form. It keeps their case.
// Other scripts and symbols stay as they are.
func ASCII(name string) string {
	var plain strings.Builder
	for rest := width.Fold.String(name); rest != ""; {
		size := norm.NFC.NextBoundaryInString(rest, true) // A letter stays with its accents.
		letter, bare := rest[:size], folder.Unaccent(rest[:size])
		rest = rest[size:]
		first, _ := utf8.DecodeRuneInString(letter)
		next, _ := utf8.DecodeRuneInString(rest)
		switch {
		case !folder.IsASCII(bare) || unicode.In(first, unicode.Symbol, unicode.Variation_Selector):
			plain.WriteString(letter)
		case unicode.IsUpper(first) && unicode.IsLower(next):
			plain.WriteString(strings.ToUpper(bare[:1]) + bare[1:])
		case unicode.IsUpper(first):
			plain.WriteString(strings.ToUpper(bare))
		default:
			plain.WriteString(bare)
		}
	}
	return norm.NFC.String(plain.String())
}

// characterRepairs replace, in this order, the characters that Windows refuses.
var characterRepairs = []struct {
	refused *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`<([^<>]*)>`), "($1)"},
	{regexp.MustCompile(`^[?* ]+| *[?*]+( |$)`), "$1"},
	{regexp.MustCompile(`:+ *$`), ""},
	{regexp.MustCompile(` *: +`), " - "},
	{regexp.MustCompile(`[:/\\|]+$|->`), "-"},
	{regexp.MustCompile(`[:/\\|]`), "-"},
	{regexp.MustCompile(`"`), "'"},
	{regexp.MustCompile(`[?*<>]+`), "_"},
}

var (
	// A device's name is reserved with any extension too. The other names are reserved by SharePoint.
	reservedName   = regexp.MustCompile(`(?i)^(CON|PRN|AUX|NUL|(?:COM|LPT)[0-9¹²³]|CONIN\$|CONOUT\$)( *\..*)?$`)
	reservedWhole  = regexp.MustCompile(`(?i)^(\.lock|desktop\.ini)$`)
	reservedInside = regexp.MustCompile(`(?i)(_vti)_`)
)

// Safe returns the nearest name that Windows and SharePoint accept. A name that they accept stays as it is.
func Safe(name string) string {
	if name == "" {
		return ""
	}
	if strings.ContainsAny(name, `"*:<>?/\|`) {
		for _, repair := range characterRepairs {
			name = repair.refused.ReplaceAllString(name, repair.with)
		}
	}
	name = trimForWindows(name)
	name = reservedName.ReplaceAllString(name, "${1}_$2")
	name = reservedWhole.ReplaceAllString(name, "${1}_")
	name = reservedInside.ReplaceAllString(name, "$1-")
	if rest, found := strings.CutPrefix(name, "~$"); found {
		name = "~_" + rest
	}
	return cmp.Or(trimForWindows(name), "_")
}

// trimForWindows cuts a name to the length that Windows allows, and removes outer spaces and final dots.
func trimForWindows(name string) string {
	const mostUTF16Units = 255
	name = strings.TrimLeft(name, " ")
	units := 0
	for i, r := range name {
		if units += utf16.RuneLen(r); units > mostUTF16Units {
			name = name[:i]
			break
		}
	}
	return strings.TrimRight(name, " .")
}

// WindowsAccepts reports whether Windows and SharePoint accept a name as it is.
func WindowsAccepts(name string) bool { return Safe(name) == name }
