package directussync_test

import (
	"net/http"
	"strings"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestFilingsReachDirectusAndCanBeUndone(t *testing.T) {
	p, files := withFiles(t, "/A", "/B")
	loose := p.Editor.Upload("")
	files[loose] = ""
	p.Sync()
	change := p.Apply(dt.File("/New", loose, fileOf("/A")), dt.File("/", fileOf("/B")), dt.Delete("/A"))
	p.CheckDelivery(change, waiting)
	p.Sync(`moved 2 files to "/New"`, `moved 1 file to "/"`, `deleted "/A"`)
	p.CheckDelivery(change, reached)
	p.CheckPaths("/B", "/New")
	p.Undo(change)
	p.Sync()
	p.CheckPaths("/A", "/B")
	p.CheckFiles(files)
}

func TestAnEditorsMoveOfAFileWins(t *testing.T) {
	p, files := withFiles(t, "/A", "/B", "/C")
	p.Apply(dt.File("/B", fileOf("/A"), fileOf("/C")))
	p.Editor.MoveFile(fileOf("/A"), dt.ID("/C"))
	p.Before("PATCH /files", func() {
		p.Seed("/new")
		p.Editor.MoveFile(fileOf("/C"), dt.ID("/new"))
	})
	p.Sync()
	files[fileOf("/A")], files[fileOf("/C")] = dt.ID("/C"), dt.ID("/new")
	p.CheckFiles(files)
}

func TestAFileThatAnEditorMovesIntoADeletedFolderStaysThere(t *testing.T) {
	for _, call := range []string{"GET /folders", "PutFiles"} {
		p, _ := withFiles(t, "/A")
		p.Seed("/B")
		p.Sync()
		p.Editor.MoveFile(fileOf("/A"), dt.ID("/B"))
		p.Before(call, func() { p.Apply(dt.Delete("/B")) })
		p.Sync("comes back")
		p.CheckFiles(map[string]string{fileOf("/A"): dt.ID("/B")})
	}
}

func TestOneStuckFileHoldsUpOnlyWhatDependsOnIt(t *testing.T) {
	p, files := withFiles(t, "/HR", "/Old", "/Other", "/Public", "/Safe")
	other := p.Editor.Upload(dt.ID("/Old"))
	p.Sync()
	p.Editor.Refuse(fileOf("/HR"), fileOf("/Old"))
	publish := p.Apply(dt.File("/Safe", fileOf("/HR")), dt.Move("/HR", "/Public"))
	merge := p.Apply(dt.Merge("/Old", "/Safe"))
	rename := p.Apply(dt.Rename("/Other", "Renamed"))
	for range 2 {
		p.Pass(`Stuck: the folder "/HR" cannot be moved to "/Public"`, "4 stuck.")
		p.CheckPaths("/HR", "/Old", "/Public", "/Renamed", "/Safe")
		files[other] = dt.ID("/Safe")
		p.CheckFiles(files)
		p.CheckDelivery(publish, stuck, fileOf("/HR"), `in "/HR" cannot be moved to "/Safe"`, "404")
		p.CheckDelivery(merge, stuck, fileOf("/Old"))
		p.CheckDelivery(rename, reached)
	}
	p.Editor.Refuse()
	p.Sync()
	p.CheckPaths("/Public", "/Public/HR", "/Renamed", "/Safe")
	p.CheckDelivery(publish, reached)
	p.CheckDelivery(merge, reached)
}

func TestOneStuckFolderHoldsUpOnlyWhatDependsOnIt(t *testing.T) {
	p := synced(t, server.Config{}, "/A", "/B", "/B/x", "/B/y", "/C", "/D")
	p.Editor.Refuse(dt.ID("/new"), dt.ID("/B/x"), dt.ID("/C"))
	p.Apply(dt.Create(dt.ID("/new"), "new", ""), dt.Create("", "below", "/new"), dt.Create("", "fine", ""),
		dt.Move("/A", "/new"),
		dt.Delete("/B"), dt.Move("/C", "/fine"), dt.Move("/D", "/fine"))
	p.Pass("6 stuck.")
	p.CheckPaths("/A", "/B", "/B/x", "/C", "/fine", "/fine/D")
	p.Editor.Refuse()
	p.Sync()
}

// Each of the two files would lie below /Public for a moment if the moves came in one fixed order.
func TestNoFilePassesThroughAFolderThatItWasNotMeantFor(t *testing.T) {
	p, _ := withFiles(t, "/HR", "/Public", "/Public/Old", "/Safe")
	p.Apply(dt.File("/Safe", fileOf("/HR")), dt.Move("/HR", "/Public"), dt.Move("/Public/Old", ""),
		dt.File("/Old", fileOf("/Safe")))
	p.SetHook(func(call string, forward func()) bool {
		forward()
		folders, files := p.Editor.Folders(), p.Editor.Files()
		for _, secret := range []string{fileOf("/HR"), fileOf("/Safe")} {
			if path := dt.PathOf(folders, files[secret]); strings.HasPrefix(path, "/Public") {
				t.Errorf("after %s, a file is in %s", call, path)
			}
		}
		return true
	})
	p.Sync()
}

// The delete by id stands for the second half of Directus's sparing delete.
func TestFilesThatRaceTheDeleteOfTheirFolder(t *testing.T) {
	p, _ := withFiles(t, "/A")
	p.Seed("/B", "/C")
	p.Sync()
	change := p.Apply(dt.Delete("/B"), dt.Delete("/C"))
	p.Before("DELETE /folders", func() {
		p.Editor.MoveFile(fileOf("/A"), dt.ID("/B"))
		p.Editor.UploadAs(fileOf("/C"), dt.ID("/C"))
		p.Editor.Delete(dt.ID("/B"), dt.ID("/C"))
	})
	p.Sync("so it is put back")
	p.CheckFiles(map[string]string{fileOf("/A"): dt.ID("/B"), fileOf("/C"): ""})
	p.CheckDelivery(change, reached, "1 file arrived without a folder", fileOf("/C"))
}

func TestAPermissionBindsAgentsEverywhereWhileAMoveIsSkipped(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	p := dt.NewPair(t, folderd, newDirectus(t, -1))
	p.Seed("/A", "/B", "/Public")
	file := p.Editor.Upload(dt.ID("/A"))
	filter := dt.Object{"folder": dt.Object{"parent": dt.Object{"parent": dt.Object{"_eq": dt.ID("/Public")}}}}
	p.Editor.Permit("Visitors", filter)
	p.Sync()
	agent := folderd.Agent(t, p.Tenant, "assistant", 100)
	fileInto := func(path string) error {
		_, err := agent.Apply(t.Context(), &folderv1.ApplyRequest{Steps: []*folderv1.Step{dt.File(path, file)}})
		return err
	}
	if outside, inside := fileInto("/"), fileInto("/Public/x/y"); outside != nil || !fault.ApprovalRequired.Is(inside) {
		t.Errorf("filing gave %v outside the permission's reach, and %v inside it", outside, inside)
	}
	p.Seed("/Public/ ")
	p.Editor.Move(dt.ID("/B"), dt.ID("/Public/ "))
	p.Pass("is in a folder that was skipped")
	if err := fileInto("/B"); !fault.ApprovalRequired.Is(err) {
		t.Errorf("filing into a folder that Directus has within the reach gave %v", err)
	}
}

func TestWhatDirectusNamesStays(t *testing.T) {
	p := synced(t, server.Config{}, "/A", "/B", "/C", "/D")
	name := func(path string) {
		p.Editor.Call(http.MethodPost, "/flows",
			[]dt.Object{{"id": dt.ID("flow" + path), "name": "Tidy", "options": dt.Object{"in": dt.ID(path)}}}, nil)
	}
	name("/A")
	p.Sync()
	for _, step := range []*folderv1.Step{dt.Delete("/A"), dt.Merge("/A", "/B")} {
		_, err := p.Agent.Apply(t.Context(), &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}})
		if !fault.InUse.Is(err) || !strings.Contains(err.Error(), "Tidy") {
			t.Errorf("got %v, want a refusal that names the flow", err)
		}
	}

	p.Apply(dt.Merge("/C", "/B"))
	name("/C")
	p.Sync(`"/C" was merged in folderd, but is in use`)
	p.Apply(dt.Rename("/B", "E"), dt.Delete("/D"))
	p.Before("PATCH /folders", func() { name("/D") })
	p.Sync(`"/D" was deleted in folderd, but is in use`)
	p.CheckPaths("/A", "/C", "/D", "/E")

	p.Editor.Call(http.MethodDelete, "/flows", []string{dt.ID("flow/A")}, nil)
	p.Sync()
	p.Apply(dt.Delete("/A"))
}
