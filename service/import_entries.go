package service

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/store"
)

const (
	maxImportBytes = 512 << 20
	maxProblems    = 50
)

// An entry is a folder to import. There may be a million, so it is kept small.
type entry struct {
	id, name string
	parentID string // of a parent that is not, or not yet known to be, an entry
	parent   *entry
	notes    *notes
	line     int64
	depth    int32 // below the highest entries, from 1
	// existed says that the tree had it before the import.
	existed, hasChildren bool
	// noAccess says that it is only a name to the caller, on the way to the caller's own folders.
	noAccess bool
}

// notes are the description and tags of an entry, as far as it gives them.
type notes struct {
	description string
	tags        []string
	given       fields
}

// folder returns the entry as a draft, and which of its fields the entry speaks about.
func (e *entry) folder() (*store.Folder, fields) {
	n := cmp.Or(e.notes, &notes{})
	return &store.Folder{ID: e.id, Parent: e.parentID, Name: e.name, Description: n.description, Tags: n.tags}, n.given | fieldName | fieldParent
}

// remarks counts problems or mends, and keeps the first.
type remarks struct {
	list  []*folderv1.Remark
	count int64
}

func (r *remarks) add(line int64, format string, args ...any) {
	if r.count++; len(r.list) < wire.MaxItems {
		r.list = append(r.list, &folderv1.Remark{Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *remarks) byLine() []*folderv1.Remark {
	slices.SortStableFunc(r.list, func(a, b *folderv1.Remark) int { return cmp.Compare(a.GetLine(), b.GetLine()) })
	return r.list
}

// An importing is the entries of an import, checked as far as that can be done without the tree.
type importing struct {
	options           *folderv1.ImportOptions
	digest            []byte
	entries           []*entry
	problems, repairs remarks

	byID   map[string]*entry
	byPath map[child]*entry
}

type child struct {
	parent         *entry
	parentID, name string
}

func receiveImport(stream folderv1connect.FolderServiceImportServerStream) (*importing, error) {
	im := &importing{options: &folderv1.ImportOptions{}, byID: map[string]*entry{}, byPath: map[child]*entry{}}
	digest, bytes := sha256.New(), 0
	for first := true; ; first = false {
		request, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if request.GetOptions() != nil {
			if !first {
				return nil, fault.InvalidPayload.Errorf("options came after the first message").
					WithRepair("send them first, and once")
			}
			im.options = request.GetOptions()
		}
		for _, given := range request.GetEntries() {
			if im.options.GetRequestId() != "" {
				encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(given)
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(digest, "%d %s", len(encoded), encoded)
			}
			im.add(given)
			if bytes += proto.Size(given); len(im.entries) > wire.MaxImport || bytes > maxImportBytes {
				return nil, fault.LimitExceeded.Errorf("an import takes at most %d folders and %d MiB", wire.MaxImport, maxImportBytes>>20).
					WithRepair("split the file, parents first")
			}
		}
	}
	im.digest = digest.Sum(nil)
	im.order()
	return im, nil
}

func (im *importing) add(given *folderv1.ImportEntry) {
	e := &entry{line: given.GetLine(), name: given.GetName(), id: im.id(given, "id", given.GetId()), parentID: im.id(given, "parent", given.GetParent())}
	if set := fieldIf(given.Description != nil, fieldDescription) | fieldIf(given.Tags != nil, fieldTags); set != 0 {
		e.notes = &notes{description: given.GetDescription(), tags: given.GetTags().GetValues(), given: set}
	}
	switch {
	case given.GetPath() != "":
	case e.id == "":
		im.once(e)
		return
	default:
		im.check(e)
		im.keep(e)
		return
	}
	w, err := newWalk(given.GetPath())
	switch {
	case err != nil:
		im.problems.add(e.line, "%v", err)
	case given.GetName() != "" || given.GetParent() != "":
		im.problems.add(e.line, "it has both a path and a name or parent; give one or the other")
	case len(w.names) > 0:
		for _, name := range w.names[:len(w.names)-1] {
			e.parent = im.once(&entry{line: e.line, name: name, parent: e.parent})
		}
		e.name = w.names[len(w.names)-1]
		im.once(e)
	}
}

func (im *importing) id(given *folderv1.ImportEntry, what, text string) string {
	id, ok := parseID(text)
	if !ok && text != "" {
		im.problems.add(given.GetLine(), "the %s %s is not a UUID; correct it, or say where each folder goes by a path, such as Marketing/Logos, in place of id and parent", what, fault.Quote(text))
	}
	return id
}

// once returns the one entry for a name under a parent, with what e adds to it.
func (im *importing) once(e *entry) *entry {
	place := child{e.parent, e.parentID, e.name}
	known := im.byPath[place]
	if known == nil {
		im.check(e)
		im.keep(e)
		im.byPath[place] = e
		return e
	}
	if e.id != "" && known.id != "" && e.id != known.id {
		im.problems.add(e.line, "line %d has this path with another id; give such folders a name and a parent's id in place of a path", known.line)
	} else if e.id != "" && known.id == "" {
		known.id, known.line = e.id, e.line
		im.register(known)
	}
	if e.notes != nil {
		had, _ := known.folder()
		has, _ := e.folder()
		if has.Name = had.Name; known.notes != nil && differences(had, has) != 0 {
			im.problems.add(e.line, "line %d has this path with another description or other tags; remove one of the two", known.line)
		}
		known.notes, known.line = e.notes, e.line
		im.check(known)
	}
	return known
}

func (im *importing) check(e *entry) {
	if err := checkLabel("name", e.name, maxName); err != nil {
		if e.name = repairName(e.name); im.options.GetRepair() {
			im.repairs.add(e.line, "%s, so it is now %s", fault.From(err).Problem, fault.Quote(e.name))
		} else {
			im.problems.add(e.line, "%v, or use --repair", err)
		}
	}
	if f, _ := e.folder(); e.notes != nil {
		if err := checkContent(f); err != nil {
			im.problems.add(e.line, "%v", err)
		}
	}
}

func (im *importing) keep(e *entry) {
	if e.id == "" || im.register(e) {
		im.entries = append(im.entries, e)
	}
}

// register notes an entry's id, unless another has it. An exact repeat, as from pages that overlap,
// is no problem.
func (im *importing) register(e *entry) bool {
	other := im.byID[e.id]
	if other == nil {
		im.byID[e.id] = e
		return true
	}
	a, _ := e.folder()
	b, _ := other.folder()
	if differences(a, b) != 0 || e.parent != other.parent {
		im.problems.add(e.line, "line %d has the id %s too, for a different folder; remove one, or give it another id", other.line, e.id)
	}
	return false
}

// order links entries to their parents, finds cycles, and puts parents first.
func (im *importing) order() {
	for _, e := range im.entries {
		if parent := im.byID[e.parentID]; parent != nil {
			e.parent, e.parentID = parent, ""
		}
	}
	im.byID, im.byPath = nil, nil

	const climbing = -1
	var chain []*entry
	for _, start := range im.entries {
		for start.depth == 0 {
			at := start
			for chain = chain[:0]; at != nil && at.depth == 0; at = at.parent {
				at.depth, chain = climbing, append(chain, at)
			}
			if at != nil && at.depth == climbing {
				im.breakCycle(chain[slices.Index(chain, at):])
				for _, e := range chain {
					e.depth = 0
				}
				continue
			}
			for _, e := range slices.Backward(chain) {
				if e.depth = 1; e.parent != nil {
					e.depth, e.parent.hasChildren = e.parent.depth+1, true
				}
				if e.depth == maxDepth+1 {
					im.problems.add(e.line, "%v", tooDeep(fault.Quote(e.name)))
				}
			}
		}
	}
	slices.SortStableFunc(im.entries, func(a, b *entry) int { return cmp.Compare(a.depth, b.depth) })
}

func (im *importing) breakCycle(cycle []*entry) {
	first := slices.MinFunc(cycle, func(a, b *entry) int { return cmp.Compare(a.line, b.line) })
	if first.parent = nil; im.options.GetRepair() {
		im.repairs.add(first.line, "%s was its own ancestor, in a cycle of %d, so it now goes at the top", fault.Quote(first.name), len(cycle))
	} else {
		im.problems.add(first.line, "%s is its own ancestor, in a cycle of %d; give it another parent, or use --repair to put it at the top", fault.Quote(first.name), len(cycle))
	}
}
