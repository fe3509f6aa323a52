// Package phrase writes numbers and command-line arguments into text for people.
package phrase

import (
	"regexp"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Number writes "5,795".
func Number[N int | int64](n N) string { return english.Sprint(n) }

// Count writes "1 folder" and "5,795 folders".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

var needsNoQuotes = regexp.MustCompile(`^[\pL\pN_@=,./:+-]+$`)

// ShellWord writes a text so that it is one argument when it is pasted into a shell.
func ShellWord(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
