package web

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	changesPerPage = 25
	// foldersPerChange is how many of its folders a change shows in the list.
	foldersPerChange = 3
	// maxOutlined is the size from which a change is listed folder by folder, since its outline would take long.
	maxOutlined = 150_000
)

// A change is a Change in words.
type change struct {
	*folderv1.Change
	// User is empty where authors are hidden from the visitor.
	User string
	// UserName and ApproverName are what to call the user, and the one who approved.
	UserName, ApproverName string
	When                   moment
	Tallies                []tally
	Lines                  []changeLine
	// IsAccess says that it was to a token, grant or hidden field.
	IsAccess bool
}

var (
	onFolderID = regexp.MustCompile(` on [0-9a-f-]{36} `)
	anyID      = regexp.MustCompile(` [0-9a-f-]{36}\b`)
)

// ShortSummary says what a change to access did, without the ids.
func (c change) ShortSummary() string {
	return excerpt(anyID.ReplaceAllString(onFolderID.ReplaceAllString(c.GetSummary(), " on a folder "), ""))
}

// A changeLine is one of a change's folders. OldPath is set if it had another path before.
type changeLine struct {
	Kind          kind
	Path, OldPath string
}

func (v *visit) change(c *folderv1.Change) change {
	shown := change{
		Change: c, User: c.GetAccountability().GetUser(), When: v.clock.moment(c.GetTime()), Tallies: talliesOf(c.GetCounts(), c.GetKind()),
		IsAccess: c.GetKind() == folderv1.ChangeKind_CHANGE_KIND_ACCESS,
	}
	shown.UserName, shown.ApproverName = v.nameOf(shown.User), v.nameOf(c.GetApprovedBy())
	if !v.reviewsAll { // The counts cover the whole change, of which this visitor may see only a part.
		shown.Tallies = nil
	}
	for _, f := range c.GetFolders() {
		before, after := f.GetBefore(), f.GetAfter()
		line := changeLine{Kind: edited, Path: cmp.Or(after, before).GetPath()}
		switch {
		case before == nil:
			line.Kind = kindOf(folderv1.EffectKind_EFFECT_KIND_CREATED, c.GetKind())
		case after == nil && f.GetMergedInto() != "":
			line.Kind = merged
		case after == nil:
			line.Kind = deleted
		case before.GetParent() != after.GetParent() || before.GetPath() == outOfSight || after.GetPath() == outOfSight:
			line.Kind, line.OldPath = moved, before.GetPath()
		case before.GetName() != after.GetName():
			line.Kind, line.OldPath = renamed, before.GetPath()
		}
		shown.Lines = append(shown.Lines, line)
	}
	return shown
}

type historyPage struct {
	// The form's fields, as they were sent. ID names a folder in place of Folder, and IDPath is its path.
	ID, IDPath, Folder, User, From, Until string
	Zone                                  string
	// AnyFolder leads to the same list without ID.
	AnyFolder string
	Filtered  bool
	Problem   string

	Changes []change
	Next    string
}

func listChanges(v *visit) error {
	q := v.query
	body := historyPage{
		ID: q.Get("id"), Folder: strings.TrimSpace(q.Get("folder")), User: strings.TrimSpace(q.Get("by")), From: q.Get("from"), Until: q.Get("until"),
		Zone: v.clock.zone.String(), AnyFolder: v.link("id", "", "page", ""),
	}
	body.Filtered = cmp.Or(body.ID, body.Folder, body.User, body.From, body.Until) != ""
	if body.ID != "" {
		f, err := v.folder(body.ID, "path")
		if err != nil {
			return err
		}
		body.IDPath = f.GetPath()
	}
	return v.renderFitting(changesPerPage, func(rows int) (page, error) {
		p := page{Template: "history", Tab: "history", Title: "History", Body: &body}
		list, err := v.findChanges(&body, rows)
		if fault.NotFound.Is(err) || fault.InvalidPayload.Is(err) || fault.AmbiguousPath.Is(err) || fault.Forbidden.Is(err) {
			body.Problem, p.Status = explain(fault.From(err)), http.StatusBadRequest // It shows beside the form.
			return p, nil
		}
		body.Changes, body.Next = nil, v.nextPage(list.GetNextPageToken())
		for _, c := range list.GetChanges() {
			body.Changes = append(body.Changes, v.change(c))
		}
		return p, err
	})
}

func (v *visit) findChanges(form *historyPage, rows int) (_ *folderv1.ListChangesResponse, err error) {
	request := &folderv1.ListChangesRequest{
		Under: form.ID, User: form.User, Limit: uint32(rows), FolderLimit: new(uint32(foldersPerChange)), PageToken: v.query.Get("page"),
	}
	if form.ID == "" && form.Folder != "" {
		request.Under = folderpath.Top + strings.TrimPrefix(strings.ReplaceAll(form.Folder, " › ", "/"), folderpath.Top)
	}
	if request.Since, err = v.clock.parse(form.From, 0); err != nil {
		return nil, err
	}
	if request.Until, err = v.clock.parse(form.Until, time.Minute); err != nil { // The minute that was typed counts too.
		return nil, err
	}
	return v.folders.ListChanges(v.ctx, request)
}

// parse reads the value of a datetime-local field, and adds an offset. It returns nil for an empty one.
func (c clock) parse(text string, offset time.Duration) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	at, err := time.ParseInLocation("2006-01-02T15:04", text, c.zone)
	if err != nil {
		return nil, fault.InvalidPayload.Errorf("%s is not a time", fault.Quote(text)).WithRepair("write it like 2026-03-01T14:30")
	}
	return timestamppb.New(at.Add(offset)), nil
}

type changePage struct {
	change
	// Outline is nil for a change to access, and for one so large that Lines has a page of its folders.
	Outline *outline
	Next    string
}

func showChange(v *visit) error {
	c, err := v.findChange(0, "")
	if err != nil {
		return err
	}
	p := page{Template: "change", Tab: "history", Title: "Change by " + cmp.Or(c.UserName, "another user"), Body: changePage{change: c}}
	switch {
	case c.IsAccess:
		return v.render(p)
	case total(c.GetCounts()) > maxOutlined:
		return v.renderFitting(foldersPerPage, func(rows int) (page, error) {
			listed, err := v.findChange(rows, v.query.Get("page"))
			p.Body = changePage{change: listed, Next: v.nextPage(listed.GetNextFoldersToken())}
			return p, err
		})
	}
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		diff, err := v.folders.Diff(v.ctx, &folderv1.DiffRequest{Change: c.GetId(), Preview: v.effectQuery(rows)})
		if v.wantsPart() {
			return v.part(p.Tab, p.Title, diff.GetPreview(), c.GetKind()), err
		}
		p.Body = changePage{change: c, Outline: v.outline(diff.GetPreview(), c.GetKind(), "")}
		return p, err
	})
}

// findChange returns the change that the address names, with a page of its folders.
func (v *visit) findChange(folders int, token string) (change, error) {
	id, err := v.id()
	if err != nil {
		return change{}, err
	}
	list, err := v.folders.ListChanges(v.ctx, &folderv1.ListChangesRequest{Change: id, FolderLimit: new(uint32(folders)), FoldersToken: token})
	if err != nil {
		return change{}, err
	}
	if len(list.GetChanges()) == 0 {
		return change{}, fault.NotFound.Errorf("there is no such change, or it is in folders that you do not review, or history no longer keeps it").
			WithRepair("look for it under History, or pass the link on to an admin")
	}
	return v.change(list.GetChanges()[0]), nil
}
