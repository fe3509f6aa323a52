package directussync

import (
	"fmt"
	"maps"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A localView is what a pass reads from folderd.
type localView struct {
	tree     tree
	revision int64
	versions map[string]int64
	// forwards leads from the id of each merged folder to its survivor.
	forwards map[string]string
	// wishes has the files that are pending, by id.
	wishes map[string]wish
	// otherHolder names another system that holds the folder, if there is one.
	otherHolder map[string]string
}

// A remoteView is what a pass reads from Directus.
type remoteView struct {
	tree tree
	// flows marks the folders that organise flows, which the sync leaves alone.
	flows map[string]bool
	files map[string]file
	// references has a hold for each place in Directus that names a folder.
	references    []hold
	defaultFolder string
	project       string
}

// An input is all that a decision depends on.
type input struct {
	local  localView
	remote remoteView
	state  *state
	// reported has the files that folderd knows, as they were last reported.
	reported map[string]file
	// refused has folderd's reason for each folder whose change it has refused in this pass.
	refused map[string]string
}

// A plan is the outcome of a decision.
type plan struct {
	// wantLocal and wantRemote are the trees that the sides should have. They differ only where folderd cannot take
	// what Directus has.
	wantLocal, wantRemote tree
	// localOps and remoteOps lead there, in an order in which every prefix leaves a sound tree.
	localOps, remoteOps []operation
	// merges has the survivor of each folder that is to be merged in Directus.
	merges map[string]string

	// reports has what folderd must be told of files, and forgets the files that it must forget first.
	reports []*folderv1.FileReport
	forgets []string

	// holds and binding are the state's from this round on.
	holds   map[string]hold
	binding map[string]uint32
	// takenBack has the folders and files whose changes are dropped because they would alter access unseen.
	takenBack []string

	// These are for people.
	whyTakenBack       string
	conflicts, skipped []string
}

// A decision works out a plan, beginning with the tree that each side should have.
type decision struct {
	input
	plan
	// forwards has those of folderd's forwards that are to stay.
	forwards map[string]string
	// differing has the folders on which the two sides disagree.
	differing []string
	// unseen names a permission whose reach a change would cross with no review.
	unseen string
	// unfiled marks the files whose filing is taken back.
	unfiled map[string]bool
}

// decide compares both sides with the last pass, and plans what brings them together.
// It makes no calls and does not change its input.
func decide(in input) *plan {
	d := &decision{
		input:     in,
		plan:      plan{wantLocal: maps.Clone(in.local.tree), wantRemote: maps.Clone(in.remote.tree)},
		forwards:  maps.Clone(in.local.forwards),
		differing: differing(in.local.tree, in.remote),
		unfiled:   map[string]bool{},
	}
	for _, id := range d.differing {
		switch {
		case !d.local.tree.has(id):
			d.onlyRemote(id)
		case !d.remote.tree.has(id):
			d.onlyLocal(id)
		default:
			d.onBothSides(id)
		}
	}
	d.repairRemote()
	d.repairLocal()

	d.planOperations()
	d.planHolds()
	d.planBinding()
	d.planFileNews()
	return &d.plan
}

func differing(local tree, remote remoteView) []string {
	onlyRemote := remote.tree.where(func(id string, _ folder) bool { return !local.has(id) && !remote.flows[id] })
	return append(onlyRemote, local.where(func(id string, here folder) bool {
		there, exists := remote.tree[id]
		return (!exists || there != here) && !remote.flows[id]
	})...)
}

// onBothSides takes the name and the parent each from the side that changed it, and from Directus if both did.
func (d *decision) onBothSides(id string) {
	local, remote := d.local.tree[id], d.remote.tree[id]
	base, known := d.state.folders[id]
	conflict := false
	choose := func(base, local, remote string) string {
		if known && remote == base {
			return local
		}
		conflict = conflict || local != remote && (!known || local != base)
		return remote
	}
	want := folder{
		Name:   choose(base.Name, local.Name, remote.Name),
		Parent: choose(base.Parent, local.Parent, remote.Parent),
	}
	d.wantLocal[id], d.wantRemote[id] = want, want
	if conflict {
		d.conflictf("%s in folderd is %s in Directus; Directus wins", d.local.tree.path(id), d.remote.tree.path(id))
	}
}

func (d *decision) onlyLocal(id string) {
	base, known := d.state.folders[id]
	if !known {
		d.wantRemote[id] = d.local.tree[id]
		return
	}
	delete(d.wantLocal, id)
	if d.local.tree[id] != base {
		d.conflictf("%s became %s in folderd, and was deleted in Directus; Directus wins",
			d.state.folders.path(id), d.local.tree.path(id))
	}
}

func (d *decision) onlyRemote(id string) {
	base, known := d.state.folders[id]
	changed := known && d.remote.tree[id] != base
	survivor := d.forwards[id]
	switch {
	case survivor != "" && !known: // The sync had deleted it, or one side has been restored.
		d.bringBack(id, "is there again")
	case survivor != "":
		delete(d.wantRemote, id)
		if changed {
			d.conflictf("%s became %s in Directus, and was merged into %s in folderd; the merge stands",
				d.state.folders.path(id), d.remote.tree.path(id), d.local.tree.path(survivor))
		}
	case !known:
		d.wantLocal[id] = d.remote.tree[id]
	case changed:
		d.bringBack(id, "was renamed or moved")
	default:
		delete(d.wantRemote, id)
	}
}

// bringBack keeps a folder that was deleted or merged in folderd, as Directus has it.
func (d *decision) bringBack(id, why string) {
	d.wantLocal[id], d.wantRemote[id] = d.remote.tree[id], d.remote.tree[id]
	fate := "deleted"
	if d.forwards[id] != "" {
		fate = "merged"
		delete(d.forwards, id)
	}
	d.conflictf("%s was %s in folderd, but %s in Directus, so it comes back", d.remote.tree.path(id), fate, why)
}

func (d *decision) conflictf(format string, args ...any) {
	d.conflicts = append(d.conflicts, fmt.Sprintf(format, args...))
}

func (d *decision) skipf(format string, args ...any) {
	d.skipped = append(d.skipped, fmt.Sprintf(format, args...))
}

func (d *decision) planOperations() {
	d.localOps = operations(d.local.tree, d.wantLocal)
	for i, op := range d.localOps {
		d.localOps[i].Unmerges = d.local.forwards[op.ID] != ""
	}
	d.remoteOps = operations(d.remote.tree, d.wantRemote)
	d.merges = map[string]string{}
	for _, op := range ofKind(d.remoteOps, deleting) {
		if survivor := d.forwards[op.ID]; survivor != "" {
			d.merges[op.ID] = survivor
		}
	}
}
