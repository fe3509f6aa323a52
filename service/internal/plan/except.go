package plan

import (
	"cmp"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/pattern"
	"github.com/folderd/folderd/service/internal/query"
	"github.com/folderd/folderd/service/internal/tree"
)

// An exceptList is the except of a plan or of a step.
type exceptList struct {
	// unmatched are the entries that have named no folder so far.
	unmatched []pattern.Entry
	// folders are what the other entries named. No step moves them, so their ancestries stay true.
	folders []exception
}

// An exception is a folder that an entry of except names.
type exception struct {
	entry    string
	ancestry folder.Ancestry
}

func newExceptList(texts []string) (*exceptList, error) {
	entries, err := pattern.ParseEntries("except", texts)
	return &exceptList{unmatched: entries}, fault.WithoutItem(err)
}

// match looks for the folders of the entries that have none yet.
func (l *exceptList) match(v *tree.View, note func(string)) error {
	if len(l.unmatched) == 0 {
		return nil
	}
	found, err := query.MatchEntries(v, l.unmatched, note)
	if err != nil {
		return err
	}
	var unmatched []pattern.Entry
	for i, entry := range l.unmatched {
		if found[i] == nil {
			unmatched = append(unmatched, entry)
		}
		for _, f := range found[i] {
			l.folders = append(l.folders, exception{entry.Text, f.Ancestry})
		}
	}
	l.unmatched = unmatched
	return nil
}

// checkAllMatched refuses an entry that names nothing, since a slip of the pen would leave a branch unprotected.
func (l *exceptList) checkAllMatched() error {
	if len(l.unmatched) == 0 {
		return nil
	}
	return fault.NotFound.
		Errorf("%s in except names no folder that you have access to", fault.Quote(l.unmatched[0].Text)).
		WithRepair("correct it, or take it out")
}

// exceptions are the folders that one step must leave alone. The zero value has none.
type exceptions struct {
	// named has the entry for each folder that one names.
	named  map[folder.Ancestry]string
	spared change.Spared
}

func newExceptions(plan, step *exceptList) exceptions {
	if len(plan.folders)+len(step.folders) == 0 {
		return exceptions{}
	}
	x := exceptions{named: map[folder.Ancestry]string{}, spared: change.Spared{}}
	for _, list := range []*exceptList{plan, step} {
		for _, f := range list.folders {
			x.named[f.ancestry] = f.entry
			x.spared.Add(f.entry, f.ancestry)
		}
	}
	return x
}

// entryOver returns the entry at or below which a folder lies, or "" if there is none.
func (x exceptions) entryOver(f *folder.Folder) string {
	if x.named == nil {
		return ""
	}
	for ancestor := range f.Ancestry.Upward() {
		if entry := x.named[ancestor]; entry != "" {
			return entry
		}
	}
	return ""
}

// names reports whether an entry names this very folder.
func (x exceptions) names(f *folder.Folder) bool { return x.named[f.Ancestry] != "" }

// allows reports whether the step may match a folder.
func (x exceptions) allows(f *folder.Folder) bool { return x.entryOver(f) == "" }

func (x exceptions) allowedMatches(matches []query.Match) []query.Match {
	return lists.Filter(matches, func(m query.Match) bool { return x.allows(m.Folder) })
}

// check refuses edits that would change an excepted folder, or carry one along. A folder may arrive in one.
func (x exceptions) check(v *tree.View, edits []*change.Effect) error {
	if x.named == nil {
		return nil
	}
	for _, e := range edits {
		if e.Before == nil || !e.Changes() {
			continue
		}
		if entry := x.entryOver(e.Before); entry != "" {
			label, err := v.PathLabel(e.Before)
			return cmp.Or[error](err, fault.InvalidPayload.
				Errorf("%s is in except, but the step would still change %s", fault.Quote(entry), label).
				WithRepair("except the folder that the step matches there too, or neither"))
		}
		if err := x.spared.CheckNotCarried(v, e, "except"); err != nil {
			return err
		}
	}
	return nil
}
