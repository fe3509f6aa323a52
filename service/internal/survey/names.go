package survey

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/names"
	"github.com/folderd/folderd/service/internal/pattern"
)

func findNames(s *subtree) (finding, error) {
	f := finding{summary: "Names that Windows refuses, or that mix look-alike scripts. The steps rename them."}
	accepts := remembering(names.WindowsAccepts)
	var refused, mixed []*node
	for _, n := range s.folders {
		switch {
		case !n.parent.readable:
		case folder.MixesScripts(n.name):
			mixed = append(mixed, n)
		case !accepts(n.name):
			refused = append(refused, n)
		}
	}
	// The deepest go first, so that each step's path is still right.
	for _, n := range slices.Backward(mixed) {
		name := names.Safe(inOneScript(n.name))
		if folder.MixesScripts(name) || len(f.steps) == maxSingleSteps {
			f.places = append(f.places, place{n, "mixes scripts; the steps leave it"})
			continue
		}
		f.places = append(f.places, place{n, "mixes scripts; to " + fault.Quote(name)})
		rule := &folderv1.RuleStep{From: n.id, To: pattern.Escaper.Replace(folderpath.Child(n.parent.path(), name))}
		loose := folder.NormalizeName(name)
		if slices.ContainsFunc(n.parent.children, func(sibling *node) bool { return sibling.loose == loose }) {
			f.add(mergeStep(rule), selection{})
		} else {
			f.add(moveStep(rule), selection{})
		}
	}
	err := s.rename(&f, renaming{to: "{n|safe}", wanted: refused})
	f.harm = 3 * len(f.places)
	return f, err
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
