package live

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

var seeds = flag.Uint64("seeds", 2, "how many sites with random permissions are tried")

// unmirrored stands in place of a cap on pages for a test that needs more of Directus than the stand-in has.
const unmirrored = 0

// The requests of most of these tests also go to the stand-in, which must answer as Directus does.
func TestWithRealDirectus(t *testing.T) {
	installation := dt.Install(t)
	folderd := testserver.Start(t, server.Config{})
	run := func(t *testing.T, directus dt.Directus, limitMax int, name string, scenario func(*testing.T, *dt.Pair)) {
		t.Run(name, func(t *testing.T) {
			directus = directus.Emptied(t)
			if limitMax != unmirrored {
				directus = dt.Mirror(t, directus, limitMax)
			}
			scenario(t, dt.NewPair(t, folderd, directus))
		})
	}
	t.Run("as shipped", func(t *testing.T) {
		directus := installation.Start(t)
		directus.Call(http.MethodPost, "/users", dt.Object{"email": "editor@example.com", "token": dt.UserToken}, nil)
		run(t, directus, -1, "a first pass", firstPass(120))
		run(t, directus, -1, "a tidy-up and its undo", tidyUpAndUndo)
		run(t, directus, -1, "an editor's changes", editorsChanges)
		run(t, directus, -1, "an upload into a deleted folder", uploadIntoDeletedFolder)
		run(t, directus, -1, "opposite moves", oppositeMoves)
		run(t, directus, -1, "an editor overtakes the pass", editorOvertakesThePass)
		run(t, directus, -1, "names that filters misread", awkwardNames)
		run(t, directus, -1, "cycles and blank names", cyclesAndBlankNames)
		run(t, directus, -1, "tokens that are not an admin's", otherTokens)
		run(t, directus, unmirrored, "files race a delete", filesRaceTheDelete)
		run(t, directus, unmirrored, "a flow refuses one file", aFlowRefusesOneFile)
		t.Run("random permissions", func(t *testing.T) {
			var allSeen, allUnattended int
			for seed := range *seeds {
				run(t, directus, unmirrored, fmt.Sprint("seed ", seed), func(t *testing.T, p *dt.Pair) {
					seen, unattended := noAccessChangesUnseen(t, folderd, p, seed)
					allSeen, allUnattended = allSeen+seen, allUnattended+unattended
				})
			}
			t.Logf("%d changes of access, and %d writes without approval", allSeen, allUnattended)
			if allSeen == 0 || allUnattended == 0 {
				t.Error("the test needs some of each to show anything")
			}
		})
		run(t, directus, unmirrored, "named folders stay", namedFoldersStay)
	})
	t.Run("with capped pages and batches, and a cache", func(t *testing.T) {
		dt.SkipUnlessSoaking(t)
		directus := installation.Start(t, "QUERY_LIMIT_MAX=7", "CACHE_ENABLED=true", "CACHE_SKIP_ALLOWED=true",
			"MAX_BATCH_MUTATION=5")
		run(t, directus, 7, "a first pass", firstPass(20))
		run(t, directus, unmirrored, "a tidy-up and its undo", tidyUpAndUndo)
	})
}

func firstPass(folders int) func(*testing.T, *dt.Pair) {
	return func(_ *testing.T, p *dt.Pair) {
		paths := []string{"/Clients"}
		for i := range folders {
			paths = append(paths, fmt.Sprint("/Clients/", i))
		}
		p.Seed(paths...)
		for _, path := range paths[1:] {
			p.Editor.Upload(dt.ID(path))
		}
		p.Apply(dt.Create("", "Only in folderd", ""))
		p.Sync(fmt.Sprintf("In folderd: %d created, %d files listed. In Directus: 1 created.", folders+1, folders))
	}
}

func tidyUpAndUndo(t *testing.T, p *dt.Pair) {
	paths := []string{"/Clients", "/Clients/Acme", "/old", "/old/acme", "/old/Birch", "/Logos", "/tmp", "/tmp/deep"}
	for i := range 9 {
		paths = append(paths, fmt.Sprint("/tmp/deep/", i))
	}
	p.Seed(paths...)
	files := map[string]string{}
	for path, count := range map[string]int{"/Clients/Acme": 2, "/old": 1, "/old/acme": 9, "/old/Birch": 1,
		"/Logos": 1} {
		for range count {
			files[p.Editor.Upload(dt.ID(path))] = dt.ID(path)
		}
	}
	p.Sync()
	before := p.Editor.Folders()

	change := p.Apply(dt.Create("", "Brand", ""), dt.Move("/Logos", "/Brand"), dt.Rename("/old/Birch", "Birch Ltd"),
		dt.Merge("/old", "/Clients"), dt.Delete("/tmp"))
	p.Sync(`In Directus: merged "/old/acme" into "/Clients/Acme"`, `moved 9 files to "/Clients/Acme"`,
		"In Directus: 1 created, 2 moved, 2 merged, 11 deleted, 10 files moved.")
	p.CheckPaths("/Brand", "/Brand/Logos", "/Clients", "/Clients/Acme", "/Clients/Birch Ltd")
	merged := maps.Clone(files)
	for file, folder := range merged {
		if survivor, ok := map[string]string{dt.ID("/old"): dt.ID("/Clients"),
			dt.ID("/old/acme"): dt.ID("/Clients/Acme")}[folder]; ok {
			merged[file] = survivor
		}
	}
	p.CheckFiles(merged)

	p.Undo(change)
	p.Sync()
	p.CheckFiles(files)
	if after := p.Editor.Folders(); !maps.Equal(after, before) {
		t.Errorf("after the undo Directus has %q", dt.Paths(after))
	}
}

func editorsChanges(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/A/x", "/B", "/C", "/C/y")
	file := p.Editor.Upload(dt.ID("/C/y"))
	p.Sync()

	p.Seed("/B/new")
	p.Editor.Rename(dt.ID("/A"), "Ä/1")
	p.Editor.Move(dt.ID("/A/x"), dt.ID("/B/new"))
	p.Editor.MoveFile(file, dt.ID("/B"))
	p.Editor.Delete(dt.ID("/C"), dt.ID("/C/y"))
	p.Sync(`In folderd: moved "/A/x" to "/B/new/x"`,
		"In folderd: 1 created, 1 renamed, 1 moved, 2 deleted, 1 file listed. In Directus: nothing changed.")
	p.CheckPaths("/B", "/B/new", "/B/new/x", "/Ä/1")
}

func uploadIntoDeletedFolder(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/A/early", "/B", "/B/late", "/B/empty", "/C", "/D")
	p.Sync()

	p.Apply(dt.Delete("/A"), dt.Delete("/B"), dt.Delete("/C"), dt.Delete("/D"))
	p.Editor.Upload(dt.ID("/A/early"))
	// These come after the pass has read Directus, so only the delete's own query can spare them.
	p.Before("DELETE /folders", func() {
		p.Editor.Upload(dt.ID("/B/late"))
		p.Editor.SetDefaultFolder(dt.ID("/C"))
		p.Seed("/D/child")
	})
	p.Sync(`"/A/early" was deleted in folderd, but has files`, `"/B/late" was deleted in folderd, but has files`,
		`"/C" was deleted in folderd, but is in use`)
	p.CheckPaths("/A", "/A/early", "/B", "/B/late", "/C", "/D", "/D/child")
}

func oppositeMoves(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/B")
	p.Sync()
	p.Apply(dt.Move("/A", "/B"))
	p.Editor.Move(dt.ID("/B"), dt.ID("/A"))
	p.Sync(`Conflict: "/B/A" in folderd would make a cycle with the moves in Directus, ` +
		`which has it at "/A"; Directus wins`)
	p.CheckPaths("/A", "/A/B")
}

func editorOvertakesThePass(_ *testing.T, p *dt.Pair) {
	p.Seed("/A", "/B", "/C", "/D")
	p.Sync()

	p.Apply(dt.Rename("/A", "by the agent"))
	p.Before("PATCH /folders", func() { p.Editor.Rename(dt.ID("/A"), "by the editor") })
	p.Sync(`Conflict: "/by the agent" in folderd is "/by the editor" in Directus; Directus wins`)

	p.Apply(dt.Move("/B", "/C"))
	p.Before("PATCH /folders", func() { p.Editor.Move(dt.ID("/B"), dt.ID("/D")) })
	p.Sync(`Conflict: "/C/B" in folderd is "/D/B" in Directus`)

	p.Apply(dt.Create("", "new", "/C"))
	p.Before("POST /folders", func() { p.Editor.Delete(dt.ID("/C")) })
	p.Sync(`so it moves up to "/new"`)
	p.CheckPaths("/D", "/D/B", "/by the editor", "/new")
}

func awkwardNames(_ *testing.T, p *dt.Pair) {
	names := []string{"null", "true", "$NOW", "$CURRENT_USER", "2024", " a,b ", `"'\%_<&>`, strings.Repeat("📁", 255)}
	var want []string
	for i, name := range names {
		p.Apply(dt.Create(dt.ID(name), name, ""))
		want = append(want, fmt.Sprint("/", i))
	}
	p.Sync()
	for i, name := range names {
		p.Apply(dt.Rename(dt.ID(name), fmt.Sprint(i)))
	}
	p.Sync()
	p.CheckPaths(want...)
}

func cyclesAndBlankNames(t *testing.T, p *dt.Pair) {
	p.Seed("/A", "/A/B", "/C")
	p.Sync()
	p.Editor.Move(dt.ID("/A"), dt.ID("/A/B"))
	p.Editor.Rename(dt.ID("/C"), " ")
	p.Pass("is part of a cycle", "has a name that is blank")
	p.CheckIdle()
	if local := p.Folders(); !slices.Equal(dt.Paths(local), []string{"/A", "/A/B", "/C"}) {
		t.Errorf("folderd has %q", dt.Paths(local))
	}
}

func otherTokens(_ *testing.T, p *dt.Pair) {
	p.Seed("/A")
	p.Sync()
	p.Config.DirectusToken = dt.Token(dt.UserToken)
	p.Restart()
	p.Fails("the Directus token is not an admin's")
	p.Config.DirectusToken = dt.Token("a-token-that-nobody-has")
	p.Restart()
	p.Fails("check the Directus token")
}
