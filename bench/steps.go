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

func (stepsCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	e := newEndpoint("http://"+f.addr+"/mcp", f.token, 1)
	if err := timePatternSteps(ctx, s, e); err != nil {
		return err
	}
	return timeMoveSteps(ctx, s, e)
}

// timeMoveSteps moves the same folders to and fro, by a plan with a step for each and by one update.
func timeMoveSteps(ctx context.Context, s *settings, e *endpoint) error {
	moves := min(s.Folders/10, 10_000)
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
			tool, format := "folders", `{"action":"update","brief":true,"data":[%s]}`
			item, times := `{"id":%q,"parent":%q}`, &update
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
		asUpdate, asPlan := median(update), median(plan)
		fmt.Fprintf(out, "%d %s\t%.2f\t%.2f\t%.1f\n", kind.count, kind.name, asUpdate, asPlan, asPlan/asUpdate)
	}
	return nil
}

// patternSteps have the formats of steps that each match the ten children of one folder, whose path they take.
var patternSteps = []struct{ name, format string }{
	{"rename the children", `{"action":"move","from":"%[1]s/{n}","to":"%[1]s/{n} old"}`},
	{"gather them in one folder", `{"action":"move","from":"%[1]s/*","to":"/Gathered/"}`},
	{"take each down a level", `{"action":"move","from":"%[1]s/*","to":"%[1]s/Inside/"}`},
	{"tag all that is below", `{"action":"update","from":"%[1]s/**/*","data":[{"add_tags":["seen"]}]}`},
	{"tag them by a query", `{"action":"update","data":[{"add_tags":["seen"]}],` +
		`"query":{"filter":{"id":{"_under":"%[1]s"},"name":{"_contains":" "}}}}`},
	{"merge them into one", `{"action":"merge","from":"%[1]s/*","to":"%[1]s/All"}`},
	{"delete them by a filter", `{"action":"delete","from":"%[1]s/*","query":{"filter":{"child_count":{"_eq":0}}}}`},
}

// timePatternSteps previews plans of pattern steps, and the same with four times as many.
func timePatternSteps(ctx context.Context, s *settings, e *endpoint) error {
	few := min(s.Folders/100, 1000)
	out := table(fmt.Sprintf("previews over MCP\t%d pattern steps, s\t%d, s\tratio", few, 4*few))
	defer out.Flush()
	for _, kind := range patternSteps {
		var seconds []float64
		for _, count := range []int{few, 4 * few} {
			var steps []string
			for i := range count {
				steps = append(steps, fmt.Sprintf(kind.format, path(s.Folders/10-2-i)))
			}
			start := time.Now()
			text, err := e.call(ctx, "folder_plan", `{"dry_run":true,"steps":[`+strings.Join(steps, ",")+`]}`)
			if err != nil {
				return err
			}
			if !strings.Contains(text, `"confirm"`) {
				return fmt.Errorf("wrong reply, where a preview was due: %.500s", text)
			}
			seconds = append(seconds, time.Since(start).Seconds())
		}
		fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%.1f\n", kind.name, seconds[0], seconds[1], seconds[1]/seconds[0])
	}
	return nil
}

// median returns the middle time, in seconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
