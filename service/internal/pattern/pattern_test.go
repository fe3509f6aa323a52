package pattern

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
)

func TestWhatPatternsCapture(t *testing.T) {
	for _, c := range []struct{ pattern, path, want string }{
		{"/{a}-{b}", "/x-y-z", "[[x] [y-z]]"},
		{"/*{a:[0-9]*}", "/ab12", "[[12]]"},
		{"/{a}{b}", "/e\u0301tre", "[[e\u0301] [tre]]"},
		{"/x{a}", "/x", "no match"},
		{"/x*", "/ X", "[]"},
		{"/{a}.JPG", "/Photo.jpg ", "[[Photo]]"},
		{"/{a}s{b}", "/Maße", "no match"},
		{"/{a}ss{b}", "/Maße", "[[Ma] [e]]"},
		{"/{a} - {b}", "/Ä\u00a0– \u200bB", "[[Ä] [B]]"},
		{"/{a:[a-z]+}", "/ABC", "no match"},
		{`/{a:x/\}|[0-9]{2}}`, `/x\/}`, "[[x/}]]"},
		{"/{a:**}/x/{b:**}", "/x/x/x/y", "[[] [x x y]]"},
		{"/a/**", "/a", "no match"},
		{"/**/a", "/a", "[]"},
		{"/" + strings.Repeat("*a", 30) + "b", "/" + strings.Repeat("a", 255), "no match"},
		{strings.Repeat("/**", 30) + "/b", strings.Repeat("/a", 100), "no match"},
	} {
		p, err := Parse(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		names, _ := folderpath.Split(c.path)
		got, into := "no match", make(Captured, len(p.Captures))
		if MatchNames(p.Levels, names, into) {
			got = fmt.Sprint(into)
		}
		if got != c.want {
			t.Errorf("%q on %q gives %s, want %s", c.pattern, c.path, got, c.want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"/", "/a/**/b*", `/{x:[0-9]{4}}-{y}/\*`, "/{a,b}", "/{x:**}/", `/a\`, "/{x:(}", "//", "/ É{x}ß "} {
		f.Add(seed, "2024-é")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if !utf8.ValidString(text) || !utf8.ValidString(name) || folder.CheckLabel("name", name, folder.MaxName) != nil {
			t.Skip("no request can hold these")
		}
		if p, err := Parse(text); err == nil {
			into := make(Captured, len(p.Captures))
			if MatchNames(p.Levels, []string{name, name}, into) {
				for _, texts := range into {
					for _, taken := range texts {
						if !strings.Contains(name, taken) {
							t.Errorf("%q captured %q, which is not in %q", text, taken, name)
						}
					}
				}
			}
		} else if failure := fault.Refusal(err); failure == nil || failure.Repair == "" {
			t.Errorf("%q gives an error without a repair: %v", text, err)
		}

		// Any name, once escaped, is a literal that matches itself, even beside wildcards.
		escaped := Escaper.Replace(folderpath.Child("", name))
		for _, text := range []string{escaped, escaped + "*", "/*" + escaped[1:]} {
			p, err := Parse(text)
			if err != nil || !MatchNames(p.Levels, []string{name}, nil) {
				t.Errorf("%q does not match %q: %v", text, name, err)
			}
		}
	})
}
