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

func mustParse(t *testing.T, text string) *Pattern {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhatPatternsCapture(t *testing.T) {
	for _, c := range []struct{ pattern, path, want string }{
		{"/{a}-{b}", "/x-y-z", "[[x] [y-z]]"},
		{"/*{a:[0-9]*}", "/ab12", "[[12]]"},
		{"/{a}{b}", "/e\u0301tre", "[[e\u0301] [tre]]"},
		{"/x{a}", "/x", "no match"},
		{"/x*", "/ X", "[]"},
		{"/{a}.JPG", "/Photo.jpg ", "[[Photo]]"},
		{"/{a}s{b}", "/Maße", "no match"},
		{"/{a}ss{b}", "/Maße", "no match"},
		{"/{a}ß{b}", "/WASSER", "no match"},
		{"/Masse", "/Maße", "no match"},
		{"/{a}ß{b}", "/MAẞE", "[[MA] [E]]"},
		{"/{a}ς", "/ΟΔΟΣ", "[[ΟΔΟ]]"},
		{`/{a:\pL+}`, "/Bu\u0308ro", "[[Bu\u0308ro]]"},
		{"/{a:.{4}} {b}", "/Ma\u0308rz 1", "[[Ma\u0308rz] [1]]"},
		{"/{a:M[a\u0308]rz}", "/März", "[[März]]"},
		{"/{a:Cafe.*}", "/Cafe\u0301", "no match"},
		{"/{a} - {b}", "/Ä\u00a0– \u200bB", "[[Ä] [B]]"},
		{"/{a:[a-z]+}", "/ABC", "no match"},
		{`/{a:x/\}|[0-9]{2}}`, `/x\/}`, "[[x/}]]"},
		{"/{a:**}/x/{b:**}", "/x/x/x/y", "[[] [x x y]]"},
		{"/a/**", "/a", "no match"},
		{"/**/a", "/a", "[]"},
		{"/" + strings.Repeat("*a", 30) + "b", "/" + strings.Repeat("a", 255), "no match"},
		{strings.Repeat("/**", 30) + "/b", strings.Repeat("/a", 100), "no match"},
	} {
		p := mustParse(t, c.pattern)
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

func TestIgnoringCase(t *testing.T) {
	if mustParse(t, "/a/{x:**}/{y}*").IgnoringCase() != nil {
		t.Error("a pattern without an expression has no other form")
	}
	p, names := mustParse(t, "/{m:jan|märz}/Q{n:[a-c]}"), []string{"MÄRZ", "qB"}
	into := make(Captured, 2)
	if !MatchNames(p.IgnoringCase().Levels, names, into) || fmt.Sprint(into) != "[[MÄRZ] [B]]" {
		t.Errorf("ignoring case, it captures %q", into)
	}
	if MatchNames(p.Levels, names, into) {
		t.Error("the pattern itself no longer heeds case")
	}
}

func TestALevelAsAName(t *testing.T) {
	for _, c := range []struct{ level, name, escaped string }{
		{"Dune {Lee}", "Dune {Lee}", `Dune \{Lee\}`},
		{"**", "**", `\*\*`},
		{`a\/b\\*`, `a/b\*`, `a\/b\\\*`},
		{"plain", "", "plain"},
		{`\**`, "", `\*\*`},
		{`{x:a/\d}`, "", `\{x:a\/\\d\}`},
	} {
		p := mustParse(t, "/{top}/"+c.level+"/*")
		if name, ok := p.Levels[1].AsName(); name != c.name || ok != (c.name != "") {
			t.Errorf("%s as a name is %q, %v, want %q", c.level, name, ok, c.name)
		}
		if got, want := p.Escaped(1), "/{top}/"+c.escaped+"/*"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		name, isLiteral := mustParse(t, p.Escaped(1)).Levels[1].Name()
		if !isLiteral || c.name != "" && name != c.name {
			t.Errorf("%s, once escaped, is %q, %v", c.level, name, isLiteral)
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
		escaped := folderpath.AsPattern(folderpath.Child("", name))
		for _, text := range []string{escaped, escaped + "*", "/*" + escaped[1:]} {
			p, err := Parse(text)
			if err != nil || !MatchNames(p.Levels, []string{name}, nil) {
				t.Errorf("%q does not match %q: %v", text, name, err)
			}
		}
	})
}
