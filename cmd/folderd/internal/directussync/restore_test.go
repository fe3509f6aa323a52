package directussync_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAfterARestoreOfFolderdDirectusWins(t *testing.T) {
	database, backup := testdb.SQLite(t), filepath.Join(t.TempDir(), "backup.db")
	p := dt.NewPair(t, testserver.Start(t, server.Config{Database: database}), newDirectus(t, -1))
	p.Seed("/A", "/A/x", "/B", "/C")
	back, stays := p.Editor.Upload(dt.ID("/A")), p.Editor.Upload(dt.ID("/A"))
	p.Sync()
	merge := p.Apply(dt.Merge("/A", "/B"))
	p.Sync()
	if _, err := testdb.Open(t, database).Exec("VACUUM INTO ?", backup); err != nil {
		t.Fatal(err)
	}

	p.Undo(merge)
	p.Apply(dt.Rename("/C", "D"), dt.Create("", "later", ""))
	p.Sync()
	p.Editor.MoveFile(stays, dt.ID("/B"))
	p.Sync()
	folders := p.Editor.Folders()

	p.Use(testserver.Start(t, server.Config{Database: backup}))
	p.Sync("In Directus: nothing changed.")
	p.CheckFiles(map[string]string{back: dt.ID("/A"), stays: dt.ID("/B")})
	if !maps.Equal(p.Editor.Folders(), folders) {
		t.Errorf("Directus has %q, want %q", dt.Paths(p.Editor.Folders()), dt.Paths(folders))
	}
}

func TestAfterARestoreOfDirectusAResetDeletesNothing(t *testing.T) {
	p, files := withFiles(t, "/A", "/B")
	restore := p.Editor.Backup()
	p.Apply(dt.Merge("/A", "/B"), dt.Create(dt.ID("/later"), "later", ""), dt.File("/later", fileOf("/B")))
	p.Sync()

	restore()
	reset(t, p)
	p.Sync()
	p.CheckPaths("/A", "/B", "/later")
	p.CheckFiles(files)
}

// oldStateFile is what the last release wrote once it had merged /A, the default upload folder, into /B.
const oldStateFile = `{"format":1,"tenant":%q,"revision":%d,"first_pass_done":true,` +
	`"folders":{%[4]q:{"name":"B"},%[5]q:{"name":"C"}},` +
	`"merges":{%[3]q:{"files":[%[6]q,%[7]q],"was_default_folder":true,"in":[%[4]q]}}}`

func TestAStateFileIsTakenOverWithItsMerges(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	for _, undoFirst := range []bool{false, true} {
		p := dt.NewPair(t, folderd, newDirectus(t, -1))
		a, b, c := dt.ID("/A"), dt.ID("/B"), dt.ID("/C")
		p.Apply(dt.Create(a, "A", ""), dt.Create(b, "B", ""), dt.Create(c, "C", ""))
		merge := p.Apply(dt.Merge("/A", "/B"))
		holds := []*folderv1.FolderHold{{Folder: a, Holder: "directus", Count: 3, FollowsMerges: true},
			{Folder: c, Holder: "directus", Count: 1}}
		if _, err := p.Agent.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: holds}); err != nil {
			t.Fatal(err)
		}
		p.Seed("/B")
		merged, own, refiled := p.Editor.Upload(b), p.Editor.Upload(b), p.Editor.Upload("")
		p.Editor.SetDefaultFolder(b)
		p.Config.StateFile = filepath.Join(t.TempDir(), "state.json")
		write := func(tenant string, revision int) {
			content := fmt.Sprintf(oldStateFile, tenant, revision, a, b, c, merged, refiled)
			if err := os.WriteFile(p.Config.StateFile, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write("another", 3)
		p.Fails("belongs to the tenant")
		write(p.Tenant, 99)
		p.Fails("its database is another one or was restored")
		write(p.Tenant, 3)

		if undoFirst {
			p.Undo(merge)
		}
		p.Sync("is now in folderd's database", `In folderd: deleted "/C"`)
		if !undoFirst {
			p.Undo(merge)
		}
		write("another", 3)
		p.Restart()
		p.Sync()
		p.CheckPaths("/A", "/B")
		p.CheckFiles(map[string]string{merged: a, own: b, refiled: ""})
		if got := p.Editor.DefaultFolder(); got != a {
			t.Errorf("the default upload folder is %s, want %s", got, a)
		}
	}
}

func TestAFileThatIsNoStateIsRefused(t *testing.T) {
	p := dt.NewPair(t, testserver.Start(t, server.Config{}), newDirectus(t, -1))
	p.Config.StateFile = filepath.Join(t.TempDir(), "state.json")
	for _, content := range []string{`{"format":1,"fol`, `{"name":"a package"}`} {
		if err := os.WriteFile(p.Config.StateFile, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		p.Fails("is not a state file of this sync, or is damaged")
	}
}

// The old program adopts a site and makes two merges, of which the second has yet to be synced.
func takeoverFromTheLastRelease(t *testing.T) {
	program := os.Getenv("FOLDERD_TEST_LAST_RELEASE")
	if program == "" {
		t.Skip("set FOLDERD_TEST_LAST_RELEASE to the last release's program, as scripts/soak does")
	}
	p := dt.NewPair(t, testserver.Start(t, server.Config{}), newDirectus(t, -1))
	p.Seed("/A", "/A/x", "/B", "/B/x", "/C", "/D", "/gone")
	for _, path := range []string{"/A", "/A/x", "/B", "/B/x", "/C"} {
		p.Editor.UploadAs(fileOf(path), dt.ID(path))
	}
	p.Editor.SetDefaultFolder(dt.ID("/A"))
	files := p.Editor.Files()

	database := testdb.SQLite(t)
	p.Config.StateFile = filepath.Join(t.TempDir(), "state.json")
	old := func(input string, args ...string) {
		t.Helper()
		cmd := exec.Command(program, append(args, "--database", database, "--tenant", p.Tenant)...)
		cmd.Stdin = strings.NewReader(input)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
	pass := []string{"sync", "directus", "--state", p.Config.StateFile,
		"--directus-url", p.Editor.URL, "--directus-token", dt.AdminToken}
	old("", pass...)
	old(`{"steps": [{"action": "merge", "from": "/A", "to": "/B"}]}`, "apply", "-")
	old("", pass...)
	old(`{"steps": [{"action": "merge", "from": "/C", "to": "/D"}]}`, "apply", "-")
	p.Editor.Delete(dt.ID("/gone"))

	folderd := testserver.Start(t, server.Config{Database: database})
	p.Use(folderd)
	p.Sync("is now in folderd's database", `In folderd: deleted "/gone"`, `In Directus: merged "/C" into "/D"`)
	p.CheckPaths("/B", "/B/x", "/D")
	history, err := p.Agent.ListChanges(t.Context(), &folderv1.ListChangesRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range history.GetChanges() {
		if change.GetCounts().GetMerged() > 0 {
			p.Undo(change.GetId())
		}
	}
	p.Sync()
	p.CheckPaths("/A", "/A/x", "/B", "/B/x", "/C", "/D")
	p.CheckFiles(files)
	if got := p.Editor.DefaultFolder(); got != dt.ID("/A") {
		t.Errorf("the default upload folder is %s, want that of /A", got)
	}
	folderd.CheckSound(t, p.Tenant)
}
