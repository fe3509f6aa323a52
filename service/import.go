package service

import (
	"context"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// importChunk is how many entries are in memory as folders at once. Tests make it smaller.
var importChunk = 4000

func (s folderService) Import(ctx context.Context, stream folderv1connect.FolderServiceImportServerStream) (*folderv1.ImportResponse, error) {
	// A caller who may create nothing is refused before it sends a million entries.
	_, err := inView(ctx, s.Service, func(v *view) (any, error) {
		if !v.rights.Anywhere().Has(access.Create) {
			return nil, v.rights.MayCreateIn(folder.Top.Ancestry)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	file, err := receiveImport(stream)
	if err != nil {
		return nil, err
	}
	// An import uses up its entries, so it must run only once. It is slow, which keeps it out of shared
	// transactions, and it waits for all its memory beforehand.
	if err := limit.ClaimOf(ctx).Wait(ctx, file.bytes+len(file.entries)*entryOverhead); err != nil {
		return nil, err
	}
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_IMPORT, request: file.options, entries: file.digest, slow: true}
	return write(withoutClaim(ctx), s.Service, j, func(w *writer) (*folderv1.ImportResponse, error) {
		r := &importRun{file: file, tx: w.tx, view: w.view, writer: w, reply: &folderv1.ImportResponse{}}
		var err error
		if len(file.entries) >= importChunk && !file.options.GetDryRun() {
			err = w.tx.InBulk(r.run)
		} else {
			err = r.run()
		}
		r.reply.Mends, r.reply.MendCount = file.repairs.byLine(), file.repairs.count
		return r.reply, err
	})
}

// An importRun matches a file's entries with the tree, and then applies the difference, parents first.
type importRun struct {
	file   *importFile
	tx     *store.Tx
	view   *view
	writer *writer
	// under is the id of the folder that takes the place of the top.
	under string
	reply *folderv1.ImportResponse
}

func (r *importRun) run() error {
	phases := []func() error{r.findUnder, r.keepParents, r.findParents, r.matchByName, r.measure, r.orderMoves, r.applyEntries}
	for _, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
	}
	count := r.file.problems.count
	if count == 0 {
		return nil
	}
	problems := r.file.problems.byLine()
	failure := fault.InvalidPayload.Errorf("the import has %d %s, so nothing was stored", count, fault.Plural(count, "problem", "problems")).
		WithRepair("the first is on line %d: %s", problems[0].GetLine(), problems[0].GetMessage())
	if r.file.repairWouldDo() {
		failure.Problem += " (--repair would put such folders at the top, or mend their names)"
	}
	failure.Detail.Problems = problems[:min(len(problems), maxProblems)]
	return failure
}

func (r *importRun) findUnder() error {
	switch under := r.file.options.GetUnder(); {
	case under == "" || under == folderpath.Top:
		return nil
	case folderpath.Is(under):
		ids, err := r.writer.create([]*folderv1.NewFolder{{Path: under}})
		if err == nil {
			r.under = ids[0]
		}
		return err
	default:
		folders, err := r.view.resolve([]string{under}, false)
		if err == nil {
			r.under = folders[0].ID
		}
		return err
	}
}

// highest returns the entries that have no parent in the file.
func (r *importRun) highest() []*entry {
	return lists.Filter(r.file.entries, func(e *entry) bool { return e.parent == nil })
}

func (r *importRun) loadParents(entries []*entry) error {
	return r.tx.Load(lists.Map(entries, func(e *entry) string { return e.parentID })...)
}

// keepParents treats each entry that leaves its parent unsaid as if it named the one that its folder has.
func (r *importRun) keepParents() error {
	keeping := lists.Filter(r.file.entries, func(e *entry) bool { return e.keepsParent })
	if len(keeping) == 0 || r.file.options.GetUnder() != "" {
		return nil
	}
	if err := r.tx.Load(lists.Map(keeping, func(e *entry) string { return e.id })...); err != nil {
		return err
	}
	for _, e := range keeping {
		f := r.tx.Folder(e.id)
		if f == nil || !r.view.rights.At(f.Ancestry.Parent()).Has(access.Read) {
			continue
		}
		e.parent = r.file.byKey[f.Parent]
		if e.parent == nil {
			e.parentID = f.Parent
		}
	}
	r.file.order(nil)
	return nil
}

// findParents settles the parent of each of the highest entries.
func (r *importRun) findParents() error {
	highest := r.highest()
	if err := r.loadParents(highest); err != nil {
		return err
	}
	for _, e := range highest {
		parent := r.tx.Folder(e.parentID)
		switch {
		case parent != nil && r.view.rights.At(parent.Ancestry) != 0:
			continue
		case e.parentID == "":
		case r.file.options.GetRepair():
			r.file.repairs.add(e.line, "the parent %s of %s is missing, so it now goes at the top", e.parentID, fault.Quote(e.name))
		default:
			r.file.addMendable(e.line, "the parent %s of %s is neither in the file nor in the tree; import it too", e.parentID, fault.Quote(e.name))
		}
		e.parentID = r.under
	}
	r.linkUnder(highest)
	return nil
}

// linkUnder makes the folder of --under the parent of the top entries, if the file has that folder too.
func (r *importRun) linkUnder(highest []*entry) {
	under := r.file.byKey[r.under]
	root := under
	for root != nil && root.parent != nil {
		root = root.parent
	}
	if root == nil || root.parentID == r.under {
		return // In the second case the folder would go inside itself, which apply refuses.
	}
	for _, e := range lists.Filter(highest, func(e *entry) bool { return e.parentID == r.under }) {
		e.parent = under
	}
	r.file.order(nil)
}

// measure gives the reply the shape of the file's tree.
func (r *importRun) measure() error {
	if levels := r.file.levels(); levels != nil {
		r.reply.TopCount, r.reply.Depth = int64(len(levels[0])), int32(len(levels))
	}
	return nil
}

// orderMoves makes an entry whose parent is not in the file wait for the nearest entry above that
// parent. Each folder then goes to a parent that is in its final place, and no cycle arises on the way.
func (r *importRun) orderMoves() error {
	if !r.file.options.GetUpdate() {
		return nil
	}
	hanging := lists.Filter(r.highest(), func(e *entry) bool { return e.parentID != folder.Top.ID })
	if err := r.loadParents(hanging); err != nil {
		return err
	}
	if err := r.view.loadAncestors(r.tx.Folder, lists.Map(hanging, func(e *entry) *folder.Folder { return r.tx.Folder(e.parentID) })); err != nil {
		return err
	}
	waitsFor := map[*entry]*entry{}
	for _, e := range hanging {
		above := r.tx.Folder(e.parentID)
		for steps := 0; above != nil && r.file.byKey[above.ID] == nil && steps < folder.MaxDepth; steps++ {
			above = r.tx.Folder(above.Parent)
		}
		if r.view.rights.Reads(above) && r.file.byKey[above.ID] != nil {
			waitsFor[e] = r.file.byKey[above.ID]
		}
	}
	if len(waitsFor) > 0 {
		r.file.order(waitsFor)
	}
	return nil
}

// applyEntries writes a chunk at a time. After a problem that apply cannot go past, it only looks for more.
func (r *importRun) applyEntries() error {
	problems := &r.file.problems
	r.file.checkDepth()
	r.file.byKey = nil
	var passed int64 // the problems that apply noted and went past
	for _, level := range r.file.levels() {
		for chunk := range slices.Chunk(level, importChunk) {
			r.writer.noteProblem = func(item int, err error) { problems.add(chunk[item].line, "%v", err) }
			edits, err := r.editsFor(chunk)
			if err == nil && problems.count == passed {
				err = r.writer.apply(edits, 0)
				if err == nil {
					passed = problems.count
				}
			}
			if err := r.asProblem(chunk, err); err != nil {
				return err
			}
			if err := r.freeMemory(); err != nil {
				return err
			}
			clear(chunk)
		}
	}
	return nil
}

// freeMemory sends what has been written, unless that is so little that it can wait for more.
func (r *importRun) freeMemory() error {
	if held := len(r.writer.effects); held > 0 && held < importChunk {
		return nil
	}
	if err := r.writer.flushEffects(); err != nil {
		return err
	}
	return r.tx.Flush()
}

// editsFor returns the edits that make the tree match some entries.
func (r *importRun) editsFor(chunk []*entry) ([]*edit, error) {
	// A folder that was found by its name can differ only in its content.
	mayDiffer := func(e *entry) bool { return e.hasUUID || (e.existed && e.content != nil) }
	if err := r.tx.Load(lists.Map(lists.Filter(chunk, mayDiffer), func(e *entry) string { return e.id })...); err != nil {
		return nil, err
	}
	var edits, withChosenID []*edit
	for i, e := range chunk {
		if e.parent != nil {
			e.parentID = e.parent.id
		}
		wanted, _ := e.folder(nil)
		if err := r.view.rights.MayUseFields(folder.ContentFields(wanted)); err != nil {
			return nil, fault.InItem(i, 0, err)
		}
		var change *edit
		switch there := r.tx.Folder(e.id); {
		case e.existed && !mayDiffer(e):
			r.reply.Unchanged++
		case e.existed || r.view.rights.Reads(there):
			change = r.reconcile(i, e, there)
		case e.hasUUID:
			change = newEdit(i, nil, wanted)
			withChosenID = append(withChosenID, change)
		default:
			change = newEdit(i, nil, wanted)
		}
		if change == nil {
			continue
		}
		if change.placed() && e.parent != nil && e.parent.noAccess {
			// This is asked here, since apply would give away the parent's id.
			return nil, fault.InItem(i, 0, r.view.rights.MayCreateIn(folder.Top.Ancestry))
		}
		setsName := change.before == nil || change.before.Name != e.name
		if err := e.checkNewName(); err != nil && setsName {
			r.file.addMendable(e.line, "%v", err)
		}
		change.keepsName = e.keepsName()
		edits = append(edits, change)
	}
	return edits, r.writer.claimIDs(withChosenID, 0)
}

// comparableFields returns those of an entry's fields that the caller can compare with the folder's.
func (v *view) comparableFields(there, wanted *folder.Folder, given folder.Fields) folder.Fields {
	if wanted.Parent == folder.Top.ID && !v.rights.At(there.Ancestry.Parent()).Has(access.Read) {
		given &^= folder.FieldParent // to this caller it is at the top
	}
	return given &^ v.rights.Hidden
}

// reconcile returns the edit, if one is needed and allowed, that makes a folder match its entry.
func (r *importRun) reconcile(item int, e *entry, there *folder.Folder) *edit {
	update := r.file.options.GetUpdate()
	if e.sourceID() != "" && !update {
		// Another export may number the same folders differently, which is no reason to refuse it.
		e.content.sourceID = there.Metadata[sourceIDKey]
	}
	wanted, given := e.folder(there.Metadata)
	switch different := folder.Differences(there, wanted) & r.view.comparableFields(there, wanted, given); {
	case different == 0 || !r.view.rights.Reads(there):
		r.reply.Unchanged++
	case !update && different == folder.FieldParent && e.parent == nil && e.parentID == r.under:
		r.file.problems.add(e.line, "%s is in the tree with another parent; name that parent with --under to leave it there, or use --update to move it", r.view.rights.Label(there))
	case !update:
		r.file.problems.add(e.line, "%s is in the tree with another %s; use --update to make it match, or remove the line", r.view.rights.Label(there), different)
	default:
		after := folder.Clone(there)
		folder.CopyFields(after, wanted, different)
		return newEdit(item, there, after)
	}
	return nil
}

// asProblem gives a refused edit its line. A refusal for want of rights stays an error of that kind.
func (r *importRun) asProblem(chunk []*entry, err error) error {
	failure := fault.Refusal(err)
	if failure == nil || failure.Detail.Index == nil {
		return err
	}
	line := chunk[failure.Detail.GetIndex()].line
	if fault.Forbidden.Is(err) {
		return fault.Forbidden.Errorf("line %d: %s", line, failure.Problem).WithRepair("%s", failure.Repair)
	}
	r.file.problems.add(line, "%s", failure.Error())
	return nil
}
