package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// One tenant takes random steps one at a time. A plan of the same steps must do the same in another,
// although it looks up their paths and places before the first one runs.
func TestAPlanDoesWhatItsStepsDoOneByOne(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		for seed := range seeds(t, 3) {
			d := newDice(seed)
			single, planned := s.Admin(t, fmt.Sprint("single", seed)), s.Admin(t, fmt.Sprint("planned", seed))
			for _, admin := range []*client{single, planned} {
				outline(t, admin, "a|>a|>>b|>b|>c|b|>a|>>c|>c|c")
			}
			paths := func(c *client) []string { return column(shape(t, c).GetFolders(), (*pb.Folder).GetPath) }
			var steps []string
			for range 25 {
				ref := func() string { return pick(d, pick(d, paths(single)...), id(1+d.IntN(10))) }
				step := ruleStep("move", ref(),
					pick(d, ref()+"/", pick(d, append(paths(single), "")...)+"/"+pick(d, "a", "B", "c")))
				_, err := single.Apply(t.Context(), parse[*pb.ApplyRequest](t, "%s", plan(step)))
				if err == nil {
					steps = append(steps, step)
				} else {
					refused(t, reasonOf(err), planned.Apply, "%s", plan(append(steps, step)...))
				}
			}
			must(t, planned.Apply, "%s", plan(steps...))
			equal(t, fmt.Sprint("the paths for seed ", seed), paths(planned), paths(single))
		}
	})
}
