package main

import (
	"context"
	"errors"
	"strings"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type surveyCmd struct {
	Root  string `arg:"" optional:"" help:"The path or id to look below (default: the top)."`
	Kind  string `enum:",duplicates,dates,months,case,wide,chains,empty,names,missing,loose_files" default:"" placeholder:"KIND" help:"Show 30 places of one kind: duplicates, dates, months, case, wide, chains, empty, names, missing or loose_files."`
	Plan  bool   `help:"With --kind, print the plan that mends it, for folderd apply."`
	Draft string `placeholder:"NAME" help:"The tree as this draft, or the proposal with this id, would leave it."`
	jsonFlag
	target `group:"Connection"`
}

func (surveyCmd) Help() string {
	return `Examples:

	folderd survey /Clients
	folderd survey --kind duplicates
	folderd survey --kind duplicates --plan | folderd apply - --dry-run`
}

func (cmd *surveyCmd) Validate() error {
	if cmd.Plan && cmd.Kind == "" {
		return errors.New("--plan needs --kind, since the steps of one finding change what the others see")
	}
	return nil
}

func (cmd *surveyCmd) runOn(ctx context.Context, c *console, service *connection) error {
	kind := enum.Parse[folderv1.FindingKind](cmd.Kind)
	request := &folderv1.SurveyRequest{Root: cmd.Root, Kind: kind, Draft: cmd.Draft}
	reply, err := service.Survey(ctx, request)
	if err != nil {
		return err
	}
	if reply.GetNote() != "" {
		c.notef("%s", reply.GetNote())
	}
	switch {
	case cmd.Plan:
		return printSurveyPlan(c, reply)
	case cmd.JSON:
		return c.json(reply)
	}
	for _, finding := range reply.GetFindings() {
		c.printf("%s (%s): %s", enum.Word(finding.GetKind()), phrase.Number(finding.GetCount()), finding.GetSummary())
		for _, example := range finding.GetExamples() {
			c.printf("  %s", strings.TrimSpace(displayName(example.GetPath())+"  "+example.GetDetail()))
		}
	}
	looked := phrase.Count(reply.GetFolderCount(), "folder")
	if len(reply.GetFindings()) == 0 {
		c.notef("Nothing is untidy in %s.", looked)
	} else {
		c.notef("Looked at %s. For the plan that mends a finding, add --kind KIND --plan.", looked)
	}
	return nil
}

func printSurveyPlan(c *console, reply *folderv1.SurveyResponse) error {
	steps := []map[string]any{}
	for _, finding := range reply.GetFindings() {
		steps = append(steps, gateway.StepArguments(finding.GetSteps())...)
	}
	if len(steps) == 0 {
		c.notef("There is no safe step for that kind here, so the plan is empty.")
	}
	return c.indentedJSON(map[string]any{"steps": steps})
}
