package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// watchersCmd times a tenant's writes and another tenant's reads, by turns with and without many
// Watch streams on the first tenant.
type watchersCmd struct {
	Streams int `default:"500"`
	Large   int `default:"2000" help:"How many folders the large change creates."`
}

func (c *watchersCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	token, err := f.newToken(ctx, "--tenant", "other", "--user", "admin", "--admin")
	if err != nil {
		return err
	}
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	watched, err := f.dial(1)
	if err != nil {
		return err
	}
	readers, err := f.dial(s.Connections)
	if err != nil {
		return err
	}
	other := watched.as(token)
	if err := cmp.Or(watched.create(ctx, 0, 1), other.create(ctx, 0, 1)); err != nil {
		return err
	}
	workloads := []workload{
		{"a write in the watched tenant", watched.describe(0)},
		{"a read in another tenant", other.readByKey(func() int { return 0 })},
	}

	lag, err := c.whileWatching(ctx, readers, func() error { return watched.create(ctx, 1, 1+c.Large) })
	if err != nil {
		return err
	}

	turn := *s
	turn.Duration /= time.Duration(s.Turns)
	alone, beside := make([][]time.Duration, len(workloads)), make([][]time.Duration, len(workloads))
	timeInto := func(all [][]time.Duration) error {
		times, err := turn.timeInTurn(ctx, workloads)
		for i := range times {
			all[i] = slices.Sorted(slices.Values(append(all[i], times[i]...)))
		}
		return err
	}
	for range s.Turns {
		if err := timeInto(alone); err != nil {
			return err
		}
		if _, err := c.whileWatching(ctx, readers, func() error { return timeInto(beside) }); err != nil {
			return err
		}
	}

	out := table(fmt.Sprintf("ms\talone, p50\tp90\twith %d streams, p50\tp90", c.Streams))
	for i, w := range workloads {
		a, b := alone[i], beside[i]
		p50, p90 := a[len(a)/2], a[len(a)*9/10]
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n",
			w.name, ms(p50), ms(p90), ratio(b[len(b)/2], p50), ratio(b[len(b)*9/10], p90))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	fmt.Printf("A change of %d folders reached the last stream after %.2f s.\n", c.Large, lag.Seconds())
	return nil
}

// whileWatching runs work with the streams open, and returns how much later the last of them had every change.
func (c *watchersCmd) whileWatching(ctx context.Context, r rpc, work func() error) (time.Duration, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	streams, streamCtx := errgroup.WithContext(ctx)
	reached := make([]atomic.Int64, c.Streams)
	for i := range reached {
		streams.Go(func() error { return r.follow(streamCtx, i%len(r.clients), &reached[i]) })
	}
	catchUp := func() error {
		latest, err := r.on(0).Read(ctx, &folderv1.ReadRequest{Limit: new(int32(0))})
		for i := range reached {
			for reached[i].Load() < latest.GetRevision() {
				if streamCtx.Err() != nil {
					return streams.Wait()
				}
				time.Sleep(time.Millisecond)
			}
		}
		return err
	}
	if err := catchUp(); err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	start := time.Now()
	err := catchUp()
	return time.Since(start), err
}

// follow checks that a stream gives every change in order and whole, and notes how far it has come.
func (r rpc) follow(ctx context.Context, connection int, reached *atomic.Int64) error {
	stream, err := r.on(connection).FolderServiceClient.Watch(ctx, &folderv1.WatchRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	var folders int64
	for {
		message, err := stream.Receive()
		if err != nil {
			return err
		}
		change := message.GetChange()
		folders += int64(len(change.GetFolders()))
		if change != nil && !message.GetMore() {
			err := cmp.Or(
				expect("the revision", change.GetRevision(), reached.Load()+1),
				expect("the number of folders", folders, change.GetCounts().GetCreated()+change.GetCounts().GetUpdated()))
			if err != nil {
				return err
			}
			folders = 0
		}
		reached.Store(message.GetRevision())
	}
}
