package main

import (
	"context"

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
	_, closeAll, err := cmd.open(ctx, c, create, server.Config{Logger: quietLogger(c)})
	if err != nil {
		return err
	}
	closeAll()
	c.printf("The database is up to date.")
	return nil
}
