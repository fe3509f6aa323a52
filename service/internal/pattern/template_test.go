package pattern

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
)

// fill returns the path that a step gives to the folder at a path.
func fill(t *testing.T, from, to, path string) (string, error) {
	t.Helper()
	p := mustParse(t, from)
	names, err := folderpath.Split(path)
	captured := make(Captured, len(p.Captures))
	if err != nil || !MatchNames(p.Levels, names, captured) {
		t.Fatalf("%q does not match %q: %v", from, path, err)
	}
	template, err := ParseTemplate(to, p)
	if err != nil {
		return "", err
	}
	created := time.Date(2024, 3, 8, 1, 0, 0, 0, time.FixedZone("Tokyo", 9*60*60))
	names, err = template.Fill(Values{Captured: captured, CreatedAt: created, Number: 7})
	return folderpath.Join(names), err
}

// wantRefusal checks that an error is a refusal with a repair, and that it mentions each text.
func wantRefusal(t *testing.T, input string, err error, texts ...string) {
	t.Helper()
	if !fault.InvalidPayload.Is(err) || fault.From(err).Repair == "" {
		t.Errorf("%s gives %v, want a refusal with a repair", input, err)
		return
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%s gives %q, which lacks %q", input, err, text)
		}
	}
}

func TestOnlyTheSameExpressionMayFollowACapture(t *testing.T) {
	const from, path = "/{above:**}/{y:2019|2020}-{m}-{d:[0-9]{2}}", "/In/2020-3-07"
	for _, to := range []string{"/{above}/{y}/{m}/{d}", "/{above:**}/{y:2019|2020}/{m}/{d:[0-9]{2}}"} {
		if got, err := fill(t, from, to, path); err != nil || got != "/In/2020/3/07" {
			t.Errorf("%s gives %s, %v", to, got, err)
		}
	}
	for _, to := range []string{
		"/{m:02}", "/{m:upper}", "/{m:**}", "/{m:}", "/{m:.*}", "/{y:2019}", "/{y:2019|2020|2021}", "/{y:2019|20200}",
		"/{d:[0-9]{3}}", "/{above:.*}", "/{m!r}", "/{m.upper()}", "/{m[0]}", "/{m", "/{}", "/{m,y}",
	} {
		_, err := fill(t, from, to, path)
		wantRefusal(t, to, err)
	}
}

func TestTransforms(t *testing.T) {
	for _, c := range []struct{ to, name, want string }{
		{`{n|replace("_"," ")|title}`, "2024_q1_HR_report", "2024 Q1 HR Report"},
		{`{n | replace('_', ' ') | trim | upper }`, "_a__b_", "A B"},
		{`{n|replace(_,-)|lower()}`, "A_B", "a-b"},
		{`{n|replace("}|,)","/")|replace("\"","\\")}`, `a}|,)"`, `a\/\\`},
		{`{n|replace("é","")}`, "Cafe\u0301s", "Cafs"},
		{`{n|lower|title}`, "McDONALD", "Mcdonald"},
		{`{n|ascii|first(1)|upper}/{n}`, " (e\u0301cole)", "E/ (e\u0301cole)"},
		{`{n|first(3)}`, "Al Gore", "Al"},
		{`{n|first(9)}`, "3M", "3M"},
		{`{n|first(1)}`, "🇩🇪🇫🇷", "🇩🇪"},
		{`{n|pad(3)}`, "Part ７b of 9", "Part 007b of 9"},
		{`{n|pad(2)}`, "123", "123"},
		{`{n|safe}`, "Re: CON?", "Re - CON"},
		{`{n|month} {n|month_name}`, "3-Mar", "03 March"},
		{`{n|date("DMY")}`, "07_03_2024 Minutes", "2024-03-07 Minutes"},
		{`{n|year}/{n|month(mdy)}/{n|date("MDY")|day}`, "7.3.2024", "2024/07/03"},
		{`{created_at|year}/{created_at} {n}`, "x", "2024/2024-03-07 x"},
		{`{#|pad(2)} {n} {#}`, "x", "07 x 7"},
	} {
		if got, err := fill(t, "/{n}", "/"+c.to, "/"+c.name); err != nil || got != "/"+c.want {
			t.Errorf("%s of %q gives %q, %v, want %q", c.to, c.name, got, err, "/"+c.want)
		}
	}
}

func TestTransformsOfOtherCaptures(t *testing.T) {
	for _, c := range []struct{ from, to, path, want string }{
		{"/{p:**}/x", "/{p|title}/{p:**|upper}/{p}", "/aa/bb/x", "/Aa/Bb/AA/BB/aa/bb"},
		{"/{p:**}/x", "/{p|month}/y", "/x", "/y"},
		{"/{m:1|2}", "/{m:1|2|pad(2)}", "/2", "/02"},
		{"/{created_at}", "/{created_at}!", "/x", "/x!"},
	} {
		if got, err := fill(t, c.from, c.to, c.path); err != nil || got != c.want {
			t.Errorf("%s of %q gives %q, %v, want %q", c.to, c.path, got, err, c.want)
		}
	}
}

func TestTransformsThatAreRefused(t *testing.T) {
	for to, says := range map[string]string{
		"/{n:02}":                "{n|pad(2)}",
		"/{n|capitalize}":        "month_name",
		"/{n|}":                  "not a transform",
		"/{n|upper(1)}":          "no arguments",
		"/{n|upper(}":            "no arguments",
		"/{n|upper x}":           "may follow",
		"/{n|upper":              "never closed",
		"/{n|pad}":               "1 to 255",
		"/{n|pad(0)}":            "1 to 255",
		"/{n|first(9999999999)}": "1 to 255",
		"/{n|replace(_, )}":      `("_"," ")`,
		`/{n|replace("","a")}`:   "not empty",
		`/{n|replace("\s","")}`:  "literal",
		`/{n|date("%Y")}`:        "DMY",
		"/{#}/{n}":               "last name",
		"/{#}/":                  "last name",
		"/{created}":             "{created_at}",
		"/{n|month}":             `"Misc"`,
		"/{n|pad(2)}":            `"Misc" has no number`,
		`/{n|replace(Misc," ")}`: `"Misc"`,
		"/{n" + strings.Repeat("|trim", 17) + "}":                    "more than 16",
		"/{n" + strings.Repeat("|replace(i,iiiiiiiiiiii)", 16) + "}": "too long",
	} {
		_, err := fill(t, "/{n}", to, "/Misc")
		wantRefusal(t, to, err, says)
	}
	_, err := Parse("/{n|upper}")
	wantRefusal(t, "a transform in from", err, "in to")
}

func TestNumbered(t *testing.T) {
	for to, want := range map[string]bool{
		"/a/{#|pad(2)} b": true, `/a/\{#\} #`: false, "/{created_at}": false, "/": false,
	} {
		if template, err := ParseTemplate(to, &Pattern{}); err != nil || template.Numbered() != want {
			t.Errorf("%s is not numbered: %v, %v", to, want, err)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for name := range transformKinds {
		f.Add("/{n|"+name+"}", "7th of Märch 3.3.24 ?")
	}
	f.Add(`/{n|replace("\"",'}')|first(2)}/{#}`, `"`)
	f.Fuzz(func(t *testing.T, to, name string) {
		if !utf8.ValidString(to) || !utf8.ValidString(name) {
			t.Skip("no request can hold these")
		}
		template, err := ParseTemplate(to, mustParse(t, "/{n}"))
		if err == nil {
			_, err = template.Fill(Values{Captured: Captured{{name}}, Number: 1})
		}
		if err != nil && (fault.Refusal(err) == nil || fault.From(err).Repair == "") {
			t.Errorf("%q of %q gives an error without a repair: %v", to, name, err)
		}
	})
}
