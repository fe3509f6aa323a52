package directussync_test

import (
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/server"
)

// withFiles returns a synced pair with one file in each folder, and the folder of each file.
func withFiles(t *testing.T, paths ...string) (*dt.Pair, map[string]string) {
	t.Helper()
	p := synced(t, server.Config{}, paths...)
	for _, path := range paths {
		p.Editor.UploadAs(fileOf(path), dt.ID(path))
	}
	p.Sync()
	return p, p.Editor.Files()
}

func fileOf(path string) string { return dt.ID(path + "/file") }

func TestAChainOfMergesIsUndoneStepByStep(t *testing.T) {
	for name, syncBetween := range map[string]bool{"synced one by one": true, "synced together": false} {
		t.Run(name, func(t *testing.T) {
			p, files := withFiles(t, "/A", "/B", "/C")
			first := p.Apply(dt.Merge("/A", "/B"))
			if syncBetween {
				p.Sync()
			}
			second := p.Apply(dt.Merge("/B", "/C"))
			p.Sync()
			p.CheckPaths("/C")

			p.Undo(second)
			p.Sync()
			p.CheckFiles(map[string]string{fileOf("/A"): dt.ID("/B"), fileOf("/B"): dt.ID("/B"),
				fileOf("/C"): dt.ID("/C")})
			p.Undo(first)
			p.Sync()
			p.CheckFiles(files)
		})
	}
}

func TestUndoingAMergeMovesBackOnlyWhatIsStillInTheSurvivor(t *testing.T) {
	p, files := withFiles(t, "/A", "/B", "/C")
	refiled := p.Editor.Upload(dt.ID("/A"))
	change := p.Apply(dt.Merge("/A", "/B"))
	p.Sync()
	p.Editor.MoveFile(refiled, dt.ID("/C"))
	files[refiled], files[p.Editor.Upload(dt.ID("/B"))] = dt.ID("/C"), dt.ID("/B")
	p.Undo(change)
	p.Sync(`moved 1 file to "/A"`)
	p.CheckFiles(files)
}

// The undo deletes the survivor, which it could not if the moved files were held there.
func TestAMergeIntoANewFolderCanBeUndone(t *testing.T) {
	p, files := withFiles(t, "/A", "/B")
	change := p.Apply(dt.Create("", "Both", ""), dt.Merge("/A", "/Both"), dt.Merge("/B", "/Both"))
	p.Sync()
	p.Editor.Upload(p.Editor.Files()[fileOf("/A")])
	p.Sync()
	for file := range p.Editor.Files() {
		if files[file] == "" {
			p.Editor.DeleteFiles(file)
		}
	}
	p.Sync()
	p.Undo(change)
	p.Sync()
	p.CheckPaths("/A", "/B")
	p.CheckFiles(files)
}

func TestAnUploadDuringAMergeFollowsIt(t *testing.T) {
	p, files := withFiles(t, "/A", "/B")
	change := p.Apply(dt.Merge("/A", "/B"))
	p.Before("DELETE /folders", func() { p.Editor.UploadAs(fileOf("/late"), dt.ID("/A")) })
	p.Sync("2 files moved")
	p.CheckPaths("/B")
	p.Undo(change)
	p.Sync()
	files[fileOf("/late")] = dt.ID("/A")
	p.CheckFiles(files)
}

func TestAnUploadIntoAFolderWhoseSurvivorWasDeleted(t *testing.T) {
	p := synced(t, server.Config{}, "/A", "/B", "/C")
	p.Apply(dt.Merge("/A", "/B"))
	p.Apply(dt.Merge("/B", "/C"))
	p.Apply(dt.Delete("/C"))
	file := p.Editor.Upload(dt.ID("/A"))
	p.Sync("comes back")
	if p.Editor.Files()[file] == "" {
		t.Error("the file has no folder")
	}
}
