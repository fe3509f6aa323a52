package main

import (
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
	return regexp.MustCompile(`folderd proposal show (\S+)`).FindStringSubmatch(refusal)[1]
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
		contains(t, lee.ok("proposal", "show", stale, "--limit", "1"), "~ /Team/old/1 -> /Team/new/1", "and 1 more")
		lacks(t, lee.ok("proposal", "list", "--state", "pending"), rejected)
		db.piping("/Team/old/3\n").ok("import")
		contains(t, lee.fails("proposal", "approve", stale), "CONFLICT")
		contains(t, lee.fails("proposal", "approve", stale), "effects have changed", "--confirm")
		shown := lee.ok("proposal", "show", stale)
		contains(t, shown, "These are new:\n  ~ /Team/old/3 -> /Team/new/3\n")
		_, command, _ := strings.Cut(shown, "For exactly these effects: folderd ")
		contains(t, lee.ok(strings.Fields(command)...), "Approved: 3 moved.")
		contains(t, lee.ok("history", "--limit", "1"), "plan by bot", "approved by lee")

		db.ok("proposal", "approve", propose(agent, `[{"action": "delete", "from": "/Team/new/*"}]`))
		equal(t, db.ok("tree"), "/Team\n├── new\n└── old\n")
	})
}

func TestAnAllowanceNeedsAnAgentToken(t *testing.T) {
	db := onDatabase(t, testdb.SQLite(t))
	contains(t, db.fails("token", "create", "--user", "bot", "--allowance", "5"), "add --agent")
	t.Setenv("FOLDERD_ALLOWANCE", "5") // This one is the server's.
	db.token("--user", "ana")
	db.token("--user", "bot", "--agent")
	contains(t, db.ok("token", "list"), "agent (allowance 100)")
}
