package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// dropped matches what GitHub leaves out when it makes an anchor of a heading.
	dropped = regexp.MustCompile(`[^\pL\pN _-]`)
)

func withoutCodeBlocks(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func anchorsOf(t *testing.T, page string) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(withoutCodeBlocks(t, page), -1) {
		words := dropped.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		prose := codeSpan.ReplaceAllString(withoutCodeBlocks(t, page), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			address := match[1]
			if strings.Contains(address, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(address, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, address)
			} else if anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, address)
			}
		}
	}
}
