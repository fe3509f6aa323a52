package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
	"github.com/folderd/folderd/service"
)

// importNames are few, so that the lines of a file often meet.
var importNames = []string{"a", "A", "b", "x/y"}

// importRequest makes up a file of lines by id, by path and by name, and its options.
func (d dice) importRequest(m model) *pb.ImportRequest {
	options := &pb.ImportOptions{Update: !d.oneIn(3), Repair: d.oneIn(3)}
	request, existing, base := &pb.ImportRequest{Options: options}, m.ids(nil), ""
	if d.oneIn(8) {
		options.Under = "/under " + d.id()
	} else if len(existing) > 0 && d.oneIn(5) {
		options.Under = pick(d, existing...)
		base = options.GetUnder()
	}
	parents, unused := append(slices.Clone(existing), "", ""), slices.Clone(existing)
	for range 1 + d.IntN(7) {
		e := &pb.ImportEntry{}
		switch roll := d.IntN(10); {
		case roll < 3 && len(unused) > 0:
			i := d.IntN(len(unused))
			e.Id = unused[i]
			unused = slices.Delete(unused, i, i+1)
			e.Name, e.Parent = m[e.GetId()].name, m[e.GetId()].parent
			if options.GetUpdate() || d.oneIn(8) {
				e.Name, e.Parent = pick(d, e.GetName(), e.GetName(), pick(d, importNames...)),
					pick(d, e.GetParent(), pick(d, parents...))
			}
		case roll < 5:
			e.Id, e.Name, e.Parent = d.id(), pick(d, importNames...), pick(d, parents...)
			parents = append(parents, e.GetId(), e.GetId())
			if d.oneIn(8) {
				e.Parent = pick(d, d.id(), e.GetId())
			}
		case roll < 6:
			e.Name, e.Parent = pick(d, importNames...), pick(d, parents...)
		default:
			if below := m.ids(func(id string) bool {
				return base == "" || slices.Contains(m.lineage(id)[1:], base)
			}); len(below) > 0 {
				e.Path = m.path(pick(d, below...))[len(m.path(base)):]
			}
			if e.GetPath() == "" || d.oneIn(2) {
				e.Path = folderpath.Child(e.GetPath(), pick(d, importNames...))
			}
		}
		if e.GetId() != "" && d.oneIn(5) {
			e.Parent, e.KeepParent = "", true
		}
		if d.oneIn(4) {
			e.Description = new(pick(d, "", "one", "two"))
		}
		request.Entries = append(request.Entries, e)
	}
	d.Shuffle(len(request.GetEntries()), func(i, j int) {
		request.Entries[i], request.Entries[j] = request.GetEntries()[j], request.GetEntries()[i]
	})
	for i, e := range request.GetEntries() {
		e.Line = int64(i + 1)
	}
	return request
}

// A modelImport works out what an import does, one line at a time.
type modelImport struct {
	before, after model
	options       *pb.ImportOptions
	under         string
	// imported has the folders that the file speaks of, and described the descriptions that it gives.
	imported  map[string]bool
	described map[string]string
	// refused is set if the import must fail, and arbitrary if it may choose among same-named siblings.
	refused, arbitrary bool
}

// madeID stands for the id that the server chooses for a new folder.
func madeID(parent, name string) string { return fmt.Sprintf("(%s in %s)", name, parent) }

func importInto(m model, request *pb.ImportRequest) *modelImport {
	im := &modelImport{
		before: m, after: maps.Clone(m), options: request.GetOptions(), under: request.GetOptions().GetUnder(),
		imported: map[string]bool{}, described: map[string]string{},
	}
	if folderpath.Is(im.under) {
		name := im.under[1:]
		im.under = madeID("", name)
		im.after[im.under] = node{name: name}
	}
	byID := slices.DeleteFunc(slices.Clone(request.GetEntries()), func(e *pb.ImportEntry) bool {
		return e.GetId() == ""
	})
	im.placeByID(byID)
	for _, e := range request.GetEntries() {
		id := e.GetId()
		if id == "" {
			id = im.findByName(e)
		}
		if e.Description != nil {
			im.describe(id, e.GetDescription())
		}
	}
	for id, f := range im.after {
		was, existed := m[id]
		im.refused = im.refused || len(im.after.lineage(id)) > len(im.after) ||
			(existed && was != f && !im.options.GetUpdate())
	}
	return im
}

func (im *modelImport) placeByID(entries []*pb.ImportEntry) {
	inFile := model{}
	for _, e := range entries {
		inFile[e.GetId()], im.imported[e.GetId()] = node{parent: e.GetParent()}, true
		if e.GetKeepParent() && im.under == "" {
			inFile[e.GetId()] = node{parent: im.before[e.GetId()].parent}
		}
	}
	for _, e := range entries {
		_, inTree := im.before[e.GetParent()]
		missing := e.GetParent() != "" && !inTree && !im.imported[e.GetParent()]
		if missing || slices.Contains(inFile.lineage(e.GetId())[1:], e.GetId()) {
			im.refused = im.refused || !im.options.GetRepair()
			inFile[e.GetId()] = node{}
		}
		f := im.after[e.GetId()]
		f.name, f.parent = e.GetName(), cmp.Or(inFile[e.GetId()].parent, im.under)
		im.after[e.GetId()] = f
	}
}

func (im *modelImport) findByName(e *pb.ImportEntry) string {
	at, names := cmp.Or(e.GetParent(), im.under), []string{e.GetName()}
	if e.GetPath() != "" {
		names, _ = folderpath.Split(e.GetPath())
	}
	for i, name := range names {
		in := func(m model) []string {
			return m.ids(func(id string) bool { return m[id].parent == at && m[id].name == name })
		}
		found := in(im.after)
		leaves := slices.ContainsFunc(in(im.before), func(id string) bool { return !slices.Contains(found, id) })
		matters := i < len(names)-1 || (e.Description != nil && im.options.GetUpdate())
		im.refused = im.refused || leaves || (len(found) > 1 && matters)
		im.arbitrary = im.arbitrary || (len(found) > 1 && !matters)
		if len(found) == 0 {
			found = []string{madeID(at, name)}
			im.after[found[0]] = node{name: name, parent: at}
		}
		at = found[0]
		im.imported[at] = true
	}
	return at
}

func (im *modelImport) describe(id, description string) {
	earlier, given := im.described[id]
	im.refused = im.refused || (given && earlier != description)
	f := im.after[id]
	f.description = description
	im.after[id], im.described[id] = f, description
}

// shape returns the top_count and depth of the folders that the file speaks of.
func (im *modelImport) shape() (tops int64, depth int32) {
	for id := range im.imported {
		levels := int32(0)
		for at := id; im.imported[at]; at = im.after[at].parent {
			levels++
		}
		if levels == 1 {
			tops++
		}
		depth = max(depth, levels)
	}
	return tops, depth
}

// withMadeIDs puts madeID in place of each id that is not in want.
func withMadeIDs(got, want model) model {
	var rename func(id string) string
	rename = func(id string) string {
		if _, known := want[id]; known || id == "" {
			return id
		}
		return madeID(rename(got[id].parent), got[id].name)
	}
	renamed := model{}
	for id, f := range got {
		f.parent = rename(f.parent)
		renamed[rename(id)] = f
	}
	return renamed
}

// This test is not parallel, since it changes the size of a chunk.
func TestRandomImportsMatchTheModel(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		s := testserver.Start(t, server.Config{Database: database})
		for seed := range seeds(t, 3) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				service.SetImportChunk(t, []int{1, 3, 4000}[seed%3])
				if seed%3 < 2 {
					service.UndoImportsInParts(t)
				}
				d, admin, m := newDice(seed), s.Admin(t, t.Name()), model{}
				for range 40 {
					m = checkImport(t, d, admin, m, d.importRequest(m))
				}
				s.CheckSound(t, t.Name())
			})
		}
	})
}

// checkImport previews an import, makes it, repeats it and perhaps undoes it. It returns the tree that is left.
func checkImport(t *testing.T, d dice, admin *client, m model, request *pb.ImportRequest) model {
	t.Helper()
	want := importInto(m, request)
	if want.arbitrary && len(want.described) > 0 {
		return m
	}
	t.Log(request)
	dryRun := proto.CloneOf(request)
	dryRun.Options.DryRun = true
	preview, dryErr := upload(t.Context(), admin, dryRun)
	confirmed := proto.CloneOf(request)
	confirmed.Options.Confirm = preview.GetOutcome().GetConfirm()
	reply, err := upload(t.Context(), admin, confirmed)
	if want.refused {
		wantReason(t, dryErr, fault.InvalidPayload)
		wantReason(t, err, fault.InvalidPayload)
		m.check(t, admin)
		return m
	}
	wantReason(t, dryErr, allowed)
	wantReason(t, err, allowed)
	after := modelOf(everything(t, admin).GetFolders())
	equal(t, "the number of folders", len(after), len(want.after))
	equal(t, "the tree", withMadeIDs(after, want.after), want.after)
	after.check(t, admin)
	equal(t, "the counts", reply.GetOutcome().GetCounts(), m.countsTo(after))
	equal(t, "the dry run's counts", preview.GetOutcome().GetCounts(), m.countsTo(after))
	if !want.arbitrary {
		equal(t, "top_count and depth", fmt.Sprint(reply.GetTopCount(), reply.GetDepth()), fmt.Sprint(want.shape()))
	}
	equal(t, "the change of a second import", send(t, importer(admin), request).GetOutcome().GetChange(), "")
	if change := reply.GetOutcome().GetChange(); change != "" && (len(after) > 15 || d.oneIn(4)) {
		undo := func(change string, from, to model) string {
			preview := must(t, admin.Undo, `{"change": %q, "dry_run": true}`, change).GetOutcome()
			equal(t, "the counts of the undo's dry run", preview.GetCounts(), from.countsTo(to))
			done := must(t, admin.Undo, `{"change": %q, "confirm": %q}`, change, preview.GetConfirm()).GetOutcome()
			to.check(t, admin)
			return done.GetChange()
		}
		undone := undo(change, after, m)
		if d.oneIn(3) {
			undo(undone, m, after)
			return after
		}
		return m
	}
	return after
}
