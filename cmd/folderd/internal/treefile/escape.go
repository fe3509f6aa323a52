package treefile

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeCell returns text in a form that a spreadsheet will not run and a CSV reader will not alter.
// An export lists the cells that this changed in the row's "escaped" column, and only those are
// changed back, so an apostrophe in anyone else's file stays where it is.
func escapeCell(text string) string {
	switch {
	case needsJSON(text):
		return jsonText(text)
	case needsApostrophe(text):
		return "'" + text
	}
	return text
}

// unescapeCell undoes escapeCell, unless a spreadsheet or a person has done so already.
func unescapeCell(cell string) string {
	var text string
	if json.Unmarshal([]byte(cell), &text) == nil && needsJSON(text) {
		return text
	}
	if rest, ok := strings.CutPrefix(cell, "'"); ok && needsApostrophe(rest) {
		return rest
	}
	return cell
}

// needsJSON finds what reading would alter. CSV readers, Go's among them, turn CRLF into LF, and Read
// drops a byte order mark that starts a line.
func needsJSON(text string) bool {
	return strings.Contains(text, "\r") || strings.Contains(text, "\n"+byteOrderMark)
}

// needsApostrophe includes the apostrophe itself, which some spreadsheets drop from a cell's start.
func needsApostrophe(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠'", first) || strings.HasPrefix(text, "\t")
}

// jsonText encodes what is made of strings, which cannot fail, and leaves "R&D" readable.
func jsonText(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(b.String(), "\n")
}
