package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/datasource"
	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

const (
	defaultDatabase = "folderd.db"
	defaultTenant   = "default"
)

type databaseFlags struct {
	Database     string `placeholder:"FILE|URL" help:"A SQLite file or a postgres:// URL (default: folderd.db)."`
	DatabaseFile string `placeholder:"FILE" help:"Read --database from this file."`
}

func (f databaseFlags) database() (string, error) {
	database, err := secret(f.Database, f.DatabaseFile, "--database-file")
	if err != nil {
		return "", err
	}
	if database == datasource.Memory {
		return "", errors.New("--database :memory: would lose everything when the command ends; " +
			"name a file, which you can remove afterwards")
	}
	if err := datasource.Check(database); err != nil {
		return "", fmt.Errorf("--database: %w; a running server is named by --url", err)
	}
	return cmp.Or(database, defaultDatabase), nil
}

// ruleFlags are the tree's rules for one command. They cannot lift what the database forbids.
type ruleFlags struct {
	UniqueNames bool    `help:"Refuse a name that a sibling has, in any letter case."`
	Cascade     *string `enum:"request,never,always" placeholder:"WHEN" help:"When a delete takes descendants along: request, never or always (default: the database's rule)."`
}

// storedRuleFlags are the tree's rules as the database stores them. A flag that is left out changes nothing.
type storedRuleFlags struct {
	UniqueNames *bool   `negatable:"" help:"Refuse a name that a sibling has, in any letter case. The database stores this."`
	Cascade     *string `enum:"request,never,always" placeholder:"WHEN" help:"When a delete takes descendants along: request (at first), never or always. The database stores this."`
}

func (f storedRuleFlags) addTo(config *server.Config) {
	if f.UniqueNames != nil {
		config.UniqueNames = *f.UniqueNames
		config.NoUniqueNames = !*f.UniqueNames
	}
	if f.Cascade != nil {
		config.Cascade = *f.Cascade
	}
}

var ruleFlagNames = []string{"unique-names", "cascade"}

type serviceFlags struct {
	URL       string `placeholder:"URL" help:"The base URL of a running service."`
	Token     string `placeholder:"TOKEN" help:"The token to send to it."`
	TokenFile string `placeholder:"FILE" help:"Read --token from this file."`
	TLSCA     string `name:"tls-ca" placeholder:"FILE" help:"Trust these PEM certificates toward it, in place of the system's."`
}

func (f serviceFlags) token() (string, error) {
	token, err := secret(f.Token, f.TokenFile, "--token-file")
	if err == nil && token == "" {
		return "", errors.New("--url needs --token or --token-file; make a token with: folderd token create")
	}
	return token, err
}

// commandRetries rides out a dropped connection, yet reports a wrong --url within about a second.
const commandRetries = 4

func (f serviceFlags) client(token string, more ...client.Option) (*client.Client, error) {
	return client.New(f.URL, token, append(more, client.WithCAFile(f.TLSCA), client.WithRetries(commandRetries))...)
}

// target says which tree a command works on: a database, as its operator, or a running service.
type target struct {
	databaseFlags
	serviceFlags
	Tenant string `placeholder:"NAME" help:"The tenant (default: with --database \"default\", with --url the token's)."`
}

// ifMissing says what a command does about a SQLite file that is not there.
type ifMissing int

const (
	refuse ifMissing = iota
	create
	pretend // works on an empty database that is thrown away
)

// A connection reaches the service, in this process or another.
type connection struct {
	*client.Client
	// as returns a client of the same service that sends another token.
	as    func(token string) (*client.Client, error)
	close func()
}

func (t target) connect(ctx context.Context, c *console, missing ifMissing, rules ruleFlags) (*connection, error) {
	if t.URL != "" {
		return t.connectURL(ctx)
	}
	config := server.Config{RateLimit: -1, Logger: quietLogger(c), LocalRules: true}
	storedRuleFlags{&rules.UniqueNames, rules.Cascade}.addTo(&config)
	s, closeAll, err := t.open(ctx, c, missing, config)
	if err != nil {
		return nil, err
	}
	return &connection{
		Client: client.From(s.Operator(cmp.Or(t.Tenant, defaultTenant))),
		as:     func(token string) (*client.Client, error) { return client.From(s.Client(token)), nil },
		close:  closeAll,
	}, nil
}

func (t target) connectURL(ctx context.Context) (*connection, error) {
	source := rotating(t.token, t.TokenFile)
	token, err := source()
	if err != nil {
		return nil, err
	}
	service := &connection{
		as:    func(token string) (*client.Client, error) { return t.client(token) },
		close: func() {},
	}
	if service.Client, err = t.client(token, client.WithTokenSource(source)); err != nil {
		return nil, err
	}
	if t.Tenant != "" {
		me, err := service.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
		if err != nil {
			return nil, err
		}
		if tenant := me.GetAccountability().GetTenant(); tenant != t.Tenant {
			return nil, fmt.Errorf("the token belongs to the tenant %q, not %q; "+
				"use a token of that tenant, or leave out --tenant", tenant, t.Tenant)
		}
	}
	return service, nil
}

func (f databaseFlags) open(
	ctx context.Context, c *console, missing ifMissing, config server.Config,
) (s *server.Server, closeAll func(), err error) {
	if config.Database, err = f.database(); err != nil {
		return nil, nil, err
	}
	absent := false
	if !datasource.IsPostgres(config.Database) {
		_, err := os.Stat(config.Database)
		absent = errors.Is(err, fs.ErrNotExist)
	}
	cleanUp := func() {}
	switch {
	case absent && missing == refuse:
		return nil, nil, fmt.Errorf("there is no database at %s; "+
			"check --database, or name a running server with --url and --token", config.Database)
	case absent && missing == pretend:
		c.notef("There is no database at %s yet, so this is tried on an empty tree.", config.Database)
		// The image has no temporary directory. Where there is one, it spares a large import's memory.
		config.Database = datasource.Memory
		if dir, err := os.MkdirTemp("", "folderd"); err == nil {
			config.Database = filepath.Join(dir, defaultDatabase)
			cleanUp = func() { os.RemoveAll(dir) }
		}
	}
	if s, err = server.Open(ctx, config); err != nil {
		cleanUp()
		return nil, nil, err
	}
	if absent && missing == create {
		c.notef("Created the database %s.", config.Database)
	}
	return s, func() {
		if err := s.Close(); err != nil {
			c.fail(err)
		}
		cleanUp()
	}, nil
}

// quietLogger shows only the causes of internal errors, which a reply leaves out.
func quietLogger(c *console) *slog.Logger {
	return slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelError}))
}

// addNames puts the person's name, if it is known, before each user that is about to be printed.
func (c *connection) addNames(ctx context.Context, users ...*string) {
	for _, user := range users {
		if !strings.HasPrefix(*user, wire.JWTUserPrefix) {
			continue
		}
		reply, _ := c.GetNames(ctx, &folderv1.GetNamesRequest{Users: []string{*user}}) // The user's id will do.
		if name := reply.GetNames()[*user]; name != "" {
			*user = name + " <" + *user + ">"
		}
	}
}

// asArguments repeats the flags for a command to paste, but not a URL, which may hold a password.
func (f databaseFlags) asArguments() string {
	switch {
	case f.DatabaseFile != "":
		return " --database-file " + phrase.ShellWord(absolute(f.DatabaseFile))
	case datasource.IsPostgres(f.Database):
		return ` --database "$FOLDERD_DATABASE"`
	}
	return " --database " + phrase.ShellWord(absolute(cmp.Or(f.Database, defaultDatabase)))
}

// absolute returns a path that holds in any directory, or else the path as it is.
func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return cmp.Or(full, path)
}
