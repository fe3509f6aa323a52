package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

var pictures = flag.String("pictures", "", "a directory in which to save a picture of each page; see scripts/screenshot")

// faultsOfLayout is a script that lists what sticks out of the window, has no label, or has a contrast
// below the 4.5 of WCAG 2.
const faultsOfLayout = `(() => {
	const faults = new Set(), root = document.documentElement;
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true}), known = new Map();
	const luminance = colour => {
		if (!known.has(colour)) {
			canvas.fillStyle = colour;
			canvas.fillRect(0, 0, 1, 1);
			const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
			known.set(colour, 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
		}
		return known.get(colour);
	};
	const behind = e => (c => c === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
	if (root.scrollWidth > root.clientWidth) faults.add("the page scrolls sideways");
	for (const e of document.querySelectorAll("main *, nav *, button")) {
		if (!e.checkVisibility() || e.matches(".unit")) continue;
		const what = e.localName + "." + e.className + " " + e.textContent.slice(0, 30);
		if (e.getBoundingClientRect().right > root.clientWidth) faults.add(what + " sticks out");
		if (e.matches("input, select, textarea, a, button") && !(e.ariaLabel || e.labels?.length || e.textContent.trim())) faults.add(what + " has no label");
		if (![...e.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim())) continue;
		const a = luminance(getComputedStyle(e).color), b = luminance(behind(e));
		if (Math.max(a / b, b / a) < 4.5) faults.add(what + " has too little contrast");
	}
	return [...faults].slice(0, 10);
})()`

// inspect checks the open page in a wide window and at a phone's width, in light and in dark.
func (b *browser) inspect(name string) {
	b.t.Helper()
	if b.skipsLooks {
		return
	}
	backgrounds := map[string]bool{}
	for _, look := range []struct {
		width, height int64
		scheme        string
	}{{320, 640, "light"}, {390, 844, "dark"}, {1280, 900, "dark"}, {1280, 900, "light"}} {
		b.do(chromedp.EmulateViewport(look.width, look.height))
		b.setScheme(look.scheme)
		for _, fault := range evaluate[[]string](b, "%s", faultsOfLayout) {
			b.t.Errorf("%s, %v: %s", name, look, fault)
		}
		backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		b.savePicture(fmt.Sprintf("%s-%d-%s", name, look.width, look.scheme), chromedp.FullScreenshot(100))
	}
	if len(backgrounds) != 2 {
		b.t.Errorf("%s has the backgrounds %v, want a light and a dark one", name, backgrounds)
	}
}

func (b *browser) savePicture(name string, take chromedp.Action[[]byte]) {
	if *pictures == "" || b.skipsLooks {
		return
	}
	picture, err := chromedp.Run(b.ctx, take)
	check(b.t, err)
	check(b.t, os.WriteFile(filepath.Join(*pictures, name+".png"), picture, 0o644))
}

func aTidyUp(t *testing.T, l *library, b *browser) {
	proposal := l.proposeATidyUp()
	b.open(proposal)
	b.inspect("sign-in")
	b.signIn(proposal, l.admin.Token)
	if b.location() != proposal {
		t.Fatalf("signing in led to %s, want %s", b.location(), proposal)
	}
	b.inspect("proposal")
	b.savePicture("readme", chromedp.CaptureScreenshot())
	b.expect("h1", "Sort the uploads by month")
	b.expect("main", "Proposed by tidy-agent", "Uploads has 1,200 folders",
		"1 deleted", "changes access", "3 merged", "1,218 moved", "1 renamed", "8 edited", "86 new",
		"Marketing › Campaigns › Spring 2021",
		"freelancers gains the right to see and edit",
		"freelancers loses the right to see and edit 16 folders, such as Clients › ", "with 32 folders inside",
		"clients (old) into Clients", "in Archive", "changes access", "1,200 moved into 72 new folders, all renamed",
		"Photos was photos FINAL", "tags: + legal", "1,317 folders will change", "1 folder will be deleted")
	b.expect("#before", "Now", "Archive Brand", "clients (old)", "Uploads 1,200 folders")
	b.expect("#after", "Afterwards", "Archive 56 folders", "4,412 files Marketing", "Uploads 1,278 folders")
	b.expectOnScreen("#deleted")
	b.press("Open Archive") // Only the tree afterwards has anything in it.
	b.await("Harbour 6 folders")
	b.follow("Harbour")
	b.inspect("result")
	b.expect("main", "not the tree as it is", "Archive", "Harbour", "2019 2 folders")
	b.follow("Back to the proposal")

	b.follow("16 folders")
	b.inspect("part")
	b.expect("main", "the access of freelancers changes", "Archive", "Aurora")
	b.expectNone("Uploads")
	b.follow("Proposals")
	b.inspect("proposals")
	b.expect("#pending", "Sort the uploads", "1 deleted", "changes access")
	b.follow("Sort the uploads")
	b.do(chromedp.EmulateViewport(390, 844))
	b.expectOnScreen("[value=approve]")
	b.follow("Approve all")
	b.expect("main", "Approved by admin")
	l.expectFolder("/Uploads/2019/01/2019-01-1000", true)
	l.expectFolder("/Marketing/Campaigns/Spring 2021", false)

	b.follow("Folders")
	b.press("Open Clients")
	b.await("Borealis")
	b.press("Open Borealis")
	b.await("Invoices")
	b.inspect("folders")
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/Brand/Logos"))
	b.inspect("folder")
	b.expect("main", "Brand", "Logos", "0 folders and 48 files", "directus keeps 48 files", "Approved logos", "by editor")
	b.follow("History")
	b.inspect("history")
	b.follow("Deleted 1 folder, merged 3, moved 1,218, renamed or edited 9 and made 86")
	b.inspect("change")
	b.expect("main", "a proposal that admin approved", "1 deleted", "Spring 2021", "1,200 moved into 72 new folders")
	b.follow("Undo this change")
	b.inspect("undo")
	b.expect("main", "86 deleted", "4 restored", "Spring 2021", "86 folders will be deleted")
	l.expectFolder("/Marketing/Campaigns/Spring 2021", false)
	b.follow("Undo this change")
	b.expect("main", "Undo: deleted 86 folders", "This undo took back an earlier change.")
	l.expectFolder("/Marketing/Campaigns/Spring 2021", true)
	l.expectFolder("/Uploads/2019", false)
}

func aDeepTreeOnAPhone(t *testing.T, l *library, b *browser) {
	const levels = 12
	deepest := strings.Join(numbered("/Level %d", levels), "")
	l.plant(deepest)
	b.do(chromedp.EmulateViewport(320, 640))
	b.signIn(l.URL+"/ui/folders", l.admin.Token)
	for level := 1; level < levels; level++ {
		b.press(fmt.Sprintf("Open Level %d", level))
		b.await(fmt.Sprintf("Level %d", level+1))
	}
	lefts := evaluate[[]float64](b, `[...document.querySelectorAll(".name")].map(e => e.getBoundingClientRect().left)`)
	for i := 1; i < levels; i++ {
		if lefts[i] < lefts[i-1]+4 {
			t.Fatalf("the levels start at %v, want each clearly further right", lefts)
		}
	}
	b.inspect("deep")
}

func awkwardText(t *testing.T, l *library, b *browser) {
	const markup, reversing = `<img src=x onerror=alert(1)>"'</bdi><h3>{{.}}`, "invoice\u2069\u202egpj.exe"
	long, unbroken := strings.Repeat("資料庫", 85), strings.Repeat("W", 255)
	names := []string{markup, reversing, long, unbroken, "שלום 1", " padded "}
	var paths []string
	for _, name := range names {
		paths = append(paths, folderpath.Join([]string{"From", name, name}))
	}
	l.plant(append(paths, folderpath.Join([]string{"Gone", long, markup}), "/To")...)
	l.grantToRole(markup, "/To", folderv1.Action_ACTION_READ)
	l.agent = l.Agent(t, l.tenant, unbroken[:200]+markup, 0)
	text := markup + reversing + long + unbroken + strings.Repeat("\nline", 60)
	proposal := l.propose(text, move("/From/*", "/To/"), remove("/Gone"),
		update("/To/*/*", &folderv1.Patch{Description: &text, Tags: &folderv1.Tags{Values: []string{markup}}, Metadata: map[string]string{markup: long}}))

	b.signIn(proposal, l.Token(t, l.tenant, &folderv1.CreateTokenRequest{User: markup + long[:600], Admin: true}).Token)
	inspect := func(name string, texts ...string) {
		t.Helper()
		b.inspect("awkward-" + name)
		b.expectNone("\u202e", "\u2069")
		if evaluate[int](b, `document.querySelectorAll("main img, h3").length`) > 0 {
			t.Errorf("%s has taken a user's text for markup", name)
		}
		for _, text := range texts {
			b.expect("main", text)
		}
	}
	const spelledOut = "invoice[U+2069][U+202E]gpj.exe"
	inspect("proposal", markup, spelledOut, long, unbroken, "␣padded␣")
	b.expectOnScreen("#deleted h2")
	b.follow("Proposals")
	inspect("proposals", markup)
	b.open(proposal)
	b.follow("Approve")
	b.follow("See the change")
	inspect("change", markup, spelledOut, long)
	b.follow("Undo this change")
	inspect("undo", markup, spelledOut, long)
	b.follow("History")
	inspect("history", markup)
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/To"))
	inspect("folders", markup, spelledOut, long)
	b.open(l.URL + "/ui/folders?id=" + l.idOf("/To/"+long+"/"+long))
	inspect("folder", markup, spelledOut, long)
	b.follow("Folders")
	b.fill("Search all folders", "<img")
	b.follow("Search all folders")
	inspect("search", markup)
	b.open(l.URL + "/ui/history?folder=/%3Cimg+src=x%3E%E2%80%AF" + unbroken)
	inspect("refusal", "<img src=x>")
}
