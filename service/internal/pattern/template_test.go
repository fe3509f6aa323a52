package pattern

import (
	"strings"
	"testing"
	"time"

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
