package main

import (
	"context"
	"fmt"
	"strings"
)

type upgradeCmd struct {
	From string `required:"" placeholder:"FILE" help:"A folderd of the release to upgrade from."`
}

// Run has the older release load the tree, and times the migration and a check of its result.
func (c *upgradeCmd) Run(ctx context.Context, s *settings) error {
	current, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer current.close()
	older := *s
	older.Binary = c.From
	f, err := older.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	f.binary = current.binary
	out := table(fmt.Sprintf("%d folders\ts\tpeak MiB", s.Folders))
	defer out.Flush()
	for _, command := range []string{"migrate", "check"} {
		cost, err := f.run(ctx, command)
		if err != nil {
			return err
		}
		report := strings.ReplaceAll(string(cost.output), ",", "")
		if command == "check" && !strings.Contains(report, fmt.Sprint(s.Folders, " folders")) {
			return fmt.Errorf("wrong reply: %s", cost.output)
		}
		fmt.Fprintf(out, "%s\t%.1f\t%d\n", command, cost.took.Seconds(), cost.peakMiB)
	}
	return nil
}
