package main

import (
	"context"
	"log/slog"

	"github.com/folderd/folderd/server"
)

type migrateCmd struct {
	databaseFlags
	Distribute      bool `help:"Shard the tables by tenant over the workers of a Citus cluster."`
	storedRuleFlags `group:"Rules"`
}

func (migrateCmd) Help() string {
	return `Every command that opens a database does this by itself. Run it alone to upgrade ahead of a rollout,` +
		` or to change a rule for every process on the database.

Example:

	folderd migrate --database-file /run/secrets/database
	folderd migrate --unique-names --cascade never
	folderd migrate --distribute --database postgres://coordinator/folders`
}

func (cmd *migrateCmd) Run(ctx context.Context, c *console) error {
	// Warnings say what the migration waits for, and what the database lacks.
	logger := slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := server.Config{Logger: logger, Distribute: cmd.Distribute}
	cmd.addTo(&config)
	_, closeAll, err := cmd.open(ctx, c, create, config)
	if err != nil {
		return err
	}
	closeAll()
	c.printf("The database is up to date.")
	if cmd.Distribute {
		c.printf("Its tables are distributed by tenant. Restart any folderd that started before they were.")
	}
	return nil
}
