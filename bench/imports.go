package main

import (
	"context"
	"fmt"
	"path/filepath"
)

type importsCmd struct{}

// Run imports the whole tree, undoes that, and undoes the undo.
func (importsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	file := filepath.Join(f.dir, "tree.csv")
	if err := writeCSV(file, 0, s.Folders, parentOf, false); err != nil {
		return err
	}
	out := table(fmt.Sprintf("%d folders\ts\ttimes the import\tpeak MiB", s.Folders))
	defer out.Flush()
	args := []string{"import", file, "--json"}
	var importing float64
	for i, job := range []string{"import", "undo it", "undo the undo"} {
		cost, err := f.run(ctx, args...)
		if err != nil {
			return err
		}
		change, changed := outcomeOf(cost.output)
		if err := expect("the number changed", changed, s.Folders); err != nil {
			return err
		}
		if i == 0 {
			importing = cost.took.Seconds()
		}
		fmt.Fprintf(out, "%s\t%.1f\t%.2f\t%d\n", job, cost.took.Seconds(), cost.took.Seconds()/importing, cost.peakMiB)
		if err := settle(ctx, f.database); err != nil {
			return err
		}
		args = []string{"undo", change, "--json"}
	}
	return nil
}
