package service

import (
	"fmt"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// allowanceWindow is how long a write counts against its user's allowance.
const allowanceWindow = time.Hour

// A meter holds one write against its caller's allowance.
type meter struct {
	limit int64
	// charges are the user's in the window, and used is their sum.
	charges []store.Charge
	used    int64
	// cost is how many folders the write has changed or carried along so far.
	cost int64
}

// newMeter returns nil for a caller who has no allowance.
func newMeter(v *view) (*meter, error) {
	if v.caller.allowance == nil {
		return nil, nil
	}
	usage, err := v.tx.Usage(v.caller.GetUser())
	if err != nil {
		return nil, err
	}
	m := &meter{limit: *v.caller.allowance, charges: make([]store.Charge, 0, len(usage.Charges)+1)}
	start := v.now.Add(-allowanceWindow).UnixMicro()
	for _, charge := range usage.Charges {
		if charge.At > start {
			m.charges, m.used = append(m.charges, charge), m.used+charge.Folders
		}
	}
	return m, nil
}

func (m *meter) left() int64 { return max(0, m.limit-m.used) }

// exceeded reports whether the write is past the allowance. Without a meter it never is.
func (m *meter) exceeded() bool { return m != nil && m.cost > m.left() }

// charge records the write's cost.
//
// The writes of one minute share a charge, which counts until an hour after the last of them. So a user
// has about 60 charges however much it writes, and a write may count a minute too long but never too
// short. A replica whose clock is behind adds to the newest charge.
func (m *meter) charge(v *view) {
	if m == nil || m.cost == 0 {
		return
	}
	now, minute := v.now.UnixMicro(), time.Minute.Microseconds()
	if len(m.charges) == 0 || m.charges[len(m.charges)-1].At/minute < now/minute {
		m.charges = append(m.charges, store.Charge{})
	}
	newest := &m.charges[len(m.charges)-1]
	newest.At, newest.Folders = max(newest.At, now), newest.Folders+m.cost
	v.tx.SetCharges(v.caller.GetUser(), m.charges)
}

// String describes the allowance to its holder. It leaves out the write's cost, which may count folders
// that the caller cannot read.
func (m *meter) String() string {
	return fmt.Sprintf("your allowance of %d %s in 60 minutes, of which %d %s left", m.limit, fault.Plural(m.limit, "folder", "folders"), m.left(), fault.Plural(m.left(), "is", "are"))
}

// weigh adds effects, and the folders that they carry along, to the write's cost. For a write that a
// person may come to review, it also notes which folders those are.
func (w *writer) weigh(effects []*effect) error {
	if !w.mayBeReviewed() {
		return nil
	}
	before := len(w.carried)
	_, err := w.carriedAlong(effects, func(ancestry folder.Ancestry) { w.carried = append(w.carried, ancestry.Node()) })
	if err != nil || w.meter == nil {
		return err
	}
	w.meter.cost += int64(len(effects) + len(w.carried) - before)
	if w.meter.exceeded() && w.job.kind == folderv1.ChangeKind_CHANGE_KIND_IMPORT {
		return fault.Forbidden.Errorf("this import is past %s, and an import cannot wait for approval", w.meter).
			WithRepair("send the folders as a plan, which can, or ask a person to import them")
	}
	return nil
}
