package directussync

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// parseTree reads folders written as "id" or "parent/id", with "=name" after the id if the name is another.
func parseTree(text string) tree {
	t := tree{}
	for word := range strings.FieldsSeq(text) {
		parent, rest, hasParent := strings.Cut(word, "/")
		if !hasParent {
			parent, rest = "", word
		}
		id, name, hasName := strings.Cut(rest, "=")
		if !hasName {
			name = id
		}
		t[id] = folder{Name: name, Parent: parent}
	}
	return t
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		name, base, local, remote string
		forwards                  map[string]string
		files                     map[string]file
		// want is for both sides, unless wantRemote is set.
		want, wantRemote, says string
	}{
		{name: "each side's change goes to the other", base: "a b c d", local: "a=x b d e", remote: "a a/b c f",
			want: "a=x a/b e f"},
		{name: "a rename and a move of one folder combine", base: "a b", local: "a b=x", remote: "a a/b",
			want: "a a/b=x"},
		{name: "the same change on both sides is no conflict", base: "a b", local: "a=x", remote: "a=x", want: "a=x"},
		{name: "two renames", base: "a", local: "a=x", remote: "a=y", want: "a=y",
			says: `"/x" in folderd is "/y" in Directus`},
		{name: "a first pass deletes nothing", local: "a c=x", remote: "b c=y", want: "a b c=y", says: "Directus wins"},
		{name: "deleted here and renamed there", base: "a", remote: "a=y", want: "a=y", says: "comes back"},
		{name: "renamed here and deleted there", base: "a", local: "a=x", says: "Directus wins"},
		{name: "deleted here and given a file", base: "a a/b a/c", remote: "a a/b a/c",
			files: map[string]file{"f": {folder: "b"}}, want: "a a/b", says: "has files"},
		{name: "deleted here and given a child", base: "a", remote: "a a/b", want: "a a/b", says: "has a folder in it"},
		{name: "moved into what was deleted there", base: "a b c b/d", local: "a b c a/d", remote: "b c b/d",
			want: "b c b/d", says: `goes back to "/b/d"`},
		{name: "created in what was deleted there", base: "a a/b b/c", local: "a a/b b/c c/d d/e", remote: "a",
			want: "a a/d d/e", says: `moves up to "/a/d"`},
		{name: "a cycle of three takes back one move", base: "a b c", local: "b/a c/b c", remote: "a b a/c",
			want: "a c/b a/c", says: "would make a cycle"},
		{name: "a cycle through a new folder", base: "a b", local: "a a/n n/b", remote: "b/a b", want: "b b/a a/n",
			says: "would make a cycle"},
		{name: "Directus's own cycle", base: "a a/b c", local: "a a/b c", remote: "b/a a/b c=x a/n",
			want: "a a/b c=x a/n", wantRemote: "b/a a/b c=x a/n", says: "part of a cycle"},
		{name: "a cycle of new folders", remote: "b/a a/b a/c d", want: "d", wantRemote: "b/a a/b a/c d",
			says: "part of a cycle"},
		{name: "a blank name", base: "a b", local: "a b", remote: "b/a= b", want: "b/a b", wantRemote: "b/a= b",
			says: "blank"},
		{name: "moved into a new blank folder", base: "a a/b", local: "a a/b", remote: "n= n/b", want: "a a/b",
			wantRemote: "n= n/b", says: "stays in folderd"},
		{name: "a parent that paging missed", remote: "x/a", wantRemote: "x/a", says: "in a folder that was skipped"},
		{name: "created in what was merged", base: "a b", local: "b", remote: "a b a/n",
			forwards: map[string]string{"a": "b"}, want: "b b/n", says: "moves into"},
		{name: "merged and renamed there", base: "a b", local: "b", remote: "a=x b",
			forwards: map[string]string{"a": "b"}, want: "b", says: "the merge stands"},
		{name: "merged, and there again", base: "b", local: "b", remote: "a b", forwards: map[string]string{"a": "b"},
			want: "a b", says: "is there again"},
		{name: "the survivor was deleted there", base: "a p p/b", local: "p p/b", remote: "a",
			forwards: map[string]string{"a": "b"}, want: "b", says: "was merged into it"},
		{name: "the survivor was moved into the merged", base: "p p/a b", local: "p b", remote: "p p/a a/b",
			forwards: map[string]string{"a": "b"}, want: "p p/b", says: "would make a cycle"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := decide(input{
				local:  localView{tree: parseTree(c.local), forwards: c.forwards},
				remote: remoteView{tree: parseTree(c.remote), files: c.files},
				state:  &state{folders: parseTree(c.base)},
			})
			if c.wantRemote == "" {
				c.wantRemote = c.want
			}
			checkOperations(t, parseTree(c.local), p.localOps, parseTree(c.want))
			checkOperations(t, parseTree(c.remote), p.remoteOps, parseTree(c.wantRemote))
			said := strings.Join(slices.Concat(p.conflicts, p.skipped), "\n")
			if !strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("it said %q, want %q", said, c.says)
			}
		})
	}
}

// checkOperations checks that the operations lead to the wanted tree, and that none of them makes a
// cycle or an orphan on the way.
func checkOperations(t *testing.T, have tree, ops []operation, want tree) {
	t.Helper()
	faults := func() int {
		return len(have.cycles()) + len(have.where(func(_ string, f folder) bool { return have.lacks(f.Parent) }))
	}
	for _, op := range ops {
		before := faults()
		delete(have, op.ID)
		if op.After != nil {
			have[op.ID] = *op.After
		}
		if faults() > before {
			t.Errorf("the operation on %s leaves %v", op.ID, have)
		}
	}
	if !maps.Equal(have, want) {
		t.Errorf("got %v, want %v", have, want)
	}
}
