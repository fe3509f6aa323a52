package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func overURL(t *testing.T, url, token string) shell {
	return shell{T: t, suffix: []string{"--url", url, "--token", token}}
}

func TestTokensGrantsAndHiddenFields(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		db := onDatabase(t, database)
		db.piping("path,description\n/Marketing/2026,the budget\n/Legal,\n").ok("import")
		url, _, _ := db.start("serve")
		ana := overURL(t, url, db.token("--user", "ana", "--role", "editors", "--expires", "30d"))
		admin := overURL(t, url, db.token("--user", "root", "--admin"))
		equal(t, ana.ok("tree"), "")

		grant := uuidPattern.FindString(admin.ok("grant", "add", "--role", "editors", "--actions", "read,create", "--folder", "/Marketing"))
		contains(t, db.ok("grant", "list", "--role", "editors"), grant, "role editors", "read,create", "/Marketing")
		lacks(t, db.ok("grant", "list", "--user", "bo"), grant)
		equal(t, ana.ok("tree"), "/Marketing\n└── 2026\n")
		contains(t, ana.fails("token", "create", "--user", "ana", "--admin"), "FORBIDDEN")
		contains(t, ana.fails("tree", "--tenant", "acme"), `belongs to the tenant "default"`)
		equal(t, db.ok("tree", "--tenant", "acme"), "")

		hidden := uuidPattern.FindString(admin.ok("hide", "add", "--user", "ana", "--field", "description"))
		contains(t, admin.ok("hide", "list"), hidden, "user ana", "description")
		lacks(t, ana.ok("export"), "the budget", "Legal")
		admin.ok("hide", "revoke", hidden)
		contains(t, ana.ok("export"), "the budget")

		admin.ok("grant", "revoke", grant)
		equal(t, ana.ok("tree"), "")
		tokens := admin.ok("token", "list")
		contains(t, tokens, "editors", "active until")
		lacks(t, tokens+admin.ok("token", "list", "--json"), ana.suffix[3])
		admin.ok("token", "revoke", uuidPattern.FindString(tokens))
		contains(t, admin.ok("token", "list"), "revoked")
	})
}

func TestTokenCreateSaysWhatItMade(t *testing.T) {
	t.Setenv("FOLDERD_ADMIN", "true")
	r := onDatabase(t, testdb.SQLite(t)).run("token", "create", "--user", "ana", "--tenant", "acme")
	contains(t, r.err, "Made a token for ana in the tenant acme. Its kind is admin.")
	if !tokenShape.MatchString(strings.TrimSuffix(r.out, "\n")) {
		t.Errorf("the output is %q, want only a token", r.out)
	}
}

func TestTokenOutput(t *testing.T) {
	db, file := onDatabase(t, testdb.SQLite(t)), filepath.Join(t.TempDir(), "gateway.token")
	create := func(sh shell) string {
		t.Helper()
		equal(t, sh.token("--user", "gateway", "--delegate", "--all-tenants", "--output", file), "")
		return readFile(t, file)
	}
	first := create(db)
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v, want 0600", info.Mode())
	}
	equal(t, create(db), first)
	marked := writeFile(t, "marked.token", "\ufeff"+first)
	db.ok("token", "create", "--user", "x", "--output", marked)
	equal(t, readFile(t, marked), "\ufeff"+first)
	db.fails("token", "create", "--user", "x", "--output", filepath.Join(file+".d", "token"))
	notes := writeFile(t, "notes", "my own words")
	contains(t, db.fails("token", "create", "--user", "x", "--output", notes), "something other than a token")
	equal(t, readFile(t, notes), "my own words")
	ids := uuidPattern.FindAllString(db.ok("token", "list"), -1)
	if len(ids) != 1 {
		t.Fatalf("the tokens are %v, want one", ids)
	}

	db.ok("token", "revoke", ids[0])
	second := create(db)
	if third := create(onDatabase(t, testdb.SQLite(t))); second == first || third == second {
		t.Error("a revoked token, or another database's, was kept")
	}
}

func TestAllPages(t *testing.T) {
	all, err := allPages(func(page string) (*folderv1.ListTokensResponse, error) {
		next := map[string]string{"": "b", "b": "c"}[page]
		return &folderv1.ListTokensResponse{Tokens: []*folderv1.Token{{Id: "in-" + page}}, NextPageToken: next}, nil
	})
	var ids []string
	for _, token := range all.GetTokens() {
		ids = append(ids, token.GetId())
	}
	equal(t, fmt.Sprint(strings.Join(ids, " "), all.GetNextPageToken(), err), "in- in-b in-c<nil>")
}
