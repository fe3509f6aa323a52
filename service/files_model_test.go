package service_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var awkwardFileNames = []string{
	"", " ", "a.pdf", "A.PDF", "x/y", `back\`, "..", "*", "**", "{x}", "line\nbreak", "\x1b[2J", "\u202egnp.exe", "年度",
}

// A fileRecord is what the service should know of a file. Its folders are ids as they were given, before forwards.
type fileRecord struct {
	name, wanted, reported string
	seenAt                 int64
}

// A refiling is one file's part in a change.
type refiling struct{ file, from, to string }

// A fileWorld has an unreliable holder, its users, an agent, and a guest who may read one subtree.
type fileWorld struct {
	*testing.T
	dice
	admin, agent, guest *client
	folders             []string // All that were ever in the tree, and the top.

	disk     map[string]*pb.FileReport // The files as the holder has them.
	inFlight []*pb.FileReport
	removals []*pb.RemoveFilesRequest // All that were made. Each arrives late, and any number of times.
	clock    int64

	records   map[string]*fileRecord
	goneAt    map[string]int64    // By file, the time of the removal that has arrived.
	homes     map[string]string   // For each id that leads to a folder in the tree, that folder.
	chosen    map[string][]string // By file, the folders that its users or the agent have chosen.
	changes   []string
	refilings map[string][]refiling // By change.
	succeeded map[string]int
}

func TestAnUnreliableHolderAndAnAgentEndUpAgreeing(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		succeeded := map[string]int{}
		for seed := range allSeeds(t, 2) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				w := newFileWorld(t, s, seed, succeeded)
				for step := range 100 {
					if w.oneIn(3) {
						pick(w.dice, w.file, w.file, w.reshape, w.draft, w.undo, w.undo)()
					} else {
						w.holderStep()
					}
					if step%50 == 49 {
						w.catchUp()
						s.CheckSound(t, t.Name())
					}
				}
			})
		}
		for _, kind := range []string{"filing", "filing that shifts access", "merge or delete", "draft", "undo of a filing"} {
			if succeeded[kind] == 0 {
				t.Errorf("no %s succeeded: %v", kind, succeeded)
			}
		}
	})
}

func newFileWorld(t *testing.T, s *testserver.Server, seed int, succeeded map[string]int) *fileWorld {
	w := &fileWorld{
		T: t, dice: newDice(seed), folders: []string{""}, succeeded: succeeded,
		admin: s.Admin(t, t.Name()), agent: s.Agent(t, t.Name(), "bot", 100_000), guest: s.User(t, t.Name(), "guest"),
		disk: map[string]*pb.FileReport{}, records: map[string]*fileRecord{}, goneAt: map[string]int64{},
		chosen: map[string][]string{}, refilings: map[string][]refiling{},
	}
	paths := []string{"/A", "/A/x", "/A/y", "/B", "/B/x", "/B/x/z", "/C", "/D", "/E", "/F", "/G", "/H"}
	plant(t, w.admin, paths...)
	for i := range paths {
		w.folders = append(w.folders, id(i+1))
	}
	w.admin.Grant(t, "guest", "/A", read)
	w.readHomes()
	for range 6 {
		w.upload()
	}
	w.catchUp()
	return w
}

func (w *fileWorld) readHomes() {
	w.homes = map[string]string{"": ""}
	for _, f := range must(w, w.admin.Read, `{"fields": ["merged_ids"]}`).GetFolders() {
		for _, id := range append(f.GetMergedIds(), f.GetId()) {
			w.homes[id] = f.GetId()
		}
	}
}

func (w *fileWorld) sameHome(a, b string) bool {
	first, hasFirst := w.homes[a]
	second, hasSecond := w.homes[b]
	return a == b || hasFirst && hasSecond && first == second
}

func (w *fileWorld) liveFolder() string {
	return pick(w.dice, slices.Compact(slices.Sorted(maps.Values(w.homes)))...)
}

func (w *fileWorld) holderStep() {
	switch roll := w.IntN(14); {
	case len(w.disk) < 4 || roll == 0:
		w.upload()
	case roll < 3:
		w.userMoves(pick(w.dice, slices.Sorted(maps.Keys(w.disk))...), pick(w.dice, w.folders...))
	case roll == 12:
		w.userDeletes(pick(w.dice, slices.Sorted(maps.Keys(w.disk))...))
	case roll == 13 && w.removals != nil:
		w.deliverRemoval(pick(w.dice, w.removals...))
	case roll == 3: // A crash loses the reports that were waiting. The start that follows reports all files.
		w.inFlight = nil
		w.reportAll()
	case roll < 7:
		w.movePending()
	default:
		w.Shuffle(len(w.inFlight), func(i, j int) { w.inFlight[i], w.inFlight[j] = w.inFlight[j], w.inFlight[i] })
		batch := w.inFlight[:w.IntN(len(w.inFlight)+1)]
		w.deliver(batch)
		if !w.oneIn(3) { // Otherwise they will arrive again.
			w.inFlight = w.inFlight[len(batch):]
		}
	}
}

func (w *fileWorld) upload() {
	file := strconv.Itoa(len(w.chosen))
	if old := strconv.Itoa(w.IntN(len(w.chosen) + 1)); w.disk[old] == nil { // An id may be used again.
		file = old
	}
	w.disk[file] = &pb.FileReport{Id: file, Name: pick(w.dice, awkwardFileNames...)}
	w.userMoves(file, pick(w.dice, w.folders...))
}

func (w *fileWorld) userMoves(file, to string) {
	w.disk[file].Folder, w.disk[file].MovedFor = to, 0
	w.chosen[file] = append(w.chosen[file], to)
	w.observe(file)
}

// observe makes a report of a file as it is now, which will arrive later or never.
func (w *fileWorld) observe(file string) {
	w.clock++
	report := proto.CloneOf(w.disk[file])
	report.SeenAt = timestamppb.New(time.Unix(w.clock, 0))
	w.inFlight = append(w.inFlight, report)
}

func (w *fileWorld) reportAll() {
	for _, file := range slices.Sorted(maps.Keys(w.disk)) {
		w.observe(file)
	}
}

func (w *fileWorld) movePending() {
	for _, wish := range must(w, w.admin.ListFiles, `{"pending": true}`).GetFiles() {
		if f := w.disk[wish.GetId()]; f != nil {
			f.Folder, f.MovedFor = wish.GetFolder(), wish.GetVersion()
			w.observe(f.GetId())
		}
	}
}

func (w *fileWorld) userDeletes(file string) {
	delete(w.disk, file)
	w.clock++
	removal := &pb.RemoveFilesRequest{
		Holder: "drive", Ids: []string{file}, SeenAt: timestamppb.New(time.Unix(w.clock, 0)),
	}
	w.removals = append(w.removals, removal)
	if w.oneIn(2) {
		w.deliverRemoval(removal)
	}
}

func (w *fileWorld) deliverRemoval(removal *pb.RemoveFilesRequest) {
	file, seenAt := removal.GetIds()[0], removal.GetSeenAt().GetSeconds()
	if r := w.records[file]; r == nil || r.seenAt <= seenAt {
		delete(w.records, file)
		w.goneAt[file] = max(w.goneAt[file], seenAt)
	}
	send(w, w.admin.RemoveFiles, removal)
	w.checkRecords()
}

// deliver sends reports, and applies the documented rules to the records.
func (w *fileWorld) deliver(reports []*pb.FileReport) {
	var missing []string
	for _, report := range reports {
		to, r := report.GetFolder(), w.records[report.GetId()]
		if r == nil && report.GetSeenAt().GetSeconds() <= w.goneAt[report.GetId()] {
			continue
		}
		_, exists := w.homes[to]
		if !exists {
			missing = append(missing, report.GetId())
		}
		switch seenAt := report.GetSeenAt().GetSeconds(); {
		case r == nil && exists:
			w.records[report.GetId()] = &fileRecord{report.GetName(), to, to, seenAt}
		case r != nil && seenAt >= r.seenAt:
			if exists && report.GetMovedFor() == 0 && !w.sameHome(to, r.reported) && !w.sameHome(to, r.wanted) {
				r.wanted = to
			}
			r.name, r.reported, r.seenAt = report.GetName(), to, seenAt
		}
	}
	reply := send(w, w.admin.PutFiles, &pb.PutFilesRequest{Holder: "drive", Files: reports})
	equal(w, "the files whose folder is missing", reply.GetMissingFolder(), missing)
	w.checkRecords()
}

// catchUp does what the docs ask of a holder, after which both sides must agree.
func (w *fileWorld) catchUp() {
	flush := func() {
		w.deliver(w.inFlight)
		w.inFlight = nil
	}
	for _, removal := range w.removals {
		w.deliverRemoval(removal)
	}
	w.reportAll()
	flush()
	for _, file := range slices.Sorted(maps.Keys(w.disk)) {
		if w.records[file] == nil { // It was uploaded into a folder that is gone.
			w.userMoves(file, "")
		}
	}
	w.movePending()
	flush()
	files := w.listFiles(w.admin, `{}`)
	equal(w, "the number of files", len(files), len(w.disk))
	for _, f := range files {
		isHome := func(folder string) bool { return w.sameHome(folder, f.GetFolder()) }
		if f.GetPending() || !isHome(w.disk[f.GetId()].GetFolder()) || !slices.ContainsFunc(w.chosen[f.GetId()], isHome) {
			w.Fatalf("the service has %v, the holder has %v, and chosen were %q", f, w.disk[f.GetId()],
				w.chosen[f.GetId()])
		}
	}
	w.checkAll()
}

// someFiles returns a step that files a few files, and notes the agent's choice.
func (w *fileWorld) someFiles() (step *pb.Step, files []string, to string) {
	to = w.liveFolder()
	for _, file := range slices.Sorted(maps.Keys(w.records)) {
		if files == nil || w.oneIn(3) {
			files = append(files, file)
			w.chosen[file] = append(w.chosen[file], to)
		}
	}
	return &pb.Step{Kind: &pb.Step_File{File: &pb.FileStep{Keys: files, To: cmp.Or(to, "/")}}}, files, to
}

func (w *fileWorld) mergeOrDelete() *pb.Step {
	if w.oneIn(2) {
		return parse[*pb.Step](w, `{"delete": {"ids": [%q], "recursive": true}}`, cmp.Or(w.liveFolder(), "/"))
	}
	return parse[*pb.Step](w, ruleStep("merge", cmp.Or(w.liveFolder(), "/"), cmp.Or(w.liveFolder(), "/")))
}

// outcome returns the change that a write made, after approval if it needs that. It is empty after a refusal.
func (w *fileWorld) outcome(reply interface{ GetOutcome() *pb.Outcome }, err error) (change string) {
	if fault.ApprovalRequired.Is(err) {
		return approve(w, w.admin, fault.From(err).Detail.GetProposal()).GetOutcome().GetChange()
	}
	if fault.Internal.Is(err) {
		w.Fatal(err)
	}
	return reply.GetOutcome().GetChange()
}

// committed applies a change's refilings to the records, and compares these with the service's.
func (w *fileWorld) committed(kind, change string, refilings []refiling) {
	if change != "" {
		w.Logf("%s: %v", kind, refilings)
		w.succeeded[kind]++
		w.changes = append(w.changes, change)
		w.refilings[change] = refilings
		for _, r := range refilings {
			w.records[r.file].wanted = r.to
		}
		w.readHomes()
	}
	w.checkAll()
}

func (w *fileWorld) file() {
	step, files, to := w.someFiles()
	if files == nil {
		return
	}
	readable, shifts := w.readableByGuest(), false
	var refilings []refiling
	for _, file := range files {
		if from := w.records[file].wanted; !w.sameHome(from, to) {
			refilings = append(refilings, refiling{file, from, to})
			shifts = shifts || readable[w.homes[from]] != readable[to]
		}
	}
	reply, err := w.agent.Apply(w.Context(), &pb.ApplyRequest{Steps: []*pb.Step{step}})
	kind, want := "filing", allowed
	if shifts {
		kind, want = "filing that shifts access", fault.ApprovalRequired
	}
	wantReason(w, err, want)
	change := w.outcome(reply, err)
	equal(w, "whether the filing made a change", change != "", refilings != nil)
	w.committed(kind, change, refilings)
}

func (w *fileWorld) reshape() {
	w.committed("merge or delete",
		w.outcome(w.agent.Apply(w.Context(), &pb.ApplyRequest{Steps: []*pb.Step{w.mergeOrDelete()}})), nil)
}

// draft builds a change while the holder works on. What the draft lists must be what its approval leaves.
func (w *fileWorld) draft() {
	name := w.id()[:8]
	filing, files, to := w.someFiles()
	steps := []*pb.Step{filing, w.mergeOrDelete()}
	if w.oneIn(2) {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		w.outcome(w.agent.Apply(w.Context(), &pb.ApplyRequest{Draft: name, Steps: []*pb.Step{step}}))
		w.holderStep()
	}
	listed, err := w.agent.ListFiles(w.Context(), &pb.ListFilesRequest{Draft: name})
	if fault.NotFound.Is(err) { // Both steps were refused.
		return
	}
	wantReason(w, err, allowed)
	submitted, err := w.agent.SubmitDraft(w.Context(), &pb.SubmitDraftRequest{Draft: name})
	if err != nil {
		w.outcome(&pb.ApplyResponse{}, err)
		equal(w, "the files in a draft that has nothing to submit", placesOf(listed.GetFiles()),
			placesOf(w.listFiles(w.admin, `{}`)))
		must(w, w.agent.DiscardDraft, `{"draft": %q}`, name)
		return
	}
	proposal := submitted.GetProposal().GetId()
	var refilings []refiling
	for _, e := range must(w, w.admin.GetProposal, `{"proposal": %q, "preview": {"limit": 1000}}`, proposal).GetPreview().GetEffects() {
		if file := e.GetFile().GetId(); file != "" {
			equal(w, "whether the step named the file "+file, slices.Contains(files, file), true)
			refilings = append(refilings, refiling{file, w.records[file].wanted, to})
		}
	}
	change := approve(w, w.admin, proposal).GetOutcome().GetChange()
	equal(w, "the files after a draft", placesOf(w.listFiles(w.admin, `{}`)), placesOf(listed.GetFiles()))
	w.committed("draft", change, refilings)
}

// undo takes back one of the last changes. That returns each file which is still where the change put it.
func (w *fileWorld) undo() {
	if w.changes == nil {
		return
	}
	undone := pick(w.dice, w.changes[max(0, len(w.changes)-3):]...)
	kind := "other undo"
	var refilings []refiling
	for _, r := range w.refilings[undone] {
		if record := w.records[r.file]; record != nil && w.sameHome(record.wanted, r.to) {
			kind = "undo of a filing"
			refilings = append(refilings, refiling{r.file, record.wanted, r.from})
		}
	}
	w.committed(kind, w.outcome(w.agent.Undo(w.Context(), &pb.UndoRequest{Change: undone})), refilings)
}

// listFiles follows a listing to its end, in small pages.
func (w *fileWorld) listFiles(c *client, request string) (files []*pb.File) {
	page := parse[*pb.ListFilesRequest](w, request)
	page.Limit = 7
	for {
		reply := send(w, c.ListFiles, page)
		files = append(files, reply.GetFiles()...)
		if page.PageToken = reply.GetNextPageToken(); page.GetPageToken() == "" {
			return files
		}
	}
}

func placeOf(file, name, folder string, pending bool) string {
	return fmt.Sprintf("\n%s %q in %s, pending %t", file, name, folder, pending)
}

func placesOf(files []*pb.File) []string {
	return sorted(column(files, func(f *pb.File) string {
		return placeOf(f.GetId(), f.GetName(), f.GetFolder(), f.GetPending())
	}))
}

// places is placesOf for the records that pass a test.
func (w *fileWorld) places(keep func(r *fileRecord) bool) (places []string) {
	for file, r := range w.records {
		if keep(r) {
			places = append(places, placeOf(file, r.name, w.homes[r.wanted], w.isPending(r)))
		}
	}
	return sorted(places)
}

func (w *fileWorld) isPending(r *fileRecord) bool { return !w.sameHome(r.wanted, r.reported) }

func (w *fileWorld) checkRecords() {
	w.Helper()
	request := pick(w.dice, `{}`, `{"from": "/**"}`)
	equal(w, "the files of "+request, placesOf(w.listFiles(w.admin, request)), w.places(func(*fileRecord) bool {
		return true
	}))
}

func (w *fileWorld) readableByGuest() map[string]bool {
	readable := map[string]bool{}
	for _, f := range must(w, w.guest.Read, `{}`).GetFolders() {
		readable[f.GetId()] = true
	}
	return readable
}

// checkAll also checks what is pending, the counts, and what the guest sees.
func (w *fileWorld) checkAll() {
	w.Helper()
	w.checkRecords()
	equal(w, "what is pending", placesOf(w.listFiles(w.admin, `{"pending": true}`)), w.places(w.isPending))
	for _, f := range everything(w, w.admin).GetFolders() {
		var held int64
		for _, hold := range f.GetHolds() {
			held += hold.GetCount()
		}
		inside := w.places(func(r *fileRecord) bool { return w.homes[r.wanted] == f.GetId() })
		equal(w, "the count of "+f.GetPath(), int(held), len(inside))
	}

	readable := w.readableByGuest()
	visible := w.places(func(r *fileRecord) bool { return readable[w.homes[r.wanted]] })
	seen := w.listFiles(w.guest, pick(w.dice, `{}`, `{"from": "/**"}`, `{"from": "/**/*"}`))
	equal(w, "what the guest sees", placesOf(seen), visible)
	for _, f := range seen {
		if was := f.GetReportedFolder(); was != "" && !readable[w.homes[was]] {
			w.Fatalf("the guest learns where a file was: %v", f)
		}
	}
	if changes := must(w, w.guest.ListChanges, `{}`).GetChanges(); len(changes) > 0 {
		w.Fatalf("the guest, who reviews nothing, sees %v", changes)
	}
	groups := must(w, w.guest.ListFiles, `{"group_by": %d}`, 1+w.IntN(6))
	var grouped int64
	for _, group := range groups.GetGroups() {
		grouped += group.GetCount()
	}
	equal(w, "the guest's total and sum of groups", []int{int(groups.GetTotal()), int(grouped)},
		[]int{len(visible), len(visible)})
}
