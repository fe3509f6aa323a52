package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// file puts the files that a step selects into folders, and returns the ids of those folders.
func (w *Planner) file(step *folderv1.FileStep) ([]string, error) {
	test, err := query.NewFileTest(w.view, step.GetHolder(), step.GetFilter())
	if err != nil {
		return nil, err
	}
	from := &pattern.Pattern{}
	r := &rule{isPattern: step.GetFrom() != "", escapesSlash: strings.Contains(step.GetTo(), `\/`)}
	if r.isPattern {
		from, r.matches, err = w.filesMatching(step.GetFrom(), test)
	} else {
		r.matches, err = w.filesByID(step, test)
	}
	if r.matches = w.except.allowedMatches(r.matches); err != nil || len(r.matches) == 0 {
		return nil, err
	}
	if r.to, err = parseTemplate(w.view, strings.TrimSuffix(step.GetTo(), "/")+"/", from); err != nil {
		return nil, err
	}
	d, err := w.findDestinations(r.to, r.matches, nil)
	if err != nil {
		return nil, err
	}
	var edits []*change.Effect
	var into []string
	for _, p := range d.matches {
		into = append(into, p.parent)
		if p.parent != p.folder.Parent {
			edits = append(edits, change.NewFiling(p.folder, p.parent))
		}
	}
	into = lists.Filter(lists.Distinct(into), func(id string) bool { return id != folder.Top.ID })
	return into, w.applyRule(r, d.ancestors, edits)
}

// filesMatching returns the files that a pattern matches and that pass a test, by their folders and names.
func (w *Planner) filesMatching(from string, test query.FileTest) (*pattern.Pattern, []query.Match, error) {
	const repair = `end from with a pattern for the files' names, as in "/Uploads/*"`
	if !folderpath.Is(from) {
		return nil, nil, fault.InvalidPayload.Errorf("from is no path").WithRepair(repair + ", or give ids in keys")
	}
	p, err := pattern.Parse(from)
	if err != nil {
		return nil, nil, err
	}
	var matches []query.Match
	named := false
	anyFile := func(*store.File) bool { return true }
	collect := func(f *store.File, home *folder.Folder, captured pattern.Captured) bool {
		if named = true; len(matches) > wire.MaxPage || !test(f) {
			return false
		}
		matches = append(matches, query.Match{Folder: tree.Leaf(f, home), Captured: slices.Clone(captured)})
		return true
	}
	err = query.EachFileMatch(w.view, p, anyFile, collect)
	switch {
	case err != nil:
		return nil, nil, err
	case len(matches) > wire.MaxPage:
		return nil, nil, fault.LimitExceeded.Errorf("the step matches more than %d files", wire.MaxPage).
			WithRepair("narrow from or add a filter, and do the rest in another plan")
	case !named && !w.optional:
		failure := fault.NotFound.Errorf("no file that you may read matches %s", fault.Quote(from)).
			WithRepair(repair + ", or set optional if there may be no match")
		err = query.NoteFileCase(w.view, p, anyFile, 0, func(string) { failure.Repair = query.CaseRepair })
		return nil, nil, cmp.Or[error](err, failure)
	}
	slices.SortFunc(matches, func(a, b query.Match) int {
		return cmp.Or(
			folder.ParentsFirst(a.Folder, b.Folder),
			cmp.Compare(a.Folder.Name, b.Folder.Name),
			folder.ByID(a.Folder, b.Folder),
		)
	})
	return p, matches, query.NoteFileCase(w.view, p, test, len(matches), w.editor.Note)
}

// filesByID returns the files that a step's keys name, and that pass a test.
func (w *Planner) filesByID(step *folderv1.FileStep, test query.FileTest) (matches []query.Match, err error) {
	keys, err := w.view.Tx.FilesByID(lists.Distinct(step.GetKeys()))
	if err != nil {
		return nil, err
	}
	leafOf, err := w.view.FoldersAndLeaves(keys)
	if err != nil {
		return nil, err
	}
	byID := map[string][]*folder.Folder{}
	for _, leaf := range lists.Map(keys, leafOf) {
		if w.view.Rights.Reads(leaf) && (step.GetHolder() == "" || leaf.File.Holder == step.GetHolder()) {
			byID[leaf.File.ID] = append(byID[leaf.File.ID], leaf)
		}
	}
	for _, id := range lists.Distinct(step.GetKeys()) {
		switch leaves := byID[id]; {
		case len(leaves) == 0:
			return nil, fault.NotFound.Errorf("no file that you may read has the id %s", fault.Quote(id)).
				WithRepair("take the ids from a list of files")
		case len(leaves) > 1:
			return nil, fault.InvalidPayload.
				Errorf("%d holders have a file with the id %s", len(leaves), fault.Quote(id)).
				WithRepair("say which one in holder")
		case test(w.view.File(leaves[0].ID)):
			matches = append(matches, query.Match{Folder: leaves[0]})
		}
	}
	return matches, nil
}
