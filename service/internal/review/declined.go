package review

import (
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// displacedIDs returns the folders and files that some effects move, rename or remove.
func displacedIDs(effects []*change.Effect) (ids []string) {
	for _, e := range effects {
		if e.Moves() || e.Renames() || e.Removes() || e.Files() {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// takenAlong returns the folders that a set's moves carry, and the files that its merges pass on.
func takenAlong(c *change.Checked) (ids []string, err error) {
	foldersOf := func(test func(*change.Effect) bool) []*folder.Folder {
		return lists.Map(lists.Filter(c.Effects, test), func(e *change.Effect) *folder.Folder { return e.Before })
	}
	err = c.Before.EachBelow(foldersOf((*change.Effect).Moves), nil, func(f *folder.Folder) (keep bool) {
		ids = append(ids, f.ID)
		return false
	})
	if err != nil {
		return nil, err
	}
	err = c.Before.EachFileIn(foldersOf((*change.Effect).Merges), func(f *store.File, _ *folder.Folder) (keep bool) {
		ids = append(ids, f.Key)
		return false
	})
	return ids, err
}

// declined returns the proposal in which a person has lately said no to an effect on one of some folders or files.
// It returns "" if there is none.
func declined(v *tree.View, ids []string) (string, error) {
	if ids == nil {
		return "", nil
	}
	usage, err := v.Tx.Usage(v.Caller.GetUser(), v.Now.UnixMicro())
	if err != nil || !usage.AnyDeclined {
		return "", err
	}
	return v.Tx.DeclinedBy(ids, v.Now.UnixMicro())
}

// declinedClause starts the reason that ends in the id of such a proposal.
const declinedClause = "a person has rejected or left out a change to one of these folders, in the proposal "

// maxSearchedCost is the cost of a proposal up to which nameDecision also looks at what its effects take along.
const maxSearchedCost = 200_000

// nameDecision has a proposal name the earlier one, if any, in which a person said no to something that it displaces.
func nameDecision(d *store.ProposalDetail, c *change.Checked) error {
	if d.DeclinedIn != "" {
		return nil
	}
	v := c.Before
	usage, err := v.Tx.Usage(v.Caller.GetUser(), v.Now.UnixMicro())
	if err != nil || !usage.AnyDeclined {
		return err
	}
	_, displaced, err := measure(c, maxSearchedCost)
	if err != nil {
		return err
	}
	if d.DeclinedIn, err = declined(v, displaced); err != nil || d.DeclinedIn == "" {
		return err
	}
	if d.Because != "" {
		d.Because += ", and "
	}
	d.Because += declinedClause + d.DeclinedIn
	return nil
}
