package web

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// maxPageBytes leaves room, within 200 KB, for the style sheet and the script.
const maxPageBytes = 175_000

// A page is what the layout shows around the body of one template.
type page struct {
	Template, Title string
	// Tab is the part of the navigation to which it belongs.
	Tab    string
	Status int
	Body   any

	// execute fills in the rest.
	Root   string
	Me     *folderv1.WhoAmIResponse
	MyName string
}

// templates has each page's template, by name.
type templates map[string]*template.Template

// parseTemplates does its work once, however many servers a process has.
var parseTemplates = sync.OnceValues(func() (templates, error) {
	functions := template.FuncMap{
		"visible": visible, "name": visibleName, "path": pathOf, "sentence": sentence,
		"number": phrase.Number[int64], "count": phrase.Count[int64],
		"files": func(f *folderv1.Folder) int64 { return f.GetTotalHolds() - f.GetNotedHolds() },
	}
	parsed := templates{}
	for name := range strings.FieldsSeq("sign-in error proposals proposal part folders history change undo") {
		t, err := template.New("layout.html").Funcs(functions).
			ParseFS(files, "templates/layout.html", "templates/outline.html", "templates/"+name+".html")
		if err != nil {
			return nil, err
		}
		parsed[name] = t
	}
	return parsed, nil
})

func (v *visit) render(p page) error {
	return v.renderFitting(1, func(int) (page, error) { return p, nil })
}

// renderFitting sends the page that build makes with so many rows. Where long names make it too large,
// it asks for fewer.
func (v *visit) renderFitting(rows int, build func(rows int) (page, error)) error {
	for {
		p, err := build(rows)
		if err != nil {
			return err
		}
		html, err := v.execute(p)
		if err != nil {
			return err
		}
		if len(html) > maxPageBytes && rows > 1 {
			rows = max(1, rows*maxPageBytes/len(html)*2/3)
			continue
		}
		v.response.Header().Set("Content-Type", "text/html; charset=utf-8")
		v.response.WriteHeader(cmp.Or(p.Status, http.StatusOK))
		_, _ = v.response.Write(html) // The browser may be gone.
		return nil
	}
}

func (v *visit) execute(p page) ([]byte, error) {
	p.Root = v.root()
	p.Me = v.me
	p.MyName = v.nameOf(v.me.GetAccountability().GetUser())
	var html bytes.Buffer
	err := v.site.templates[p.Template].Execute(&html, p)
	return html.Bytes(), err
}

type errorPage struct {
	Explanation string
	// Restart leads to the same page without its place in a list, if it had one.
	Restart   string
	RequestID string
}

// fail shows an error.
func (v *visit) fail(err error) {
	failure := fault.From(err)
	body := errorPage{Explanation: explain(failure)}
	p := page{Template: "error", Title: "That did not work", Status: http.StatusBadRequest, Body: &body}
	switch fault.Reason(failure.Detail.GetReason()) {
	case fault.NotFound, fault.RevisionExpired:
		p.Title = "Not found"
		p.Status = http.StatusNotFound
	case fault.Forbidden:
		p.Title = "Not allowed"
		p.Status = http.StatusForbidden
	case fault.Conflict:
		p.Title = "Things have changed"
		p.Status = http.StatusConflict
	case fault.RateLimited, fault.Unavailable, fault.Timeout, fault.Canceled:
		p.Title = "The server is busy"
		p.Status = http.StatusServiceUnavailable
		body.Explanation = "It could not answer just now. In a moment, reload this page to see where things stand."
	case fault.Internal, fault.StorageFull:
		p.Title = "Something went wrong on the server"
		p.Status = http.StatusInternalServerError
		body.Explanation = "Reload this page. If that does not help, tell the person who runs folderd."
		body.RequestID = v.requestID
		if failure.Cause != nil { // Otherwise the service has logged it.
			v.site.config.Logger.ErrorContext(v.ctx, "serving a review page",
				"request_id", v.requestID, "cause", failure.Cause)
		}
	}
	if (v.query.Has("page") || v.query.Has("files")) && (fault.Conflict.Is(err) || fault.InvalidQuery.Is(err)) {
		body.Explanation = "This link leads into a list that is no longer the same."
		body.Restart = v.linkToWhole("files", "")
	}
	if err := v.render(p); err != nil {
		http.Error(v.response, body.Explanation, p.Status)
	}
}

// explain words an error as two sentences.
func explain(failure *fault.Error) string {
	return strings.TrimSpace(sentence(failure.Problem) + " " + sentence(failure.Repair))
}
