package survey

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/names"
)

func findNames(s *subtree) (finding, error) {
	f := finding{summary: "Names that Windows refuses, or that mix look-alike scripts. The steps rename them."}
	accepts := remembering(names.WindowsAccepts)
	repaired := remembering(func(name string) string { return names.Safe(inOneScript(name)) })
	isOdd := func(n *node) bool { return folder.MixesScripts(n.name) || !accepts(n.name) }
	var refused []*node
	// The deepest go first, so that each step's path is still right.
	for _, parent := range slices.Backward(s.parents) {
		odd := lists.Filter(parent.children, isOdd)
		if odd == nil {
			continue
		}
		newNames := s.keptApart(parent, odd, repaired)
		for _, n := range odd {
			if newNames[n] == repaired(n.name) && !folder.MixesScripts(n.name) {
				refused = append(refused, n)
			} else {
				f.renameOne(n, newNames[n])
			}
		}
	}
	err := s.rename(&f, renaming{to: "{n|safe}", wanted: refused})
	f.harm = 3 * len(f.places)
	return f, err
}

// keptApart returns the new names of some children. "Rating *" and "Rating **" are both repaired to "Rating",
// so a name that would become similar to an unrelated sibling's gets a number, as in "Rating 2".
func (s *subtree) keptApart(parent *node, odd []*node, repaired func(name string) string) map[*node]string {
	// owners has, for the key of each name that will be there, the key of the name that it comes from.
	owners := map[string]string{}
	for _, n := range parent.children {
		owners[s.similarKey(n.name)] = s.similarKey(n.name)
	}
	newNames := map[*node]string{}
	given, lastNumber := map[[2]string]string{}, map[string]int{}
	for _, n := range odd {
		plain, origin := repaired(n.name), s.similarKey(inOneScript(n.name))
		name := cmp.Or(given[[2]string{plain, origin}], plain)
		for cmp.Or(owners[s.similarKey(name)], origin) != origin {
			lastNumber[plain] = max(1, lastNumber[plain]) + 1
			name = fmt.Sprintf("%.120s %d", plain, lastNumber[plain]) // The cut leaves room for the number.
		}
		owners[s.similarKey(name)] = origin
		given[[2]string{plain, origin}] = name
		newNames[n] = name
	}
	return newNames
}

// renameOne adds the step that gives one folder a new name, and merges it with a sibling that has that name.
func (f *finding) renameOne(n *node, name string) {
	detail := ""
	if folder.MixesScripts(n.name) {
		detail = "mixes scripts; "
	}
	if folder.MixesScripts(name) || len(f.steps) == maxSingleSteps {
		f.places = append(f.places, place{n, detail + "the steps leave it"})
		return
	}
	f.places = append(f.places, place{n, detail + "to " + fault.Quote(name)})
	rule := &folderv1.RuleStep{From: n.id, To: folderpath.AsPattern(folderpath.Child(n.parent.path(), name))}
	loose := folder.NormalizeName(name)
	if n.hasTwin || slices.ContainsFunc(n.parent.children, func(sibling *node) bool { return sibling.loose == loose }) {
		f.add(mergeStep(rule), selection{})
	} else {
		f.add(moveStep(rule), selection{})
	}
}

var (
	word      = regexp.MustCompile(`[\pL\pM]+`)
	alphabets = []string{
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
		"авекмнорстухіјѕАВЕКМНОРСТУХІЈЅ",
	}
)

// inOneScript writes each word that mixes scripts in Latin or in Cyrillic, whichever changes fewer letters.
// A word that neither can write stays as it is.
func inOneScript(name string) string {
	return word.ReplaceAllStringFunc(name, func(mixed string) string {
		if !folder.MixesScripts(mixed) {
			return mixed
		}
		best, fewest := mixed, len(mixed)
		for _, alphabet := range alphabets {
			if written, changes := writeIn(alphabet, mixed); changes < fewest && !folder.MixesScripts(written) {
				best, fewest = written, changes
			}
		}
		return best
	})
}

// writeIn replaces each letter of a word by the one in an alphabet that looks like it, if there is one.
func writeIn(alphabet, word string) (written string, changes int) {
	written = strings.Map(func(letter rune) rune {
		if strings.ContainsRune(alphabet, letter) {
			return letter
		}
		look := folder.Skeleton(string(letter))
		for _, other := range alphabet {
			if unicode.IsUpper(other) == unicode.IsUpper(letter) && folder.Skeleton(string(other)) == look {
				changes++
				return other
			}
		}
		return letter
	}, word)
	return written, changes
}
