package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func allThatAProposalDoes(t *testing.T, l *library, b *browser) {
	l.plant("/HR/Staff/Ann", "/HR/Salaries", "/HR/Cases", "/Public/Reports", "/Clients/Aurora", "/Legal", "/Gone")
	l.apply(l.admin, update("/HR/Cases", &folderv1.Patch{Description: new("Legal hold")}),
		update("/Legal", &folderv1.Patch{Description: new("Contracts")}))
	l.grantToRole("everyone", "/Public", folderv1.Action_ACTION_READ)
	l.hold("/HR/Staff/Ann", "directus", 4800)
	first := l.propose("Tidy up",
		create("/HR/All"), merge("/HR/Staff/*", "/HR/All"), merge("/HR/All", "/Public"),
		create("/Trash"), merge("/Clients/*", "/Trash"), remove("/Trash"),
		duplicate("/HR/Salaries", "/Public/"), merge("/HR/Cases", "/Legal"), create("/Public/R\u0435ports", "/Legal"))
	b.signIn(first, l.admin.Token)
	b.inspect("whole")
	b.expect("#deleted", "1 deleted", "Clients › Aurora")
	b.expect("#access", "everyone gains the right to see", "4,800 files")
	b.expect("#merged", "Cases into Legal", "loses its description: − Legal hold", "Ann into Public with 4,800 files")
	b.expect("#created", "Salaries copied from HR › Salaries")
	b.expect("#created", "looks like “Reports”")
	b.expect("#notes", "past your allowance", "changes who has access")
	b.expect(".consequences", "1 merge will drop", "1 name will look like", "1 folder will be copied", "4,800 files")

	drop := &folderv1.DropEffectsRequest{Draft: path.Base(first), LeaveOut: []string{"/HR/Staff"}}
	dropped, err := l.agent.DropEffects(t.Context(), drop)
	check(t, err)
	submit := &folderv1.SubmitDraftRequest{Draft: dropped.GetDraft().GetName(), Reason: "Second try"}
	_, err = l.agent.SubmitDraft(t.Context(), submit)
	check(t, err)
	b.open(first)
	b.expect("main", "Withdrawn by its author", "What it would have done")
	b.follow("See the proposal that took its place")
	b.expect("h1", "Second try")
	b.follow("Reject")
	b.open(l.propose("Third try", move("/HR/Cases", "/HR/Files")))
	b.follow("an earlier proposal")
	b.expect("main", "Second try", "Rejected")

	_, err = l.agent.Undo(t.Context(), &folderv1.UndoRequest{Change: l.apply(l.admin, merge("/Gone", "/Legal"))})
	b.open(client.DetailOf(err).GetReviewUrl())
	b.expect("main", "An undo of an earlier change, proposed by tidy-agent", "1 restored", "Gone comes back")
}

func leavingAPartOut(_ *testing.T, l *library, b *browser) {
	l.plant(append(numbered("/Inbox/Scan %d", 14), "/Old/Tax", "/Old/Junk", "/Projects/Alpha/Notes", "/Keep")...)
	proposal := l.propose("Sort things",
		move("/Old/Tax", "/Finance/"), remove("/Old"), move("/Inbox/Scan {n}", "/Inbox/Page {n}"),
		move("/Projects/Alpha/Notes", "/Projects/Alpha/Minutes"), move("/Projects", "/Keep/"))
	b.signIn(proposal, l.admin.Token)
	b.fill("A comment", "Tax stays")
	b.follow("Include Finance › Tax")
	b.expect("#left-out", "You have unticked Finance › Tax", "Left out by choice", "Tax from Old",
		"Left out too", "1 deleted", "Old", "1 new", "Finance")
	b.expect(".actions", "3 left out, 2 of them as a consequence", "Approve the rest")
	b.expect("#after", "without what is unticked", "Old 1 folder")
	b.inspect("unticked")
	if strings.Contains(b.location(), "stays") {
		b.t.Errorf("the comment is in the address %s", b.location())
	}

	b.press("in Inbox")
	b.follow("Include Page 12")
	b.await("Page 13") // The branch is open again.
	b.follow("Include Page 13")
	b.follow("Include Inbox › Page 12")
	b.expect(".choices", "Finance › Tax Inbox › Page 13")
	if typed := evaluate[string](b, `document.querySelector("#comment").value`); typed != "Tax stays" {
		b.t.Errorf("after the clicks, the comment is %q", typed)
	}
	b.follow("Browse the result")
	b.expect("main", "approved without what is unticked", "Old")
	b.expectNone(">Finance<")
	b.fill("Search all folders", "Scan")
	b.follow("Search all folders")
	b.expect("main", "1 folder matches", "Inbox › Scan 13")
	b.follow("Back to the proposal")
	b.expect(".choices", "Finance › Tax Inbox › Page 13")
	b.open(b.location() + "&leave=/Keep/Projects/Alpha/Minutes")
	b.expect("[role=alert]", "Minutes cannot be left out on its own")
	b.fill("A comment", "Tax stays")
	b.follow("Approve the rest")
	b.expect("main", "Approved in part by admin", "Tax stays", "Left out by choice", "What was done")
	for path, want := range map[string]bool{
		"/Old/Tax": true, "/Old/Junk": false, "/Finance": false, "/Inbox/Page 12": true, "/Inbox/Scan 13": true,
	} {
		l.expectFolder(path, want)
	}
	b.back()
	b.expect("main", "Approved in part")
	b.expectNone(`role="alert"`)
}

func untickingAwkwardRows(_ *testing.T, l *library, b *browser) {
	l.plant(append(numbered("/In/Client %d", 30), "/In/{x}", "/In/a*", "/In/ab", "/In/{y}/old", "/In/y/old")...)
	l.plant("/K/Job/draft", "/K/Done/Job", "/K/Keep")
	b.signIn(l.propose("", remove(`/In/\{x\}`), remove(`/In/{n:a.}`), remove("/In/*/old"), remove("/In/Client 25")),
		l.admin.Token)
	b.expect("#before", "Client 25", "See all the folders here")
	b.follow("Include {x}")
	b.follow("Include a*")
	b.expect(".choices", "In › {x} In › a*")
	b.expect(".actions", "2 left out")

	b.open(l.propose("", remove("/K/Keep"), move("/K/Done/Job", "/K/Done/Old"), move("/K/Job", "/K/Done/"),
		move("/K/Done/Job/draft", "/K/Done/Job/Final")))
	b.follow("Include Old")
	b.follow("Include K › Job › Final") // The move above it is left out by now, so it has this path.
	b.follow("Include K › Keep")
	b.follow("Include K › Done › Old")
	b.expect("[role=alert]", "K › Job › draft cannot be left out on its own")
	b.expect(".choices", "K › Keep")
	b.expect(".actions", "1 left out")
}

func TestALinkWithManyChoicesThatFitNothingIsRefused(t *testing.T) {
	l := newLibrary(t, server.Config{}, "/Old")
	query := url.Values{"leave": numbered("/Missing %d", 100)}
	l.signIn(l.admin.Token).get(l.propose("", remove("/Old"))+"?"+query.Encode()).
		expect(http.StatusBadRequest, "unticks many things")
}

func decidingWithoutScript(t *testing.T, l *library, b *browser) {
	l.plant("/Old/Drafts", "/Old/Scans", "/Old/Tax", "/Inbox/Note", "/Keep")
	stale, unwanted := l.propose("Clear out Old", remove("/Old/*")), l.propose("Remove the inbox", remove("/Inbox"))
	b.allowScript(false)
	b.signIn(stale, l.admin.Token)
	b.follow("Include Tax")

	l.apply(l.admin, create("/Old/Contracts"), move("/Old/Scans", "/Keep/"))
	b.follow("Approve the rest")
	l.expectFolder("/Old/Drafts", true)
	b.expect("[role=alert]", "Nothing was changed", "out of date")
	b.expect("#left-out", "later work is in the way", "Old › Scans It has been changed since", "by choice", "Tax")
	b.expect("#effects", "1 deleted", "Drafts")
	b.inspect("stale")
	b.tick("I have read")
	b.follow("Approve the rest")
	b.expect("main", "Approved in part by admin")
	l.expectFolder("/Old/Drafts", false)
	l.expectFolder("/Old/Contracts", true)
	l.expectFolder("/Old/Tax", true)
	l.expectFolder("/Keep/Scans", true)

	l.hold("/Inbox/Note", "files", 1)
	b.follow("Proposals")
	b.expect("main", "Waiting for a decision", "Remove the inbox", "2 deleted", "Closed", "Clear out Old", "Approved")
	b.follow("Remove the inbox")
	b.expect("main", "Nothing is left to approve", "another system uses the folder", "Note", "Left out too", "Inbox")
	b.expectNone("later work", `value="approve"`)
	const comment = "Not <b>this</b>.\nAsk first."
	b.fill("A comment", comment)
	b.forgetSignIn()
	b.follow("Reject")
	b.expect("main", "Sign in", "Your comment is kept")
	b.fill("Your token", l.admin.Token)
	b.follow("Your token")
	b.follow("Reject")
	b.expect("main", "Rejected by admin", "Not <b>this</b>. Ask first.")
	b.inspect("rejected")
	if got := l.proposalAt(unwanted).GetProposal().GetComment(); got != comment {
		t.Errorf("the author reads the comment %q", got)
	}

	b.follow("Folders")
	b.follow("Open Keep")
	b.expect("main", "Keep", "Scans")
	b.follow("Sign out")
	b.open(stale)
	b.expect("h1", "Sign in")
}

func aDoubleClick(_ *testing.T, l *library, b *browser) {
	l.plant("/Old/Drafts", "/Old/Scans")
	proposal := l.propose("Clear out Old", remove("/Old/*"))
	b.do(chromedp.EmulateViewport(390, 844)) // Here the button is in the same place on every page.
	b.signIn(proposal, l.admin.Token)
	const approve, wait = "[value=approve]", "document.getAnimations().forEach(a => a.%s()) ?? true"
	// The page's first moment is made to last, so that a slow machine cannot miss it.
	const firstMoment = `document.querySelectorAll(".actions button").forEach(e => e.style.animationDelay = "1000s")`
	evaluate[bool](b, "%s ?? true", firstMoment)
	b.do(b.click(approve), chromedp.Sleep(300*time.Millisecond))
	l.expectFolder("/Old/Drafts", true)
	evaluate[bool](b, wait, "finish")

	l.apply(l.admin, create("/Old/Scans/New"))
	b.leave(b.click(approve))
	b.expect("[role=alert]", "out of date")
	evaluate[bool](b, wait, "finish")
	b.do(b.click(approve), chromedp.Sleep(300*time.Millisecond))
	b.expect("[role=alert]", "out of date")
	l.expectFolder("/Old/Drafts", true)
}

func aFormOnAnotherOrigin(t *testing.T, l *library, b *browser) {
	l.plant("/Old")
	proposal := l.propose("", remove("/Old"))
	// Another port is another origin but the same site, so the browser sends the cookie along.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s"><input type="hidden" name="confirm" value="%s">
			<button name="decision" value="approve">Go on</button></form>`, html.EscapeString(proposal), l.proposalAt(proposal).GetConfirm())
	}))
	t.Cleanup(other.Close)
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
