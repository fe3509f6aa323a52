// Command presets is folderd with a tool that keeps each user's saved folder queries.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"

	_ "modernc.org/sqlite"

	"github.com/folderd/folderd/gateway"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

type arguments struct {
	Action string         `json:"action" enum:"save,run,list"`
	Name   string         `json:"name,omitempty" description:"For save and run."`
	Query  map[string]any `json:"query,omitempty" description:"For save: a query of the folders tool."`
}

type presets struct{ db *sql.DB }

func open(file string) (*presets, error) {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`CREATE TABLE IF NOT EXISTS presets
		(tenant TEXT, user TEXT, name TEXT, query TEXT, PRIMARY KEY (tenant, user, name))`)
	return &presets{db}, err
}

func (p *presets) hooks() *gateway.Hooks {
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{
		Name:   "presets",
		Title:  "Saved folder queries",
		Prompt: "Save a folders query under a name, run it again, or list your saved names. Presets are yours alone.",
		Reads:  func(arguments map[string]any) bool { return arguments["action"] != "save" },
	}, p.handle))
	return &hooks
}

func (p *presets) handle(ctx context.Context, call *gateway.Call, in arguments) (*gateway.Result, error) {
	me := call.Accountability()
	// Going through the folders tool gives a preset its whole query language, and the caller's rights.
	read := func(query any) (*gateway.Result, error) {
		return call.Invoke(ctx, "folders", map[string]any{"action": "read", "query": query})
	}
	switch in.Action {
	case "list":
		var names []byte
		err := p.db.QueryRowContext(ctx,
			`SELECT json_group_array(name ORDER BY name) FROM presets WHERE tenant = ? AND user = ?`,
			me.GetTenant(), me.GetUser()).Scan(&names)
		return &gateway.Result{Data: json.RawMessage(names)}, err
	case "run":
		var query []byte
		err := p.db.QueryRowContext(ctx, `SELECT query FROM presets WHERE tenant = ? AND user = ? AND name = ?`,
			me.GetTenant(), me.GetUser(), in.Name).Scan(&query)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, gateway.Errorf(folderv1.Reason_REASON_NOT_FOUND, "you have no preset %q; use the action list",
				in.Name)
		} else if err != nil {
			return nil, err
		}
		return read(json.RawMessage(query))
	}
	if in.Name == "" || in.Query == nil {
		return nil, gateway.Errorf(folderv1.Reason_REASON_INVALID_PAYLOAD, "to save a preset, send its name and query")
	}
	if _, err := read(in.Query); err != nil { // refuse a bad query now, not at each run
		return nil, err
	}
	query, err := json.Marshal(in.Query)
	if err != nil {
		return nil, err
	}
	_, err = p.db.ExecContext(ctx, `REPLACE INTO presets VALUES (?, ?, ?, ?)`,
		me.GetTenant(), me.GetUser(), in.Name, query)
	return &gateway.Result{Data: in.Name}, err
}

func main() {
	p, err := open("presets.db")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = server.Run(ctx, server.Config{
		Database: os.Getenv("FOLDERD_DATABASE"),
		HTTP:     server.HTTP{Listen: os.Getenv("FOLDERD_LISTEN")},
		Gateway:  gateway.Config{Hooks: p.hooks()},
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
