package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

const tidyPlan = `{"steps": [
  {"action": "create", "data": [{"path": "/Archive/Büro"}]},
  {"action": "update", "keys": ["/Old"], "data": [{"parent": "/Archive"}]},
  {"action": "delete", "keys": ["/Scratch"]}
]}
`

func planFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "plan.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func withTree(s shell, paths string) shell {
	s.piping(paths).ok("import")
	return s
}

var confirmValue = regexp.MustCompile(`--confirm (\w+)`)

func TestApply(t *testing.T) {
	service := testserver.Start(t, server.Config{})
	for name, s := range map[string]shell{
		"database": onDatabase(t, testdb.SQLite(t)),
		"url":      {T: t, suffix: []string{"--url", service.URL, "--token", service.Admin(t, "default").Token}},
	} {
		t.Run(name, func(t *testing.T) {
			s.T = t
			plan, before := planFile(t, tidyPlan), withTree(s, "/Old/2019\n/Scratch\n").ok("tree")
			preview := s.ok("apply", plan, "--dry-run")
			contains(t, preview, "nothing stored", "Plan of 3 steps: 2 created, 1 moved, 1 deleted.", "+ /Archive/Büro", "~ /Old -> /Archive/Old", "- /Scratch")
			contains(t, s.fails("apply", plan, "--confirm", "0123"), "CONFLICT")
			if s.ok("tree") != before {
				t.Fatal("a dry run or a refused plan changed the tree")
			}

			args := []string{"apply", "-", "--confirm", confirmValue.FindStringSubmatch(preview)[1], "--request-id", "once"}
			_, change, _ := strings.Cut(s.piping(tidyPlan).ok(args...), "folderd undo ")
			contains(t, s.piping(tidyPlan).ok(args...), "earlier call", change)
			contains(t, s.ok("tree", "/Archive"), "Büro", "2019")
			contains(t, s.ok("history", "--limit", "1"), "rpc:Apply")
			if s.ok("undo", strings.TrimSpace(change)); s.ok("tree") != before {
				t.Errorf("the undo left %s", s.ok("tree"))
			}
		})
	}
}

func TestApplyReadsFilesAsTheyAreSaved(t *testing.T) {
	s := withTree(onDatabase(t, testdb.SQLite(t)), "/Old/2019\n/Scratch\n")
	want := s.ok("apply", planFile(t, tidyPlan), "--dry-run")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tidyPlan)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"byte order mark and CRLF": "\ufeff" + strings.ReplaceAll(tidyPlan, "\n", "\r\n"),
		"UTF-16":                   utf16,
		"steps alone":              "\n " + strings.TrimSuffix(strings.TrimPrefix(tidyPlan, `{"steps":`), "}\n"),
	} {
		if got := s.ok("apply", planFile(t, content), "--dry-run"); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
	for content, message := range map[string]string{
		"\r\n":    "is empty",
		`"steps"`: "holds no plan",
		utf16[2:]: "save it as UTF-8",
		strings.ReplaceAll(tidyPlan, "ü", "\xfc"):        "save it as UTF-8",
		strings.Replace(tidyPlan, `"keys"`, "“keys”", 1): "plan.json:3: invalid character",
		tidyPlan[:40]:       "plan.json:2: unexpected end",
		tidyPlan + tidyPlan: "plan.json:6:",
		strings.Replace(tidyPlan, `"keys"`, `"kyes"`, 1):  "kyes",
		strings.Replace(tidyPlan, "/Scratch", "/Gone", 1): "NOT_FOUND",
		strings.Repeat(" ", 4<<20) + tidyPlan:             "limit of 4 MiB",
	} {
		contains(t, s.fails("apply", planFile(t, content)), message)
	}
	contains(t, s.fails("apply", "missing.json"), "missing.json")
	lacks(t, s.ok("tree"), "Archive")
}

func TestApplyHonoursThePlansOwnOptions(t *testing.T) {
	s := withTree(onDatabase(t, testdb.SQLite(t)), "/Old/2019\n/Scratch\n")
	plan := planFile(t, strings.Replace(tidyPlan, "{", `{"dry_run": true, `, 1))
	r := s.run("apply", plan)
	contains(t, r.out+r.err, "nothing stored", "Remove that to apply it")
	contains(t, s.fails("apply", plan, "--confirm", confirmValue.FindStringSubmatch(r.out)[1]), "would store nothing")
	lacks(t, s.ok("tree"), "Archive")

	r = s.run("apply", planFile(t, `[{"action": "update", "keys": ["/Old/2019"], "data": [{"name": "2020", "parent": ""}]}]`), "--json")
	contains(t, r.err, "moves nothing")
	contains(t, r.out, `"name": "2020"`, `"change"`)
	if r := s.run("apply", planFile(t, tidyPlan), "--dry-run"); r.err != "" {
		t.Errorf("a sound plan got the note %q", r.err)
	}
	contains(t, s.run("apply", planFile(t, `[{"action": "delete", "keys": ["/Old"]}]`), "--json").out, "REASON_NOT_EMPTY")
}

func TestRefusalShowsItsPreviewAndProposal(t *testing.T) {
	refusal := fault.ApprovalRequired.Errorf("this needs approval")
	refusal.Detail.Proposal, refusal.Detail.ReviewUrl = "0192", "https://folderd.example.com/ui/proposals/0192"
	refusal.Detail.Preview = &folderv1.Preview{
		Counts: &folderv1.Counts{Updated: 1, Moved: 1200, Deleted: 1, Merged: 1}, Truncated: true, Carried: 1, SameNamed: 2,
		Steps: []*folderv1.Counts{{Deleted: 1, Merged: 1}, {Updated: 1, Moved: 1200}},
		Effects: []*folderv1.Effect{
			{Kind: folderv1.EffectKind_EFFECT_KIND_MERGED, Before: "/old", MergedIntoPath: "/Old"},
			{Kind: folderv1.EffectKind_EFFECT_KIND_MOVED, Before: "/A", After: "/B/A", Carried: 1, SameNamed: true},
			{
				Kind: folderv1.EffectKind_EFFECT_KIND_EDITED, Before: "/C", After: "/C", Fields: []folderv1.Field{folderv1.Field_FIELD_TAGS},
				OldValues: &folderv1.Folder{Tags: []string{"a"}, Metadata: map[string]string{"rank": "1"}},
				NewValues: &folderv1.Folder{Tags: []string{"a", "b c"}, Description: "two\nlines", Metadata: map[string]string{"\x1b[2J": "x"}},
			},
		},
		AccessGroups: []*folderv1.AccessGroup{{
			Subject: &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: "editors"}}, Lost: []folderv1.Action{folderv1.Action_ACTION_READ}, Count: 3, Example: "/A",
		}},
	}
	var got strings.Builder
	(&console{err: &got}).fail(refusal.Connect())
	const want = `folderd: this needs approval (APPROVAL_REQUIRED)
Not stored: 1 updated, 1,200 moved, 1 merged.
  steps[0]: 1 merged
  steps[1]: 1 updated, 1,200 moved
  > /old merged into /Old
  ~ /A -> /B/A (carries 1 folder; beside a sibling of the same name)
  ~ /C (tags)
      description: none -> "two\nlines"
      tags: ["a"] -> ["a" "b c"]
      metadata.\u001b[2J: none -> "x"
      metadata.rank: "1" -> none
  and 1,199 more
The moves carry 1 more folder along.
This puts 2 folders beside a sibling of the same name.
The role editors loses read on /A and 2 other folders.
It waits as proposal 0192. A reviewer decides with: folderd proposal show 0192
Or in a browser: https://folderd.example.com/ui/proposals/0192
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestDryRunShowsStepsValuesAndCarriedFolders(t *testing.T) {
	s := withTree(onDatabase(t, testdb.SQLite(t)), "/Old/2019\n/Archive\n")
	plan := planFile(t, `[
		{"action": "update", "keys": ["/Old"], "data": [{"parent": "/Archive"}]},
		{"action": "update", "keys": ["/Archive"], "data": [{"tags": ["legal"]}]}]`)
	contains(t, s.ok("apply", plan, "--dry-run"), "steps[0]: 1 moved", "steps[1]: 1 updated", "(carries 1 folder)", `tags: [] -> ["legal"]`)
	contains(t, s.ok("apply", plan, "--dry-run", "--limit", "1"), "and 1 more")
}

func TestApplyRunsRules(t *testing.T) {
	s := withTree(onDatabase(t, testdb.SQLite(t)), "/Uploads/IMG_2025-beach\n/Clients/Aurora\n/clients (old)/aurora\n")
	plan := planFile(t, `[
		{"action": "move", "from": "/Uploads/IMG_{year}-{rest}", "to": "/Uploads/{year}/{rest}"},
		{"action": "merge", "from": "/clients (old)", "to": "/Clients"}]`)
	contains(t, s.ok("apply", plan, "--dry-run"), "1 created, 1 moved, 2 merged.",
		"> /clients (old)/aurora merged into /Clients/Aurora", "~ /Uploads/IMG_2025-beach -> /Uploads/2025/beach")
	contains(t, s.ok("apply", plan), "2 merged", "folderd undo")
	lacks(t, s.ok("tree"), "clients (old)", "IMG_")
}
