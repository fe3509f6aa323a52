package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// neighboursCmd times a small tenant's calls, first alone, and then while a large tenant keeps a slow
// read in flight on each connection.
type neighboursCmd struct{}

func (neighboursCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	token, err := f.newToken(ctx, "--tenant", "small", "--user", "admin", "--admin")
	if err != nil {
		return err
	}
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	large, err := f.dial(s.Connections)
	if err != nil {
		return err
	}
	small := large.as(token)
	if err := small.create(ctx, 0, 1); err != nil {
		return err
	}

	workloads := smallTenantWorkloads(small, f.addr)
	alone, err := s.timeInTurn(ctx, workloads)
	if err != nil {
		return err
	}
	beside, err := s.timeBesideSlowReads(ctx, large, workloads)
	if err != nil {
		return err
	}
	out := table("another tenant\talone, p50 ms\tbeside slow reads, p50 ms\tslowest, ms")
	for i, w := range workloads {
		a, b := alone[i], beside[i]
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", w.name, ms(a[len(a)/2]), ms(b[len(b)/2]), ms(slices.Max(b)))
	}
	return out.Flush()
}

func smallTenantWorkloads(r rpc, addr string) []workload {
	return []workload{
		{"read by key", r.readByKey(func() int { return 0 })},
		{"read by path", func(ctx context.Context, connection int) error {
			return r.read(ctx, connection, &folderv1.ReadRequest{Keys: keys(path(0))}, 1, id(0))
		}},
		{"single write", r.describe(0)},
		{"/readyz", func(context.Context, int) error {
			response, err := http.Get("http://" + addr + "/readyz")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return expect("the status", response.StatusCode, http.StatusOK)
		}},
	}
}

// timeInTurn makes one call after another, and returns the sorted times of each workload.
func (s *settings) timeInTurn(ctx context.Context, workloads []workload) ([][]time.Duration, error) {
	times := make([][]time.Duration, len(workloads))
	for start := time.Now(); times[0] == nil || time.Since(start) < s.Duration; time.Sleep(10 * time.Millisecond) {
		for i, w := range workloads {
			began := time.Now()
			if err := w.call(ctx, 0); err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	for _, some := range times {
		slices.Sort(some)
	}
	return times, nil
}

func (s *settings) timeBesideSlowReads(
	ctx context.Context, large rpc, workloads []workload,
) ([][]time.Duration, error) {
	loadCtx, stop := context.WithCancel(ctx)
	defer stop()
	var load errgroup.Group
	for connection := range s.Connections {
		load.Go(func() error {
			for {
				err := large.read(loadCtx, connection, slowRead(), 0, "")
				if loadCtx.Err() != nil {
					return nil
				}
				if err != nil {
					return fmt.Errorf("a slow read: %w", err)
				}
			}
		})
	}
	times, err := s.timeInTurn(ctx, workloads)
	stop()
	return times, cmp.Or(err, load.Wait())
}

// slowRead looks through every folder for texts that are too short for an index, and that no name holds.
func slowRead() *folderv1.ReadRequest {
	filters := &folderv1.Filters{}
	for n := range 20 {
		filters.Filters = append(filters.Filters, where(&folderv1.Condition{
			Field:    folderv1.Field_FIELD_NAME,
			Operator: folderv1.Operator_OPERATOR_CONTAINS,
			Texts:    []string{fmt.Sprintf("#%c", 'a'+n)},
		}))
	}
	return &folderv1.ReadRequest{Filter: &folderv1.Filter{Kind: &folderv1.Filter_Any{Any: filters}}}
}
