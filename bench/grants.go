package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type grantsCmd struct {
	Grants int `default:"5000" help:"How many leaves are granted to the user, one by one."`
}

// Run times a user with very many grants: its reads beside another's moves, and a plan that moves granted folders.
func (c *grantsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	admin, err := f.dial(1)
	if err != nil {
		return err
	}
	token, err := f.newToken(ctx, "--user", "editor")
	if err != nil {
		return err
	}
	editor, first := admin.as(token), s.Folders-c.Grants
	grant := func(folder string, actions ...folderv1.Action) error {
		_, err := admin.on(0).CreateGrant(ctx, &folderv1.CreateGrantRequest{
			Subject: &folderv1.Subject{Kind: &folderv1.Subject_User{User: "editor"}}, Folder: folder, Actions: actions,
		})
		return err
	}
	for i := first; i < s.Folders; i++ {
		if err := grant(id(i), folderv1.Action_ACTION_READ); err != nil {
			return err
		}
	}
	if err := grant("/", folderv1.Action_ACTION_CREATE, folderv1.Action_ACTION_UPDATE); err != nil {
		return err
	}

	move := func(folder, parent int) *folderv1.Step {
		update := &folderv1.UpdateStep{Keys: keys(id(folder)), Patch: &folderv1.Patch{Parent: new(id(parent))}}
		return &folderv1.Step{Kind: &folderv1.Step_Update{Update: update}}
	}
	timed := func(r rpc, steps ...*folderv1.Step) (time.Duration, error) {
		start := time.Now()
		response, err := r.on(0).Apply(ctx, &folderv1.ApplyRequest{Steps: steps, Brief: new(true)})
		moved := int(response.GetOutcome().GetCounts().GetMoved())
		return time.Since(start), cmp.Or(err, expect("the number moved", moved, len(steps)))
	}
	var reads [2][]time.Duration
	for turn := range 10 * int(s.Turns) {
		if _, err := timed(admin, move(first-1, turn%2)); err != nil {
			return err
		}
		for i := range reads {
			start := time.Now()
			if err := editor.readByKey(func() int { return first })(ctx, 0); err != nil {
				return err
			}
			reads[i] = append(reads[i], time.Since(start))
		}
	}
	var steps []*folderv1.Step
	for i := first; i < first+min(400, c.Grants); i++ {
		steps = append(steps, move(i, 0))
	}
	plan, err := timed(editor, steps...)
	if err != nil {
		return err
	}
	out := table(fmt.Sprintf("a user with %d grants\tms", c.Grants))
	fmt.Fprintf(out, "a read just after another user's move, p50\t%.2f\n", median(reads[0])*1000)
	fmt.Fprintf(out, "the next read, p50\t%.2f\n", median(reads[1])*1000)
	fmt.Fprintf(out, "a plan that moves %d granted folders\t%s\n", len(steps), ms(plan))
	return out.Flush()
}
