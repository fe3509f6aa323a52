package web_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// A visitor fetches pages with cookies but without a browser, for tests that need many of them.
type visitor struct {
	t      *testing.T
	client *http.Client
}

// A reply is the page at which a request ended, after any redirects.
type reply struct {
	t      *testing.T
	status int
	url    *url.URL
	header http.Header
	html   string
}

func newVisitor(t *testing.T) *visitor {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &visitor{t, &http.Client{Jar: jar}}
}

func (l *library) signIn(token string) *visitor {
	l.t.Helper()
	v := newVisitor(l.t)
	v.post(l.URL+"/ui/sign-in", url.Values{"token": {token}}).expect(http.StatusOK, "Sign out")
	return v
}

func (v *visitor) get(address string) reply {
	v.t.Helper()
	return v.send(http.MethodGet, address, nil)
}

func (v *visitor) post(address string, form url.Values, headers ...string) reply {
	v.t.Helper()
	return v.send(http.MethodPost, address, form, append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (v *visitor) send(method, address string, form url.Values, headers ...string) reply {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	check(v.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(v.t, err)
	return reply{v.t, response.StatusCode, response.Request.URL, response.Header, string(body)}
}

var (
	tags   = regexp.MustCompile(`<[^>]*>`)
	hrefs  = regexp.MustCompile(`<a [^>]*?href="([^"#]+)"`)
	hidden = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)
)

func (r reply) text() string { return oneLine(html.UnescapeString(tags.ReplaceAllString(r.html, ""))) }

func (r reply) expect(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s has the status %d, want %d:\n%.2000s", r.url, r.status, status, r.text())
	}
	for _, text := range texts {
		if !strings.Contains(r.text(), text) {
			r.t.Errorf("%s lacks %q:\n%.2000s", r.url, text, r.text())
		}
	}
	return r
}

// form returns the page's hidden fields, and some more given as names and values in turn.
func (r reply) form(pairs ...string) url.Values {
	form := url.Values{}
	for _, field := range hidden.FindAllStringSubmatch(r.html, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

// crawl fetches a page, and every page that links lead to from there and whose address starts with within.
func (v *visitor) crawl(start, within string) (pages []reply) {
	v.t.Helper()
	seen := map[string]bool{start: true}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		if len(pages) > 500 {
			v.t.Fatalf("the links from %s do not end", start)
		}
		page := v.get(queue[0])
		pages = append(pages, page)
		for _, link := range hrefs.FindAllStringSubmatch(page.html, -1) {
			target, err := page.url.Parse(html.UnescapeString(link[1]))
			check(v.t, err)
			if address := strings.TrimSuffix(target.String(), "?"); !seen[address] && strings.HasPrefix(address, within) {
				seen[address], queue = true, append(queue, address)
			}
		}
	}
	return pages
}
