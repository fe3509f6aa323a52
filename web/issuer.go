package web

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/oidc"
	"github.com/folderd/folderd/internal/weburl"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// attemptCookie, followed by the state, names the cookie that holds a sign-in while the browser is at the
	// issuer. So any replica can finish it, and sign-ins in several tabs do not disturb each other.
	attemptCookie   = "folderd_attempt_"
	attemptLifetime = 15 * time.Minute
	// maxNextBytes keeps that cookie within what browsers store.
	maxNextBytes = 3500
)

// leaveForIssuer answers a link, since the content policy lets no form lead to another site.
func leaveForIssuer(v *visit) error {
	attempt := oidc.SignIn{RedirectURL: v.callbackURL(), State: rand.Text(), CodeVerifier: oauth2.GenerateVerifier()}
	next := ownPageOrFirst(v.query.Get("next"))
	address, err := v.site.config.Issuer.Begin(v.ctx, attempt)
	if err != nil {
		return v.askForToken(next, err)
	}
	if len(url.QueryEscape(next)) > maxNextBytes {
		next, _, _ = strings.Cut(next, "?")
	}
	kept := url.Values{"verifier": {attempt.CodeVerifier}, "next": {next}}
	cookie := v.cookie(attemptCookie+attempt.State, kept.Encode())
	cookie.MaxAge = int(attemptLifetime.Seconds())
	http.SetCookie(v.response, cookie)
	http.Redirect(v.response, v.request, address, http.StatusSeeOther)
	return nil
}

func returnFromIssuer(v *visit) error {
	state := v.query.Get("state")
	cookie, err := v.request.Cookie(attemptCookie + state)
	if err != nil {
		return v.askForToken("", fault.Unauthenticated.Errorf("this sign-in was not begun here, or is over").
			WithRepair("sign in again"))
	}
	v.removeCookie(cookie.Name)
	kept, _ := url.ParseQuery(cookie.Value) // The issuer refuses a verifier that is damaged.
	next := ownPageOrFirst(kept.Get("next"))
	if refusal := v.query.Get("error"); refusal != "" {
		v.site.config.Logger.InfoContext(v.ctx, "the OIDC issuer refused a sign-in",
			"error", refusal, "description", v.query.Get("error_description"))
		return v.askForToken(next,
			fault.Unauthenticated.Errorf("the sign-in service did not let you in (%s)", fault.Quote(refusal)).
				WithRepair("try again, or ask the person who runs folderd"))
	}
	attempt := oidc.SignIn{RedirectURL: v.callbackURL(), State: state, CodeVerifier: kept.Get("verifier")}
	accessToken, idToken, err := v.site.config.Issuer.Finish(v.ctx, attempt, v.query.Get("code"))
	if err != nil {
		return v.askForToken(next, err)
	}
	v.idToken = idToken
	return v.startSession(accessToken, next)
}

// callbackURL may rest on the Host header, since the issuer redirects only to an address that it was given.
func (v *visit) callbackURL() string {
	return weburl.Base(v.request, v.site.public) + prefix + "callback"
}

// nameOf returns the name of a user who signed in at the issuer, and any other user as it is.
func (v *visit) nameOf(user string) string {
	if !strings.HasPrefix(user, wire.JWTUserPrefix) {
		return user
	}
	if v.names[user] == "" {
		// If the call fails, the user's id will do.
		reply, _ := v.access.GetNames(v.ctx, &folderv1.GetNamesRequest{Users: []string{user}})
		v.names[user] = cmp.Or(reply.GetNames()[user], user)
	}
	return v.names[user]
}
