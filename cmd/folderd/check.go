package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/server"
)

type checkCmd struct {
	Repair bool   `help:"Set right what is wrong. A tenant's writes wait while it is repaired."`
	Tenant string `placeholder:"NAME" help:"Only this tenant (default: all)."`
	databaseFlags
}

func (checkCmd) Help() string {
	return `Verifies all that is derived from the folders, such as ancestries, counts and search text, and that history leads to the tree. It names what is wrong, and then exits with 1. A server may go on running meanwhile.

Examples:

	folderd check
	folderd check --repair --tenant acme`
}

func (cmd *checkCmd) Run(ctx context.Context, c *console) error {
	s, closeAll, err := cmd.open(ctx, c, refuse, server.Config{Logger: quietLogger(c)})
	if err != nil {
		return err
	}
	defer closeAll()
	tenants, err := s.Tenants(ctx)
	switch {
	case err != nil:
		return err
	case cmd.Tenant != "" && !slices.Contains(tenants, cmd.Tenant):
		return fmt.Errorf("the database has no tenant %q; leave out --tenant to check them all", cmd.Tenant)
	case cmd.Tenant != "":
		tenants = []string{cmd.Tenant}
	case len(tenants) == 0:
		c.printf("The database is empty.")
	}
	var problems int64
	for _, tenant := range tenants {
		left, err := cmd.checkTenant(ctx, c, s, tenant)
		if err != nil {
			return fmt.Errorf("tenant %q: %w", tenant, err)
		}
		problems += left
	}
	switch {
	case problems == 0:
		return nil
	case cmd.Repair:
		return fmt.Errorf("%s cannot be repaired from what the database holds; "+
			"restore a backup, or let --history-retention forget the damaged changes",
			phrase.Count(problems, "problem"))
	}
	return fmt.Errorf("found %s; make a backup, then run: folderd check --repair", phrase.Count(problems, "problem"))
}

// checkTenant returns how many problems the tenant is left with.
func (cmd *checkCmd) checkTenant(ctx context.Context, c *console, s *server.Server, tenant string) (int64, error) {
	report, err := s.Check(ctx, tenant)
	if err != nil {
		return 0, err
	}
	printCheckReport(c, fmt.Sprintf("Tenant %q", tenant), report)
	if report.ProblemCount == 0 || !cmd.Repair {
		return report.ProblemCount, nil
	}
	moves, err := s.Repair(ctx, tenant)
	if err != nil {
		return 0, err
	}
	for _, move := range moves {
		c.printf("Repaired: %s.", move)
	}
	if report, err = s.Check(ctx, tenant); err != nil {
		return 0, err
	}
	printCheckReport(c, "After the repair", report)
	return report.ProblemCount, nil
}

func printCheckReport(c *console, heading string, report server.CheckReport) {
	verdict := "nothing is wrong"
	if report.ProblemCount > 0 {
		verdict = phrase.Count(report.ProblemCount, "problem")
	}
	c.printf("%s: %s and %s; %s.",
		heading, phrase.Count(report.Folders, "folder"), phrase.Count(report.Changes, "change"), verdict)
	for _, problem := range report.Problems {
		c.printf("  %s", problem)
	}
	if more := report.ProblemCount - int64(len(report.Problems)); more > 0 {
		c.printf("  and %s more", phrase.Number(more))
	}
}
