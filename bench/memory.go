package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// memoryCmd makes the calls that need the most memory, each against a new server under a cap.
// The kernel refuses the server any memory past the cap, which ends it and so the run.
type memoryCmd struct {
	ReadCap  int `default:"1024" help:"The cap for the reads, in MiB."`
	WriteCap int `default:"1536" help:"The cap for the heavy folders, in MiB."`
	Heavy    int `default:"30000" help:"How many folders with a full description and 64 full tags to delete and restore."`
}

// A memoryCase loads a tree without a cap, and then makes its calls under one.
type memoryCase struct {
	name   string
	capMiB int
	load   func(context.Context, *folderd, rpc) error
	call   func(context.Context, rpc) error
}

func (c *memoryCmd) Run(ctx context.Context, s *settings) error {
	for _, mc := range c.cases(s) {
		if !strings.Contains(mc.name, s.Only) {
			continue
		}
		if err := mc.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", mc.name, err)
		}
	}
	return nil
}

func (c *memoryCmd) cases(s *settings) []memoryCase {
	all := new(int32(-1))
	imported := func(size int) func(context.Context, *folderd, rpc) error {
		return func(ctx context.Context, f *folderd, _ rpc) error {
			_, _, err := f.load(ctx, 0, size, parentOf)
			return err
		}
	}
	return []memoryCase{
		{
			"every field of 50,000 children and their long parent, refused", c.ReadCap,
			func(ctx context.Context, _ *folderd, r rpc) error {
				parent := &folderv1.NewFolder{Id: id(0), Name: "parent", Description: strings.Repeat("d", 4096)}
				return r.createUnder(ctx, parent, 50_000, plainFolder)
			},
			refusedRead(&folderv1.ReadRequest{Limit: all, Fields: []string{"*", "parent.*"}}),
		},
		{
			"the paths of 5,000 leaves under 99 long names, refused", c.ReadCap,
			func(ctx context.Context, _ *folderd, r rpc) error {
				parent := &folderv1.NewFolder{Id: id(0), Path: strings.Repeat("/"+strings.Repeat("年", 255), 99)}
				return r.createUnder(ctx, parent, 5000, plainFolder)
			},
			refusedRead(&folderv1.ReadRequest{Limit: all, Fields: []string{"path"}}),
		},
		{
			fmt.Sprintf("%d reads of %d folders at once", s.Connections, s.Folders), c.ReadCap, imported(s.Folders),
			func(ctx context.Context, r rpc) error {
				var reads errgroup.Group
				for connection := range r.clients {
					reads.Go(func() error { return r.read(ctx, connection, &folderv1.ReadRequest{Limit: all}, s.Folders, "") })
				}
				return reads.Wait()
			},
		},
		{
			fmt.Sprintf("delete and restore %d heavy folders", c.Heavy), c.WriteCap,
			func(ctx context.Context, _ *folderd, r rpc) error {
				return r.createUnder(ctx, plainFolder(0), c.Heavy, heavyFolder)
			},
			deleteAndRestore(1 + c.Heavy),
		},
	}
}

func (mc memoryCase) run(ctx context.Context, s *settings) error {
	f, err := s.newFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	start := func() (rpc, error) {
		if _, err := f.serve(ctx); err != nil {
			return rpc{}, err
		}
		return f.dial(s.Connections)
	}
	r, err := start()
	if err != nil {
		return err
	}
	if err := mc.load(ctx, f, r); err != nil {
		return err
	}
	f.stop()
	f.capMiB = mc.capMiB
	if r, err = start(); err != nil {
		return err
	}
	began := time.Now()
	if err := mc.call(ctx, r); err != nil {
		return fmt.Errorf("%w\n%s", err, f.fatalError())
	}
	peakMiB := memory(f.server, "VmHWM")
	fmt.Printf("%s: cap %d MiB, peak %d MiB, %.1f s\n", mc.name, mc.capMiB, peakMiB, time.Since(began).Seconds())
	if peakMiB > mc.capMiB {
		return errors.New("the server used more memory than the cap")
	}
	return nil
}

func plainFolder(i int) *folderv1.NewFolder { return &folderv1.NewFolder{Id: id(i), Name: name(i)} }

func heavyFolder(i int) *folderv1.NewFolder {
	f := plainFolder(i)
	f.Description = strings.Repeat(code(i)+"  ", 4096/8)
	for tag := range 64 {
		f.Tags = append(f.Tags, fmt.Sprintf("%s%058d", code(i), tag))
	}
	return f
}

// createUnder makes a parent, whose id must be id(0), and so many children of it.
func (r rpc) createUnder(
	ctx context.Context, parent *folderv1.NewFolder, children int, child func(int) *folderv1.NewFolder,
) error {
	const perCall = 400
	request := &folderv1.CreateRequest{Fields: []string{"id"}, Folders: []*folderv1.NewFolder{parent}}
	for i := 1; i <= children; i++ {
		f := child(i)
		f.Parent, request.Folders = id(0), append(request.Folders, f)
		if i%perCall == 0 || i == children {
			if _, err := r.on(0).Create(ctx, request); err != nil {
				return err
			}
			request.Folders = nil
		}
	}
	return nil
}

func refusedRead(request *folderv1.ReadRequest) func(context.Context, rpc) error {
	return func(ctx context.Context, r rpc) error {
		_, err := r.on(0).Read(ctx, request)
		if err == nil || !strings.Contains(err.Error(), "larger than the limit") {
			return fmt.Errorf("wrong reply: the read was not refused for its size, but gave %w", err)
		}
		return nil
	}
}

// deleteAndRestore deletes the folder id(0) with all below it, and undoes that.
func deleteAndRestore(folders int) func(context.Context, rpc) error {
	return func(ctx context.Context, r rpc) error {
		// A step with from has the longest time limit.
		deleted, err := r.on(0).Apply(ctx, &folderv1.ApplyRequest{Steps: []*folderv1.Step{
			{Kind: &folderv1.Step_Delete{Delete: &folderv1.DeleteStep{From: id(0), Recursive: true}}},
		}})
		if err != nil {
			return err
		}
		restored, err := r.on(0).Undo(ctx, &folderv1.UndoRequest{Change: deleted.GetOutcome().GetChange()})
		return cmp.Or(err, expect("the number restored", int(restored.GetOutcome().GetCounts().GetCreated()), folders))
	}
}
