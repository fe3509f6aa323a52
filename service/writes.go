package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/plan"
	"github.com/folderd/folderd/service/internal/tree"
)

// planTimeout is how long a plan may take if it has rules. Any other plan has wire.CallTimeout.
const planTimeout = 2 * time.Minute

func (s folderService) Create(ctx context.Context, request *folderv1.CreateRequest) (*folderv1.CreateResponse, error) {
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_CREATE, request: request, draft: request.GetDraft()}
	return writePlan(ctx, s.Service, j, func(results []*folderv1.StepResult) *folderv1.CreateResponse {
		return &folderv1.CreateResponse{Folders: results[0].GetFolders()}
	})
}

func (s folderService) Update(ctx context.Context, request *folderv1.UpdateRequest) (*folderv1.UpdateResponse, error) {
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_UPDATE, request: request, draft: request.GetDraft()}
	return writePlan(ctx, s.Service, j, func(results []*folderv1.StepResult) *folderv1.UpdateResponse {
		return &folderv1.UpdateResponse{Folders: results[0].GetFolders()}
	})
}

func (s folderService) Delete(ctx context.Context, request *folderv1.DeleteRequest) (*folderv1.DeleteResponse, error) {
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_DELETE, request: request, draft: request.GetDraft()}
	return writePlan(ctx, s.Service, j, func(results []*folderv1.StepResult) *folderv1.DeleteResponse {
		return &folderv1.DeleteResponse{Ids: results[0].GetIds()}
	})
}

func (s folderService) Apply(ctx context.Context, request *folderv1.ApplyRequest) (*folderv1.ApplyResponse, error) {
	j := &job{kind: folderv1.ChangeKind_CHANGE_KIND_PLAN, request: request, draft: request.GetDraft()}
	j.propose, j.reason = request.GetPropose(), request.GetReason()
	if j.propose && j.draft != "" {
		return nil, fault.InvalidPayload.Errorf("a write into a draft cannot be proposed by itself").
			WithRepair("leave propose out, and submit the draft when it is ready")
	}
	if !plan.RequestFor(request).UsesRules() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wire.CallTimeout)
		defer cancel()
	}
	return writePlan(ctx, s.Service, j, func(results []*folderv1.StepResult) *folderv1.ApplyResponse {
		return &folderv1.ApplyResponse{Results: results}
	})
}

// writePlan carries out a write whose request is a plan.
func writePlan[R outcomeReply](
	ctx context.Context, s *Service, j *job, replyOf func([]*folderv1.StepResult) R,
) (none R, err error) {
	c, request := callerOf(ctx), plan.RequestFor(j.request)
	request.FromModel = strings.HasPrefix(c.via, "mcp:")
	j.brief = request.Brief
	if err := j.expectSteps(request, c.allowance != nil); err != nil {
		return none, err
	}
	deletes := func(step *folderv1.Step) bool { return step.GetDelete() != nil }
	if s.alwaysCascades.Load() && slices.ContainsFunc(request.Steps, deletes) {
		j.size = large
	}
	return write[R](ctx, s, j, func(v *tree.View, policy change.Policy) (*planned, error) {
		p, err := plan.Run(v, policy, request)
		if err != nil {
			return nil, err
		}
		summary := planSummary{steps: p.StepCounts, withheld: p.Withheld, doubt: p.Doubt}
		return &planned{Checked: p.Checked, reply: replyOf(p.Results), planSummary: summary}, nil
	})
}
