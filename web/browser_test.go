package web_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/folderd/folderd/internal/testing/testbrowser"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testissuer"
	"github.com/folderd/folderd/internal/testing/testserver"
)

// A browser is a tab of a real Chromium, which a test works with the keyboard alone.
type browser struct {
	t   *testing.T
	ctx context.Context
	// skipsLooks makes inspect do nothing, where another run inspects the same pages.
	skipsLooks bool
}

// A scenario has a tenant to itself, and starts signed out.
type scenario struct {
	name, tenant string
	play         func(t *testing.T, l *library, b *browser)
}

var scenarios = []scenario{
	{"a tidy-up from proposal to undo", "default", aTidyUp},
	{"signing in at the issuer", "people", signingInAtTheIssuer},
	{"awkward text", "awkward", awkwardText},
	{"a deep tree on a phone", "deep", aDeepTreeOnAPhone},
	{"all that a proposal does", "whole", allThatAProposalDoes},
	{"leaving a part out", "part", leavingAPartOut},
	{"deciding without script", "plain", decidingWithoutScript},
	{"files", "files", filingFiles},
	{"unticking awkward rows", "rows", untickingAwkwardRows},
	{"a double click", "double", aDoubleClick},
	{"a form on another origin", "origin", aFormOnAnotherOrigin},
	{"opening trees in place", "trees", openingTreesInPlace},
	{"searching", "search", searching},
	{"filtering history", "history", filteringHistory},
	{"undoing", "undo", undoing},
	{"what a reviewer may not do", "limited", whatAReviewerMayNotDo},
}

// The scenarios on one database share a server and a browser, since those take long to start.
func TestInABrowser(t *testing.T) {
	testdb.EachInSoak(t, func(t *testing.T, database string) {
		var ahead atomic.Int64
		issuer := testissuer.Start(t)
		config := signingInAt(issuer, database)
		config.OIDC.Tenant = "people"
		config.Clock = func() time.Time { return time.Now().AddDate(0, 0, int(ahead.Load())) }
		s, tab := testserver.Start(t, config), newBrowser(t)
		for _, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) {
				b := &browser{t: t, ctx: tab.ctx, skipsLooks: strings.HasPrefix(database, "postgres")}
				b.forgetSignIn()
				b.allowScript(true)
				b.do(chromedp.EmulateViewport(1280, 900))
				ahead.Store(0)
				l := libraryIn(t, s, scenario.tenant)
				l.issuer, l.ahead = issuer, &ahead
				scenario.play(t, l, b)
			})
		}
	})
}

func newBrowser(t *testing.T) *browser {
	b := &browser{t: t, ctx: testbrowser.Start(t)}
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

// leave does something that leads to another page, and waits for that page. The waits of chromedp end too early,
// since the pages' script replaces its entry in the browser's history.
func (b *browser) leave(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	evaluate[bool](b, "window.left = true")
	b.do(action)
	hasArrived := chromedp.Evaluate[bool](`!window.left && document.readyState === "complete"`)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if arrived, _ := chromedp.Run(b.ctx, hasArrived); arrived { // It fails between two pages.
			return
		}
	}
	b.t.Fatalf("no page has followed this one:\n%s", b.text("body"))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.leave(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.assign(%q)", url)))
}

func (b *browser) location() string { return evaluate[string](b, "location.href") }

func (b *browser) forgetSignIn() {
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	check(b.t, err)
}

// back presses the browser's Back, and waits for the page.
func (b *browser) back() {
	b.t.Helper()
	b.leave(chromedp.Evaluate[chromedp.Void]("history.back()"))
}

// click clicks the middle of an element with the mouse.
func (b *browser) click(selector string) chromedp.Action[chromedp.Void] {
	const middle = `(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%q).getBoundingClientRect())`
	at := evaluate[[]float64](b, middle, selector)
	return chromedp.MouseClickXY(at[0], at[1])
}

// expectOnScreen checks that an element shows without scrolling.
func (b *browser) expectOnScreen(selector string) {
	b.t.Helper()
	const shows = `(r => r.top >= 0 && r.bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect())`
	if !evaluate[bool](b, shows, selector) {
		b.t.Errorf("%s is not on the screen", selector)
	}
}

func (b *browser) allowScript(allow bool) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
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
	const controls = [...document.querySelectorAll("a, button, input, select, textarea, summary")].filter(e => e.checkVisibility());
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

// tick presses the space bar on a box.
func (b *browser) tick(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.do(chromedp.KeyEvent(" "))
}

// follow presses Enter on a control, and waits for the page that it leads to.
func (b *browser) follow(label string) {
	b.t.Helper()
	b.tabTo(label)
	b.leave(chromedp.KeyEvent(kb.Enter))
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
	b.follow("Your token")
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
	shows := fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text)
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](shows)); err != nil {
		b.t.Fatalf("waiting for %q: %v\n%s", text, err, b.text("main"))
	}
}
