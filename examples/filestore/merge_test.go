package main

import (
	"net/http"
	"testing"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func (w *world) merge(from, to string) (change string) {
	step := &folderv1.Step{Kind: &folderv1.Step_Merge{Merge: &folderv1.RuleStep{From: from, To: to}}}
	return must(w.admin.Apply(w.Context(), &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}})).GetOutcome().GetChange()
}

func TestFilesFollowMergesAndTheirUndo(t *testing.T) {
	w := start(t)
	a, b, c := w.mkdir("/A/logos"), w.mkdir("/B/Logos"), w.mkdir("/C/Logos")
	for folder, name := range map[string]string{a: "a.png", b: "b.png", c: "c.png"} {
		w.call("PUT", "/"+folder+"/"+name, "content of "+name, http.StatusOK)
	}
	w.await(w.listing, "/A/logos/a.png\n/B/Logos/b.png\n/C/Logos/c.png\n")

	first := w.merge("/A", "/B")
	w.await(w.listing, "/B/Logos/a.png\n/B/Logos/b.png\n/C/Logos/c.png\n")
	second := w.merge("/B", "/C")
	w.await(w.listing, "/C/Logos/a.png\n/C/Logos/b.png\n/C/Logos/c.png\n")
	if got := w.call("GET", "/"+c+"/a.png", "", http.StatusOK); got != "content of a.png" {
		t.Fatalf("under the survivor's id, a.png is %q", got)
	}
	w.call("PUT", "/"+a+"/late.png", "", http.StatusOK) // by a caller that still has the old id
	if got := w.held(c); got != 4 {
		t.Fatalf("the survivor is held for %d files, want 4", got)
	}

	// A filestore that starts after the merges has seen neither of them.
	must(openStore(t.Context(), w.files.dir, w.service))
	late := &mirror{service: w.service}
	go func() { _ = late.follow(t.Context()) }()
	w.await(func() string { return late.path(a) }, "/C/Logos")

	must(w.admin.Undo(t.Context(), &folderv1.UndoRequest{Change: second}))
	w.await(w.listing, "/B/Logos/a.png\n/B/Logos/b.png\n/B/Logos/late.png\n/C/Logos/c.png\n")
	w.await(func() string { return late.path(a) }, "/B/Logos")
	must(w.admin.Undo(t.Context(), &folderv1.UndoRequest{Change: first}))
	w.await(w.listing, "/A/logos/a.png\n/A/logos/late.png\n/B/Logos/b.png\n/C/Logos/c.png\n")
	w.call("GET", "/"+c+"/a.png", "", http.StatusNotFound)
	if w.held(a) != 2 || w.held(b) != 1 || w.held(c) != 1 {
		t.Errorf("the holds are %d, %d and %d, want 2, 1 and 1", w.held(a), w.held(b), w.held(c))
	}
}
