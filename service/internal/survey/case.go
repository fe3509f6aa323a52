package survey

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/names"
)

const (
	// oddCaseExpression matches the names in small letters, in capitals, or with an underscore.
	oddCaseExpression = `(?-i)\P{Lu}*|\P{Ll}*|.*_.*`
	titleRule         = `{n|replace(_,' ')|trim|title}`
	// maxCaseRounds bounds how far a verdict spreads from siblings to namesakes and on.
	maxCaseRounds = 10
)

type letterCase int

const (
	// noCase is for a name that says nothing about style, such as "2024", "HR" or "_archive".
	noCase letterCase = iota
	capitalised
	oddCase
	// loneCapitals is for one short word in capitals, which may be an abbreviation or a brand.
	loneCapitals
)

// technicalName matches the names in which case and underscores are likely to matter: those that start with
// a mark, host and file names, and codes such as IMG_0042 and ACME-2024-XL.
var technicalName = regexp.MustCompile(
	`^[._]|^\S*\pL\.\pL\S*$|@|^\p{Lu}{1,4}[-_]?\d[-_\d]*$|^\p{Lu}[-\p{Lu}]*\d[-\p{Lu}\d]*$|^v\d`)

var shortWordInCapitals = regexp.MustCompile(`^\p{Lu}{1,7}$`)

func caseOf(name string) letterCase {
	hasSmall, hasCapital := strings.ContainsFunc(name, unicode.IsLower), strings.ContainsFunc(name, unicode.IsUpper)
	switch {
	case hasSmall && hasCapital && !strings.Contains(name, "_"):
		return capitalised
	case !hasSmall && !hasCapital, technicalName.MatchString(name), needsUnderscore(name):
		return noCase
	case shortWordInCapitals.MatchString(name) && names.Title(name) != name:
		return loneCapitals
	case strings.Contains(name, "_"), names.Title(name) != name:
		return oddCase
	}
	return noCase
}

// needsUnderscore reports whether Windows would refuse a name without its underscores, as it would "CON_".
func needsUnderscore(name string) bool {
	return strings.Contains(name, "_") && names.WindowsAccepts(name) &&
		!names.WindowsAccepts(names.Trim(strings.ReplaceAll(name, "_", " ")))
}

// findCase flags a name in an odd case if a quarter of its siblings are capitalised, or if a folder with a
// similar name is and their parents are alike. So a branch that is in small letters throughout is left alone.
func findCase(s *subtree) (finding, error) {
	c := caseSearch{
		subtree: s, caseOf: remembering(caseOf), title: remembering(names.Title),
		flagged: map[*node]bool{}, capitalised: map[kin]bool{}, words: map[string]bool{},
	}
	for _, name := range distinctNames(s.folders) {
		c.learnWords(name)
	}
	for range maxCaseRounds {
		before := len(c.flagged) + len(c.capitalised)
		for _, parent := range s.parents {
			c.judgeChildren(parent)
		}
		if len(c.flagged)+len(c.capitalised) == before {
			break
		}
	}
	f := finding{
		summary: "Names in small letters, in capitals or with underscores, unlike their peers. " +
			"The steps use Title Case.",
		harm: len(c.flagged),
	}
	wanted := lists.Filter(s.folders, func(n *node) bool { return c.flagged[n] })
	err := s.rename(&f, renaming{expression: oddCaseExpression, to: titleRule, wanted: wanted})
	return f, err
}

// A kin is a name, in any spelling, among the grandchildren of one folder.
type kin struct {
	grandparent *node
	key         string
}

// A caseSearch counts a flagged name as capitalised, as it will be, so that a second survey finds no more.
type caseSearch struct {
	*subtree
	caseOf      func(name string) letterCase
	title       func(name string) string
	flagged     map[*node]bool
	capitalised map[kin]bool
	// words are those that some name has with small letters, so they are no abbreviations. They are in capitals.
	words map[string]bool
}

func (c *caseSearch) learnWords(name string) {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if strings.ContainsFunc(word, unicode.IsLower) {
			c.words[strings.ToUpper(word)] = true
		}
	}
}

func (c *caseSearch) judgeChildren(parent *node) {
	kinOf := func(n *node) kin { return kin{parent.parent, c.similarKey(n.name)} }
	var odd []*node
	tidy := 0
	for _, n := range parent.children {
		switch letters := c.caseOf(n.name); {
		case n.isCode:
		case letters == capitalised || c.flagged[n]:
			tidy++
			c.capitalised[kinOf(n)] = true
		case letters == oddCase, letters == loneCapitals && c.words[n.name]:
			odd = append(odd, n)
		}
	}
	for _, n := range odd {
		if 4*tidy >= tidy+len(odd) || c.capitalised[kinOf(n)] {
			c.flagged[n] = true
			c.learnWords(c.title(n.name))
		}
	}
}
