package main

import (
	"testing"

	"github.com/folderd/folderd/internal/testing/testdb"
)

const (
	createTwin      = `[{"action": "create", "data": {"name": "a"}}]`
	deleteRecursive = `[{"action": "delete", "keys": ["/A"], "recursive": true}]`
)

func TestAServersRulesBindEveryCommand(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		sh := onDatabase(t, database)
		sh.piping("/A/B\n").ok("import")
		sh.start("serve", "--unique-names", "--cascade", "never")
		sh.start("serve")
		contains(t, sh.piping(createTwin).fails("apply", "-"), "keeps names unique")
		contains(t, sh.piping(deleteRecursive).fails("apply", "-"), "--cascade never")
		contains(t, sh.piping(deleteRecursive).fails("apply", "-", "--cascade", "always"), "--cascade never")

		sh.ok("migrate", "--no-unique-names")
		contains(t, sh.piping(deleteRecursive).fails("apply", "-"), "--cascade never")
		sh.piping(createTwin).ok("apply", "-")
	})
}

func TestStoredRulesBindAServerThatIsRunning(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		sh := onDatabase(t, database)
		sh.piping("/A/B\n").ok("import")
		token := sh.token("--user", "ana", "--admin")
		url, _, _ := sh.start("serve", "--no-unique-names", "--cascade", "request")
		remote := shell{T: t, suffix: []string{"--url", url, "--token", token}}
		remote.piping(createTwin).ok("apply", "-", "--dry-run")

		contains(t, sh.run("migrate", "--unique-names", "--cascade", "never").err, "every process")
		contains(t, remote.piping(createTwin).fails("apply", "-"), "keeps names unique")
		contains(t, remote.piping(deleteRecursive).fails("apply", "-"), "--cascade never")
	})
}

func TestACommandsOwnRulesAreNotStored(t *testing.T) {
	sh := onDatabase(t, testdb.SQLite(t))
	sh.piping("/A/B\n").ok("import", "--unique-names")
	contains(t, sh.piping(deleteRecursive).fails("apply", "-", "--cascade", "never"), "--cascade never")
	sh.piping(createTwin).ok("apply", "-")
	sh.piping(deleteRecursive).ok("apply", "-")
}
