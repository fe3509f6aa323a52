package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

type rulesCmd struct {
	Matches int `default:"100000" help:"How many folders the larger rules change. The smaller ones change a tenth as many."`
}

// A ruleJob is a command whose cost is measured.
type ruleJob struct {
	name string
	// step is that of a plan, in which ROOT stands for the folder that has the uploads.
	step string
	// undoes is the name of the job to take back, if there is no step.
	undoes string
	dryRun bool
	// approved says that the step is proposed first, and its approval is what is measured.
	approved bool
}

const refile = `{"action":"move","from":"ROOT/IMG_{y}-{m}-{rest}","to":"ROOT/{y}/{m}/"}`

var ruleJobs = []ruleJob{
	{name: "preview the refile", step: refile, dryRun: true},
	{name: "refile", step: refile},
	{name: "undo the refile", undoes: "refile"},
	{name: "approve the refile", step: refile, approved: true},
	{name: "undo the approval", undoes: "approve the refile"},
	{name: "rename", step: `{"action":"move","from":"ROOT/IMG_{rest}","to":"ROOT/{rest}"}`},
	{name: "undo the rename", undoes: "rename"},
	{name: "copy", step: `{"action":"copy","from":"ROOT","to":"ROOT copy"}`},
	{name: "merge", step: `{"action":"merge","from":"ROOT copy","to":"ROOT"}`},
	{name: "undo the merge", undoes: "merge"},
	{name: "undo the copy", undoes: "copy"},
	{name: "recursive delete", step: `{"action":"delete","keys":["ROOT"],"recursive":true}`},
	{name: "undo the delete", undoes: "recursive delete"},
}

func (c *rulesCmd) Run(ctx context.Context, s *settings) error {
	f, err := s.newLoadedFolderd(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := f.serve(ctx); err != nil {
		return err
	}
	other, err := f.dial(1)
	if err != nil {
		return err
	}
	few, err := f.runRules(ctx, c.Matches/10, other.describe(1))
	if err != nil {
		return err
	}
	many, err := f.runRules(ctx, c.Matches, other.describe(1))
	if err != nil {
		return err
	}
	const heading = "in %d folders\t%d, s\t%d, s\tgrowth\ttimes the import\tlock, times the import\tpeak MiB"
	out := table(fmt.Sprintf(heading, s.Folders, c.Matches/10, c.Matches))
	importing := many[0].took.Seconds()
	for i, job := range append([]ruleJob{{name: "import"}}, ruleJobs...) {
		small, large := few[i].took.Seconds(), many[i].took.Seconds()
		fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%.1f\t%.2f\t%.2f\t%d\n",
			job.name, small, large, large/small, large/importing, many[i].lock.Seconds()/importing, many[i].peakMiB)
	}
	return out.Flush()
}

// runRules imports uploads into a new folder, and runs every job on them. It returns the import's cost first.
func (f *folderd) runRules(ctx context.Context, size int, smallWrite call) ([]ruleCost, error) {
	const years, months = 6, 12
	// The folders that the refile makes count toward the limit of a plan.
	root, uploads := fmt.Sprint("/Uploads ", size), size-years*(months+1)
	var paths strings.Builder
	for i := range uploads {
		fmt.Fprintf(&paths, "%s/IMG_%d-%02d-%s\n", root, 2020+i%years, 1+i/years%months, code(i))
	}
	file := filepath.Join(f.dir, "input")
	var costs []ruleCost
	changes := map[string]string{}
	for _, job := range append([]ruleJob{{name: "import"}}, ruleJobs...) {
		input, args := paths.String(), []string{"import", file, "--format", "paths"}
		if job.step != "" {
			input = fmt.Sprintf(`{"propose":%t,"steps":[%s]}`, job.approved, strings.ReplaceAll(job.step, "ROOT", root))
			args = []string{"apply", file}
		} else if job.undoes != "" {
			args = []string{"undo", changes[job.undoes]}
		}
		if err := os.WriteFile(file, []byte(input), 0o600); err != nil {
			return nil, err
		}
		if job.dryRun {
			args = append(args, "--dry-run")
		}
		var cost ruleCost
		var err error
		if job.approved {
			if args, err = f.propose(ctx, args); err != nil {
				return nil, err
			}
		}
		cost.lock, err = longestWait(ctx, smallWrite, func() (err error) {
			cost.finished, err = f.run(ctx, append(args, "--json")...)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", job.name, err)
		}
		change, changed := outcomeOf(cost.output)
		if changed < uploads || changed > size {
			return nil, fmt.Errorf("wrong reply: %s changed %d folders, not about %d", job.name, changed, size)
		}
		costs, changes[job.name] = append(costs, cost), change
	}
	return costs, nil
}

// propose runs a command that makes a proposal, and returns the command that approves it.
func (f *folderd) propose(ctx context.Context, args []string) ([]string, error) {
	_, refusal := f.run(ctx, args...)
	listed, err := f.run(ctx, "proposal", "list", "--state", "pending", "--json")
	var reply struct{ Proposals []struct{ ID string } }
	if err != nil || json.Unmarshal(listed.output, &reply) != nil || len(reply.Proposals) != 1 {
		return nil, fmt.Errorf("wrong reply: the write was not proposed: %w", cmp.Or(err, refusal))
	}
	return []string{"proposal", "approve", reply.Proposals[0].ID}, nil
}

// A ruleCost is what a command cost. lock is the longest time that a small write took meanwhile.
type ruleCost struct {
	finished
	lock time.Duration
}

// outcomeOf reads the change, and how many folders it has, from what a command prints with --json.
func outcomeOf(output []byte) (change string, folders int) {
	var reply struct {
		Outcome struct {
			Change string
			Counts struct {
				Created int `json:",string"`
				Updated int `json:",string"`
				Moved   int `json:",string"`
				Deleted int `json:",string"`
			}
		}
	}
	if json.Unmarshal(output, &reply) != nil {
		return "", 0
	}
	c := reply.Outcome.Counts
	return reply.Outcome.Change, c.Created + c.Updated + c.Moved + c.Deleted
}
