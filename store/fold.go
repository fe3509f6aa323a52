package store

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

var caseFold = cases.Fold()

// Fold removes differences of case and Unicode composition. It is done here, and its result stored,
// because the engines disagree on lower().
func Fold(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(caseFold.String(norm.NFD.String(text)))
}

// NormalizeName is the form in which a path's segment matches a name: folded, without outer spaces.
func NormalizeName(name string) string { return strings.TrimSpace(Fold(name)) }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
