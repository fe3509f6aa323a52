package service

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"runtime/debug"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// admit is the outer interceptor. It observes every call, and turns whatever goes wrong in one,
// panics included, into an error that is safe to send.
func (s *Service) admit(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) (err error) {
		info, _ := connect.CallInfoForServerContext(ctx)
		requestID := telemetry.RequestID(info.RequestHeader().Get(wire.RequestID))
		info.ResponseHeader().Set(wire.RequestID, requestID)
		ctx, call := s.calls.Start(telemetry.Extract(ctx, info.RequestHeader()), path.Base(spec.Procedure), requestID)
		if info.PeerAddr == "" { // the gateway or command in this process reports the call itself
			call.Level = slog.LevelDebug
		}
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
			}
			if failure := call.End(ctx, err); failure != nil {
				err = failure.Connect()
			}
		}()

		c, err := s.authenticate(ctx, info, call.Name)
		if err != nil {
			return err
		}
		call.Tenant, call.User = c.GetTenant(), c.GetUser()
		handle := func(ctx context.Context) error { return next(ctx, spec, stream) }
		err = s.limited(context.WithValue(ctx, callerKey{}, c), c, spec, handle)
		if err == nil && c.delegateOnly && spec.Procedure == folderv1connect.AccessServiceWhoAmIProcedure {
			call.Level = slog.LevelDebug // a gateway's readiness probe, which comes every few seconds
		}
		return err
	}
}

// limited runs a call if its caller may make that kind of call at all, and there is room for it.
func (s *Service) limited(ctx context.Context, c *caller, spec connect.Spec, call func(context.Context) error) error {
	slots := s.inFlight
	timeout := wire.CallTimeout
	forDelegates := false
	switch spec.Procedure {
	case folderv1connect.FolderServiceWatchProcedure:
		slots, timeout = s.watches, 0
	case folderv1connect.FolderServiceImportProcedure, folderv1connect.FolderServiceExportProcedure:
		slots, timeout = s.bulkSlots, time.Hour
	case folderv1connect.FolderServiceApplyProcedure, folderv1connect.FolderServiceSurveyProcedure,
		folderv1connect.ReviewServiceGetProposalProcedure,
		folderv1connect.ReviewServiceGetDraftProcedure, folderv1connect.ReviewServiceDropEffectsProcedure,
		folderv1connect.ReviewServiceSubmitDraftProcedure, folderv1connect.ReviewServiceWaitForDecisionProcedure:
		timeout = planTimeout
	case folderv1connect.FolderServiceUndoProcedure, folderv1connect.ReviewServiceApproveProcedure:
		timeout = time.Hour
	case folderv1connect.AccessServiceWhoAmIProcedure, folderv1connect.AccessServiceReviewTokenProcedure:
		forDelegates = true
	}
	if c.delegateOnly && !forDelegates {
		return fault.Forbidden.Errorf("a delegate token has no rights of its own").
			WithRepair("add Accountability-Tenant and Accountability-User headers, or use a user's token")
	}
	if c.readOnly && spec.IdempotencyLevel != connect.IdempotencyNoSideEffects {
		return readOnlyError()
	}
	if c.agent {
		if err := checkAgentMayCall(spec); err != nil {
			return err
		}
	}
	tenant := c.GetTenant()
	if c.delegateOnly { // a gateway's own calls serve all its users, so no one tenant's backlog may stop them
		tenant = ""
	} else if err := s.rate.Allow(tenant, c.GetUser()); err != nil {
		return err
	}
	revoking := spec.Procedure == folderv1connect.AccessServiceRevokeTokenProcedure && c.GetAdmin()
	if revoking { // The token to be revoked may have taken every slot, and ending its calls must not end this one.
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return call(ctx)
	}
	if err := slots.Take(tenant); err != nil {
		return err
	}
	defer slots.Release(tenant)
	claim := s.claimFor(tenant, spec)
	defer claim.Close()
	ctx = limit.WithClaim(ctx, claim)
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// A revoked token's proposals must lapse before any can be approved.
	if spec.Procedure == folderv1connect.ReviewServiceApproveProcedure {
		if err := s.recordRevocations(ctx, tenant); err != nil {
			return err
		}
	}
	return s.untilRevoked(ctx, c, call)
}

func readOnlyError() error {
	return fault.Forbidden.Errorf("this way in is read-only (--read-only)").
		WithRepair("ask the operator if you need to write")
}
