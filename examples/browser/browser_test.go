package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/folderd/folderd/internal/testing/testbrowser"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// build generates the client and bundles the page, with the commands that the docs give.
func build(t *testing.T) {
	if _, err := os.Stat("node_modules"); err != nil {
		testdb.Missing(t, "the page's packages; run: npm install --no-package-lock --prefix examples/browser")
	}
	for _, script := range []string{"generate", "build"} {
		if out, err := exec.CommandContext(t.Context(), "npm", "run", "--no-update-notifier", script).CombinedOutput(); err != nil {
			t.Fatalf("npm run %s: %v\n%s", script, err, out)
		}
	}
}

// tour opens the page, fills in its form, and returns what it logs.
func tour(ctx context.Context, page, service, token string) (string, error) {
	err := chromedp.Do(ctx,
		chromedp.Navigate(page),
		chromedp.SendKeys(chromedp.CSS("#url"), service),
		chromedp.SendKeys(chromedp.CSS("#token"), token),
		chromedp.Click(chromedp.CSS("button")),
	)
	if err != nil {
		return "", err
	}
	const finishedLog = `(text => text.endsWith("done\n") && text)(document.querySelector("#log").textContent)`
	return chromedp.Run(ctx, chromedp.Poll[string](finishedLog, chromedp.WithPollingTimeout(0)))
}

// callTool has the open page create a folder over MCP, and returns the reply or the browser's error.
func callTool(ctx context.Context, service, token string) (string, error) {
	script := fmt.Sprintf(`fetch(%q, {
		method: "POST",
		headers: {Authorization: %q, "Content-Type": "application/json", "Mcp-Protocol-Version": "2025-06-18"},
		body: JSON.stringify({jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: "folders", arguments: {action: "create", data: [{name: "By tool"}]}}}),
	}).then(reply => reply.text(), String)`, service+"/mcp", "Bearer "+token)
	return chromedp.Run(ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
}

func TestPageOnAnotherOrigin(t *testing.T) {
	build(t)
	allowed, other := httptest.NewServer(http.FileServer(http.Dir("."))), httptest.NewServer(http.FileServer(http.Dir(".")))
	t.Cleanup(allowed.Close)
	t.Cleanup(other.Close)
	s := testserver.Start(t, server.Config{HTTP: server.HTTP{AllowOrigins: []string{allowed.URL}}})
	admin, browser := s.Admin(t, "default"), testbrowser.Start(t)

	for _, c := range []struct {
		page, log, toolReply string
		folders              int
	}{
		{other.URL, "failed: Failed to fetch\ndone\n", "Failed to fetch", 0},
		{allowed.URL, "created Invoices\nread /Invoices\nwatched Invoices\nrefused with NOT_FOUND\ndone\n", "By tool", 2},
	} {
		if got, err := tour(browser, c.page, s.URL, admin.Token); err != nil || got != c.log {
			t.Errorf("the page logged %q (%v), want %q", got, err, c.log)
		}
		if got, err := callTool(browser, s.URL, admin.Token); err != nil || !strings.Contains(got, c.toolReply) {
			t.Errorf("/mcp gave %q (%v), want %q", got, err, c.toolReply)
		}
		if read, err := admin.Read(t.Context(), &folderv1.ReadRequest{}); err != nil || len(read.GetFolders()) != c.folders {
			t.Errorf("the tree has %v (%v), want %d folders", read.GetFolders(), err, c.folders)
		}
	}
}
