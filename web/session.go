package web

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

const (
	// tokenCookie holds the token itself. So any replica can serve a page, and revoking ends the sign-in.
	tokenCookie = "folderd_token"
	// maxTokenBytes keeps that cookie within the 4,096 bytes that browsers store.
	maxTokenBytes = 4000
)

var (
	tokenText = regexp.MustCompile(`^[\w.~+/=-]+$`)
	// ownPage matches the addresses, below /ui/, to which signing in may lead.
	ownPage = regexp.MustCompile(`^(folders|history|(proposals|changes)/[0-9a-fA-F-]{36}(/undo)?)?(\?[\w%&=+.~-]*)?$`)
)

type signInPage struct {
	// Next is the page to go on to, and Problem is why the last token was refused.
	Next, Problem string
	// AtIssuer offers to sign in at the OIDC issuer.
	AtIssuer bool
	// Comment is what the visitor had typed into a form that could not be carried out.
	Comment string
	// CommentKept says that the form will have it again.
	CommentKept bool
}

// signedIn serves a page to a visitor whose token is good, and the sign-in form in its place to any other.
func (s *site) signedIn(page func(*visit) error) http.Handler {
	return s.anyone(func(v *visit) error {
		here := v.here()
		cookie, err := v.request.Cookie(tokenCookie)
		if err != nil {
			return v.askForToken(here, nil)
		}
		if err = v.authenticate(cookie.Value); err == nil {
			err = page(v)
		}
		if fault.Unauthenticated.Is(err) {
			// JWTs expire often, and a person who signed in at the issuer has never seen one.
			if s.config.Issuer.SignsIn() && strings.Contains(cookie.Value, ".") {
				err = fault.Unauthenticated.Errorf("your sign-in has ended").WithRepair("sign in again to go on")
			}
			return v.askForToken(here, err)
		}
		return err
	})
}

// authenticate accepts a person's token, and makes the clients that call with it.
func (v *visit) authenticate(token string) error {
	client := v.client(token)
	access := folderv1connect.NewAccessServiceClient(client)
	me, err := access.WhoAmI(v.ctx, &folderv1.WhoAmIRequest{})
	switch {
	case err != nil:
		return err
	case me.GetAgent():
		return fault.Unauthenticated.Errorf("this is an agent's token, and these pages are for people").
			WithRepair("sign in with your own token")
	case me.GetDelegate() != "":
		return fault.Unauthenticated.Errorf("this is a gateway's token, and these pages are for people").
			WithRepair("sign in with your own token")
	}
	v.me = me
	v.access = access
	v.folders = folderv1connect.NewFolderServiceClient(client)
	v.reviews = folderv1connect.NewReviewServiceClient(client)
	v.files = folderv1connect.NewFileServiceClient(client)
	v.names = map[string]string{}
	return nil
}

func (v *visit) askForToken(next string, refusal error) error {
	form := signInPage{Next: next, AtIssuer: v.site.config.Issuer.SignsIn(), Comment: v.comment()}
	form.CommentKept = v.keepComment()
	if refusal != nil {
		form.Problem = explain(fault.From(refusal))
	}
	v.me = nil
	v.response.Header().Set("WWW-Authenticate", `Bearer realm="folderd"`)
	return v.render(page{Template: "sign-in", Title: "Sign in", Status: http.StatusUnauthorized, Body: form})
}

func signIn(v *visit) error {
	token := strings.TrimPrefix(strings.TrimSpace(v.request.PostFormValue("token")), "Bearer ")
	return v.startSession(token, ownPageOrFirst(v.request.PostFormValue("next")))
}

// ownPageOrFirst returns an address below /ui/ to which signing in may lead.
func ownPageOrFirst(next string) string {
	if !ownPage.MatchString(next) {
		return ""
	}
	return next
}

// startSession keeps a person's token in the browser and leads on, or else shows why the token will not do.
func (v *visit) startSession(token, next string) error {
	var err error
	switch {
	case !tokenText.MatchString(token):
		err = fault.Unauthenticated.Errorf("that is not a token").
			WithRepair("paste it whole, without quotes or spaces")
	case len(token) > maxTokenBytes:
		err = fault.Unauthenticated.Errorf("this token is too long for a browser to keep").
			WithRepair("ask an admin for one of folderd's own")
	default:
		err = v.authenticate(token)
	}
	if fault.Unauthenticated.Is(err) {
		return v.askForToken(next, err)
	}
	if err != nil {
		return err
	}
	http.SetCookie(v.response, v.cookie(tokenCookie, token))
	return v.redirect(next)
}

func signOut(v *visit) error {
	v.removeCookie(tokenCookie)
	return v.redirect("")
}

func (v *visit) removeCookie(name string) {
	cookie := v.cookie(name, "")
	cookie.MaxAge = -1
	http.SetCookie(v.response, cookie)
}

// cookie lasts until the browser closes. It names no path, so the browser confines it to the directory of
// the sign-in form: /ui, under whatever a proxy adds. It is Lax so that a link from a chat finds its reader
// signed in, and no GET changes the tree.
func (v *visit) cookie(name, value string) *http.Cookie {
	origin := cmp.Or(v.request.Header.Get("Origin"), v.site.public.String())
	return &http.Cookie{
		Name: name, Value: value, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.request.TLS != nil || strings.HasPrefix(origin, "https:"),
	}
}
