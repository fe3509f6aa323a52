// Package testissuer runs a real OpenID Connect issuer on loopback for the length of a test.
//
// It is ZITADEL's provider library over that library's in-memory storage. Its clients are public, so they
// must use PKCE. As at ZITADEL itself, ID tokens name the API as an audience too.
package testissuer

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"
)

// Audience is the API for which the issuer makes its tokens.
const Audience = "https://folderd.example.com/mcp"

// A Person has an account at the issuer.
type Person struct {
	Subject, FirstName, LastName string
	// Claims are added to the person's access tokens. The name is only in ID tokens.
	Claims map[string]any
}

// Issuer is a running issuer. It knows every client id, and lets each redirect to /ui/callback on loopback.
type Issuer struct {
	// URL is the issuer's name.
	URL string

	people   sync.Map // of Person, by subject
	mu       sync.Mutex
	signedIn string
}

// Start starts an issuer.
func Start(t testing.TB) *Issuer {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	issuer := &Issuer{URL: server.URL}
	state := &issuerState{Storage: storage.NewStorageWithClients(accounts{issuer: issuer}, nil), issuer: issuer}
	config := &op.Config{CodeMethodS256: true}
	_, _ = rand.Read(config.CryptoKey[:]) // It never fails.
	provider, err := op.NewProvider(config, state, op.StaticIssuer(issuer.URL), op.WithAllowInsecure())
	if err != nil {
		t.Fatal(err)
	}
	mux.Handle("/", provider)
	mux.HandleFunc("/login/username", func(w http.ResponseWriter, r *http.Request) {
		issuer.mu.Lock()
		defer issuer.mu.Unlock()
		id := r.FormValue("authRequestID")
		// If no one is signed in, the provider tells the client.
		_ = state.CheckUsernamePassword(issuer.signedIn, "", id)
		next := op.AuthCallbackURL(provider)(op.ContextWithIssuer(r.Context(), issuer.URL), id)
		http.Redirect(w, r, next, http.StatusFound)
	})
	return issuer
}

// SignIn makes the person the one who is at the browser, so that the issuer asks for no password.
func (i *Issuer) SignIn(person Person) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.people.Store(person.Subject, person)
	i.signedIn = person.Subject
}

// Tokens signs a person in to a client, by authorization code with PKCE.
func (i *Issuer) Tokens(t testing.TB, clientID string, person Person) (accessToken, idToken string) {
	t.Helper()
	i.SignIn(person)
	flow := oauth2.Config{
		ClientID:    clientID,
		RedirectURL: callback,
		Scopes:      []string{"openid", "profile"},
		Endpoint: oauth2.Endpoint{
			AuthURL: i.URL + "/authorize", TokenURL: i.URL + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams,
		},
	}
	var answer url.Values
	browser := http.Client{CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path != "/ui/callback" {
			return nil
		}
		answer = next.URL.Query()
		return http.ErrUseLastResponse
	}}
	verifier := oauth2.GenerateVerifier()
	response, err := browser.Get(flow.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	tokens, err := flow.Exchange(t.Context(), answer.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		t.Fatalf("the issuer answered %s with %v, and then: %v", response.Status, answer, err)
	}
	idToken, _ = tokens.Extra("id_token").(string)
	return tokens.AccessToken, idToken
}

// callback stands for that path on any port, as RFC 8252 has it for loopback.
const callback = "http://127.0.0.1/ui/callback"

// issuerState makes the library's storage give JWTs for the Audience, with each person's claims.
type issuerState struct {
	*storage.Storage
	issuer *Issuer
}

func (*issuerState) GetClientByClientID(_ context.Context, id string) (op.Client, error) {
	return client{storage.NativeClient(id, callback)}, nil
}

func (s *issuerState) AuthRequestByCode(ctx context.Context, code string) (op.AuthRequest, error) {
	request, err := s.Storage.AuthRequestByCode(ctx, code)
	return requestForAPI{request}, err
}

func (s *issuerState) GetPrivateClaimsFromScopes(
	_ context.Context, subject, _ string, _ []string,
) (map[string]any, error) {
	person, _ := s.issuer.people.Load(subject)
	return person.(Person).Claims, nil
}

type client struct{ *storage.Client }

func (client) AccessTokenType() op.AccessTokenType  { return op.AccessTokenTypeJWT }
func (client) IDTokenUserinfoClaimsAssertion() bool { return true }

type requestForAPI struct{ op.AuthRequest }

func (requestForAPI) GetAudience() []string { return []string{Audience} }

type accounts struct{ issuer *Issuer }

func (accounts) ExampleClientID() string { return "" }

func (a accounts) GetUserByUsername(name string) *storage.User { return a.GetUserByID(name) }

func (a accounts) GetUserByID(subject string) *storage.User {
	found, ok := a.issuer.people.Load(subject)
	if !ok {
		return nil
	}
	person := found.(Person)
	return &storage.User{ID: subject, Username: subject, FirstName: person.FirstName, LastName: person.LastName}
}
