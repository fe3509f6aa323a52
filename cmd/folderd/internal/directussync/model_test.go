package directussync_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	dt "github.com/folderd/folderd/cmd/folderd/internal/directussync/directustest"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds the random tests try")

// A model makes random changes on both sides. The same seed gives the same changes.
type model struct {
	*dt.Pair
	random  *rand.Rand
	made    int
	changes []string
}

func newModel(t *testing.T, folderd *testserver.Server, seed uint64, limitMax int) *model {
	m := &model{Pair: dt.NewPair(t, folderd, newDirectus(t, limitMax)), random: rand.New(rand.NewPCG(seed, 0))}
	m.Seed("/a", "/a/a", "/a/b", "/b", "/b/a", "/b/a/c", "/c", "/c/d", "/d", "/e")
	for _, path := range []string{"/a", "/a/a", "/b/a", "/b/a", "/d"} {
		m.Editor.UploadAs(m.newID(), dt.ID(path))
	}
	m.Editor.SetDefaultFolder(dt.ID("/b/a/c"))
	m.Pass()
	return m
}

func (m *model) newID() string {
	m.made++
	return dt.ID(fmt.Sprint(m.made))
}

func (m *model) newName() string { return string(rune('a' + m.random.IntN(8))) }

// pick returns a random key, or "" if there is none.
func pick[V any](m *model, from map[string]V) string {
	if len(from) == 0 {
		return ""
	}
	return slices.Sorted(maps.Keys(from))[m.random.IntN(len(from))]
}

func (m *model) agentChanges() {
	folders := m.Folders()
	one, other, file := pick(m, folders), pick(m, folders), pick(m, m.Files())
	steps := []*folderv1.Step{
		dt.Create(m.newID(), m.newName(), other), dt.Create(m.newID(), m.newName(), ""), dt.Rename(one, m.newName()),
		dt.Move(one, other), dt.Move(one, ""), dt.Delete(one), dt.Delete(one), dt.Merge(one, other),
		dt.Merge(one, other),
		dt.File(other, file), dt.File(other, file),
	}
	var outcome *folderv1.Outcome
	var err error
	if choice := m.random.IntN(len(steps) + 2); choice < len(steps) || len(m.changes) == 0 {
		var reply *folderv1.ApplyResponse
		reply, err = m.Agent.Apply(m.T.Context(), &folderv1.ApplyRequest{Steps: steps[choice%len(steps):][:1]})
		outcome = reply.GetOutcome()
	} else {
		var reply *folderv1.UndoResponse
		recent := m.changes[max(0, len(m.changes)-4):]
		reply, err = m.Agent.Undo(m.T.Context(), &folderv1.UndoRequest{Change: recent[m.random.IntN(len(recent))]})
		outcome = reply.GetOutcome()
	}
	// A random change may well break a rule, which is no fault.
	if fault.Internal.Is(err) {
		m.T.Fatal(err)
	}
	if outcome.GetChange() != "" {
		m.changes = append(m.changes, outcome.GetChange())
	}
}

// editorChanges does what Directus's app allows: it makes no cycle, and deletes only what it has emptied.
func (m *model) editorChanges() {
	folders, files := m.Editor.Folders(), m.Editor.Files()
	one, other, file := pick(m, folders), pick(m, folders), pick(m, files)
	isBelow := func(id, ancestor string) bool {
		for steps := 0; id != "" && id != ancestor && steps < len(folders); steps++ {
			id = folders[id].Parent
		}
		return id != ""
	}
	switch choice := m.random.IntN(9); {
	case choice == 0 || one == "":
		m.Editor.Create(dt.Folder{ID: m.newID(), Name: m.newName(), Parent: other})
	case choice == 1:
		m.Editor.Rename(one, m.newName())
	case choice <= 3 && !isBelow(other, one):
		m.Editor.Move(one, other)
	case choice == 4 && file != "":
		m.Editor.MoveFile(file, one)
	case choice == 5 && file != "":
		m.Editor.DeleteFiles(file)
	case choice == 6 && !isBelow(m.Editor.DefaultFolder(), one):
		maps.DeleteFunc(files, func(_, folder string) bool { return !isBelow(folder, one) })
		if len(files) > 0 {
			m.Editor.DeleteFiles(slices.Collect(maps.Keys(files))...)
		}
		m.Editor.Delete(slices.DeleteFunc(slices.Collect(maps.Keys(folders)), func(id string) bool {
			return !isBelow(id, one)
		})...)
	case choice == 7:
		m.Editor.SetDefaultFolder(one)
	default:
		m.Editor.UploadAs(m.newID(), one)
	}
}

func (m *model) bothChange(times int) {
	for range times {
		m.agentChanges()
		m.agentChanges()
		m.editorChanges()
	}
}

// killedPass kills a pass just after one of its writes, counted from 0, has taken effect. A kill at any other
// moment leaves the same behind as one of these. It returns false if the pass ended first.
func (m *model) killedPass(point int) (killed bool) {
	var mu sync.Mutex
	m.SetHook(func(call string, forward func()) bool {
		mu.Lock()
		defer mu.Unlock()
		if killed {
			return false
		}
		forward()
		if dt.IsWrite(call) || call == "SaveSyncState" {
			killed = point == 0
			point--
		}
		return !killed
	})
	printed, err := m.Try()
	m.SetHook(nil)
	mu.Lock()
	defer mu.Unlock()
	if killed {
		m.Restart()
	} else if err != nil {
		m.T.Fatalf("%v\n%s", err, printed)
	}
	m.checkNothingIsLost()
	return killed
}

func (m *model) checkNothingIsLost() {
	m.T.Helper()
	if slices.Contains(slices.Collect(maps.Values(m.Editor.Files())), "") || m.Editor.DefaultFolder() == "" {
		m.T.Fatal("a file has lost its folder, or Directus its default upload folder")
	}
}

// snapshot describes all that Directus has.
func (m *model) snapshot() string {
	return fmt.Sprint(m.Editor.Folders(), m.Editor.Files(), m.Editor.DefaultFolder())
}

// A pass that is killed and then completed must leave exactly what an undisturbed pass leaves.
func TestAPassKilledAtEachOfItsWrites(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	for seed := range *seeds {
		prepare := func(t *testing.T) *model {
			m := newModel(t, folderd, seed, -1)
			merge := m.Apply(dt.Merge("/a", "/b"))
			m.Pass()
			m.Undo(merge)
			m.Apply(dt.Merge("/d", "/e"), dt.File("/c", dt.ID("3")))
			m.bothChange(4)
			return m
		}
		undisturbed := prepare(t)
		undisturbed.Sync()
		want := undisturbed.snapshot()
		for point, killed := 0, true; killed && !t.Failed(); point++ {
			t.Run(fmt.Sprintf("seed %d point %d", seed, point), func(t *testing.T) {
				m := prepare(t)
				killed = m.killedPass(point)
				printed := m.Sync()
				if got := m.snapshot(); got != want {
					t.Errorf("got  %s\nwant %s\n%s", got, want, printed)
				}
			})
		}
	}
}

// Here both sides also change between a kill and the next pass, and between the calls of a pass.
func TestPassesConvergeWhateverHappensMeanwhile(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	for seed := range *seeds * 6 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, folderd, seed, []int{-1, 4}[seed%2])
			for range 8 {
				m.bothChange(2)
				m.killedPass(m.random.IntN(16))
				m.bothChange(1)
				m.passAmidChanges()
				m.checkNothingIsLost()
				m.Sync()
			}
		})
	}
}

func (m *model) passAmidChanges() {
	var mu sync.Mutex
	left := 3
	m.SetHook(func(_ string, forward func()) bool {
		mu.Lock()
		defer mu.Unlock()
		if left > 0 && m.random.IntN(16) == 0 {
			left--
			m.bothChange(1)
		}
		forward()
		return true
	})
	m.Pass()
	m.SetHook(nil)
	mu.Lock() // This orders the hook's use of the model before the test's.
	defer mu.Unlock()
}

// What the sync wrote just before it was killed must not be taken for an editor's work.
func TestAnUndoAfterAKillIsNotOverruled(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	for point, killed := 0, true; killed && !t.Failed(); point++ {
		t.Run(fmt.Sprint("point ", point), func(t *testing.T) {
			m := newModel(t, folderd, 0, -1)
			want := m.snapshot()
			change := m.Apply(dt.Create("", "new", ""), dt.Rename("/d", "x"), dt.Move("/e", "/new"),
				dt.Merge("/a", "/b"), dt.Delete("/c"),
				dt.File("/new", dt.ID("3")))
			killed = m.killedPass(point)
			m.Undo(change)
			printed := m.Sync()
			if got := m.snapshot(); got != want {
				t.Errorf("got  %s\nwant %s\n%s", got, want, printed)
			}
		})
	}
}

// Each permission comes after the agent's changes, so the pass that finds it must leave its reach as it is.
func TestRandomChangesNeverCrossANewPermission(t *testing.T) {
	folderd := testserver.Start(t, server.Config{})
	for seed := range *seeds * 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, folderd, seed, -1)
			for i := range 4 {
				m.bothChange(3)
				named := pick(m, m.Editor.Folders())
				m.Editor.Permit(fmt.Sprint(i), dt.InOrJustBelow(named))
				readable := func() []string {
					folders, files := m.Editor.Folders(), m.Editor.Files()
					maps.DeleteFunc(files, func(_, in string) bool {
						return in != named && folders[in].Parent != named
					})
					return slices.Sorted(maps.Keys(files))
				}
				before := readable()
				m.killedPass(m.random.IntN(8))
				printed := m.Sync()
				if after := readable(); !slices.Equal(before, after) {
					t.Fatalf("the policy could read %v, and can now read %v\n%s", before, after, printed)
				}
			}
		})
	}
}
