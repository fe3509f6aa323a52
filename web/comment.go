package web

import (
	"encoding/base64"
	"net/http"
	"strings"
)

// commentCookie, followed by a proposal's id, names the cookie that holds an unsent comment while its writer
// signs in. An address would put the comment into logs and the browser's history.
const commentCookie = "folderd_comment_"

// comment returns what the visitor has typed for a proposal's author.
func (v *visit) comment() string {
	return strings.TrimSpace(strings.ReplaceAll(v.request.PostForm.Get("comment"), "\r\n", "\n"))
}

// keepComment reports whether the comment is short enough for the browser to keep it.
func (v *visit) keepComment() bool {
	id, err := v.id()
	encoded := base64.RawURLEncoding.EncodeToString([]byte(v.comment()))
	if err != nil || encoded == "" || len(encoded) > maxNextBytes {
		return false
	}
	cookie := v.cookie(commentCookie+id, encoded)
	cookie.MaxAge = int(attemptLifetime.Seconds())
	http.SetCookie(v.response, cookie)
	return true
}

// unsentComment returns the comment in the form that was sent, or else the one that was kept.
func (v *visit) unsentComment() string {
	id, _ := v.id() // No cookie is named after a bad id.
	cookie, err := v.request.Cookie(commentCookie + id)
	if err != nil || v.request.PostForm.Has("comment") {
		return v.comment()
	}
	v.removeCookie(cookie.Name)
	kept, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
	return string(kept)
}
