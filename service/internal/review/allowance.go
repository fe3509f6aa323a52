package review

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// allowanceWindow is how long a write counts against its user's allowance.
const allowanceWindow = time.Hour

// A Meter decides whether one write of a caller with an allowance needs a person's approval. A nil Meter,
// for a caller without one, never says so.
type Meter struct {
	limit int64
	// charges are the user's in the window, and used is their sum.
	charges []store.Charge
	used    int64
	// cost is how many folders and files the write changes. Past what is left it may be too low.
	cost int64

	shiftsAccess bool
	// displaced are the folders and files for which a person may have said no, and declined names such a decision.
	displaced []string
	declined  string
}

// NewMeter returns the meter for a write, or nil for a nil allowance.
func NewMeter(v *tree.View, allowance *int64) (*Meter, error) {
	if allowance == nil {
		return nil, nil
	}
	m := &Meter{limit: *allowance}
	return m, m.Refresh(v)
}

// Refresh reads what the user has used, and what people have declined. Neither advances the revision, so
// a write that was weighed on a snapshot does this again under the lock.
func (m *Meter) Refresh(v *tree.View) error {
	if m == nil {
		return nil
	}
	usage, err := v.Tx.Usage(v.Caller.GetUser(), v.Now.UnixMicro())
	if err != nil {
		return err
	}
	m.charges, m.used = make([]store.Charge, 0, len(usage.Charges)+1), 0
	start := v.Now.Add(-allowanceWindow).UnixMicro()
	for _, charge := range usage.Charges {
		if charge.At > start {
			m.charges = append(m.charges, charge)
			m.used += charge.Folders
		}
	}
	m.declined, err = declined(v, m.displaced)
	return err
}

func (m *Meter) left() int64 { return max(0, m.limit-m.used) }

// Weigh adds a set to the write.
func (m *Meter) Weigh(c *change.Checked) error {
	if m == nil {
		return nil
	}
	cost, displaced, err := measure(c, m.left()-m.cost)
	if err != nil {
		return err
	}
	m.cost += cost
	shifts, err := preview.AccessShifts(c)
	if err != nil {
		return err
	}
	m.shiftsAccess = m.shiftsAccess || len(shifts) > 0
	m.displaced = append(m.displaced, displaced...)
	if m.declined == "" {
		m.declined, err = declined(c.Before, displaced)
	}
	return err
}

// measure returns the cost of a set, and the folders and files that it displaces. It costs each effect, each other
// folder whose path it changes, and each file that a merge passes on or its undo takes back. What goes along with
// the effects may be countless, so past a limit the cost is too low, and the list has only the effects' own ids.
func measure(c *change.Checked, limit int64) (cost int64, displaced []string, err error) {
	carried, err := countCarried(c, max(0, limit)+1)
	if err != nil {
		return 0, nil, err
	}
	merged, err := countFiles(c.Before, lists.Filter(c.Effects, (*change.Effect).Merges))
	if err != nil {
		return 0, nil, err
	}
	unmerged, err := countFiles(c.After, lists.Filter(c.Effects, (*change.Effect).Unmerges))
	if err != nil {
		return 0, nil, err
	}
	cost = int64(len(c.Effects)) + carried + merged + unmerged
	if cost > limit {
		return cost, displacedIDs(c.Effects), nil
	}
	along, err := takenAlong(c)
	return cost, append(displacedIDs(c.Effects), along...), err
}

// countFiles counts the files that the effects' folders have in one state of the tree.
func countFiles(v *tree.View, effects []*change.Effect) (files int64, err error) {
	holds, err := v.Holds(lists.Map(effects, change.EffectID))
	for _, held := range holds {
		files += tree.CountFiles(held)
	}
	return files, err
}

// countCarried counts the folders without an effect that lie below a moved or renamed one, up to a limit.
func countCarried(c *change.Checked, limit int64) (int64, error) {
	var roots []*folder.Folder
	for _, e := range c.Effects {
		if e.Moves() || e.Renames() {
			roots = append(roots, e.Before)
		}
	}
	roots, err := c.Before.WithChildren(roots)
	if roots == nil {
		return 0, err
	}
	isRoot := make(map[folder.Node]bool, len(roots))
	for _, root := range roots {
		isRoot[root.Ancestry.Node()] = true
	}
	var withEffects int64
	for _, e := range c.Effects {
		for ancestor := range cmp.Or(e.Before, folder.Top).Ancestry.Upward() {
			if isRoot[ancestor.Node()] && ancestor != e.Before.Ancestry && !e.Files() {
				withEffects++
				break
			}
		}
	}
	below, err := c.Before.Tx.CountBelow(roots, limit+withEffects)
	return max(0, below-withEffects), err
}

// DeclinedIn returns the proposal that Because names, or "" if it names none.
func (m *Meter) DeclinedIn() string {
	if m == nil {
		return ""
	}
	return m.declined
}

// Because says why the write needs approval, or is empty if it does not. It leaves out the write's cost,
// which may count folders that the caller cannot read.
func (m *Meter) Because() string {
	if m == nil {
		return ""
	}
	var reasons []string
	if m.cost > m.left() {
		const reason = "this is past your allowance of %d %s in 60 minutes, of which %d %s left"
		reasons = append(reasons, fmt.Sprintf(reason,
			m.limit, fault.Plural(m.limit, "folder", "folders"), m.left(), fault.Plural(m.left(), "is", "are")))
	}
	if m.shiftsAccess {
		reasons = append(reasons, "this changes who has access to a folder or its files")
	}
	if m.declined != "" {
		reasons = append(reasons, declinedClause+m.declined)
	}
	return strings.Join(reasons, ", and ")
}

// Charge records the write's cost.
//
// The writes of one minute share a charge, which counts until an hour after the last of them. So a user
// has about 60 charges however much it writes, and a write may count a minute too long but never too
// short. A replica whose clock is behind adds to the newest charge.
func (m *Meter) Charge(tx *store.WriteTx, v *tree.View) {
	if m == nil || m.cost == 0 {
		return
	}
	now, minute := v.Now.UnixMicro(), time.Minute.Microseconds()
	if len(m.charges) == 0 || m.charges[len(m.charges)-1].At/minute < now/minute {
		m.charges = append(m.charges, store.Charge{})
	}
	newest := &m.charges[len(m.charges)-1]
	newest.At = max(newest.At, now)
	newest.Folders += m.cost
	tx.SetCharges(v.Caller.GetUser(), m.charges)
}
