package gateway

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_survey/prompt.md
var surveyPrompt string

// surveyBudget bounds the findings of a survey of all kinds, and leaves room in 3 KB for the note.
const surveyBudget = 2850

type surveyArguments struct {
	Root   string `json:"root,omitempty"`
	Kind   string `json:"kind,omitempty" enum:"duplicates,dates,months,case,wide,chains,empty,names,missing,loose_files"`
	Cursor string `json:"cursor,omitempty"`
	Draft  string `json:"draft,omitempty"`
}

type finding struct {
	Kind     string           `json:"kind"`
	Count    int64            `json:"count"`
	Summary  string           `json:"summary"`
	Examples []findingExample `json:"examples,omitempty"`
	Steps    []map[string]any `json:"steps,omitempty"`
}

type findingExample struct {
	Path   string `json:"path"`
	Detail string `json:"detail,omitempty"`
}

func surveyTool() Tool {
	return Define(Tool{
		Name: "folder_survey", Title: "Find what is untidy", Prompt: surveyPrompt, ReadOnly: true,
		Keywords: []string{"duplicates", "clean up"},
		Timeout:  wire.RuleTimeout,
	}, survey)
}

func survey(ctx context.Context, call *Call, in surveyArguments) (*Result, error) {
	kind := enum.Parse[folderv1.FindingKind](in.Kind)
	request := &folderv1.SurveyRequest{Root: in.Root, Kind: kind, PageToken: in.Cursor, Draft: in.Draft}
	reply, err := call.Folders().Survey(ctx, request)
	if err != nil {
		return nil, err
	}
	findings := make([]finding, len(reply.GetFindings()))
	for i, f := range reply.GetFindings() {
		findings[i] = finding{
			Kind:    enum.Word(f.GetKind()),
			Count:   f.GetCount(),
			Summary: f.GetSummary(),
			Steps:   StepArguments(f.GetSteps()),
		}
		for _, example := range f.GetExamples() {
			findings[i].Examples = append(findings[i].Examples, findingExample{example.GetPath(), example.GetDetail()})
		}
	}
	note := fmt.Sprintf("Looked at %s.", folderCount(reply.GetFolderCount()))
	if in.Kind == "" && in.Cursor == "" {
		var cut []string
		findings, cut = fitFindings(findings)
		if cut != nil {
			note += " For the steps of " + strings.Join(cut, ", ") + ", call again with that kind."
		}
	}
	return &Result{Data: findings, NextCursor: reply.GetNextPageToken(), Note: joinNotes(reply.GetNote(), note)}, nil
}

// fitFindings cuts findings down to the budget, and returns the kinds whose steps it left out. The room goes
// first to one example of each finding, then to the steps of the worst, and then to more examples.
func fitFindings(whole []finding) (fitted []finding, withoutSteps []string) {
	fitted = make([]finding, len(whole))
	for i, f := range whole {
		fitted[i] = finding{Kind: f.Kind, Count: f.Count, Summary: f.Summary}
	}
	try := func(i int, larger finding) bool {
		smaller := fitted[i]
		fitted[i] = larger
		fits := len(jsonvalue.MustMarshal(fitted)) <= surveyBudget
		if !fits {
			fitted[i] = smaller
		}
		return fits
	}
	addExamples := func(count int) {
		for i, f := range fitted {
			f.Examples = whole[i].Examples[:min(count, len(whole[i].Examples))]
			try(i, f)
		}
	}
	addExamples(1)
	for i, f := range fitted {
		f.Steps = whole[i].Steps
		if !try(i, f) {
			withoutSteps = append(withoutSteps, f.Kind)
		}
	}
	addExamples(2)
	addExamples(3)
	return fitted, withoutSteps
}
