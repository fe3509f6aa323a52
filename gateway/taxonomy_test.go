package gateway_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// taxonomy returns the paths in the file that FOLDERD_TEST_TAXONOMY names, Google's product
// taxonomy; or else those of a generated tree with as many folders on each level, and as lopsided.
func taxonomy(t *testing.T) (paths []string) {
	if file := os.Getenv("FOLDERD_TEST_TAXONOMY"); file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				paths = append(paths, folderpath.Join(strings.Split(line, " > ")))
			}
		}
		return paths
	}
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"Garden", "Tools & Parts", "I/O Cards", "Crème Makers", "Men's Shoes", "Outdoor Recreation", "Toys"}
	parents := []string{folderpath.Top}
	for _, size := range []int{21, 220, 1420, 2426, 1351, 331, 26} {
		level := make([]string, size)
		for i := range level {
			skewed := random.Float64() * random.Float64()
			level[i] = folderpath.Child(parents[int(skewed*float64(len(parents)))], fmt.Sprintf("%s %d", words[random.IntN(len(words))], i))
		}
		paths, parents = append(paths, level...), level
	}
	return paths
}

// agent calls tools only as their advertised schemas allow.
type agent struct {
	*world
	tools map[string]definition
}

func (a agent) call(t *testing.T, tool string, arguments row) mcptest.Result {
	t.Helper()
	text := mcptest.JSON(t, arguments)
	fits(t, a.tools[tool].InputSchema, json.RawMessage(text))
	result := a.Call(t, tool, text)
	switch result.Code {
	case "":
		if a.tools[tool].OutputSchema != nil {
			fits(t, a.tools[tool].OutputSchema, result.Structured)
		}
	case "CONFIRMATION_REQUIRED":
	default:
		t.Fatalf("%s %.200s: %s", tool, text, result.Text)
	}
	return result
}

func pathsIn(t *testing.T, result mcptest.Result) (paths []string) {
	t.Helper()
	for _, folder := range mcptest.As[[]struct{ Path string }](t, result.Data) {
		paths = append(paths, folder.Path)
	}
	slices.Sort(paths)
	return paths
}

func TestTaxonomy(t *testing.T) {
	paths := slices.Sorted(slices.Values(taxonomy(t)))
	if len(paths) != 5795 {
		t.Fatalf("the taxonomy has %d paths", len(paths))
	}
	var items []row
	var tops, leaves []string
	below := map[string]int{}
	for _, path := range paths {
		items = append(items, row{"path": path})
		names, _ := folderpath.Split(path)
		for i := 1; i < len(names); i++ {
			below[folderpath.Join(names[:i])]++
		}
		if len(names) == 1 {
			tops = append(tops, path)
		}
	}
	leaves = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return below[path] > 0 })
	biggest := slices.MaxFunc(tops, func(a, b string) int { return below[a] - below[b] })
	if below[biggest] < 800 {
		t.Fatalf("the biggest subtree has %d folders", below[biggest])
	}
	withPaths := row{"fields": []string{"path"}, "limit": -1}

	testdb.Each(t, func(t *testing.T, database string) {
		w := start(t, server.Config{Database: database})
		a := agent{w, definitions(t, w.Client)}
		for part := range slices.Chunk(items, 2000) { // under the race detector, one call could pass its time limit
			first, second := a.call(t, "folders", row{"action": "create", "data": part}), a.call(t, "folders", row{"action": "create", "data": part})
			if first.Change == "" || second.Change != "" || string(first.Data) != string(second.Data) {
				t.Errorf("the second load made the change %q, or returned other folders", second.Change)
			}
		}
		if got := pathsIn(t, a.call(t, "folders", row{"action": "read", "query": withPaths})); !slices.Equal(got, paths) {
			t.Fatalf("read back %d paths that are not the %d put in", len(got), len(paths))
		}

		t.Run("outline", func(t *testing.T) {
			outline := a.call(t, "folder_tree", row{})
			size := len(w.Send(t, "tools/call", row{"name": "folder_tree"}).Body)
			t.Logf("%d bytes: %s", size, outline.Note)
			if size > 16_000 || size < 12_000 {
				t.Errorf("the outline is %d bytes, want nearly 16 KB", size)
			}
			for _, top := range tops {
				if names, _ := folderpath.Split(top); !strings.Contains("\n"+mcptest.As[string](t, outline.Data), fmt.Sprintf("\n%q", names[0])) {
					t.Errorf("the outline lacks %s", top)
				}
			}
		})

		same := w.unchanged(t)
		var changes []string
		write := func(arguments row, want ...string) {
			t.Helper()
			arguments["query"] = row{"fields": []string{"path"}}
			result := a.call(t, "folders", arguments)
			if slices.Sort(want); !slices.Equal(pathsIn(t, result), want) {
				t.Errorf("got %s, want %q", result.Data, want)
			}
			changes = append(changes, result.Change)
		}
		var quarters []row
		var made, moved []string
		for q := range 4 {
			made = append(made, fmt.Sprintf("/Campaigns/2026/Q%d", q+1))
			quarters = append(quarters, row{"path": made[q]})
		}
		write(row{"action": "create", "data": quarters}, made...)
		lastName := func(path string) string {
			names, _ := folderpath.Split(path)
			return names[len(names)-1]
		}
		for _, leaf := range leaves[:50] {
			moved = append(moved, folderpath.Child("/Campaigns", lastName(leaf)))
		}
		write(row{"action": "update", "keys": leaves[:50], "data": []row{{"parent": "/Campaigns"}}}, moved...)
		write(row{"action": "update", "keys": []string{"/Campaigns/2026"}, "data": []row{{"parent": "/"}}}, "/2026")

		remove := row{"action": "delete", "keys": []string{biggest}, "recursive": true}
		asked := a.call(t, "folders", remove)
		if asked.Code != "CONFIRMATION_REQUIRED" {
			t.Fatalf("deleted a big subtree unasked: %s", asked.Text)
		}
		remove["confirm"] = asked.Confirm
		deleted, total := a.call(t, "folders", remove), mcptest.As[struct{ Counts struct{ Deleted int } }](t, asked.Preview).Counts.Deleted
		if total < 750 || !strings.HasPrefix(deleted.Note, fmt.Sprint(total, " folders were deleted")) {
			t.Errorf("the preview promised %d, and the result says %s", total, deleted.Text)
		}
		for _, change := range slices.Backward(append(changes, deleted.Change)) {
			if undone := a.call(t, "folder_undo", row{"change": change}); undone.Change == "" {
				t.Errorf("undo: %s", undone.Text)
			}
		}
		same()

		t.Run("unused", func(t *testing.T) {
			if _, err := w.rpc.SetHolds(t.Context(), &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{{Folder: leaves[0], Holder: "files", Count: 1}}}); err != nil {
				t.Fatal(err)
			}
			query := row{"fields": []string{"path"}, "limit": -1, "filter": row{"child_count": row{"_eq": 0}, "holds": row{"_eq": 0}}}
			if got := pathsIn(t, a.call(t, "folders", row{"action": "read", "query": query})); !slices.Equal(got, leaves[1:]) {
				t.Errorf("got %d folders, want %d", len(got), len(leaves)-1)
			}
		})
		t.Run("duplicates", func(t *testing.T) {
			twin := row{"name": "Twin", "parent": biggest}
			a.call(t, "folders", row{"action": "create", "data": []row{twin, twin}})
			query := row{"groupBy": []string{"parent", "name"}, "aggregate": row{"count": []string{"*"}}, "sort": []string{"-count"}}
			groups := mcptest.As[[]struct{ Name, Count string }](t, a.call(t, "folders", row{"action": "read", "query": query}).Data)
			if groups[0].Name != "Twin" || groups[0].Count != "2" || groups[1].Count != "1" {
				t.Errorf("the groups start with %v", groups[:2])
			}
		})
	})
}
