package directussync_test

import (
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const tookBack = "The sync took back"

func publish(p *dt.Pair, path string) {
	p.Editor.Permit("Visitors of "+path, dt.InOrJustBelow(dt.ID(path)))
}

// checkUnchanged returns a function that checks that Directus has its folders and files where it has them now.
func checkUnchanged(p *dt.Pair) func() {
	folders, files := p.Editor.Folders(), p.Editor.Files()
	return func() {
		p.T.Helper()
		p.CheckFiles(files)
		if now := p.Editor.Folders(); !maps.Equal(now, folders) {
			p.T.Errorf("Directus has %q, want %q", dt.Paths(now), dt.Paths(folders))
		}
	}
}

func TestAChangeThatANewPermissionCoversIsTakenBack(t *testing.T) {
	for name, steps := range map[string][]*folderv1.Step{
		"a filing":              {dt.File("/Public", fileOf("/HR/Pay"))},
		"a filing and a delete": {dt.File("/Public", fileOf("/HR/Pay")), dt.Delete("/HR/Pay")},
		"a filing out of it":    {dt.File("/", fileOf("/Public"))},
		"a move":                {dt.Move("/HR", "/Public")},
		"a merge":               {dt.Merge("/HR", "/Public")},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := withFiles(t, "/HR", "/HR/Pay", "/Public")
			check := checkUnchanged(p)
			change := p.Apply(steps...)
			publish(p, "/Public")
			p.Sync(tookBack)
			check()
			p.CheckDelivery(change, reached, tookBack, "Visitors of /Public")

			p.Apply(steps...)
			if printed := p.Sync(); strings.Contains(printed, tookBack) {
				t.Errorf("made again, the change did not reach Directus\n%s", printed)
			}
		})
	}
}

func TestANewPermissionLeavesOtherChangesAlone(t *testing.T) {
	p, _ := withFiles(t, "/A", "/B", "/Public", "/Public/x")
	p.Apply(dt.Merge("/A", "/B"), dt.Move("/Public", "/B"), dt.Rename("/B/Public/x", "y"))
	publish(p, "/Public")
	p.Sync()
	p.CheckPaths("/B", "/B/Public", "/B/Public/y")
}

func TestANewPermissionByNameCoversRenames(t *testing.T) {
	p, _ := withFiles(t, "/HR")
	p.Apply(dt.Rename("/HR", "Public"))
	p.Editor.Permit("Visitors", dt.Object{"folder": dt.Object{"name": dt.Object{"_eq": "Public"}}})
	p.Sync(tookBack)
	p.CheckPaths("/HR")
	p.Apply(dt.Rename("/HR", "People"))
	p.Sync()
	p.CheckPaths("/People")
}

func TestAFolderWithTheIDThatAPermissionNamesGetsNoFilesUnseen(t *testing.T) {
	p, files := withFiles(t, "/HR")
	publish(p, "/gone")
	p.Sync()
	p.Apply(dt.Create(dt.ID("/gone"), "harmless", ""), dt.File("/harmless", fileOf("/HR")))
	p.Sync(tookBack)
	p.CheckFiles(files)
}

func TestAChangeJustBeforeTheHoldIsSetIsTakenBack(t *testing.T) {
	p, files := withFiles(t, "/HR", "/Public")
	publish(p, "/Public")
	p.Before("SetHolds", func() { p.Apply(dt.File("/Public", fileOf("/HR"))) })
	p.Sync(tookBack)
	p.CheckFiles(files)
}

func TestAFilingIntoAFolderThatAnEditorHasJustPublishedIsTakenBack(t *testing.T) {
	for _, call := range []string{"GetSync", "Apply"} {
		p, files := withFiles(t, "/HR", "/Drafts", "/Public")
		publish(p, "/Public")
		p.Sync()
		p.Editor.Move(dt.ID("/Drafts"), dt.ID("/Public"))
		p.Before(call, func() { p.Apply(dt.File("/Drafts", fileOf("/HR"))) })
		p.Sync(tookBack)
		p.CheckPaths("/HR", "/Public", "/Public/Drafts")
		p.CheckFiles(files)
	}
}

// The move alone was in order, but only because the file was to leave first.
func TestWhatCountsOnAChangeIsTakenBackWithIt(t *testing.T) {
	for _, killedAt := range []string{"", "RemoveFiles", "PutFiles", "Apply"} {
		p, _ := withFiles(t, "/HR", "/Public", "/Safe")
		publish(p, "/Public")
		p.Sync()
		check := checkUnchanged(p)
		p.Apply(dt.File("/Safe", fileOf("/HR")), dt.Move("/HR", "/Public"))
		publish(p, "/Safe")
		var killed atomic.Bool
		p.SetHook(func(call string, forward func()) bool {
			if !killed.Load() {
				forward()
			}
			killed.CompareAndSwap(false, call == killedAt)
			return !killed.Load()
		})
		if _, err := p.Try(); (err != nil) != (killedAt != "") {
			t.Errorf("with a kill at %q, the pass gave %v", killedAt, err)
		}
		p.SetHook(nil)
		p.Restart()
		p.Sync()
		check()
	}
}
