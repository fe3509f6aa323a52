package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testdump"
)

// repaired checks that a database is found damaged in these words, and sound after a repair.
func repaired(sh shell, words ...string) (output string) {
	sh.Helper()
	found := sh.run("check")
	if found.status != exitFailure {
		sh.Fatalf("check exits with %d:\n%s%s", found.status, found.out, found.err)
	}
	contains(sh.T, found.out+found.err, append(words, "folderd check --repair")...)
	output = sh.ok("check", "--repair")
	contains(sh.T, sh.ok("check"), "nothing is wrong")
	return output
}

// The first release lets two lines of an import edit one folder, which gives its child a wrong ancestry.
func TestRepairOfWhatTheFirstReleaseDamaged(t *testing.T) {
	damaged := func(t *testing.T, database, tenant string) shell {
		testdump.Load(t, database, 1)
		return shell{T: t, suffix: []string{"--database", database, "--tenant", tenant}}
	}

	t.Run("a wrong ancestry", func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, database string) {
			sh := damaged(t, database, "wrong-ancestry")
			lacks(t, repaired(sh, `"secret"`, "ancestry"), "Repaired:")
			equal(t, sh.ok("tree"), "/Private\n└── A\n    └── secret\n/Public\n")
			sh.piping(`[{"action": "delete", "keys": ["/Public"], "recursive": true}]`).ok("apply", "-")
			equal(t, sh.ok("tree"), "/Private\n└── A\n    └── secret\n")
		})
	})
	t.Run("a cycle", func(t *testing.T) {
		testdb.Each(t, func(t *testing.T, database string) {
			sh := damaged(t, database, "cycle")
			if r := sh.run("export", "--format", "paths"); r.status != 0 {
				contains(t, r.err, "folderd check")
			}
			contains(t, repaired(sh, "is inside itself"), "Repaired:")
			tree := sh.ok("tree")
			contains(t, tree, "Private", "A\n", "secret", "/Public")
			sh.piping("/Public/new\n").ok("import")
			contains(t, sh.ok("check"), "5 folders")
		})
	})
}

func TestEveryKindOfDamageIsFound(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		sh := onDatabase(t, database)
		sh.piping("path,metadata.rank\n/a,1\n/a/Été,2\n/a/Été/c,\n/gone,\n").ok("import")
		sh.piping(`[{"action": "merge", "from": "/gone", "to": "/a"}]`).ok("apply", "-")
		sh.piping("/other\n").ok("import", "--tenant", "other")
		whole, db := sh.ok("export"), testdb.OpenTables(t, database)
		damage := func(statement string) {
			if _, err := db.Exec(statement); err != nil {
				t.Fatal(err)
			}
		}
		textOfSummer := `rowid = (SELECT seq FROM folders WHERE name = 'Été')`
		if datasource.IsPostgres(database) {
			textOfSummer = `id = (SELECT id FROM folders WHERE name = 'Été')`
		}
		for statement, want := range map[string]string{
			`UPDATE folders SET ancestry = (SELECT ancestry FROM folders WHERE name = 'a') || 'zz' WHERE name = 'c'`: `"c"`,
			`UPDATE folders SET name_key = 'x' WHERE name = 'Été'`:                                                   `"Été"`,
			`UPDATE folders SET natural_key = 'x' WHERE name = 'c'`:                                                  `"c"`,
			`UPDATE child_counts SET count = 7`:                                                                      `"a"`,
			`DELETE FROM child_counts`:                                                                               `"Été"`,
			`DELETE FROM folder_texts WHERE ` + textOfSummer:                                                         `"Été"`,
			`UPDATE folder_texts SET body = 'winter' WHERE ` + textOfSummer:                                          "wrong search text",
			`DELETE FROM folder_metadata`:                                                                            `"a"`,
			`UPDATE tombstones SET merged_into = id`:                                                                 "forwards to itself",
		} {
			t.Log(statement)
			damage(statement)
			contains(t, sh.ok("check", "--tenant", "other"), "nothing is wrong")
			repaired(sh, want)
			equal(t, sh.ok("export"), whole)
		}

		damage(`UPDATE folders SET version = 9 WHERE name = 'c'`)
		r := sh.run("check", "--repair")
		contains(t, r.out+r.err, "is not as its last change", "cannot be repaired")
		contains(t, sh.fails("check", "--tenant", "none"), "has no tenant")
	})
}

// SQLite's search index is checked a range of rows at a time, and the rows of all tenants are mixed in it.
func TestALostSearchTextIsFoundAnywhereInSQLite(t *testing.T) {
	database := filepath.Join(t.TempDir(), "folderd.db")
	sh := onDatabase(t, database)
	var many strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&many, "/Photos %d\n", i)
	}
	sh.piping("/Photos first\n").ok("import", "--tenant", "other")
	sh.piping(many.String()).ok("import")
	sh.piping("/Photos last\n").ok("import", "--tenant", "other")

	if _, err := testdb.OpenTables(t, database).Exec(`DELETE FROM folder_texts WHERE rowid IN (2, 4095, 4096, 9001, 9002)`); err != nil {
		t.Fatal(err)
	}
	for tenant, want := range map[string]int{"default": 4, "other": 1} {
		found := sh.run("check", "--tenant", tenant)
		if got := strings.Count(found.out+found.err, "has a wrong search text"); got != want {
			t.Errorf("%s has %d wrong search texts, want %d:\n%s", tenant, got, want, found.out)
		}
	}
	repaired(sh, `"Photos last"`)
}
