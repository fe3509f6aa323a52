package service

import (
	"context"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// A token is revoked in two steps, because its own runaway write may hold the tenant's lock. The first
// needs no lock, and ends the token in every process. The second records that in history, and lets the
// token's proposals lapse.
const (
	// recordingPatience is how long RevokeToken waits for the lock before it leaves the second step for later.
	recordingPatience = 500 * time.Millisecond
	// recordingInterval is how often a server looks for second steps that were left.
	recordingInterval = 2 * time.Second
)

func (s accessService) RevokeToken(
	ctx context.Context, request *folderv1.RevokeTokenRequest,
) (*folderv1.RevokeTokenResponse, error) {
	c := callerOf(ctx)
	if err := c.mayManageTokens(); err != nil {
		return nil, err
	}
	token, err := s.store.TokenByID(ctx, c.GetTenant(), strings.ToLower(request.GetId()))
	switch {
	case err != nil:
		return nil, err
	case token == nil:
		return nil, noRecord("token", request.GetId())
	case token.AllTenants:
		if err := c.mayManageAllTenants(); err != nil {
			return nil, err
		}
	}
	if token.RevokedAt == 0 {
		if err := s.revoke(ctx, c, token); err != nil {
			return nil, err
		}
	}
	revision, err := s.store.Revision(ctx, token.Tenant)
	return &folderv1.RevokeTokenResponse{Revision: revision}, err
}

func (s *Service) revoke(ctx context.Context, c *caller, token *store.Token) error {
	r := &store.Revocation{Tenant: token.Tenant, Token: token.ID, MadeAt: s.now().UnixMicro(), MadeBy: c.GetUser()}
	c.attribute(&r.Detail)
	if err := s.store.Revocations().Add(ctx, r); err != nil {
		return err
	}
	// Other processes find out when their entries expire, and when they next look at their running calls.
	s.forgetCredentials()
	s.running.end(tokenKey{token.Tenant, token.ID})

	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(recordingPatience, giveUp)
	defer patience.Stop()
	if err := s.recordRevocation(ctx, r, func() { patience.Stop() }); err != nil && ctx.Err() == nil {
		s.config.Logger.Warn("a token is revoked, but history does not say so yet", "cause", fault.From(err).Cause)
	}
	return nil
}

// recordRevocation is the second step. It calls locked once it has the lock. Any number of processes may
// try it, and only the first changes anything.
func (s *Service) recordRevocation(ctx context.Context, r *store.Revocation, locked func()) error {
	err := s.store.Write(ctx, r.Tenant, store.Write{Run: func(tx *store.WriteTx) error {
		locked()
		token, err := store.Get[store.Token](tx.Tx, r.Token)
		if err != nil || token == nil || token.RevokedAt != 0 {
			return err
		}
		token.RevokedAt = r.MadeAt
		change := &store.Change{Kind: int64(folderv1.ChangeKind_CHANGE_KIND_ACCESS), MadeBy: r.MadeBy, Detail: r.Detail}
		recordAccess(tx, change, s.now(), &folderv1.AccessChange{Revoked: true, Token: tokenMessage(token)})
		if err := store.Save(tx, token); err != nil {
			return err
		}
		return tx.LapseMadeWith(token.ID)
	}})
	if err != nil {
		return err
	}
	return s.store.Revocations().Remove(ctx, r)
}

// recordRevocations takes the second steps that were left, in one tenant or with "" in all.
func (s *Service) recordRevocations(ctx context.Context, tenant string) error {
	revocations, err := s.store.Revocations().List(ctx, tenant)
	for _, r := range revocations {
		if err := s.recordRevocation(ctx, r, func() {}); err != nil {
			return err
		}
	}
	return err
}
