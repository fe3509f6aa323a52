package service

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/store"
)

// defaultAllowance applies to every agent that has been given no allowance of its own.
const defaultAllowance = 100

// recogniseAgent marks an agent's call, and puts it under its allowance and the server's restrictions.
func (s *Service) recogniseAgent(ctx context.Context, c *caller, header *connect.Header) (err error) {
	if c.allowance, err = s.ownAllowance(ctx, c, header.Get(wire.Tool) != ""); err != nil {
		return err
	}
	c.agent = c.agent || c.allowance != nil
	if err := c.lowerAllowance(header.Values(wire.Allowance)); err != nil {
		return err
	}
	if c.agent {
		c.allowance = cmp.Or(c.allowance, new(int64(defaultAllowance)))
	}
	if c.agent || c.presented.delegate && !c.delegateOnly {
		s.restrictAsConfigured(c)
	}
	return nil
}

// ownAllowance returns the allowance that comes with the caller's credential, or nil if that is a person's.
func (s *Service) ownAllowance(ctx context.Context, c *caller, fromTool bool) (allowance *int64, err error) {
	switch {
	case c.delegateOnly:
		return nil, nil
	case c.presented.delegate && c.credential == "":
		allowance, err = s.allowanceOfUser(ctx, c.GetTenant(), c.GetUser())
	case c.presented.delegate:
		allowance, err = s.allowanceOfToken(ctx, c.GetTenant(), c.credential)
	default:
		allowance = c.presented.allowance
	}
	jwtThroughMCP := c.credential == wire.JWTCredential && (c.presented.delegate || fromTool)
	if allowance == nil && (jwtThroughMCP || s.config.OIDC.HasAgentRole(c.GetRoles())) {
		allowance = new(int64(defaultAllowance))
	}
	return allowance, err
}

// restrictAsConfigured applies the server's --read-only, --no-deletes and --allowance.
func (s *Service) restrictAsConfigured(c *caller) {
	c.readOnly = c.readOnly || s.config.DelegatesReadOnly
	c.noDeletes = c.noDeletes || s.config.DelegatesNoDeletes
	if limit := s.config.DelegatesAllowance; limit != nil && c.presented.delegate {
		c.limitAllowance(int64(*limit))
	}
}

// allowanceOfUser is for a delegate that names no credential. It assumes the most restricted one that the user
// may have, so that leaving out a header frees no agent. A call may outlast its token, so a token that has ended
// in the last hour still counts.
func (s *Service) allowanceOfUser(ctx context.Context, tenant, user string) (*int64, error) {
	if strings.HasPrefix(user, wire.JWTUserPrefix) {
		return new(int64(defaultAllowance)), nil
	}
	load := func(ctx context.Context) (*store.Token, error) {
		return s.store.StrictestAgentToken(ctx, tenant, user, s.now().Add(-time.Hour).UnixMicro())
	}
	token, err := s.delegatedTokens.Load(ctx, tenant+"\nuser "+user, wire.CallTimeout, load)
	return allowanceOf(token), err
}

// allowanceOfToken returns the allowance of an agent token that a delegate names, and nil for any other
// credential. The service looks it up itself, so that no gateway has to know what an agent is. It refuses
// a revoked token, which a hook or an extension could otherwise go on using.
func (s *Service) allowanceOfToken(ctx context.Context, tenant, credential string) (*int64, error) {
	id, isToken := folder.ParseID(credential)
	if !isToken {
		return nil, nil
	}
	load := func(ctx context.Context) (*store.Token, error) { return s.store.TokenByID(ctx, tenant, id) }
	token, err := s.delegatedTokens.Load(ctx, tenant+"\n"+id, wire.CallTimeout, load)
	if token != nil && token.RevokedAt != 0 {
		return nil, tokenRevoked()
	}
	return allowanceOf(token), err
}

// lowerAllowance applies the values of the allowance header. None of them can raise it.
func (c *caller) lowerAllowance(values []string) error {
	if len(values) == 0 {
		return nil
	}
	for text := range strings.SplitSeq(strings.Join(values, ","), ",") {
		limit, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || limit < 0 {
			return fault.InvalidPayload.Errorf("the header %s is %s", wire.Allowance, fault.Quote(text)).
				WithRepair("send a number of folders, 0 or more")
		}
		c.limitAllowance(limit)
	}
	return nil
}

func (c *caller) limitAllowance(limit int64) {
	if c.allowance == nil || limit < *c.allowance {
		c.allowance = &limit
	}
}

// checkAgentMayCall refuses what no agent may do, not even an admin. Of the calls with side effects it
// lets through only those that an allowance or a person covers, so a new one is closed to agents until it is listed.
func checkAgentMayCall(spec connect.Spec) error {
	switch spec.Procedure {
	case folderv1connect.FolderServiceCreateProcedure, folderv1connect.FolderServiceUpdateProcedure,
		folderv1connect.FolderServiceDeleteProcedure, folderv1connect.FolderServiceApplyProcedure,
		folderv1connect.FolderServiceUndoProcedure, folderv1connect.FolderServiceImportProcedure,
		folderv1connect.ReviewServiceDropEffectsProcedure, folderv1connect.ReviewServiceSubmitDraftProcedure,
		folderv1connect.ReviewServiceDiscardDraftProcedure:
		return nil
	case folderv1connect.AccessServiceListTokensProcedure, folderv1connect.AccessServiceListHiddenFieldsProcedure:
	default:
		if spec.IdempotencyLevel == connect.IdempotencyNoSideEffects {
			return nil
		}
	}
	return fault.Forbidden.Errorf(
		"an agent cannot report holds or files, decide proposals, or manage tokens, grants or hidden fields").
		WithRepair("ask a person to do it with their own token, or with a JWT of a client in --oidc-trusted-clients")
}
