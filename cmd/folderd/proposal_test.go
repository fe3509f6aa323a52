package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

// propose has an agent send a plan that is past its allowance, and returns the proposal's id.
func propose(agent shell, plan string) string {
	agent.Helper()
	refusal := agent.piping(plan).fails("apply", "-")
	contains(agent.T, refusal, "APPROVAL_REQUIRED", "/ui/proposals/")
	return proposalIn(refusal)
}

func proposalIn(text string) string {
	return regexp.MustCompile(`folderd proposal show ([\w-]+)`).FindStringSubmatch(text)[1]
}

// approvalIn returns the arguments of the command with which a review ends.
func approvalIn(review string) []string {
	_, command, _ := strings.Cut(review, "For exactly these effects: folderd ")
	return strings.Fields(command)
}

func TestAProposalIsReadAndDecided(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		db := onDatabase(t, database)
		db.piping("/Team/old/1\n/Team/old/2\n/Team/new\n").ok("import")
		db.ok("grant", "add", "--user", "lee", "--actions", "read,review", "--folder", "/Team")
		url, _, _ := db.start("serve")
		as := func(token string) shell { return shell{T: t, suffix: []string{"--url", url, "--token", token}} }
		agent, lee := as(db.token("--user", "bot", "--admin", "--agent", "--allowance", "1")), as(db.token("--user", "lee"))
		contains(t, db.ok("token", "list"), "admin agent (allowance 1)")

		const move = `{"steps": [{"action": "move", "from": "/Team/old/*", "to": "/Team/new/"}], "reason": "tidy\u202e"}`
		rejected := propose(agent, move)
		contains(t, lee.ok("proposal", "list"), rejected, "pending", "2 moved", `tidy\u202e`)
		contains(t, agent.fails("proposal", "approve", rejected), "may not decide")
		contains(t, agent.fails("proposal", "reject", rejected), "FORBIDDEN")
		lee.ok("proposal", "reject", rejected, "--comment", "not today")
		contains(t, agent.ok("proposal", "show", rejected), "lee rejected it", "not today")
		contains(t, lee.fails("proposal", "approve", rejected), "not pending but rejected")

		stale := propose(agent, move)
		cut := lee.ok("proposal", "show", stale, "--limit", "1")
		contains(t, cut, "past your allowance", "~ /Team/old/1 -> /Team/new/1", "and 1 more", "That is not all")
		lacks(t, cut, "--confirm")
		lacks(t, lee.ok("proposal", "list", "--state", "pending"), rejected)
		db.piping("/Team/old/3\n").ok("import")
		db.piping(`[{"action": "move", "from": "/Team/old/2", "to": "/Team/2"}]`).ok("apply", "-")
		contains(t, lee.fails("proposal", "approve", stale), "later work", "--confirm")
		shown := lee.ok("proposal", "show", stale)
		contains(t, shown, "What applies now: 1 moved.", "blocked or left out:\n  ~ /Team/old/2 -> /Team/new/2\n      why: ")
		lacks(t, shown, "/Team/old/3")
		contains(t, lee.ok(approvalIn(shown)...), "Approved: 1 moved.", "left out:\n  ~ /Team/old/2")
		contains(t, lee.ok("history", "--limit", "1"), "plan by bot", "approved by lee")

		db.ok("proposal", "approve", propose(agent, `[{"action": "delete", "from": "/Team/*/*"}]`))
		equal(t, db.ok("tree"), "/Team\n├── 2\n├── new\n└── old\n")
	})
}

func TestAReviewShowsAllThatAnApprovalDoes(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	hold := "Legal hold" + strings.Repeat(".", 200)
	db.piping("/HR/Staff/Ann\n/HR/Salaries\n/Public/Acme\n/Gone\n").ok("import")
	db.piping(`[{"action": "update", "keys": ["/HR/Staff/Ann"], "data": {"description": "`+hold+`"}},
		{"action": "update", "keys": ["/Public"], "data": {"description": "For all"}}]`).ok("apply", "-")
	_, deleted, _ := strings.Cut(db.piping(`[{"action": "delete", "keys": ["/Gone"]}]`).ok("apply", "-"), "folderd undo ")
	url, _, _ := db.start("serve")
	admin := shell{T: t, suffix: []string{"--url", url, "--token", db.token("--user", "ana", "--admin")}}
	const readers = 105
	for i := range readers {
		admin.ok("grant", "add", "--user", fmt.Sprint("u", i), "--actions", "read", "--folder", "/Public")
	}

	admin.ok("undo", strings.TrimSpace(deleted), "--draft", "d")
	admin.piping(`[{"action": "create", "data": [{"path": "/HR/All"}, {"path": "/Public/\u0410cme"}]},
		{"action": "merge", "from": "/HR/Staff/*", "to": "/HR/All"},
		{"action": "merge", "from": "/HR/All", "to": "/Public"},
		{"action": "copy", "from": "/HR/Salaries", "to": "/Public/Pay"}]`).ok("apply", "-", "--draft", "d")
	id := proposalIn(admin.ok("draft", "submit", "d"))
	shown := admin.ok("proposal", "show", id)
	contains(t, shown, "> /HR/Staff/Ann merged into /Public", `drops description: "`+hold+`"`,
		"+ /Public/Pay (a copy of /HR/Salaries)\n      user u0 gains read", "+ /Gone (restored)", `looks like "Acme"`)
	for i := range readers {
		contains(t, shown, fmt.Sprintf("The user u%d gains read on", i))
	}

	contains(t, admin.fails("proposal", "approve", id), "changes who has access", "--confirm")
	admin.ok("grant", "add", "--user", "late", "--actions", "read", "--folder", "/Public")
	contains(t, admin.fails(approvalIn(shown)...), "CONFLICT")
	shown = admin.ok("proposal", "show", id, "--leave-out", "/Gone")
	contains(t, shown, "The user late gains read")
	contains(t, admin.ok(approvalIn(shown)...), "Approved", "left out:\n  + /Gone")
}

func TestADraftIsBuiltAndApprovedInPart(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		db := onDatabase(t, database)
		const start = "/In\n/In/a-1\n/In/b, c-1\n/In/d-1\n"
		db.piping(start).ok("import")
		plan := db.piping(`[{"action": "move", "from": "/In/{client}-{n}", "to": "/{client}/{n}"}]`)
		contains(t, plan.ok("apply", "-", "--draft", "tidy"), "Only in the draft", `"tidy" has 3 created, 3 moved`)
		equal(t, db.ok("export", "--format", "paths"), start)
		contains(t, db.ok("draft", "drop", "tidy", "/In/d-1"), "taken out:\n  ~ /In/d-1 -> /d/1", "2 created, 2 moved")
		equal(t, db.ok("tree", "/a", "--draft", "tidy"), "/a\n└── 1\n")
		contains(t, db.ok("export", "--format", "paths", "--draft", "tidy"), "/a/1\n", "/In/d-1\n")
		contains(t, db.ok("draft", "show", "tidy"), "~ /In/a-1 -> /a/1")
		contains(t, db.fails("draft", "wait", "tidy"), "submit it first")

		id := proposalIn(db.ok("draft", "submit", "tidy", "--reason", "by client"))
		contains(t, db.ok("draft", "list"), "tidy", "pending", id)
		contains(t, db.fails("proposal", "approve", id, "--leave-out", "/Typo"), "/Typo")
		approved := db.ok("proposal", "approve", id, "--leave-out", "/In/b, c-1", "--comment", "not b")
		contains(t, approved, "Approved: 1 created, 1 moved.", "~ /In/b, c-1 -> /b, c/1", "+ /b, c\n      why: ")
		contains(t, db.ok("draft", "wait", "tidy"), "approved it", `"not b"`, "~ /In/b, c-1 -> /b, c/1")

		plan.ok("apply", "-", "--draft", "rest")
		id = proposalIn(db.ok("draft", "submit", "rest"))
		contains(t, db.ok("draft", "discard", "rest"), "Withdrew")
		contains(t, db.ok("proposal", "show", id), "Its author withdrew it.")
	})
}

func TestAServerTellsOfAProposalThatACommandMade(t *testing.T) {
	received := &output{}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(received, "%s %s\n", r.Header.Get("Webhook-Signature"), body)
	}))
	defer hook.Close()
	db := onDatabase(t, testdb.SQLite(t))
	db.ok("migrate")
	id := proposalIn(db.piping(`{"propose": true, "steps": [{"action": "create", "data": {"path": "/A"}}]}`).fails("apply", "-"))
	url, _, _ := db.start("serve", "--notify-url", hook.URL, "--notify-secret-file", writeFile(t, "secret", "c2VjcmV0\r\n"))
	equal(t, received.await(t, `v1,\S+ .*"review_url":"([^"]+)"`), url+"/ui/proposals/"+id)
}

func TestAnAllowanceNeedsAnAgentToken(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	contains(t, db.fails("token", "create", "--user", "bot", "--allowance", "5"), "add --agent")
	t.Setenv("FOLDERD_ALLOWANCE", "5") // This one is the server's.
	db.token("--user", "ana")
	db.token("--user", "bot", "--agent")
	contains(t, db.ok("token", "list"), "agent (allowance 100)")
}
