package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// putFiles reports files of the holder "drive". Each has its name as its id, and lies in a folder or at the top.
func putFiles(t testing.TB, c *client, folder string, names ...string) *pb.PutFilesResponse {
	t.Helper()
	request := &pb.PutFilesRequest{Holder: "drive"}
	for _, name := range names {
		request.Files = append(request.Files, &pb.FileReport{Id: name, Name: name, Folder: folder})
	}
	return send(t, c.PutFiles, request)
}

// filePaths returns the paths of the files that a request lists. That of a pending one ends in "!".
func filePaths(t testing.TB, c *client, format string, args ...any) string {
	t.Helper()
	return strings.Join(sorted(column(must(t, c.ListFiles, format, args...).GetFiles(), func(f *pb.File) string {
		return strings.TrimSuffix(f.GetFolderPath(), "/") + "/" + f.GetName() +
			map[bool]string{true: "!"}[f.GetPending()]
	})), " ")
}

func fileStep(from, to string) string {
	return fmt.Sprintf(`{"file": {"from": %q, "to": %q}}`, from, to)
}

func TestFilesAreFiledInADraftApprovedInPartAndUndone(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 0)
		plant(t, admin, "/Uploads", "/Old")
		putFiles(t, admin, id(1), "acme_2023-a.pdf", "acme_2024-b.pdf", "bolt_2024-c.pdf", "notes")
		putFiles(t, admin, id(2), "old.txt")
		must(t, admin.PutFiles, `{"holder": "drive", "files": [
			{"id": "p", "name": "p.png", "type": "image/png", "size": 7, "created_at": "2021-05-01T00:00:00Z"}, {"id": "q", "name": "q"}]}`)
		start := filePaths(t, admin, `{}`)
		groups := must(t, agent.ListFiles, `{"from": "/Uploads", "group_by": "FILE_GROUPING_SHAPE"}`).GetGroups()
		equal(t, "the largest group", groups[0], &pb.FileGroup{Key: "A_#-A.pdf", Count: 3, Example: "acme_2023-a.pdf"})

		const images = `{"condition": {"field": "FIELD_TYPE", "operator": "OPERATOR_STARTS_WITH", "texts": ["image/"]}}`
		contains(t, refused(t, fault.InvalidPayload, agent.Apply, "%s",
			inDraft(fileStep("/*", "/{created_at|year}"))).Message, `"/q"`)
		must(t, agent.Apply, "%s", inDraft(
			fileStep("/Uploads/{client}_{year}-*", "/Clients/{client|title}/{year}/"),
			`{"file": {"from": "/*", "filter": `+images+`, "to": "/Photos/{created_at|year}"}}`,
		))
		outcome := must(t, agent.Apply, "%s",
			inDraft(`{"file": {"keys": ["old.txt"], "to": "/Uploads"}}`, `{"delete": {"ids": ["/Old"]}}`)).GetOutcome()
		equal(t, "the draft's counts", outcome.GetDraft().GetCounts(), &pb.Counts{Created: 8, Deleted: 1, Filed: 5})
		const filed = "/Clients/Acme/2023/acme_2023-a.pdf! /Clients/Acme/2024/acme_2024-b.pdf! "
		equal(t, "the files in the draft", filePaths(t, agent, `{"draft": "tidy"}`),
			filed+"/Clients/Bolt/2024/bolt_2024-c.pdf! /Photos/2021/p.png! /Uploads/notes /Uploads/old.txt! /q")
		totals := must(t, agent.Read, `{"draft": "tidy", "keys": {"values": ["/Clients"]}, "fields": ["total_holds"]}`)
		equal(t, "the files below /Clients in the draft", totals.GetFolders()[0].GetTotalHolds(), int64(3))
		equal(t, "the files meanwhile", filePaths(t, admin, `{}`), start)

		proposal := must(t, agent.SubmitDraft, `{"draft": "tidy"}`).GetProposal().GetId()
		const leaveOut = `"leave_out": ["/Uploads/bolt*", "/Old/old.txt"]`
		part := must(t, admin.GetProposal, `{"proposal": %q, %s}`, proposal, leaveOut)
		change := must(t, admin.Approve, `{"proposal": %q, "confirm": %q, %s}`, proposal, part.GetConfirm(),
			leaveOut).GetOutcome()
		equal(t, "what was approved", change.GetCounts(), &pb.Counts{Created: 6, Filed: 3})
		equal(t, "what is pending", filePaths(t, admin, `{"pending": true}`), filed+"/Photos/2021/p.png!")
		s.CheckSound(t, "default")

		before := everything(t, admin).GetRevision() - 1
		const filing = "p /p.png>/Photos/2021/p.png"
		listed := must(t, admin.ListChanges, `{"under": "/Photos/2021", "limit": 1}`).GetChanges()[0].GetFolders()
		last := listed[len(listed)-1]
		equal(t, "the filing in history",
			last.GetFile().GetId()+" "+last.GetBefore().GetPath()+">"+last.GetAfter().GetPath(), filing)
		diff := must(t, admin.Diff, `{"change": %q, "under": "/Photos/2021"}`, change.GetChange()).GetPreview()
		equal(t, "the diff", effectPaths(diff), []string{"/p.png>/Photos/2021/p.png", ">/Photos/2021"})
		equal(t, "the tree before", len(must(t, admin.Tree, `{"at": {"revision": %d}}`, before).GetNodes()), 2)
		stream := watch(t, admin, before)
		watched, err := stream.Receive()
		for err == nil && watched.GetChange() == nil {
			watched, err = stream.Receive()
		}
		equal(t, "the filings in Watch", watched.GetChange().GetCounts().GetFiled(), int64(3))

		putFiles(t, admin, id(2), "acme_2023-a.pdf")
		contains(t, refused(t, fault.Conflict, admin.Undo, `{"change": %q}`, change.GetChange()).Message,
			"acme_2023-a.pdf")
		partial := must(t, admin.Undo, `{"change": %q, "partial": true, "dry_run": true}`,
			change.GetChange()).GetOutcome()
		equal(t, "what a partial undo would do", partial.GetCounts(), &pb.Counts{Deleted: 6, Filed: 2})
		acme := must(t, admin.Read, `{"keys": {"values": ["/Clients/Acme/2023"]}}`).GetFolders()[0].GetId()
		putFiles(t, admin, acme, "acme_2023-a.pdf")
		must(t, admin.Undo, `{"change": %q}`, change.GetChange())
		putFiles(t, admin, id(1), "acme_2023-a.pdf")
		equal(t, "the files after the undo", filePaths(t, admin, `{}`), start)
		wantPaths(t, admin, "/Old", "/Uploads")
		s.CheckSound(t, "default")
	})
}

func TestAReportChangesTheWishOnlyForTheHoldersOwnMove(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/A", "/B", "/C", "/Gone")
		must(t, admin.Delete, `{"ids": ["/Gone"]}`)
		report := func(fields, want string) *pb.PutFilesResponse {
			t.Helper()
			reply := must(t, admin.PutFiles, `{"holder": "drive", "files": [{"id": "f", "name": "f", `+fields+`}]}`)
			equal(t, "the file after "+fields, filePaths(t, admin, `{}`), want)
			return reply
		}
		equal(t, "missing", report(`"folder": "#9"`, "").GetMissingFolder(), []string{"f"})
		report(`"folder": "#1", "seen_at": "2026-01-02T00:00:00Z"`, "/A/f")
		report(`"folder": "#3", "seen_at": "2026-01-01T00:00:00Z"`, "/A/f")
		must(t, admin.Apply, `{"steps": [%s]}`, fileStep("/A/f", "/B"))
		report(`"folder": "#1"`, "/B/f!")
		must(t, admin.Apply, `{"steps": [%s]}`, fileStep("/B/f", "/C"))
		report(`"folder": "#2", "moved_for": 2`, "/C/f!")
		report(`"folder": "#3"`, "/C/f")
		report(`"folder": "#1"`, "/A/f")
		equal(t, "deleted", report(`"folder": "#4"`, "/A/f!").GetMissingFolder(), []string{"f"})
		contains(t, refused(t, fault.InUse, admin.Delete, `{"ids": ["/A"]}`).Message, `"drive" (1)`)
		refused(t, fault.InvalidPayload, admin.SetHolds, `{"holds": [{"folder": "/A", "holder": "drive", "count": 5}]}`)
		equal(t, "removed", must(t, admin.RemoveFiles, `{"holder": "drive", "ids": ["f", "f", "g"]}`).GetRemoved(),
			int64(1))
		must(t, admin.Delete, `{"ids": ["/A"]}`)
		s.CheckSound(t, "default")
	})
}

func TestALateReportDoesNotListARemovedFileAgain(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, stranger := s.Admin(t, "default"), s.User(t, "default", "stranger")
		plant(t, admin, "/A")
		report := func(day int, want string) {
			t.Helper()
			must(t, admin.PutFiles, `{"holder": "drive", "files": [
				{"id": "f", "name": "f", "folder": "#1", "seen_at": "2026-01-0%dT00:00:00Z"}]}`, day)
			equal(t, fmt.Sprint("the files after a report of day ", day), filePaths(t, admin, `{}`), want)
		}
		remove := func(c *client, day int) int64 {
			const request = `{"holder": "drive", "ids": ["f"], "seen_at": "2026-01-0%dT00:00:00Z"}`
			return must(t, c.RemoveFiles, request, day).GetRemoved()
		}
		remove(stranger, 9)
		remove(admin, 2)
		report(1, "")
		report(3, "/A/f")
		equal(t, "removed by a late removal", remove(admin, 2), int64(0))
		must(t, admin.RemoveFiles, `{"holder": "drive", "ids": ["f"]}`)
		report(3, "")
		report(4, "/A/f")
		equal(t, "removed", remove(admin, 6), int64(1))
		remove(admin, 2)
		report(5, "")
		refused(t, fault.InvalidPayload, admin.RemoveFiles, `{"holder": "drive", "seen_at": "9000-01-01T00:00:00Z"}`)
		must(t, admin.Delete, `{"ids": ["/A"]}`)
		s.CheckSound(t, "default")
	})
}

func TestTheUndoOfAMergeMakesExactlyItsFilesPending(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/A", "/B")
		putFiles(t, admin, id(1), "a")
		putFiles(t, admin, id(2), "b")
		merge := must(t, admin.Apply, `{"steps": [%s]}`, ruleStep("merge", "/A", "/B")).GetOutcome().GetChange()
		equal(t, "the files after the merge", filePaths(t, admin, `{"from": "/B/*"}`), "/B/a /B/b")
		putFiles(t, admin, id(2), "a", "b")
		must(t, admin.Undo, `{"change": %q}`, merge)
		equal(t, "what is pending", filePaths(t, admin, `{"pending": true}`), "/A/a!")
		s.CheckSound(t, "default")
	})
}

func TestAFilingThatChangesWhoSeesAFileWaitsForApproval(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 100)
		plant(t, admin, "/HR", "/HR/Pay", "/Public", "/Site", "/Site/Downloads", "/Site/Downloads/Old")
		admin.Grant(t, "guest", "/Public", read)
		putFiles(t, admin, id(1), "pay")
		guest := s.User(t, "default", "guest")
		for _, request := range []string{`{}`, `{"from": "/**"}`, `{"from": "/*/*"}`} {
			equal(t, "what a guest sees of "+request, filePaths(t, guest, "%s", request), "")
		}
		must(t, agent.Apply, `{"steps": [%s]}`, fileStep("/HR/*", "/HR/Pay"))
		shiftsOf := func(step string) []*pb.AccessGroup {
			t.Helper()
			return shown(t, admin, proposed(t, agent, "Apply", `{"steps": [`+step+`]}`)).GetPreview().GetAccessGroups()
		}
		group := shiftsOf(fileStep("/HR/Pay/*", "/Public"))[0]
		equal(t, "who gains", fmt.Sprint(group.GetSubject().GetUser(), " ", group.GetExample(), " ", group.GetFiles()),
			"guest /HR/Pay/pay 1")

		must(t, admin.SetHolds,
			`{"holds": [{"folder": "/Site", "holder": "cms", "count": 1, "note": "Public", "decides_access": 1}]}`)
		enters := &pb.HoldShift{Holder: "cms", Note: "Public", Crossing: pb.Crossing_CROSSING_ENTERS}
		equal(t, "a filing", shiftsOf(fileStep("/HR/Pay/*", "/Site/Downloads"))[0].GetHold(), enters)
		equal(t, "a merge", shiftsOf(ruleStep("merge", "/HR/Pay", "/Site/Downloads"))[0].GetHold(), enters)
		equal(t, "a move", shiftsOf(ruleStep("move", "/Site/Downloads/Old", "/Site/"))[0].GetHold(), enters)
		must(t, agent.Apply, `{"steps": [%s]}`, fileStep("/HR/Pay/*", "/Site/Downloads/Old"))
		must(t, agent.Apply, `{"steps": [%s]}`, ruleStep("move", "/Site/Downloads", "/Site/Files"))
		contains(t, refused(t, fault.InUse, admin.Apply, `{"steps": [%s]}`, ruleStep("merge", "/Site", "/HR")).Message,
			`"cms" ("Public")`)

		must(t, admin.SetHolds,
			`{"holds": [{"folder": "/", "holder": "cms", "count": 1, "note": "By name", "decides_access": 0}]}`)
		equal(t, "a rename", shiftsOf(ruleStep("move", "/HR", "/People"))[0].GetHold().GetCrossing(),
			pb.Crossing_CROSSING_UNKNOWN)
		s.CheckSound(t, "default")
		must(t, admin.SetHolds, `{"holder": "cms", "replace": true}`)
		must(t, agent.Apply, `{"steps": [%s]}`, ruleStep("move", "/HR", "/Staff"))
	})
}

func TestAFolderIsNotIdleWhileFilesComeAndGo(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/Old file", "/Upload", "/From", "/To", "/Removal")
		const old = `{"id": %q, "folder": %q, "created_at": "2001-01-01T00:00:00Z"}`
		files := []string{fmt.Sprintf(old, "a", id(1)), fmt.Sprintf(old, "b", id(3)), fmt.Sprintf(old, "c", id(5))}
		must(t, admin.PutFiles, `{"holder": "drive", "files": [%s]}`, strings.Join(files, ","))
		putFiles(t, admin, id(2), "new")
		putFiles(t, admin, id(4), "b")
		must(t, admin.RemoveFiles, `{"holder": "drive", "ids": ["c"]}`)
		var active []string
		for _, f := range must(t, admin.Read, `{"fields": ["name", "updated_at", "last_activity"]}`).GetFolders() {
			if f.GetLastActivity().AsTime().After(f.GetUpdatedAt().AsTime()) {
				active = append(active, f.GetName())
			}
		}
		equal(t, "the active folders", sorted(active), []string{"From", "Removal", "To", "Upload"})
		s.CheckSound(t, "default")
	})
}

func TestAnApprovalExposesOnlyTheFilesThatWereShown(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, agent := s.Admin(t, "default"), s.Agent(t, "default", "bot", 100)
		plant(t, admin, "/Private", "/Private/Out", "/Private/Out/Sub", "/Public", "/Public/A")
		admin.Grant(t, "guest", "/Public", read)
		putFiles(t, admin, id(1), "secret")
		putFiles(t, admin, id(2), "flyer")
		putFiles(t, admin, id(5), "a", "b")
		propose := func(steps ...string) string {
			return proposed(t, agent, "Apply", `{"steps": [`+strings.Join(steps, ",")+`]}`)
		}
		carrying := propose(fileStep("/Private/Out/flyer", "/Private/Out/Sub"),
			ruleStep("move", "/Private/Out", "/Public/"))
		contains(t, refused(t, fault.InvalidPayload, admin.GetProposal,
			`{"proposal": %q, "leave_out": ["/Private/Out/flyer"]}`, carrying).Message, "carried")

		for _, step := range []string{ruleStep("move", "/Private/Out", "/Public/"), ruleStep("merge", "/Private/Out", "/Public")} {
			proposal := propose(step)
			confirm := shown(t, admin, proposal).GetConfirm()
			swap := must(t, agent.Apply, `{"steps": [%s, %s]}`, fileStep("/Private/Out/flyer", "/Private"),
				fileStep("/Private/secret", "/Private/Out"))
			refused(t, fault.Conflict, admin.Approve, approval, proposal, confirm)
			must(t, admin.Undo, `{"change": %q}`, swap.GetOutcome().GetChange())
		}

		merge := must(t, admin.Apply, `{"steps": [%s]}`,
			ruleStep("merge", "/Public/A", "/Private")).GetOutcome().GetChange()
		filing := proposed(t, agent, "Apply",
			`{"propose": true, "steps": [`+fileStep("/Private/a", "/Private/Out")+`]}`)
		unmerge := shown(t, admin, proposed(t, agent, "Undo", `{"change": %q}`, merge)).GetPreview()
		equal(t, "the files that the undo exposes", unmerge.GetAccessGroups()[0].GetFiles(), int64(2))
		must(t, admin.Undo, `{"change": %q}`, merge)
		equal(t, "whether the filing is blocked", shown(t, admin, filing).GetProposal().GetStale(), true)
	})
}

func TestADiffShowsAFilingWhereItHappened(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin := s.Admin(t, "default")
		plant(t, admin, "/Open", "/Open/A", "/Secret", "/Secret/B")
		admin.Grant(t, "reviewer", "/Open", read, reviewAction)
		start := everything(t, admin).GetRevision()
		must(t, admin.Apply, `{"steps": [%s]}`, ruleStep("move", "/Open/A", "/Secret/"))
		putFiles(t, admin, id(2), "f")
		must(t, admin.Apply, `{"steps": [%s]}`, fileStep("/Secret/A/f", "/Secret/B"))
		must(t, admin.Apply, `{"steps": [%s]}`, ruleStep("merge", "/Secret/B", "/Secret"))
		diff := func(c *client) []string {
			return effectPaths(must(t, c.Diff, `{"since": {"revision": %d}}`, start).GetPreview())
		}
		equal(t, "the admin's diff", diff(admin),
			[]string{"/Open/A>/Secret/A", "/Secret/A/f>/Secret/B/f", "/Secret/B>"})
		equal(t, "the reviewer's diff", diff(s.User(t, "default", "reviewer")), []string{"/Open/A>…"})
	})
}
