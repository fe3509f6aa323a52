package web

import (
	"fmt"
	"strings"
	_ "time/tzdata" // The container image has no time zones of its own.
	"unicode"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/folderpath"
)

// visible spells out the characters that show nothing, so that a user's text can neither reorder the words
// around it nor hide how it differs from another. The joiners stay, since scripts and emoji need them.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		switch {
		case r == '\r':
		case r == '\n', r == '\t', r == '\u200c', r == '\u200d':
			shown.WriteRune(r)
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point):
			fmt.Fprintf(&shown, "[U+%04X]", r)
		default:
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// visibleName is visible, and also marks the spaces at either end.
func visibleName(name string) string {
	start := strings.TrimLeftFunc(name, unicode.IsSpace)
	middle := strings.TrimRightFunc(start, unicode.IsSpace)
	marks := func(spaces string) string { return strings.Repeat("␣", utf8.RuneCountInString(spaces)) }
	return marks(name[:len(name)-len(start)]) + visible(middle) + marks(start[len(middle):])
}

// excerpt returns the start of a text, on one line. A long text is cut after its first sentence, if that fits.
func excerpt(text string) string {
	const least, most = 20, 120
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= most {
		return string(runes)
	}
	start := string(runes[:most])
	if end := strings.Index(start, ". "); end >= least {
		return start[:end]
	}
	if space := strings.LastIndex(start, " "); space > len(start)/2 {
		start = start[:space]
	}
	return start + "…"
}

// outOfSight is what the service gives for a path that the visitor may not see.
const outOfSight = "…"

// namesOf returns the names in a path. The top has none.
func namesOf(path string) []string {
	names, err := folderpath.Split(path)
	if err != nil {
		return []string{outOfSight}
	}
	return names
}

// typedPath returns the path that a person means, who may have copied it from a page or left out its first slash.
func typedPath(text string) string {
	return folderpath.Top + strings.TrimPrefix(strings.ReplaceAll(text, " › ", "/"), folderpath.Top)
}

// pathOf returns the names to show for a path.
func pathOf(path string) []string { return shortened(namesOf(path)) }

// shortened leaves out the middle of a path that is both deep and too long to read.
func shortened(names []string) []string {
	const kept, readable = 2, 1000
	if len(names) <= 2*kept+1 || len(strings.Join(names, "")) <= readable {
		return names
	}
	gap := fmt.Sprintf("… %d more levels …", len(names)-2*kept)
	return append(append(names[:kept:kept], gap), names[len(names)-kept:]...)
}

// joinWords returns a phrase such as "see, edit and delete".
func joinWords(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

func capitalised(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

func sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return strings.TrimSuffix(capitalised(clause), ".") + "."
}

// splitLast returns the path of a folder's parent, and the folder's name.
func splitLast(path string) (parent, name string) {
	names := namesOf(path)
	if len(names) == 0 {
		return folderpath.Top, ""
	}
	return folderpath.Join(names[:len(names)-1]), names[len(names)-1]
}
