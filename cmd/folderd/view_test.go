package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

func TestTree(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.piping("/a/b/c\n/a/d /\n/a/e\n/z\n").ok("import")
	for flags, want := range map[string]string{
		"":             "/a\n├── b\n│   └── c\n├── \"d \"\n└── e\n/z\n",
		"--depth 1":    "/a  [3 inside]\n/z\n",
		"--limit 1":    "/a  [3 inside]\n… 1 more\n",
		"--limit 3":    "/a\n├── b  [1 inside]\n└── … 2 more\n/z\n",
		"/a/b":         "/a/b\n└── c\n",
		"/a/b/c --ids": "/a/b/c  [ID]\n",
	} {
		equal(t, uuidPattern.ReplaceAllString(sh.ok(append([]string{"tree"}, strings.Fields(flags)...)...), "ID"), want)
	}
	contains(t, sh.fails("tree", "/a/x"), "NOT_FOUND")
}

func TestHistory(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.ok("import", sample("directus-export.csv"))
	sh.piping("id,name,parent\n"+id(6)+",Brand,"+id(8)+"\n").ok("import", "--update")
	sh.token("--user", "ana")

	all := sh.ok("history")
	contains(t, all, "access by", "~ Logos: renamed to Brand, moved from /Marketing to /Archive", "26 created", "for the rest: folderd history ")
	ids := uuidPattern.FindAllString(all, -1)
	if got := strings.Count(sh.ok("history", ids[len(ids)-1]), "\n  + "); got != 26 {
		t.Errorf("the first change lists %d folders, want 26", got)
	}
	for flags, want := range map[string]int{
		"": 3, "--limit 2": 2, "--limit 0": 3, "--kind import": 2, "--folder /zebra": 1, "--user nobody": 0, "--since 1h": 3, "--until 1h": 0, "--since 2020-01-31": 3,
		"--since 0": 3, "--since 1": 2,
	} {
		var reply struct{ Changes []struct{ ID string } }
		if err := json.Unmarshal([]byte(sh.ok(append([]string{"history", "--json"}, strings.Fields(flags)...)...)), &reply); err != nil || len(reply.Changes) != want {
			t.Errorf("%q: %d changes and %v, want %d", flags, len(reply.Changes), err, want)
		}
	}
	sh.fails("history", id(1))
}

func TestThePastIsShownAndPutBack(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.piping("/a/b\n/z\n").ok("import")
	before := sh.ok("tree")
	first := uuidPattern.FindString(sh.piping(`[{"action": "move", "from": "/a/b", "to": "/a/c"}]`).ok("apply", "-"))
	sh.piping(`[{"action": "move", "from": "/a/c", "to": "/a/d"}]`).ok("apply", "-")
	sh.piping("/z/1\n/z/2\n").ok("import")

	for _, at := range []string{"1", first} {
		equal(t, sh.ok("tree", "--at", at), before)
	}
	equal(t, sh.ok("tree", "/z", "--totals", "--depth", "1"), "/z  [2 folders below]\n├── 1\n└── 2\n")
	equal(t, sh.ok("history", "--net", "--since", first, "--under", "/a"), "From revision 1 to 4: 1 updated.\n  ~ /a/b -> /a/d\n")
	contains(t, sh.ok("history", "--net", "--since", "1", "--limit", "1"), "and 2 more")
	under := sh.ok("history", "--under", "/a", "--since", "2")
	contains(t, under, "~ /a/c: renamed to d")
	lacks(t, under, "/a/b", "/z")
	contains(t, sh.fails("tree", "--at", "noon"), "is not a moment")

	created := uuidPattern.FindString(sh.ok("history", "--limit", "1"))
	sh.piping("/z/1/late\n").ok("import")
	contains(t, sh.fails("undo", created), "CONFLICT")
	contains(t, sh.ok("undo", created, "--partial"), "1 deleted", "Left out: 1 folder.\n  /z/1: ")
	sh.ok("undo", "--since", first)
	equal(t, sh.ok("tree"), before)
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	const name, description = "\u202egnp.exe\u2028", "\x1b[2J\u009b"
	sh := onDatabase(t, testdb.SQLite(t))
	file, _ := json.Marshal([]stored{{ID: id(1), Name: name, Description: description}})
	steering := []string{"\u202e", "\u2028", "\x1b", "\u009b"}
	lacks(t, sh.piping(string(file)).ok("import", "--dry-run"), steering...)
	sh.piping(string(file)).ok("import")
	sh.ok("grant", "add", "--user", "\u202eana", "--actions", "read", "--folder", id(1))
	sh.terminal = true
	for _, line := range []string{"tree", "tree --json", "history", "history --json", "grant list", "export", "export --format csv", "export --format paths"} {
		out := sh.ok(strings.Fields(line)...)
		contains(t, out, `\u202egnp.exe`)
		lacks(t, out, steering...)
	}
	lacks(t, sh.fails("tree", "/"+name+"x"), steering...)

	var reply struct{ Nodes []struct{ Folder stored } }
	if err := json.Unmarshal([]byte(sh.ok("tree", "--json")), &reply); err != nil || reply.Nodes[0].Folder.Name != name {
		t.Errorf("JSON gives %+v and %v, want the name as it is", reply, err)
	}
}

func TestProgressShowsOnATerminalOnly(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.ok("migrate")
	file := writeFile(t, "paths.txt", numberedPaths(10))
	equal(t, sh.run("import", file, "--dry-run").err, "")
	sh.terminal = true
	contains(t, sh.run("import", file).err, "Reading", "Checking and storing")
}
