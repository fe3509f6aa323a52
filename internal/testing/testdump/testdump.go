// Package testdump gives tests the databases that past releases wrote. scripts/make-dump made each dump by
// running the release, and shows what is in it. A dump never changes.
//
// The tenant "default" has the same story in each format, as far as the release could tell it. Format 2 adds a
// merge, a pending proposal of each kind under /todo, an approved one and a rejected one. Format 1 also has
// the tenants "wrong-ancestry" and "cycle", which a fault of that release damaged.
package testdump

import (
	"embed"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/testing/testdb"
)

//go:embed dumps
var dumps embed.FS

// Formats lists the formats that have a dump.
var Formats = []int{1, 2}

// A Dump is what the release said about its database.
type Dump struct {
	// MadeAt is just after the last write. A server whose clock shows it finds that nothing has expired.
	MadeAt time.Time `json:"made_at"`
	// Tokens has the secrets of "admin", "editor", "revoked" and, from format 2 on, "agent".
	Tokens map[string]string `json:"tokens"`
	// BeforeEdits is a ReadResponse with each id and path, from before the first rename.
	BeforeEdits json.RawMessage `json:"before_edits"`
	Answers     []Answer        `json:"answers"`
}

// An Answer is a call that a user made after the last write, and the release's reply.
type Answer struct {
	User string `json:"user"`
	// Method is like "FolderService/Read".
	Method  string          `json:"method"`
	Request json.RawMessage `json:"request"`
	Reply   any             `json:"reply"`
}

// Load fills an empty database from the dump of a format. It does not migrate it.
func Load(t testing.TB, database string, format int) *Dump {
	t.Helper()
	engine := "sqlite"
	if datasource.IsPostgres(database) {
		engine = "postgres"
	}
	name := fmt.Sprintf("dumps/format%d-%s", format, engine)
	script, err := dumps.ReadFile(name + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	db := testdb.Open(t, database)
	defer db.Close()
	if _, err := db.Exec(string(script)); err != nil {
		t.Fatalf("loading %s.sql: %v", name, err)
	}

	dump := &Dump{}
	record, err := dumps.ReadFile(name + ".json")
	if err == nil {
		err = json.Unmarshal(record, dump)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dump
}

// ExtendProposals makes the pending proposals in a loaded dump expire an hour from now.
func ExtendProposals(t testing.TB, database string) {
	t.Helper()
	const extend = "UPDATE proposals SET expires_at = $1 WHERE state = 1"
	if _, err := testdb.OpenTables(t, database).Exec(extend, time.Now().Add(time.Hour).UnixMicro()); err != nil {
		t.Fatal(err)
	}
}
