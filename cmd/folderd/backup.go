package main

import (
	"context"
	"errors"

	"github.com/folderd/folderd/cmd/folderd/internal/backup"
	"github.com/folderd/folderd/internal/datasource"
)

type backupCmd struct {
	File string `arg:"" help:"The file to make, or - for standard output."`
	databaseFlags
}

func (backupCmd) Help() string {
	return `Copies a SQLite database as it is at one moment, while a server may go on writing. Only its owner can read the copy, and no file is ever replaced. To restore, stop folderd, remove the database with its -wal and -shm files, and put the copy in its place. For PostgreSQL, use pg_dump.

Examples:

	folderd backup monday.db
	folderd backup - --database /data/folderd.db | gzip >monday.db.gz`
}

func (cmd *backupCmd) Run(ctx context.Context, c *console) error {
	database, err := cmd.database()
	switch {
	case err != nil:
		return err
	case datasource.IsPostgres(database):
		return errors.New("this command copies SQLite files; " +
			"back up PostgreSQL with: pg_dump --format=custom --file folderd.dump URL")
	case cmd.File == "":
		return errors.New("the backup's name is empty; give a file, or - for standard output")
	case cmd.File == "-" && c.outIsTerminal:
		return errors.New("standard output is a terminal, which would garble the backup; " +
			"redirect it to a file, and leave out docker's -t")
	case cmd.File == "-":
		return backup.ToWriter(ctx, database, c.out)
	}
	if err := backup.ToFile(ctx, database, cmd.File); err != nil {
		return err
	}
	c.printf("Backed up %s to %s.", database, cmd.File)
	return nil
}
