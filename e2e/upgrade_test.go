//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testrelease"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// runFirstRelease runs a command of the first release, and returns its output.
func runFirstRelease(t *testing.T, database string, args ...string) string {
	t.Helper()
	cmd := command(t, nil, append(args, "--database", database)...)
	cmd.Path = testrelease.Binary(t)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// oddNames are names that the first release took, and whose derived keys differ from the name.
var oddNames = []string{" Straße ", "Bob’s – files", "e\u0301te\u0301", "\u200b", "..", "a/b", "Twin", "Twin", "twin", strings.Repeat("漢", 255), `"version":99,`}

// everything reads each folder with all that the first release could say about it.
func everything(t *testing.T, c client) tree {
	t.Helper()
	page, err := c.Read(t.Context(), &folderv1.ReadRequest{Fields: []string{"*", "path", "depth", "child_count", "holds"}, Limit: new(int32(-1))})
	check(t, err)
	folders := tree{}
	for _, f := range page.GetFolders() {
		folders[f.GetId()] = f
	}
	return folders
}

// The first release writes the database, and is still running when it is migrated.
func TestUpgradeFromTheFirstRelease(t *testing.T) {
	testdb.Each(t, func(t *testing.T, database string) {
		tokens := map[string]string{
			"admin":  runFirstRelease(t, database, "token", "create", "--user", "admin", "--admin"),
			"editor": runFirstRelease(t, database, "token", "create", "--user", "editor"),
			"random": runFirstRelease(t, database, "token", "create", "--user", "admin", "--admin", "--tenant", "random"),
		}
		cmd := command(t, nil, "serve", "--database", database)
		cmd.Path = testrelease.Binary(t)
		old := start(t, cmd).listen(t)
		l := startLoad(t, tokens["random"], withoutFaults, old.url)
		l.awaitMore(100, "OK")
		l.finish()
		deletion := writeAwkwardTree(t, connectTo(t, old.url, tokens["admin"]))
		runFirstRelease(t, database, "grant", "add", "--user", "editor", "--actions", "read", "--folder", "/odd")
		runFirstRelease(t, database, "hide", "add", "--user", "editor", "--field", "description")
		before := map[string]tree{}
		for user, token := range tokens {
			before[user] = everything(t, connectTo(t, old.url, token))
		}

		upgraded := serve(t, database)
		checkCannotWrite(t, old, tokens["admin"])
		for user, token := range tokens {
			after := everything(t, connectTo(t, upgraded.url, token))
			if len(after) == 0 || !maps.EqualFunc(before[user], after, func(a, b *folderv1.Folder) bool { return proto.Equal(a, b) }) {
				t.Errorf("%s read %d folders before the upgrade, and %d others after it", user, len(before[user]), len(after))
			}
		}
		audit(t, connectTo(t, upgraded.url, tokens["random"]))
		checkCarriesOn(t, connectTo(t, upgraded.url, tokens["admin"]), deletion)
		audit(t, connectTo(t, upgraded.url, tokens["admin"]))

		late := command(t, nil, "migrate", "--database", database)
		late.Path = testrelease.Binary(t)
		if out, err := late.CombinedOutput(); err == nil || !strings.Contains(string(out), "from a newer folderd") {
			t.Errorf("the first release, started after the upgrade: %v: %s", err, out)
		}
	})
}

// writeAwkwardTree returns the change that deleted /gone, which by then had reached version 3.
func writeAwkwardTree(t *testing.T, c client) (deletion string) {
	ctx := t.Context()
	// This is more than the migration takes at once.
	check(t, importFolders(t, c, 2100, func(i int) *folderv1.ImportEntry { return &folderv1.ImportEntry{Path: fmt.Sprint("/wide/item ", i)} }))
	folders := []*folderv1.NewFolder{{Path: "/odd"}, {Path: "/gone/child"}, {Path: "/back"}, {Path: "/held"}}
	for _, name := range oddNames {
		folders = append(folders, &folderv1.NewFolder{Name: name, Parent: "/odd", Description: "Café " + name, Tags: []string{"Ü"}})
	}
	for _, f := range folders {
		_, err := c.Create(ctx, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{f}})
		check(t, err)
	}
	for _, description := range []string{"second", "third"} {
		_, err := c.Update(ctx, &folderv1.UpdateRequest{Keys: &folderv1.Keys{Values: []string{"/gone"}}, Patch: &folderv1.Patch{Description: &description}})
		check(t, err)
	}
	_, err := c.SetHolds(ctx, &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/held", Holder: "files", Count: 7}}})
	check(t, err)
	_, err = create(ctx, c, "with a request id")
	check(t, err)
	undone, err := c.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/back"}})
	check(t, err)
	_, err = c.Undo(ctx, &folderv1.UndoRequest{Change: undone.GetOutcome().GetChange()})
	check(t, err)
	deleted, err := c.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/gone"}, Recursive: true})
	check(t, err)
	return deleted.GetOutcome().GetChange()
}

// checkCannotWrite tries each kind of write, since the first release would not keep what format 2 derives.
func checkCannotWrite(t *testing.T, old *process, token string) {
	c, back := connectTo(t, old.url, token), &folderv1.Keys{Values: []string{"/back"}}
	for name, w := range map[string]write{
		"create": call(client.Create, &folderv1.CreateRequest{Folders: []*folderv1.NewFolder{{Name: "late"}}}),
		"rename": call(client.Update, &folderv1.UpdateRequest{Keys: back, Patch: &folderv1.Patch{Name: new("late")}}),
		"move":   call(client.Update, &folderv1.UpdateRequest{Keys: back, Patch: &folderv1.Patch{Parent: new("/odd")}}),
		"delete": call(client.Delete, &folderv1.DeleteRequest{Ids: back.GetValues()}),
	} {
		if _, err := w(t.Context(), c); err == nil {
			t.Errorf("the first release could still %s", name)
		}
	}
	if _, err := c.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: "/back", Holder: "files", Count: 1}}}); err == nil {
		t.Error("the first release could still set a hold")
	}
	if status := old.status("/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("its /readyz gives %d", status)
	}
}

// checkCarriesOn uses what the first release stored, and what the migration derived from it.
func checkCarriesOn(t *testing.T, c client, deletion string) {
	ctx := t.Context()
	read := func(request *folderv1.ReadRequest) []*folderv1.Folder {
		t.Helper()
		page, err := c.Read(ctx, request)
		check(t, err)
		return page.GetFolders()
	}
	at := func(path string) []*folderv1.Folder {
		t.Helper()
		return read(&folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{path}}})
	}
	if found := at("/odd/bob's - files"); len(found) != 1 {
		t.Errorf("a loosely typed path finds %v", found)
	}
	if found := read(&folderv1.ReadRequest{Search: "item 2099"}); len(found) != 1 {
		t.Errorf("a search finds %v", found)
	}
	if again, err := create(ctx, c, "with a request id"); err != nil || !again.GetOutcome().GetReplayed() {
		t.Errorf("a retry from before the upgrade: %v, %v", again, err)
	}
	if _, err := c.Delete(ctx, &folderv1.DeleteRequest{Ids: []string{"/held"}}); codeOf(err) != "IN_USE" {
		t.Errorf("deleting a held folder: %v", err)
	}
	_, err := c.Undo(ctx, &folderv1.UndoRequest{Change: deletion})
	check(t, err)
	if found := at("/gone"); len(found) != 1 || found[0].GetVersion() <= 3 || len(at("/gone/child")) != 1 {
		t.Errorf("the undo of an old delete brought back %v", found)
	}
}
