package service

import (
	"cmp"
	"context"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// mayManageTokens keeps a delegate, which speaks for a user only during a call, from making a lasting credential.
func (c *caller) mayManageTokens() error {
	if c.delegate() != "" {
		return fault.Forbidden.Errorf("tokens cannot be managed through a delegate").
			WithRepair("call the service with an admin's own token")
	}
	return c.mustBeAdmin("tokens")
}

func (c *caller) mayManageAllTenants() error {
	if !c.presented.operator {
		return fault.Forbidden.Errorf("only the operator may make or revoke a token for all tenants").
			WithRepair("run the command with --database")
	}
	return nil
}

func (s accessService) CreateToken(
	ctx context.Context, request *folderv1.CreateTokenRequest,
) (*folderv1.CreateTokenResponse, error) {
	c := callerOf(ctx)
	err := c.mayManageTokens()
	if err == nil && request.GetAllTenants() {
		err = c.mayManageAllTenants()
	}
	if err != nil {
		return nil, err
	}
	create := func(tx *store.WriteTx, v *tree.View) (*folderv1.CreateTokenResponse, error) {
		secret := newSecret()
		token := &store.Token{
			Tenant: c.GetTenant(), ID: folder.NewID(), Hash: hashSecret(secret),
			Holder: request.GetUser(), Roles: append([]string{}, request.GetRoles()...),
			Admin: request.GetAdmin(), Delegate: request.GetDelegate(), AllTenants: request.GetAllTenants(),
			MadeAt: v.Now.UnixMicro(),
		}
		if request.GetAgent() {
			token.Agent, token.Allowance = true, *cmp.Or(request.Allowance, new(int64(defaultAllowance)))
		}
		if request.GetExpiresAt() != nil {
			token.ExpiresAt = request.GetExpiresAt().AsTime().UnixMicro()
		}
		c.audit(tx, v.Now, &folderv1.AccessChange{Token: tokenMessage(token)})
		response := &folderv1.CreateTokenResponse{Token: tokenMessage(token), Secret: secret, Revision: v.Tx.Revision}
		return response, tx.AddToken(token)
	}
	return underLock(ctx, s.Service, store.Write{}, create)
}

func (s accessService) ListTokens(
	ctx context.Context, request *folderv1.ListTokensRequest,
) (*folderv1.ListTokensResponse, error) {
	if err := callerOf(ctx).mayManageTokens(); err != nil {
		return nil, err
	}
	revocations, err := s.store.Revocations().List(ctx, callerOf(ctx).GetTenant())
	if err != nil {
		return nil, err
	}
	revokedAt := map[string]int64{}
	for _, r := range revocations {
		revokedAt[r.Token] = r.MadeAt
	}
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ListTokensResponse, error) {
		tokens, next, err := listPage(v, request, func(t *store.Token) string { return t.ID }, nil)
		for _, token := range tokens {
			token.RevokedAt = cmp.Or(token.RevokedAt, revokedAt[token.ID])
		}
		return &folderv1.ListTokensResponse{
			Tokens: lists.Map(tokens, tokenMessage), NextPageToken: next, Revision: v.Tx.Revision,
		}, err
	})
}

func tokenMessage(t *store.Token) *folderv1.Token {
	return &folderv1.Token{
		Id: t.ID, User: t.Holder, Roles: t.Roles, Admin: t.Admin, Delegate: t.Delegate, AllTenants: t.AllTenants,
		Agent: t.Agent, Allowance: t.Allowance, CreatedAt: folder.Timestamp(t.MadeAt),
		ExpiresAt: folder.Timestamp(t.ExpiresAt), RevokedAt: folder.Timestamp(t.RevokedAt),
	}
}
