package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func (l *library) proposalAt(reviewURL string) *folderv1.GetProposalResponse {
	l.t.Helper()
	got, err := l.admin.GetProposal(l.t.Context(), &folderv1.GetProposalRequest{Proposal: path.Base(reviewURL)})
	check(l.t, err)
	return got
}

func TestDecidingWithoutScript(t *testing.T) {
	l := newLibrary(t, server.Config{}, "/Old/Drafts", "/Old/Scans", "/Inbox/Note", "/Keep")
	stale, unwanted := l.propose("Clear out Old", remove("/Old/*")), l.propose("Remove the inbox", remove("/Inbox"))
	b := newBrowser(t)
	b.disableScript()
	b.signIn(stale, l.admin.Token)

	l.apply(l.admin, create("/Old/Contracts"), move("/Old/Scans", "/Keep/"))
	b.follow("Approve 2 changes")
	l.expectFolder("/Old/Drafts", true)
	b.expect("[role=alert]", "no longer does what it did")
	b.expect("#difference", "would now also do this", "1 deleted", "Old › Contracts", "would no longer do this", "1 deleted", "Old › Scans")
	b.expect("#deleted", "2 deleted", "Contracts", "Drafts")
	b.inspect("stale")
	b.follow("Approve 2 changes")
	b.expect("main", "Approved by admin")
	l.expectFolder("/Old/Contracts", false)
	l.expectFolder("/Keep/Scans", true)

	b.follow("Proposals")
	b.expect("main", "Waiting for a decision", "Remove the inbox", "2 deleted", "Closed", "Clear out Old", "Approved")
	b.follow("Remove the inbox")
	_, err := l.admin.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/Inbox/Note", Holder: "files", Count: 1}}})
	check(t, err)
	b.follow("Approve")
	b.expect("[role=alert]", "could not be carried out", "files", "approve again, or reject")
	b.fill("Or tell the author", "Not <b>this</b>.\nAsk first.")
	b.follow("Reject")
	b.expect("main", "Rejected by admin", "Not <b>this</b>. Ask first.")
	b.inspect("rejected")
	if got := l.proposalAt(unwanted).GetProposal().GetComment(); got != "Not <b>this</b>.\nAsk first." {
		t.Errorf("the author reads the comment %q", got)
	}

	b.follow("Folders")
	b.follow("Open Keep")
	b.expect("main", "Keep", "Scans")
	b.follow("Sign out")
	b.open(stale)
	b.expect("h1", "Sign in")
}

func TestOpeningTreesInPlace(t *testing.T) {
	l := newLibrary(t, server.Config{}, append(numbered("/Books/Chapter %d", 120), "/Äpfel/Große Kiste", "/Zebra")...)
	proposal := l.propose("", create(numbered("/Zebra/Stripe %d", 400)...))
	b := newBrowser(t)
	b.signIn(l.URL, l.admin.Token)
	b.follow("A proposal without a reason")
	b.press("392 more")
	b.press("Show 100 more")
	b.await("Stripe 400")
	if rows := evaluate[int](b, `document.querySelectorAll("#created .leaf").length`); rows != 400 || b.location() != proposal {
		t.Errorf("%s shows %d rows, want 400 in place", b.location(), rows)
	}

	b.follow("Folders")
	b.expect("main", "Äpfel 1 inside", "Books 120 inside", "Zebra")
	b.press("Open Books")
	b.await("Chapter 100")
	b.expect("main", "Chapter 2 ", "Chapter 10 ", "Show more", "Zebra")
	b.press("Show more")
	b.await("Chapter 120")

	b.follow("Folders")
	b.fill("Search all folders", "kiste grosse")
	b.follow("Search all folders")
	b.inspect("search")
	b.follow("Äpfel › Große Kiste")
	b.expect("main", "no folders inside")
	b.follow("Äpfel")
	b.expect("h1", "Äpfel")
	b.fill("Search all folders", "pears")
	b.follow("Search all folders")
	b.expect("main", "No folder matches", "Try fewer words")
}

func TestHistoryAndUndo(t *testing.T) {
	var hours atomic.Int64
	start := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	clock := func() time.Time { return start.Add(time.Duration(hours.Load()) * time.Hour) }
	l := newLibrary(t, server.Config{Clock: clock}, "/Clients/Aurora", "/Clients/Borealis", "/Staff")
	editor := l.reviewer("editor", "/")
	hours.Store(1)
	renames := l.apply(editor, move("/Clients/{c}", "/Clients/{c} Ltd"))
	hours.Store(2)
	l.apply(editor, create("/Staff/Payroll"))
	hours.Store(3)
	l.apply(l.admin, move("/Clients/Aurora Ltd", "/Clients/Aurora Group"))

	b := newBrowser(t)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	check(t, err)
	b.signIn(l.URL+"/ui/history", l.admin.Token)
	b.fill("In the folder", "Clients")
	b.fill("By the user", "editor")
	b.follow("Filter")
	b.expect("#changes", "Change by editor 1 Mar 2026, 19:00 JST", "Clients › Aurora to Clients › Aurora Ltd")
	b.expectNone("Payroll", "Aurora Group")
	b.open(l.URL + "/ui/history?from=2026-03-01T19:30&until=2026-03-01T20:00")
	b.expect("#changes", "Payroll")
	b.expectNone("Ltd", "Borealis")
	b.open(l.URL + "/ui/history?by=nobody")
	b.expect("main", "No change matches", "show all changes")
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/Staff"))
	b.follow("See what changed")
	b.expect("main", "In Staff", "Payroll")
	b.expectNone("Borealis")

	b.open(l.URL + "/ui/changes/" + renames)
	b.follow("Undo this and all later changes by editor")
	b.expect("main", "1 folder cannot be taken back", "Aurora Group", "renamed", "See that change", "Staff › Payroll", "Borealis was Borealis Ltd")
	b.inspect("partial-undo")
	l.apply(l.admin, create("/Staff/Payroll/2026"))
	b.follow("Undo the rest: 2 changes")
	b.expect("main", "Nothing was undone", "2 folders cannot be taken back")
	l.expectFolder("/Clients/Borealis Ltd", true)
	b.follow("Undo the rest: 1 change")
	l.expectFolder("/Clients/Borealis", true)
	l.expectFolder("/Staff/Payroll/2026", true)
	b.open(l.URL + "/ui/changes/" + renames + "/undo")
	b.expect("main", "There is nothing to undo", "Undo the later changes first")
}

func TestAFormOnAnotherOriginChangesNothing(t *testing.T) {
	l := newLibrary(t, server.Config{}, "/Old")
	proposal := l.propose("", remove("/Old"))
	// Another port is another origin but the same site, so the browser sends the cookie along.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s"><input type="hidden" name="confirm" value="%s">
			<button name="decision" value="approve">Go on</button></form>`, html.EscapeString(proposal), l.proposalAt(proposal).GetConfirm())
	}))
	t.Cleanup(other.Close)
	b := newBrowser(t)
	b.signIn(proposal, l.admin.Token)
	if strings.Contains(evaluate[string](b, "document.cookie"), l.admin.Token) {
		t.Error("a script can read the token")
	}
	b.open(other.URL)
	b.follow("Go on")
	l.expectFolder("/Old", true)
	b.expect("main", "sent from another site")
	b.inspect("error")
}
