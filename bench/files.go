package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type filesCmd struct {
	Files   int `default:"1000000" help:"How many files to report."`
	Matches int `default:"100000" help:"How many files one rule files, and how many folders another moves."`
}

const benchHolder = "drive"

// Run gives files to one of two equal trees, and compares each job on files with its like on folders.
func (c *filesCmd) Run(ctx context.Context, s *settings) error {
	var trees [2]*folderd
	var clients [2]rpc
	var imported time.Duration
	for i := range trees {
		f, err := s.newFolderd(ctx)
		if err != nil {
			return err
		}
		defer f.close()
		if imported, _, err = f.load(ctx, 0, s.Folders, parentOf); err != nil {
			return err
		}
		if _, err := f.serve(ctx); err != nil {
			return err
		}
		if clients[i], err = f.dial(s.Connections); err != nil {
			return err
		}
		trees[i] = f
	}
	plain, filled := clients[0], clients[1]
	reported, err := filled.report(ctx, 0, c.Files, func(i int) string { return id(i % s.Folders) })
	if err = cmp.Or(err, settle(ctx, trees[0].database), settle(ctx, trees[1].database)); err != nil {
		return err
	}
	out := table(fmt.Sprintf("%d files in %d folders\tms\tcompared with\tms\tratio", c.Files, s.Folders))
	defer out.Flush()
	row := func(name string, took time.Duration, other string, base time.Duration) {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%.2f\n", name, ms(took), other, ms(base), took.Seconds()/base.Seconds())
	}
	row("reporting 1,000 files", reported*1000/time.Duration(c.Files),
		"importing 1,000 folders", imported*1000/time.Duration(s.Folders))

	// Both trees have the same 100 pending files, but one has no others.
	const pending = 100
	for _, r := range clients {
		if _, err := r.report(ctx, c.Files, c.Files+pending, func(int) string { return "" }); err != nil {
			return err
		}
		if _, err := r.timeStep(ctx, fileStep("/*", id(0)), (*folderv1.Counts).GetFiled, pending); err != nil {
			return err
		}
	}
	for i, w := range filled.readsBesideFiles(tree(s.Folders), pending) {
		results, err := s.measure(ctx, w.call, plain.readsBesideFiles(tree(s.Folders), pending)[i].call)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		row(w.name+", p50", results[0].p50, "without the files", results[1].p50)
	}

	filed, moved, err := c.timeRules(ctx, s, trees[1], filled)
	if err == nil {
		row(fmt.Sprintf("a rule that files %d", c.Matches), filed, "one that moves as many folders", moved)
	}
	return err
}

// timeRules fills a new folder with as many files as folders, and times a rule that takes each kind out.
func (c *filesCmd) timeRules(
	ctx context.Context, s *settings, f *folderd, r rpc,
) (filed, moved time.Duration, err error) {
	dump := s.Folders
	_, _, err = f.load(ctx, dump, dump+1+c.Matches, func(i int) int {
		if i == dump {
			return none
		}
		return dump
	})
	if err != nil {
		return 0, 0, err
	}
	_, err = r.report(ctx, 2*c.Files, 2*c.Files+c.Matches, func(int) string { return id(dump) })
	if err = cmp.Or(err, settle(ctx, f.database)); err != nil {
		return 0, 0, err
	}
	from, to := "/"+name(dump)+"/*", path(1)+"/"
	if filed, err = r.timeStep(ctx, fileStep(from, to), (*folderv1.Counts).GetFiled, c.Matches); err != nil {
		return 0, 0, err
	}
	move := &folderv1.Step{Kind: &folderv1.Step_Move{Move: &folderv1.RuleStep{From: from, To: to}}}
	moved, err = r.timeStep(ctx, move, (*folderv1.Counts).GetMoved, c.Matches)
	return filed, moved, err
}

func fileStep(from, to string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_File{File: &folderv1.FileStep{From: from, To: to}}}
}

// timeStep applies a step, and expects one of its counts to be so large.
func (r rpc) timeStep(
	ctx context.Context, step *folderv1.Step, count func(*folderv1.Counts) int64, want int,
) (time.Duration, error) {
	start := time.Now()
	reply, err := r.on(0).Apply(ctx, &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}, Brief: new(true)})
	return time.Since(start), cmp.Or(err, expect("the number changed", int(count(reply.GetOutcome().GetCounts())), want))
}

// report reports the files from one number up to another, and returns how long that took.
func (r rpc) report(ctx context.Context, from, to int, folderOf func(i int) string) (time.Duration, error) {
	reports := make([]*folderv1.FileReport, 0, to-from)
	for i := from; i < to; i++ {
		reports = append(reports, &folderv1.FileReport{
			Id: id(i), Name: name(i) + ".pdf", Folder: folderOf(i), Type: "application/pdf", Size: int64(i),
		})
	}
	start := time.Now()
	missing, err := r.on(0).ReportFiles(ctx, benchHolder, reports...)
	return time.Since(start), cmp.Or(err, expect("the number of missing folders", len(missing), 0))
}

func (r rpc) readsBesideFiles(t tree, pending int) []workload {
	return []workload{
		{fmt.Sprintf("listing %d pending files", pending), func(ctx context.Context, connection int) error {
			reply, err := r.on(connection).ListFiles(ctx, &folderv1.ListFilesRequest{Holder: benchHolder, Pending: true})
			return cmp.Or(err, expect("the number pending", len(reply.GetFiles()), pending))
		}},
		{"a folder by key", r.readByKey(t.any)},
		{"a folder's children", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, childrenOf(t.anyParent()), 10, "")
		}},
	}
}
