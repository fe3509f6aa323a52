package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

type scaleCmd struct {
	Factor int `default:"10" help:"How many times larger the second tree is."`
	Writes int `default:"100000" help:"How many writes an agent makes before its allowance is measured again."`
}

func (c *scaleCmd) Run(ctx context.Context, s *settings) error {
	var scenes []*scene
	for _, size := range []int{s.Folders, s.Folders * c.Factor, s.Folders} {
		f, err := s.newFolderd(ctx)
		if err != nil {
			return err
		}
		defer f.close()
		sc := &scene{settings: s, folderd: f, tree: tree(size)}
		if err := sc.start(ctx); err != nil {
			return err
		}
		scenes = append(scenes, sc)
	}
	small, large, crowded := scenes[0], scenes[1], scenes[2]
	if err := crowded.crowd(ctx); err != nil {
		return err
	}
	if err := s.compareCalls(ctx, small, large, crowded); err != nil {
		return err
	}
	if err := s.compareHistory(ctx, small, large); err != nil {
		return err
	}
	if err := large.compareAllowance(ctx, c.Writes); err != nil {
		return err
	}
	out := table(fmt.Sprintf("once\t%d folders\t%d folders\tgrowth", small.tree, large.tree))
	for i, f := range small.figures {
		fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%.2f\n", f.name, f.value, large.figures[i].value, large.figures[i].value/f.value)
	}
	return out.Flush()
}

// compareCalls measures an admin in each scene, and a user with 50 grants in the first two.
func (s *settings) compareCalls(ctx context.Context, small, large, crowded *scene) error {
	var sets [][]workload
	for _, set := range []struct {
		*scene
		as rpc
	}{{small, small.admin}, {large, large.admin}, {small, small.editor}, {large, large.editor}, {crowded, crowded.admin}} {
		workloads, err := set.workloads(ctx, set.as)
		if err != nil {
			return err
		}
		sets = append(sets, workloads)
	}
	const heading = "p50 ms over gRPC\t%d folders\t%d folders\t" +
		"50 grants, in the first\tin the second\tthe first, among 200 tenants"
	out := table(fmt.Sprintf(heading, small.tree, large.tree))
	defer out.Flush()
	for i, w := range sets[0] {
		if !strings.Contains(w.name, s.Only) {
			continue
		}
		var calls []call
		for _, set := range sets {
			calls = append(calls, set[i].call)
		}
		r, err := s.measure(ctx, calls...)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n", w.name, ms(r[0].p50),
			ratio(r[1].p50, r[0].p50), ratio(r[2].p50, r[0].p50), ratio(r[3].p50, r[1].p50), ratio(r[4].p50, r[0].p50))
	}
	return nil
}

func ratio(d, base time.Duration) string {
	return fmt.Sprintf("%s (%.2fx)", ms(d), d.Seconds()/base.Seconds())
}
