package names

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/folderd/folderd/internal/folder"
)

var separators = regexp.MustCompile(`[ _.,-]+`)

// SimilarKey returns a key that names share if they match loosely or differ only in separators, as
// "Annual Report" and "annual_report" do. Symbols and groups of digits count: C++ is not C#, nor 1.11 11.1.
func SimilarKey(name string) string {
	loose := folder.NormalizeName(name)
	var key strings.Builder
	copied := 0
	for _, at := range separators.FindAllStringIndex(loose, -1) {
		key.WriteString(loose[copied:at[0]])
		key.WriteString(meaningOf(loose[:at[0]], loose[at[0]:at[1]], loose[at[1]:]))
		copied = at[1]
	}
	return cmp.Or(key.String()+loose[copied:], loose)
}

// meaningOf returns what a key keeps of a run of separators between two texts.
func meaningOf(before, run, after string) string {
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case before == "": // ".NET" and "-5" are not "NET" and "5".
		return strings.Trim(run, " _,")
	case after == "": // "A-" is not "A", but "Inc." is "Inc".
		return strings.Trim(run, " _,.")
	case unicode.IsDigit(next) && strings.HasSuffix(run, " -"): // This is a minus sign.
		return " -"
	case unicode.IsDigit(previous) && unicode.IsDigit(next):
		return " "
	}
	return ""
}

// copyMarks match a name with a mark that a file manager gives to a copy, and capture the rest of it.
// A bare "copy" counts only in small letters, as macOS writes it, since "Marketing Copy" is no copy.
var copyMarks = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^copy(?: \(\d+\))?[ _]of[ _](.+)$`),
	regexp.MustCompile(`(?i)^(.+?)(?:[ _][-–][ _]copy|[ _]?\(copy\)|[ _]?\(copy \d{1,2}\))$`),
	regexp.MustCompile(`^(.+?)[ _]copy(?:[ _]\d{1,2})?$`),
	regexp.MustCompile(`^(.*\D)\(\d{1,2}\)$`),
}

// Unmarked returns a name without the marks of a copy, such as "(1)", "Copy of" and "- Copy". A name
// that has no mark comes back as it is.
func Unmarked(name string) string {
	if !strings.ContainsAny(name, "(yY") { // Every mark has one of these, and most names are spared the search.
		return name
	}
	for _, mark := range copyMarks {
		if found := mark.FindStringSubmatch(strings.TrimSpace(name)); found != nil {
			return Unmarked(strings.TrimSpace(found[1]))
		}
	}
	return name
}

// Tidiest returns the best of several spellings of a name, and of equally good ones the first.
// There must be at least one.
func Tidiest(spellings []string) string {
	best, fewest := spellings[0], flaws(spellings[0])
	for _, spelling := range spellings[1:] {
		if found := flaws(spelling); slices.Compare(found, fewest) < 0 {
			best, fewest = spelling, found
		}
	}
	return best
}

// flaws has a 1 for each way in which a spelling is untidy and a 0 for each other way, the worst first.
func flaws(name string) []int {
	hasSmall, hasCapital := strings.ContainsFunc(name, isSmall), strings.ContainsFunc(name, unicode.IsUpper)
	isTitled := Title(name) == name
	tests := []bool{
		Unmarked(name) != name,
		Trim(name) != name || strings.ContainsFunc(name, folder.IsInvisible),
		!hasSmall && !isTitled,
		hasSmall && !hasCapital,
		strings.Contains(name, "_"),
		!strings.Contains(name, " "), // "Annual Report" is better than "AnnualReport".
		!isTitled,
		hasSmall, // What is still in capitals here is an abbreviation: "HR" is better than "Hr".
		!norm.NFC.IsNormalString(name),
	}
	found := make([]int, len(tests))
	for i, isFlawed := range tests {
		if isFlawed {
			found[i] = 1
		}
	}
	return found
}

// Similar returns the groups of two or more siblings whose names are similar, in the order of their first
// members. A name with the mark of a copy joins the name without it, if a sibling has that.
func Similar[T any](siblings []T, nameOf func(T) string) (groups [][]T) {
	if len(siblings) < 2 {
		return nil
	}
	keys := make([]string, len(siblings))
	isMarked := make([]bool, len(siblings))
	hasOriginal := make(map[string]bool, len(siblings))
	for i, sibling := range siblings {
		unmarked := Unmarked(nameOf(sibling))
		keys[i] = SimilarKey(unmarked)
		isMarked[i] = unmarked != nameOf(sibling)
		hasOriginal[keys[i]] = hasOriginal[keys[i]] || !isMarked[i]
	}
	index := make(map[string]int, len(siblings))
	for i, sibling := range siblings {
		key := keys[i]
		if !hasOriginal[key] {
			key = SimilarKey(nameOf(sibling))
		}
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], sibling)
	}
	return slices.DeleteFunc(groups, func(group []T) bool { return len(group) < 2 })
}
