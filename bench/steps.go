package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

type stepsCmd struct{}

// These are the formats of a step that gives a folder a new parent.
const (
	updateStep = `{"action":"update","keys":[%q],"data":[{"parent":%q}]}`
	moveStep   = `{"action":"move","from":%q,"to":"%s/"}`
)

// Run moves the same folders to and fro over MCP, by a plan with a step for each and by one update.
func (stepsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	e, moves := newEndpoint("http://"+f.addr+"/mcp", f.token, 1), min(s.Folders/10, 10_000)
	out := table("moves over MCP\tas one update, s\tas steps of a plan, s\tratio")
	defer out.Flush()
	for _, kind := range []struct {
		name         string
		first, count int
		byPath       bool
		step         string
	}{
		{"leaves", s.Folders - moves, moves, false, updateStep},
		{"leaves, by path", s.Folders - 2*moves, moves, true, updateStep},
		{"leaves, by path in move steps", s.Folders - 3*moves, moves, true, moveStep},
		{"folders with ten children", s.Folders/10 - 1 - moves/2, moves / 2, false, updateStep},
	} {
		var update, plan []time.Duration
		for turn := range 2 * int(s.Turns) {
			// Each folder goes to a sibling of its first parent, the next one at each turn.
			parentAt := func(turn, i int) int { return parentOf(i)/10*10 + (parentOf(i)+turn)%10 }
			tool, format, item, times := "folders", `{"action":"update","brief":true,"data":[%s]}`, `{"id":%q,"parent":%q}`, &update
			if turn%2 == 1 {
				tool, format, item, times = "folder_plan", `{"brief":true,"steps":[%s]}`, kind.step, &plan
			}
			var items []string
			for i := kind.first; i < kind.first+kind.count; i++ {
				folder, parent := id(i), id(parentAt(turn+1, i))
				if kind.byPath {
					folder, parent = path(parentAt(turn, i))+"/"+name(i), path(parentAt(turn+1, i))
				}
				items = append(items, fmt.Sprintf(item, folder, parent))
			}
			arguments, start := fmt.Sprintf(format, strings.Join(items, ",")), time.Now()
			text, err := e.call(ctx, tool, arguments)
			if err != nil {
				return err
			}
			*times = append(*times, time.Since(start))
			if !strings.Contains(text, fmt.Sprintf(`"moved":%d,`, kind.count)) {
				return fmt.Errorf("wrong reply, where %d moves were due: %.500s", kind.count, text)
			}
		}
		fmt.Fprintf(out, "%d %s\t%.2f\t%.2f\t%.1f\n", kind.count, kind.name, median(update), median(plan), median(plan)/median(update))
	}
	return nil
}

// median returns the middle time, in seconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
