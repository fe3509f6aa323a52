package web_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdump"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var anyID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-`)

func (b *browser) expectNoID() {
	b.t.Helper()
	if text := b.text("main"); anyID.MatchString(text) {
		b.t.Errorf("the page shows an id: %s", text)
	}
}

func filteringHistory(t *testing.T, l *library, b *browser) {
	l.plant("/Clients/Aurora", "/Clients/Borealis", "/Staff")
	editor := l.reviewer("editor", "/")
	l.admin.Grant(t, "lee", "/Staff", folderv1.Action_ACTION_READ)
	l.ahead.Store(1)
	l.apply(editor, move("/Clients/{c}", "/Clients/{c} Ltd"))
	l.ahead.Store(2)
	payroll := l.apply(editor, create("/Staff/Payroll"))
	l.ahead.Store(3)
	l.apply(l.admin, move("/Clients/Aurora Ltd", "/Clients/Aurora Group"))
	listed, err := l.admin.ListChanges(t.Context(), &folderv1.ListChangesRequest{Change: payroll})
	check(t, err)
	day := listed.GetChanges()[0].GetTime().AsTime().In(time.FixedZone("JST", 9*60*60))

	zone := emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"}
	_, err = chromedp.Call(b.ctx, emulation.SetTimezoneOverride, zone)
	check(t, err)
	b.signIn(l.URL+"/ui/history", l.admin.Token)
	b.expect("#changes", "Renamed Aurora Ltd to Aurora Group", day.Format("Monday, 2 January 2006")+" Made Payroll",
		day.Format("15:04 MST")+", by editor", "Made a grant for lee to see /Staff")
	b.expectNoID()
	b.fill("In the folder", "Clients")
	b.tabTo("By")
	b.do(chromedp.KeyEvent("ed"))
	b.follow("Filter")
	b.expect("#changes", "Renamed or edited 2 folders", "Clients › Aurora to Clients › Aurora Ltd")
	b.expectNone("Payroll", "Aurora Group")
	b.open(l.URL + "/ui/history?from=" + day.Format(time.DateOnly) + "&until=" + day.Format(time.DateOnly))
	b.expect("#changes", "Payroll")
	b.expectNone("Ltd", "Borealis")
	b.open(l.URL + "/ui/history?by=nobody")
	b.expect("main", "No change matches", "show all changes")
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/Staff"))
	b.follow("See what changed")
	b.expect("main", "In Staff", "Payroll")
	b.expectNone("Borealis")
}

func TestHistoryWordsEachChangeOfAccess(t *testing.T) {
	l := newLibrary(t, server.Config{})
	l.plant("/Staff", "/Old", "/New")
	forger := `x" on ` + l.idOf("/Staff")
	l.admin.Grant(t, forger, "/", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_REVIEW)
	l.admin.Grant(t, "kim", "/Old", folderv1.Action_ACTION_READ)
	l.apply(l.admin, merge("/Old", "/New"))
	grant := l.admin.Grant(t, "lee", "/Staff", folderv1.Action_ACTION_UPDATE)
	_, err := l.admin.RevokeGrant(t.Context(), &folderv1.RevokeGrantRequest{Id: grant.GetId()})
	check(t, err)
	guests := &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: "guests"}}
	hide := &folderv1.CreateHiddenFieldRequest{Subject: guests, Field: folderv1.Field_FIELD_DESCRIPTION}
	hidden, err := l.admin.CreateHiddenField(t.Context(), hide)
	check(t, err)
	_, err = l.admin.RevokeHiddenField(t.Context(), &folderv1.RevokeHiddenFieldRequest{Id: hidden.GetHiddenField().GetId()})
	check(t, err)
	token, err := l.admin.CreateToken(t.Context(), &folderv1.CreateTokenRequest{User: "bot", Agent: true})
	check(t, err)
	_, err = l.admin.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: token.GetToken().GetId()})
	check(t, err)

	l.signIn(l.admin.Token).get(l.URL+"/ui/history").expect(http.StatusOK,
		"Made a grant for "+forger+" to see and review all folders",
		"Made a grant for kim to see a folder", // The grant stayed behind when its folder was merged away.
		"Revoked a grant for lee to edit /Staff",
		"Hid the field description from the role guests",
		"Stopped hiding the field description from the role guests",
		"Made an agent’s token for bot",
		"Revoked an agent’s token for bot",
	)
}

func TestAnEarlierReleasesChangeOfAccessShowsItsRecord(t *testing.T) {
	database := testdb.SQLite(t)
	dump := testdump.Load(t, database, 2)
	l := newLibrary(t, server.Config{Database: database, Clock: func() time.Time { return dump.MadeAt }})
	request := &folderv1.ListChangesRequest{Kind: folderv1.ChangeKind_CHANGE_KIND_ACCESS, Limit: 1000}
	listed, err := l.admin.ListChanges(t.Context(), request)
	check(t, err)
	oldest := listed.GetChanges()[len(listed.GetChanges())-1]
	l.signIn(l.admin.Token).get(l.URL+"/ui/changes/"+oldest.GetId()).
		expect(http.StatusOK, "Changed access", "Its record says: "+oldest.GetSummary())
}

func undoing(_ *testing.T, l *library, b *browser) {
	l.plant("/Clients/Aurora", "/Clients/Borealis", "/Staff")
	editor := l.reviewer("editor", "/")
	renames := l.apply(editor, move("/Clients/{c}", "/Clients/{c} Ltd"))
	l.apply(editor, create("/Staff/Payroll", "/Staff/Photos"))
	// The name ends as the service's own words for the change in the way do.
	forged := "Aurora; see change " + renames
	culprit := l.apply(l.admin, move("/Clients/Aurora Ltd", "/Clients/"+forged))
	l.hold("/Staff/Photos", "directus", 3)

	b.signIn(l.URL+"/ui/changes/"+renames+"?notice=undone", l.admin.Token)
	b.expectNone("ndone")
	b.follow("Undo this and all later changes by editor")
	b.expect("#left-out", "2 folders cannot be taken back", "Photos Another system uses it", "directus",
		"Later work is in the way: Renamed Aurora Ltd to "+forged+", by admin")
	b.expect("main", "Staff › Payroll", "Borealis was Borealis Ltd")
	b.expect(`#left-out a[href$="`+culprit+`"]`, "Renamed")
	b.inspect("partial-undo")
	l.apply(l.admin, create("/Staff/Payroll/2026"))
	b.follow("Undo the rest")
	b.expect("main", "undid nothing", "3 folders cannot be taken back")
	l.expectFolder("/Clients/Borealis Ltd", true)
	b.tick("I have read")
	b.follow("Undo the rest")
	b.expect("main", "Undo: renamed Borealis Ltd to Borealis", "This undo took back only a part of")
	l.expectFolder("/Clients/Borealis", true)
	l.expectFolder("/Staff/Payroll/2026", true)
	b.back()
	b.expect("main", "has been partly undone", "3 folders cannot be taken back", "None of it can be undone now")
	b.expectNone("Nothing has changed", `role="alert"`, "Borealis")

	b.open(l.URL + "/ui/changes/" + culprit + "/undo")
	b.follow("Undo this change")
	b.back()
	b.expect("main", "That change has been undone", "There is nothing left to undo")
	b.follow("History")
	b.expect("#changes", "Undo: renamed Aurora", "Undo: renamed Borealis Ltd to Borealis In part",
		forged+" Undone", "Renamed or edited 2 folders Partly undone")
	b.follow("Renamed Aurora Ltd")
	b.expect("main", "This change has been undone")
	b.expectNone("Take it back")
}

func whatAReviewerMayNotDo(t *testing.T, l *library, b *browser) {
	l.plant("/Brand/Logos", "/Brand/Fonts", "/Elsewhere")
	l.admin.Grant(t, "lee", "/Brand", folderv1.Action_ACTION_READ, folderv1.Action_ACTION_REVIEW)
	renaming := l.propose("Rename the logos", move("/Brand/Logos", "/Brand/Marks"))
	leaving := l.propose("Rename the fonts", move("/Brand/Fonts", "/Brand/Type"))
	b.signIn(renaming, l.User(t, l.tenant, "lee").Token)
	b.expectNone("undo")
	b.follow("Approve all")
	b.expectNone("undo")
	b.follow("See the change")
	b.expect("main", "You lack the rights to undo this change")
	b.expectNone("/undo")
	b.open(b.location() + "/undo")
	b.expect("main", "Marks You lack the right to change it back", "None of it can be undone")
	b.expectNone("ater work")

	l.admin.Grant(t, "lee", "/Brand", folderv1.Action_ACTION_UPDATE)
	across := l.apply(l.admin, move("/Brand/Marks", "/Brand/Signs"), create("/Elsewhere/One", "/Elsewhere/Two"))
	b.open(l.URL + "/ui/changes/" + across + "/undo")
	b.expect("main", "Some of the folders are out of your reach", "Marks was Signs", "Undo the rest")
	b.expectNone("2 folders")

	b.open(leaving)
	l.apply(l.admin, move("/Brand/Fonts", "/Elsewhere/"))
	b.follow("Approve all")
	b.expect("main", "Rename the fonts", "Nothing was changed")
	b.expectNone("Elsewhere", `value="approve"`)
	b.expectNoID()
	b.inspect("out-of-reach")
	b.follow("History")
	b.expect("#changes", "Moved Fonts")
}

func TestAUserNamedLikeAnIDKeepsThatNameInHistory(t *testing.T) {
	t.Parallel()
	const user = "robot 01a2aec9-dcfa-709c-91dd-fe5e5f02f835"
	l := newLibrary(t, server.Config{}, "/Staff")
	grant := l.admin.Grant(t, user, "/Staff", folderv1.Action_ACTION_READ)
	page := l.signIn(l.admin.Token).get(l.URL+"/ui/history").expect(http.StatusOK, "Made a grant for "+user+" to see /Staff")
	if strings.Contains(page.text(), grant.GetId()) {
		t.Errorf("the page shows the grant's id: %s", page.text())
	}
}
