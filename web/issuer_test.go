package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testissuer"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var ann = testissuer.Person{Subject: "7f3c", FirstName: "Ann", LastName: "<Lee>", Claims: map[string]any{"roles": "boss"}}

func signingInAt(issuer *testissuer.Issuer, database string) server.Config {
	return server.Config{Database: database, OIDC: server.OIDC{
		Issuer: issuer.URL, Audience: testissuer.Audience, Tenant: "default", AdminRole: "boss", AgentRole: "bot", ClientID: "pages",
	}}
}

func signingInAtTheIssuer(t *testing.T, l *library, b *browser) {
	inAssistant, _ := l.issuer.Tokens(t, "assistant", ann)
	steps := []*folderv1.Step{create(numbered("/New/%d", 120)...)}
	_, err := l.Client(inAssistant).Apply(t.Context(), &folderv1.ApplyRequest{Steps: steps})
	proposal := client.DetailOf(err).GetReviewUrl()

	b.open(proposal)
	b.follow("Sign in with")
	if b.location() != proposal {
		t.Fatalf("signing in led to %s:\n%s", b.location(), b.text("body"))
	}
	b.expect("header", "Ann <Lee>")
	b.expect("h1", "Proposal from Ann <Lee>")
	b.fill("A comment", "Thank you")
	b.forgetSignIn()
	b.follow("Approve")
	b.follow("Sign in with")
	b.follow("Approve")
	b.expect("main", "Approved by Ann <Lee>", "Thank you")
	l.admin.Grant(t, "oidc:"+ann.Subject, "/New", folderv1.Action_ACTION_READ)
	b.follow("History")
	b.expect("main", "Made a grant for Ann <Lee> to see /New", "by Ann <Lee>", "approved by Ann <Lee>")
	for _, page := range []string{b.location(), l.URL + "/ui/folders?id=" + l.idOf("/New")} {
		if b.open(page); strings.Contains(b.text("body"), "oidc:") {
			t.Errorf("the page shows a user's id: %s", b.text("body"))
		}
	}
	b.follow("Sign out")
	b.expect("h1", "Sign in")
}

// answerFor begins a sign-in, and returns the address to which the issuer sends the browser back.
func (v *visitor) answerFor(start string) (callback *url.URL) {
	v.t.Helper()
	v.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if callback = next.URL; callback.Path == "/ui/callback" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	v.get(start)
	v.client.CheckRedirect = nil
	return callback
}

func TestASignInHoldsOnlyInTheBrowserThatBeganIt(t *testing.T) {
	issuer := testissuer.Start(t)
	l := newLibrary(t, signingInAt(issuer, ""))
	start := l.URL + "/ui/issuer?next="
	newVisitor(t).get(start).expect(http.StatusUnauthorized, "did not let you in")
	issuer.SignIn(testissuer.Person{Subject: "bot", Claims: map[string]any{"roles": "bot"}})
	newVisitor(t).get(start).expect(http.StatusUnauthorized, "an agent's token")

	issuer.SignIn(ann)
	v, other := newVisitor(t), newVisitor(t)
	first, second := v.answerFor(start+"history"), v.answerFor(start+url.QueryEscape("//elsewhere.example"))
	other.get(first.String()).expect(http.StatusUnauthorized, "not begun here")
	swapped := other.answerFor(start)
	swapped.RawQuery = url.Values{"state": {swapped.Query().Get("state")}, "code": {first.Query().Get("code")}}.Encode()
	other.get(swapped.String()).expect(http.StatusUnauthorized, "invalid_grant")

	for callback, want := range map[*url.URL]string{first: "/ui/history", second: "/ui/"} {
		if got := v.get(callback.String()).expect(http.StatusOK, "Ann <Lee>").url.String(); got != l.URL+want {
			t.Errorf("signing in led to %s, want %s", got, want)
		}
	}
	v.get(first.String()).expect(http.StatusUnauthorized, "is over")
}

func TestANameComesOnlyFromTheUsersOwnTokensAndStaysInItsTenant(t *testing.T) {
	issuer := testissuer.Start(t)
	l := newLibrary(t, signingInAt(issuer, ""))
	_, annsIDToken := issuer.Tokens(t, "pages", ann)
	bob, _ := issuer.Tokens(t, "pages", testissuer.Person{Subject: "bob"})
	cy, _ := issuer.Tokens(t, "assistant", testissuer.Person{Subject: "cy", Claims: map[string]any{"name": "Cy Young"}})
	for _, token := range []string{bob, cy} {
		ctx, call := connect.NewClientContext(t.Context())
		call.RequestHeader().Set("Folderd-Id-Token", annsIDToken)
		_, err := l.Client(token).WhoAmI(ctx, &folderv1.WhoAmIRequest{})
		check(t, err)
	}
	request := &folderv1.GetNamesRequest{Users: []string{"oidc:7f3c", "oidc:bob", "oidc:cy", "admin"}}
	got, err := l.admin.GetNames(t.Context(), request)
	check(t, err)
	elsewhere, err := l.Admin(t, "other").GetNames(t.Context(), request)
	check(t, err)
	if len(got.GetNames()) != 1 || got.GetNames()["oidc:cy"] != "Cy Young" || len(elsewhere.GetNames()) != 0 {
		t.Errorf("got %v, and in another tenant %v", got, elsewhere)
	}
}

func TestWithoutAClientIDThePagesAskOnlyForAToken(t *testing.T) {
	l := newLibrary(t, server.Config{})
	for _, page := range []string{"", "issuer", "callback"} {
		if text := newVisitor(t).get(l.URL+"/ui/"+page).expect(http.StatusUnauthorized, "Your token").text(); strings.Contains(text, "Sign in with") {
			t.Errorf("/ui/%s offers the issuer: %s", page, text)
		}
	}
}
