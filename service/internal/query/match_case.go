package query

import (
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// CaseRepair is for a pattern that matches nothing only because of letter case.
const CaseRepair = "an expression heeds case, so start it with (?i) to match in any case"

// NoteCase calls note if a pattern would match more folders than it did, were its expressions to ignore case.
func NoteCase(v *tree.View, p *pattern.Pattern, matched int, note func(string)) error {
	return noteCase(p, matched, note, func(lenient *pattern.Pattern) (int, error) {
		matches, err := matchPattern(v, lenient)
		return len(matches), err
	})
}

// NoteFileCase is NoteCase for a pattern that has matched so many files which pass a test.
func NoteFileCase(v *tree.View, p *pattern.Pattern, test FileTest, matched int, note func(string)) error {
	return noteCase(p, matched, note, func(lenient *pattern.Pattern) (files int, err error) {
		err = searchFiles(v, lenient, false, test, func(*store.File, *folder.Folder, pattern.Captured) bool {
			files++
			return false
		})
		return files, err
	})
}

func noteCase(p *pattern.Pattern, matched int, note func(string), count func(*pattern.Pattern) (int, error)) error {
	lenient := p.IgnoringCase()
	if lenient == nil {
		return nil
	}
	more, err := count(lenient)
	if fault.Refusal(err) != nil { // The caller did not send that pattern, so its refusal is no concern.
		return nil
	}
	if err == nil && more > matched {
		const text = "An expression heeds case: %s matches %d, " +
			"and would match %d with (?i) at the start of each expression."
		note(fmt.Sprintf(text, fault.Quote(p.Text), matched, more))
	}
	return err
}

// NoteCase does the same for each pattern in a query that has been bound.
func (q *Query) NoteCase(v *tree.View, note func(string)) error {
	for _, g := range q.matched {
		if err := NoteCase(v, g.pattern, g.matches, note); err != nil {
			return err
		}
	}
	return nil
}
