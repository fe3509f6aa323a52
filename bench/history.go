package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"golang.org/x/sync/errgroup"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// compareHistory measures, in two trees, the calls that look back over the same hundred changes.
func (s *settings) compareHistory(ctx context.Context, small, large *scene) error {
	var sets [2][]workload
	for i, sc := range []*scene{small, large} {
		var err error
		if sets[i], err = sc.historyWorkloads(ctx); err != nil {
			return err
		}
	}
	out := table(fmt.Sprintf("p50 ms, 100 changes back\t%d folders\t%d folders", small.tree, large.tree))
	defer out.Flush()
	for i, w := range sets[0] {
		r, err := s.measure(ctx, w.call, sets[1][i].call)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", w.name, ms(r[0].p50), ratio(r[1].p50, r[0].p50))
	}
	return nil
}

func (sc *scene) historyWorkloads(ctx context.Context) ([]workload, error) {
	const changes, first = 100, 2000
	var since *folderv1.Moment
	for i := first; i < first+changes; i++ {
		patch := &folderv1.Patch{Name: new("Renamed " + strconv.Itoa(i))}
		response, err := sc.admin.on(0).Update(ctx, &folderv1.UpdateRequest{Keys: keys(id(i)), Patch: patch})
		if err != nil {
			return nil, err
		}
		since = cmp.Or(since, &folderv1.Moment{Kind: &folderv1.Moment_Change{Change: response.GetOutcome().GetChange()}})
	}
	return []workload{
		{"the tree at a moment", func(ctx context.Context, connection int) error {
			response, err := sc.admin.on(connection).Tree(ctx, &folderv1.TreeRequest{At: since, Limit: 500})
			return cmp.Or(err, expect("the number of folders", len(response.GetNodes()), 500))
		}},
		{"a diff", func(ctx context.Context, connection int) error {
			// Each call asks for a stretch of its own, since the server keeps a list for its later pages.
			response, err := sc.admin.on(connection).Diff(ctx, &folderv1.DiffRequest{Since: since, Under: id(sc.anyParent())})
			return cmp.Or(err, expect("the number of changes", response.GetUntilRevision()-response.GetSinceRevision(), changes))
		}},
	}, nil
}

// compareAllowance measures a write by an admin and by an agent, before and after many by the agent.
func (sc *scene) compareAllowance(ctx context.Context, writes int) error {
	token, err := sc.newToken(ctx, "--user", "agent", "--admin", "--agent", "--allowance", "1000000000")
	if err != nil {
		return err
	}
	agent := sc.admin.as(token)
	out := table(fmt.Sprintf("p50 ms of a write, %d folders\twithout an allowance\twith one", sc.tree))
	defer out.Flush()
	for _, earlier := range []int{0, writes} {
		var writers errgroup.Group
		for connection := range sc.Connections {
			writers.Go(func() (err error) {
				for i := connection; i < earlier && err == nil; i += sc.Connections {
					err = sc.singleWrite(agent)(ctx, connection)
				}
				return err
			})
		}
		if err := writers.Wait(); err != nil {
			return err
		}
		r, err := sc.measure(ctx, sc.singleWrite(sc.admin), sc.singleWrite(agent))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "after %d writes\t%s\t%s\n", earlier, ms(r[0].p50), ratio(r[1].p50, r[0].p50))
	}
	return nil
}
