package main

import (
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestFilingsAreShownAsText(t *testing.T) {
	service := testserver.Start(t, server.Config{})
	admin := service.Admin(t, "default")
	s := withTree(shell{T: t, suffix: []string{"--url", service.URL, "--token", admin.Token}}, "/Site\n")
	reports := []*folderv1.FileReport{{Id: "1", Name: "a/b\n\x1b[2J"}, {Id: "2"}}
	if _, err := admin.PutFiles(t.Context(), &folderv1.PutFilesRequest{Holder: "drive", Files: reports}); err != nil {
		t.Fatal(err)
	}
	hold := &folderv1.FolderHold{Folder: "/Site", Holder: "cms", Count: 1, Note: "Public", DecidesAccess: new(uint32(0))}
	if _, err := admin.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{hold}}); err != nil {
		t.Fatal(err)
	}
	const plan = `[{"action": "file", "keys": ["1", "2"], "to": "/Site"}]`
	contains(t, s.piping(plan).ok("apply", "-", "--dry-run"),
		"2 filed", `~ /a\/b\u000a\u001b[2J -> /Site/a\/b\u000a\u001b[2J (the file "1" of "drive")`,
		`~ / -> /Site/ (the file "2" of "drive")`, `enters the reach of the hold of "cms" ("Public")`, "--confirm")
	s.piping(plan).ok("apply", "-")
	contains(t, s.ok("history", "--limit", "1"), "2 filed",
		`~ /a\/b\u000a\u001b[2J -> /Site/a\/b\u000a\u001b[2J (the file "1" of "drive")`, `~ / -> /Site/ (the file "2" of "drive")`)
	contains(t, s.fails("hide", "add", "--user", "ann", "--field", "size"), "description")
}
