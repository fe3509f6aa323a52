package oidc

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/oauth2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
)

// A SignIn is one run of the authorization code flow with PKCE, for the pages' own client.
type SignIn struct {
	// RedirectURL is where the issuer sends the browser back to.
	RedirectURL string
	// State ties the issuer's answer to the browser that asked, and CodeVerifier the code to this SignIn.
	State, CodeVerifier string
}

// SignsIn reports whether the pages have a client at the issuer. A nil Verifier has none.
func (v *Verifier) SignsIn() bool { return v != nil && v.config.ClientID != "" }

// Begin returns the issuer's address at which a person signs in.
func (v *Verifier) Begin(ctx context.Context, s SignIn) (string, error) {
	flow, options, err := v.flow(ctx, s)
	if err != nil {
		return "", err
	}
	// PKCE does the nonce's usual job. It is sent because it marks the ID token as one.
	options = append(options, oauth2.S256ChallengeOption(s.CodeVerifier), oauth2.SetAuthURLParam("nonce", s.State))
	return flow.AuthCodeURL(s.State, options...), nil
}

// Finish redeems the code with which the browser came back. It does not check the tokens that it returns.
func (v *Verifier) Finish(ctx context.Context, s SignIn, code string) (accessToken, idToken string, err error) {
	flow, options, err := v.flow(ctx, s)
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*fetchTimeout)
	defer cancel()
	tokens, err := flow.Exchange(ctx, code, append(options, oauth2.VerifierOption(s.CodeVerifier))...)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" {
		v.logger.InfoContext(ctx, "the OIDC issuer refused a sign-in",
			"error", refusal.ErrorCode, "description", refusal.ErrorDescription)
		return "", "", fault.Unauthenticated.Errorf("the sign-in service answered %s", fault.Quote(refusal.ErrorCode)).
			WithRepair("try again, and if it lasts have the operator check that --oidc-client-id names a public client")
	}
	if err != nil {
		v.logger.WarnContext(ctx, "could not redeem a code at the OIDC issuer", "cause", err)
		return "", "", errUnreachable(err)
	}
	idToken, _ = tokens.Extra("id_token").(string)
	return tokens.AccessToken, idToken, nil
}

// flow returns the client's settings, and the parameters that both requests to the issuer have.
func (v *Verifier) flow(ctx context.Context, s SignIn) (*oauth2.Config, []oauth2.AuthCodeOption, error) {
	endpoint, err := v.keys.endpoint(ctx)
	if err != nil {
		return nil, nil, err
	}
	endpoint.AuthStyle = oauth2.AuthStyleInParams // A public client has no secret.
	scopes, err := ParseScopes("openid profile " + v.config.Scopes)
	slices.Sort(scopes)
	flow := &oauth2.Config{
		ClientID: v.config.ClientID, Endpoint: endpoint, RedirectURL: s.RedirectURL, Scopes: slices.Compact(scopes),
	}
	// Some issuers give a JWT only for a resource that the client names, as MCP clients do (RFC 8707).
	for _, audience := range v.audiences {
		if _, isURL := weburl.Parse(audience); isURL {
			return flow, []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", audience)}, err
		}
	}
	return flow, nil, err
}

// NameIn returns the name in an ID token that the issuer gave the pages' client for this user, and otherwise "".
func (v *Verifier) NameIn(ctx context.Context, idToken, user string) string {
	token, _, err := v.checkSigned(ctx, idToken)
	var all claims
	if err != nil || token.Claims(&all) != nil {
		return ""
	}
	if wire.JWTUserPrefix+token.Subject != user || !slices.Contains(token.Audience, v.config.ClientID) {
		return ""
	}
	return cmp.Or(all.one("name"), all.one("preferred_username"), all.one("email"))
}
