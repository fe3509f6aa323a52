package web_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/folderd/folderd/internal/testing/testbrowser"
)

// A browser is a tab of a real Chromium, which a test works with the keyboard alone.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	b := &browser{t, testbrowser.Start(t)}
	b.do(chromedp.EmulateViewport(1280, 900))
	// A window without a screen has no focus until a key is pressed.
	_, err := chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	check(t, err)
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// evaluate runs a script through the debugger, which works even where the page may run none.
func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	check(b.t, err)
	return value
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

func (b *browser) location() string { return evaluate[string](b, "location.href") }

func (b *browser) disableScript() {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	check(b.t, err)
}

func (b *browser) setScheme(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	check(b.t, err)
}

// focusBefore is a script that puts the focus just before the first control that has a label. It reports
// whether there is one.
const focusBefore = `(label => {
	const controls = [...document.querySelectorAll("a, button, input, textarea, summary")].filter(e => e.checkVisibility());
	const control = controls.find(e => (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).replace(/\s+/g, " ").trim().startsWith(label));
	if (!control) return false;
	const start = Object.assign(document.createElement("span"), {tabIndex: 0, onblur: () => setTimeout(() => start.remove())});
	(control.matches("summary") ? control.parentElement : control).before(start);
	start.focus();
	window.control = control;
	return true;
})(%q)`

// tabTo presses Tab to reach the control whose label or text starts with the given text. To save time, it
// starts from just before that control.
func (b *browser) tabTo(label string) {
	b.t.Helper()
	if !evaluate[bool](b, focusBefore, label) {
		b.t.Fatalf("there is no %q on this page:\n%s", label, b.text("body"))
	}
	b.do(chromedp.KeyEvent(kb.Tab))
	if !evaluate[bool](b, `document.activeElement === control && getComputedStyle(control).outlineStyle !== "none"`) {
		b.t.Fatalf("Tab does not reach %q, or it does not show that it has the focus", label)
	}
}

// press presses Enter on a control that stays on the page.
func (b *browser) press(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// follow presses Enter on a control, and waits for the page that it leads to.
func (b *browser) follow(label string) {
	b.t.Helper()
	b.tabTo(label)
	_, err := chromedp.RunResponse(b.ctx, chromedp.KeyEvent(kb.Enter))
	check(b.t, err)
}

func (b *browser) fill(label, text string) {
	b.t.Helper()
	b.tabTo(label)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	check(b.t, err)
}

// signIn opens a page while signed out, and fills in the form that stands in its place.
func (b *browser) signIn(url, token string) {
	b.t.Helper()
	b.open(url)
	b.fill("Your token", token)
	b.follow("Sign in")
}

var spaces = regexp.MustCompile(`\s+`)

func oneLine(text string) string { return strings.TrimSpace(spaces.ReplaceAllString(text, " ")) }

// text returns what shows of the first element that matches, without what is folded away.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return oneLine(evaluate[string](b, `document.querySelector(%q)?.innerText ?? ""`, selector))
}

// expect checks that an element shows the texts, in this order.
func (b *browser) expect(selector string, texts ...string) {
	b.t.Helper()
	whole := b.text(selector)
	rest := whole
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			b.t.Fatalf("%s lacks %q, or has it too early:\n%s", selector, text, whole)
		}
	}
}

// expectNone checks that the texts are nowhere in the page's source.
func (b *browser) expectNone(texts ...string) {
	b.t.Helper()
	source := evaluate[string](b, "document.documentElement.outerHTML")
	for _, text := range texts {
		if strings.Contains(source, text) {
			b.t.Errorf("%s has %q:\n%s", b.location(), text, b.text("body"))
		}
	}
}

// await waits until the page's script has brought in a text.
func (b *browser) await(text string) {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](fmt.Sprintf("document.body.innerText.includes(%q)", text))); err != nil {
		b.t.Fatalf("waiting for %q: %v\n%s", text, err, b.text("main"))
	}
}
