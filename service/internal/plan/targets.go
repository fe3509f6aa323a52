package plan

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/query"
)

// targets are the folders that a write or a step of a plan has selected.
type targets struct {
	folders []*folder.Folder
	// listed says that they are the items of the request's list, in its order.
	listed bool
	// implicit says that a query or a pattern found them, and the request does not name them.
	implicit bool
	// byRule says that they come from a step's from.
	byRule bool
}

// newEdit returns an edit of the ith folder.
func (t *targets) newEdit(i int, after *folder.Folder) *change.Effect {
	e := change.NewEffect(fault.NoItem, t.folders[i], after)
	if t.listed {
		e.Item = int32(i)
	}
	e.Implicit = t.implicit
	return e
}

// selectTargets finds the folders that keys or from name, narrowed by a query. With neither, the
// query alone selects them.
func (w *Planner) selectTargets(keys *folderv1.Keys, from string, given *folderv1.Query) (*targets, error) {
	if from != "" {
		if keys != nil {
			return nil, fault.InvalidPayload.Errorf("the step has both a list of folders and from").
				WithRepair("give one of the two")
		}
		p, matches, err := w.selectMatches(from, given)
		if err != nil {
			return nil, err
		}
		_, isPlain := p.Names()
		return &targets{folders: query.FoldersOf(matches), implicit: !isPlain, byRule: true}, nil
	}
	folders, err := w.view.Resolve(keys.GetValues(), false)
	if err == nil && given != nil {
		folders, err = w.narrow(folders, keys == nil, given)
	}
	allowed := lists.Filter(folders, w.except.allows)
	return &targets{folders: allowed, listed: given == nil && len(allowed) == len(folders), implicit: keys == nil}, err
}

// narrow returns those of the folders that a query selects, or with wholeTree any that it selects.
func (w *Planner) narrow(folders []*folder.Folder, wholeTree bool, given *folderv1.Query) ([]*folder.Folder, error) {
	q, err := query.New(w.view.Rights, w.view.Now, given.GetFilter(), given.GetSearch(), given.GetSort())
	if err != nil {
		return nil, err
	}
	if err := query.CheckSortsFolders(given.GetSort()); err != nil {
		return nil, err
	}
	if !wholeTree {
		q.IDs = lists.Map(folders, folder.ID)
	} else if q.Unbounded {
		return nil, fault.InvalidQuery.Errorf("the query selects every folder").
			WithRepair("add a filter or search that narrows it, or give keys")
	}
	if err := query.Bind(w.view, q); err != nil {
		return nil, err
	}
	if err := q.NoteCase(w.view, w.editor.Note); err != nil {
		return nil, err
	}
	if err := query.CheckHoldsKnown(w.view, given.GetFilter()); err != nil {
		return nil, err
	}
	all := given.Limit == nil || given.GetLimit() < 0
	q.Limit, q.Offset = int64(given.GetLimit()), given.GetOffset()
	if all {
		q.Limit = int64(max(wire.MaxPage, len(folders)))
	}
	page, err := query.Find(w.view, &q.Query)
	if all && page.Next != nil {
		return nil, query.TooManyRows()
	}
	return page.Folders, err
}

// applyTo applies edits to the targets, and holds a plan's rules to their limit.
func (w *Planner) applyTo(t *targets, edits []*change.Effect) error {
	if t.byRule {
		if err := w.countRuleEdits(len(lists.Filter(edits, (*change.Effect).Changes))); err != nil {
			return err
		}
	}
	return w.apply(edits, len(t.folders))
}

func (w *Planner) countRuleEdits(n int) error {
	err := w.checkRuleEdits(n)
	w.ruleEdits += n
	return err
}

// checkRuleEdits refuses if the plan's rules cannot change this many more folders.
func (w *Planner) checkRuleEdits(n int) error {
	if w.ruleEdits+n > wire.MaxPage {
		return fault.LimitExceeded.Errorf("the plan's rules would change more than %d folders", wire.MaxPage).
			WithRepair("narrow from or add a filter, and do the rest in another plan")
	}
	return nil
}
