package service

import (
	"context"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/store"
)

// importChunk is how many entries are in memory as folders at once.
const importChunk = 4000

func (s folderService) Import(ctx context.Context, stream folderv1connect.FolderServiceImportServerStream) (*folderv1.ImportResponse, error) {
	_, err := inView(ctx, s.Service, func(v *view) (any, error) { // before taking in a million entries
		if !v.rights.anywhere().has(create) {
			return nil, v.rights.mayCreateIn(top.Ancestry)
		}
		return nil, nil
	})
	if err != nil {
		return nil, err
	}
	im, err := receiveImport(stream)
	if err != nil {
		return nil, err
	}
	// A slow write runs only once, so it may use up its entries.
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_IMPORT, request: im.options, entries: im.digest, slow: true}
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.ImportResponse, error) {
		r := &importRun{importing: im, tx: w.tx, view: w.view, writer: w}
		var err error
		if len(im.entries) >= importChunk && !im.options.GetDryRun() {
			err = w.tx.InBulk(r.run)
		} else {
			err = r.run()
		}
		return &folderv1.ImportResponse{Unchanged: r.unchanged, Mends: im.repairs.byLine(), MendCount: im.repairs.count}, err
	})
}

// An importRun matches entries with the tree and applies the difference, parents first.
type importRun struct {
	*importing
	tx        *store.Tx
	view      *view
	writer    *writer
	under     string
	unchanged int64
}

func (r *importRun) run() error {
	if err := r.findUnder(); err != nil {
		return err
	}
	if err := r.findParents(); err != nil {
		return err
	}
	var harmless int64 // problems that apply noted and went past; after any other, only look for more
	// An entry past the depth limit is a problem already, and there may be a million levels of them.
	for rest := r.entries; len(rest) > 0 && rest[0].depth <= maxDepth; {
		level, _ := slices.BinarySearchFunc(rest, rest[0].depth+1, func(e *entry, depth int32) int { return int(e.depth - depth) })
		chunk := rest[:min(level, importChunk)]
		r.writer.noteProblem = func(item int, err error) { r.problems.add(chunk[item].line, "%v", err) }
		edits, err := r.match(chunk)
		if err == nil && r.problems.count == harmless {
			if err = r.writer.apply(edits, 0); err == nil {
				harmless = r.problems.count
			}
		}
		if err := r.asProblem(chunk, err); err != nil {
			return err
		}
		if rest = rest[len(chunk):]; len(r.writer.effects) >= importChunk || len(r.writer.effects) == 0 {
			if err := r.writer.flushEffects(); err != nil {
				return err
			}
			if err := r.tx.Flush(); err != nil {
				return err
			}
		}
		clear(chunk)
	}
	if r.problems.count > 0 {
		problems := r.problems.byLine()
		failure := fault.InvalidPayload.Errorf("the import has %d %s, so nothing was stored", r.problems.count, plural(r.problems.count, "problem", "problems")).
			WithRepair("the first is on line %d: %s", problems[0].GetLine(), problems[0].GetMessage())
		failure.Detail.Problems = problems[:min(len(problems), maxProblems)]
		return failure
	}
	return nil
}

func (r *importRun) findUnder() error {
	switch under := r.options.GetUnder(); {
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

// findParents settles the parent of each of the highest entries.
func (r *importRun) findParents() error {
	highest := filtered(r.entries, func(e *entry) bool { return e.parent == nil })
	if err := r.tx.Load(mapped(highest, func(e *entry) string { return e.parentID })...); err != nil {
		return err
	}
	for _, e := range highest {
		if f := r.tx.Folder(e.parentID); f != nil && r.view.rights.actionsAt(f.Ancestry) != 0 {
			continue
		}
		if e.parentID != "" && r.options.GetRepair() {
			r.repairs.add(e.line, "the parent %s of %s is missing, so it now goes at the top", e.parentID, fault.Quote(e.name))
		} else if e.parentID != "" {
			r.problems.add(e.line, "the parent %s of %s is neither in the file nor in the tree; import it too, or use --repair to put the folder at the top", e.parentID, fault.Quote(e.name))
		}
		e.parentID = r.under
	}
	return nil
}

// match finds the entries that are there already, and returns the edits for the rest.
func (r *importRun) match(chunk []*entry) ([]*edit, error) {
	var ids []string
	var places []store.Place
	for _, e := range chunk {
		if e.parent != nil {
			e.parentID = e.parent.id
		}
		if e.id != "" {
			ids = append(ids, e.id)
		} else if e.parent == nil || e.parent.existed {
			places = append(places, store.Place{Parent: e.parentID, Name: store.NormalizeName(e.name)})
		}
	}
	if err := r.tx.Load(ids...); err != nil {
		return nil, err
	}
	siblings, err := r.tx.FoldersAt(places)
	if err != nil {
		return nil, err
	}
	var edits, chosen []*edit
	for i, e := range chunk {
		wanted, given := e.folder()
		if err := r.view.rights.mayUseFields(described(wanted)); err != nil {
			return nil, inItem(i, 0, err)
		}
		there := r.tx.Folder(e.id)
		if e.id == "" && len(siblings) > 0 {
			there = r.matchByName(e, siblings[wanted.Place()])
		}
		switch {
		case there != nil && (e.id == "" || r.view.rights.reads(there)):
			e.id, e.existed, e.noAccess = there.ID, true, r.view.rights.actionsAt(there.Ancestry) == 0
			if edit := r.reconcile(e, there, wanted, given&^r.view.rights.hidden); edit != nil {
				edit.item, edits = i, append(edits, edit)
			}
		case e.id == "":
			e.id = r.writer.newFolderID()
			wanted.ID = e.id
			edits = append(edits, newEdit(i, nil, wanted))
		default:
			edits = append(edits, newEdit(i, nil, wanted))
			chosen = append(chosen, edits[len(edits)-1])
		}
	}
	for _, e := range edits { // asked here, since apply would give away the parent's id
		if parent := chunk[e.item].parent; e.placed() && parent != nil && parent.noAccess {
			return nil, inItem(e.item, 0, r.view.rights.mayCreateIn(top.Ancestry))
		}
	}
	return edits, r.writer.claimIDs(chosen, 0)
}

// matchByName returns the existing folder that an entry without an id stands for, if there is one.
// Names must match exactly, since a file may hold both "Logos" and "logos".
func (r *importRun) matchByName(e *entry, siblings []*store.Folder) *store.Folder {
	same := filtered(siblings, func(f *store.Folder) bool { return f.Name == e.name && r.view.rights.onPath(f, everything) })
	if same == nil {
		return nil
	}
	if len(same) > 1 && (e.hasChildren || e.notes != nil && r.options.GetUpdate()) {
		r.problems.add(e.line, "the tree has %d folders called %s in that place, so it is unclear which is meant; rename one, or import by id", len(same), fault.Quote(e.name))
	}
	return same[0]
}

// reconcile returns the edit, if one is needed and allowed, that makes a folder match its entry.
func (r *importRun) reconcile(e *entry, there, wanted *store.Folder, given fields) *edit {
	if !r.view.rights.actionsAt(there.Ancestry.Parent()).has(read) && wanted.Parent == top.ID {
		given &^= fieldParent // to this caller it is at the top
	}
	switch different := differences(there, wanted) & given; {
	case different == 0 || !r.view.rights.reads(there):
		r.unchanged++
	case !r.options.GetUpdate() && different == fieldParent && e.parent == nil && e.parentID == r.under:
		r.problems.add(e.line, "%s is in the tree with another parent; name that parent with --under to leave it there, or use --update to move it", r.view.rights.label(there))
	case !r.options.GetUpdate():
		r.problems.add(e.line, "%s is in the tree with another %s; use --update to make it match, or remove the line", r.view.rights.label(there), different)
	default:
		after := draft(there)
		copyFields(after, wanted, different)
		return newEdit(noItem, there, after)
	}
	return nil
}

// asProblem gives a refused edit its line. A refusal for want of rights stays an error of that kind.
func (r *importRun) asProblem(chunk []*entry, err error) error {
	failure := refusal(err)
	if failure == nil || failure.Detail.Index == nil {
		return err
	}
	line := chunk[failure.Detail.GetIndex()].line
	if fault.Forbidden.Is(err) {
		return fault.Forbidden.Errorf("line %d: %s", line, failure.Problem).WithRepair("%s", failure.Repair)
	}
	r.problems.add(line, "%s", failure.Error())
	return nil
}
