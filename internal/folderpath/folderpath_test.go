package folderpath_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/folderpath"
)

var cases = []struct {
	path    string
	names   []string
	refusal string
}{
	{path: "/"},
	{path: "/Marketing/2026", names: []string{"Marketing", "2026"}},
	{path: "/Marketing/", names: []string{"Marketing"}},
	{path: `/AC\/DC/C:\\/\\\/`, names: []string{"AC/DC", `C:\`, `\/`}},
	{path: "/ a /../日本", names: []string{" a ", "..", "日本"}},
	{path: "", refusal: "does not start"},
	{path: "a/b", refusal: "does not start"},
	{path: "//", refusal: "two slashes"},
	{path: "/a//b", refusal: "two slashes"},
	{path: `/a\`, refusal: "lone backslash"},
	{path: `/a\b`, refusal: "lone backslash"},
}

func TestSplit(t *testing.T) {
	for _, c := range cases {
		names, err := folderpath.Split(c.path)
		if !slices.Equal(names, c.names) || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("Split(%q) = %q, %v", c.path, names, err)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, c := range cases {
		f.Add(c.path)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// As a path, it has one spelling, but for a slash at the end.
		if names, err := folderpath.Split(text); err == nil {
			if joined := folderpath.Join(names); slices.Contains(names, "") || joined != text && joined+"/" != text {
				t.Errorf("%q splits into %q, which joins to %q", text, names, joined)
			}
		}
		// As a name, it stays one name.
		if text != "" {
			path := folderpath.Child(folderpath.Child(folderpath.Top, text), text)
			if names, err := folderpath.Split(path); err != nil || !slices.Equal(names, []string{text, text}) {
				t.Errorf("%q splits into %q, %v", path, names, err)
			}
		}
	})
}
