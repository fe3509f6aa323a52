package store

import (
	"database/sql/driver"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"modernc.org/sqlite"
)

// Caseless takes case and composition from metadata and from users' names, which have no stored form without
// them. Unlike folder.Fold it goes letter by letter, which PostgreSQL can do whatever its locale.
func Caseless(text string) string { return strings.Map(firstCase, norm.NFC.String(text)) }

// firstCase returns the lowest code point that differs from r only in case.
func firstCase(r rune) rune {
	first := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		first = min(first, other)
	}
	return first
}

// postgresCaseless changes only the letters that occur in the wanted text, since no other can match.
func postgresCaseless(b *builder, expr, wanted string) string {
	var from, to []rune
	seen := map[rune]bool{}
	for _, r := range wanted {
		for other := unicode.SimpleFold(r); other != r && !seen[other]; other = unicode.SimpleFold(other) {
			seen[other] = true
			from, to = append(from, other), append(to, r)
		}
	}
	return "translate(normalize(" + expr + "), " + b.arg(string(from)) + ", " + b.arg(string(to)) + ")"
}

func sqliteCaseless(_ *builder, expr, _ string) string { return "folderd_caseless(" + expr + ")" }

func init() {
	caseless := func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		if text, isText := args[0].(string); isText {
			return Caseless(text), nil
		}
		return args[0], nil
	}
	sqlite.MustRegisterDeterministicScalarFunction("folderd_caseless", 1, caseless)
}
