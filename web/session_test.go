package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestOnlyAPersonSignsIn(t *testing.T) {
	l := newLibrary(t, server.Config{}, "/Plans")
	delegate := l.Token(t, "default", &folderv1.CreateTokenRequest{User: "gateway", Delegate: true})
	for token, why := range map[string]string{
		l.agent.Token: "an agent's token", delegate.Token: "a gateway's token", "fld_UNKNOWN": "not known here",
		"": "not a token", `"fld_A"; path=/`: "not a token", strings.Repeat("a", 5000): "too long",
	} {
		v := newVisitor(t)
		if page := v.post(l.URL+"/ui/sign-in", url.Values{"token": {token}}).expect(http.StatusUnauthorized, why); page.header.Get("Set-Cookie") != "" {
			t.Errorf("%.20q got a cookie", token)
		}
	}
	newVisitor(t).send(http.MethodGet, l.URL+"/ui/folders", nil, "Cookie", "folderd_token="+l.agent.Token).expect(http.StatusUnauthorized, "an agent's token")
	l.signIn(" Bearer "+l.admin.Token+"\n").get(l.URL+"/ui/folders").expect(http.StatusOK, "Plans")
}

func TestSigningInLeadsOnlyToOwnPages(t *testing.T) {
	l := newLibrary(t, server.Config{})
	v := newVisitor(t)
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	destination := func(form url.Values) string {
		form.Set("token", l.admin.Token)
		return v.post(l.URL+"/ui/sign-in", form).expect(http.StatusSeeOther).header.Get("Location")
	}
	if got := destination(v.get(l.URL + "/ui/history?by=a%20b&folder=/Ä").form()); got != "./history?by=a+b&folder=%2F%C3%84" {
		t.Errorf("signing in led to %s", got)
	}
	for _, next := range []string{
		"https://other.example/", "//other.example", `/\other.example`, "../mcp", "folders/../../mcp", "javascript:alert(1)", "history?\r\nX: y", "history\n", "sign-out",
	} {
		if got := destination(url.Values{"next": {next}}); got != "./" {
			t.Errorf("%q led to %s", next, got)
		}
	}
}

func TestCookiesAndHeaders(t *testing.T) {
	l := newLibrary(t, server.Config{Gateway: gateway.Config{PublicURL: "https://Folders.example.com:443"}})
	v := newVisitor(t)
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	form := url.Values{"token": {l.admin.Token}}
	for origin, secure := range map[string]bool{"https://folders.example.com": true, l.URL: false} {
		cookie, err := http.ParseSetCookie(v.post(l.URL+"/ui/sign-in", form, "Origin", origin).header.Get("Set-Cookie"))
		check(t, err)
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != secure {
			t.Errorf("from %s, the cookie is %v", origin, cookie)
		}
	}
	v.post(l.URL+"/ui/sign-in", form, "Origin", "https://other.example").expect(http.StatusForbidden, "another site")
	for _, address := range []string{"/ui/", "/ui/nothing"} {
		h := v.get(l.URL + address).header
		if policy := h.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
			!strings.Contains(policy, "frame-ancestors 'none'") || h.Get("Cache-Control") != "no-store" {
			t.Errorf("%s has the headers %v", address, h)
		}
	}
}

// The proxy adds a path, passes on another Host, and gives each request to the other of two replicas.
func TestReplicasBehindAProxy(t *testing.T) {
	var replicas []*url.URL
	var turn atomic.Int64
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/tools/folderd", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(replicas[turn.Add(1)%2]) },
	}))
	public := "http://" + proxy.Listener.Addr().String() + "/tools/folderd"
	config := server.Config{Database: testdb.Postgres(t), Gateway: gateway.Config{PublicURL: public}}
	l := newLibrary(t, config, "/Old")
	for _, address := range []string{l.URL, testserver.Start(t, config).URL} {
		replica, err := url.Parse(address)
		check(t, err)
		replicas = append(replicas, replica)
	}
	proxy.Start()
	t.Cleanup(proxy.Close)
	reviewer, proposal := l.reviewer("reviewer", "/"), l.propose("", remove("/Old"))

	b := newBrowser(t)
	b.signIn(proposal, reviewer.Token)
	b.follow("Approve")
	b.follow("See the change")
	b.follow("Undo this change")
	l.expectFolder("/Old", false)
	b.follow("Undo this change")
	l.expectFolder("/Old", true)
	history, err := l.admin.ListChanges(t.Context(), &folderv1.ListChangesRequest{Limit: 1})
	check(t, err)
	if who := history.GetChanges()[0].GetAccountability(); who.GetUser() != "reviewer" || who.GetIp() != "127.0.0.1" || !strings.Contains(who.GetUserAgent(), "Chrome") {
		t.Errorf("history has the undo from %v", who)
	}
	b.open(public + "/")
	b.expect("main", "Nothing is waiting for you")
	b.inspect("no-proposals")
	if b.location() != public+"/ui/" {
		t.Errorf("the top led to %s", b.location())
	}

	_, err = l.admin.RevokeToken(t.Context(), &folderv1.RevokeTokenRequest{Id: reviewer.TokenID})
	check(t, err)
	for _, replica := range replicas { // Each remembers a token for a moment.
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(100 * time.Millisecond) {
			page := newVisitor(t).send(http.MethodGet, replica.String()+"/ui/", nil, "Cookie", "folderd_token="+reviewer.Token)
			if page.status != http.StatusOK || time.Now().After(deadline) {
				page.expect(http.StatusUnauthorized)
				break
			}
		}
	}
	b.follow("Folders")
	b.expect("main", "Sign in", "The token was revoked. Ask an admin for a new one.")
}

func TestNoUI(t *testing.T) {
	s := testserver.Start(t, server.Config{NoUI: true})
	for _, address := range []string{"/", "/ui/", "/ui/static/style.css"} {
		newVisitor(t).get(s.URL + address).expect(http.StatusNotFound)
	}
}
