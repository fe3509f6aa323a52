package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

type compareCmd struct {
	PeerURL      string `placeholder:"URL" help:"Another MCP endpoint with a folders tool and no folders. It is left full."`
	PeerToken    string `env:"PEER_TOKEN" help:"An admin's token for the peer."`
	PeerDatabase string `placeholder:"URL" help:"The PostgreSQL of a peer that is Directus, to fill by SQL and empty afterwards."`
}

func table(header string) *tabwriter.Writer {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\n"+header)
	return w
}

func (c *compareCmd) Run(ctx context.Context, s *settings) error {
	t := tree(s.Folders)
	var theirs []workload
	if c.PeerURL != "" {
		peer := newEndpoint(c.PeerURL, c.PeerToken, s.Connections)
		empty, err := c.fill(ctx, peer, t)
		if err != nil {
			return err
		}
		defer empty()
		theirs = peer.workloads(t)
	}
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	ready, err := f.serve(ctx)
	if err != nil {
		return err
	}
	time.Sleep(time.Second)
	idle := memory(f.server, "VmRSS")
	direct, err := f.dial(s.Connections)
	if err != nil {
		return err
	}

	ours := newEndpoint("http://"+f.addr+"/mcp", f.token, s.Connections)
	if err := s.compareReads(ctx, ours.workloads(t)[0], ours.readsBesideKey(t)); err != nil {
		return err
	}
	out := table("over MCP\tcalls/s\tp50 ms\tp99 ms\tpeer calls/s\tp50 ms\tp99 ms\tratio")
	defer out.Flush()
	for i, w := range ours.workloads(t) {
		if !strings.Contains(w.name, s.Only) {
			continue
		}
		calls := []call{w.call}
		if theirs != nil {
			calls = append(calls, theirs[i].call)
		}
		if i == 0 {
			calls = append(calls, direct.readByKey(t.any))
		}
		results, err := s.measure(ctx, calls...)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		peer := "\t\t\t"
		if theirs != nil {
			peer = fmt.Sprintf("%s\t%.1f", results[1], results[0].perSecond/results[1].perSecond)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", w.name, results[0], peer)
		if i == 0 {
			fmt.Fprintf(out, "  over gRPC\t%s\t\t\t\t\n", results[len(results)-1])
			if err := s.pgbench(ctx, f, out); err != nil {
				return err
			}
		}
	}
	fmt.Fprintf(out, "\nready in %s ms; %d MiB idle, %d MiB at the peak\n", ms(ready), idle, memory(f.server, "VmHWM"))
	return nil
}

// compareReads measures reads in turns with a read by key.
func (s *settings) compareReads(ctx context.Context, byKey workload, reads []workload) error {
	out := table("over MCP\tcalls/s\tp50 ms\tp99 ms\tof the rate by key")
	defer out.Flush()
	for _, w := range reads {
		if !strings.Contains(w.name, s.Only) {
			continue
		}
		r, err := s.measure(ctx, w.call, byKey.call)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\t%.2f\n", w.name, r[0], r[0].perSecond/r[1].perSecond)
	}
	return nil
}

// pgbench measures a read by key as bare SQL, if that program is installed.
func (s *settings) pgbench(ctx context.Context, f *folderd, out *tabwriter.Writer) error {
	if _, err := exec.LookPath("pgbench"); err != nil || s.Postgres == "" {
		return nil
	}
	// The query that folderd sends, but for the making of the id from a number.
	script := filepath.Join(f.dir, "read.sql")
	err := os.WriteFile(script, fmt.Appendf(nil, `\set i random(0, %d)
SELECT id::text, parent::text, name, description, tags, version, created_at, created_by, updated_at, updated_by,
ancestry, (SELECT revision FROM folderd.tenants WHERE tenant = 'default')
FROM folderd.folders WHERE tenant = 'default' AND id = %s`, s.Folders-1, idInSQL), 0o600)
	if err != nil {
		return err
	}
	text, err := exec.CommandContext(ctx, "pgbench", "-n", "-M", "prepared", "-c", strconv.Itoa(s.Connections), "-j", "2",
		"-T", strconv.Itoa(max(1, int(s.Duration.Seconds()))), "-f", script, f.database).CombinedOutput()
	match := regexp.MustCompile(`tps = (\d+)`).FindSubmatch(text)
	if err != nil || match == nil {
		return fmt.Errorf("pgbench: %s", text)
	}
	fmt.Fprintf(out, "  by pgbench\t%s\t\t\t\t\t\t\n", match[1])
	return nil
}

// fill loads the peer, and returns what empties it again, as far as that can be done.
func (c *compareCmd) fill(ctx context.Context, peer *endpoint, t tree) (empty func(), err error) {
	if c.PeerDatabase == "" {
		return func() {}, peer.fill(ctx, t)
	}
	conn, err := pgx.Connect(ctx, c.PeerDatabase)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	var used bool
	if err := conn.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM directus_folders)").Scan(&used); err != nil {
		return nil, err
	}
	if used {
		return nil, errors.New("the peer has folders, which the benchmark would delete; use a scratch Directus")
	}
	table, columns := pgx.Identifier{"directus_folders"}, []string{"id", "name", "parent"}
	_, err = conn.CopyFrom(ctx, table, columns, pgx.CopyFromSlice(int(t), func(i int) ([]any, error) {
		row := []any{uuid.MustParse(id(i)), name(i), nil}
		if parent := parentOf(i); parent != none {
			row[2] = uuid.MustParse(id(parent))
		}
		return row, nil
	}))
	if err != nil {
		return nil, err
	}
	return func() {
		// Directus has no index on parent, without which its foreign key makes this quadratic.
		err := execSQL(context.Background(), c.PeerDatabase,
			"CREATE INDEX bench_parent ON directus_folders (parent); DELETE FROM directus_folders; DROP INDEX bench_parent")
		if err != nil {
			fmt.Fprintln(os.Stderr, "could not empty the peer:", err)
		}
	}, settle(ctx, c.PeerDatabase)
}
