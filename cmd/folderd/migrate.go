package main

import (
	"context"
	"log/slog"

	"github.com/folderd/folderd/server"
)

type migrateCmd struct {
	databaseFlags
}

func (migrateCmd) Help() string {
	return `Every command that opens a database does this by itself. Run it alone to upgrade ahead of a rollout.

Example:

	folderd migrate --database-file /run/secrets/database`
}

func (cmd *migrateCmd) Run(ctx context.Context, c *console) error {
	// Warnings say what the migration waits for, and what the database lacks.
	logger := slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	_, closeAll, err := cmd.open(ctx, c, create, server.Config{Logger: logger})
	if err != nil {
		return err
	}
	closeAll()
	c.printf("The database is up to date.")
	return nil
}
