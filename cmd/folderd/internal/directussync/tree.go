package directussync

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/folderpath"
)

// A folder is the part of a folder that both sides have. Parent is empty at the top.
type folder struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`
}

// A tree is folders by id. One from Directus may hold cycles, and every method allows for them.
type tree map[string]folder

func (t tree) has(id string) bool {
	_, ok := t[id]
	return ok
}

// lacks reports whether id names a folder that is missing. The top is never missing.
func (t tree) lacks(id string) bool { return id != "" && !t.has(id) }

// setParent moves a folder, if the tree has it.
func (t tree) setParent(id, parent string) {
	if f, ok := t[id]; ok {
		t[id] = folder{Name: f.Name, Parent: parent}
	}
}

// where returns the ids of the folders that pass a test, sorted so that decisions are repeatable.
func (t tree) where(test func(id string, f folder) bool) []string {
	var ids []string
	for id, f := range t {
		if test(id, f) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// ancestry returns a folder's id and then those of its ancestors, each once.
func (t tree) ancestry(id string) []string {
	var ids []string
	seen := map[string]bool{}
	for ; t.has(id) && !seen[id]; id = t[id].Parent {
		seen[id] = true
		ids = append(ids, id)
	}
	return ids
}

// nearestAncestor returns the lowest ancestor that passes a test, or else the top.
func (t tree) nearestAncestor(id string, test func(id string) bool) string {
	for _, ancestor := range t.ancestry(id)[1:] {
		if test(ancestor) {
			return ancestor
		}
	}
	return ""
}

// path returns a folder's path in quotes, for a message. It starts with "..." if it does not reach the top.
func (t tree) path(id string) string {
	path := ""
	for _, ancestor := range slices.Backward(t.ancestry(id)) {
		if path == "" && t[ancestor].Parent != "" {
			path = "..."
		}
		path = folderpath.Child(path, t[ancestor].Name)
	}
	return strconv.Quote(cmp.Or(path, folderpath.Top))
}

// cycles returns the members of each cycle, sorted.
func (t tree) cycles() [][]string {
	byFirst := map[string][]string{}
	reachedFrom := make(map[string]string, len(t))
	for start := range t {
		id := start
		for ; t.has(id) && reachedFrom[id] == ""; id = t[id].Parent {
			reachedFrom[id] = start
		}
		// A walk that stops at a folder which it marked itself has gone round.
		if reachedFrom[id] == start {
			members := t.ancestry(id)
			slices.Sort(members)
			byFirst[members[0]] = members
		}
	}
	var cycles [][]string
	for _, first := range slices.Sorted(maps.Keys(byFirst)) {
		cycles = append(cycles, byFirst[first])
	}
	return cycles
}
