package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	changesPerPage = 25
	// foldersPerChange is how many of its folders a change shows in the list.
	foldersPerChange = 3
	// changesForUsers is how many of the newest changes give the users to choose from.
	changesForUsers = 1000
	// maxOutlined is the size from which a change is listed folder by folder, since its outline would take long.
	maxOutlined = 150_000
)

// A change is a Change in words.
type change struct {
	*folderv1.Change
	// Title says what happened.
	Title string
	// User is empty where authors are hidden from the visitor.
	User string
	// UserName and ApproverName are what to call the user, and the one who approved.
	UserName, ApproverName string
	When                   moment
	Lines                  []changeLine
	// IsAccess says that it was to a token, grant or hidden field.
	IsAccess, IsUndo bool
}

// A changeLine is one of a change's folders. OldPath is set if it had another path before.
type changeLine struct {
	Kind          kind
	Path, OldPath string
}

func (v *visit) change(c *folderv1.Change) change {
	shown := change{
		Change:       c,
		User:         c.GetAccountability().GetUser(),
		UserName:     v.nameOf(c.GetAccountability().GetUser()),
		ApproverName: v.nameOf(c.GetApprovedBy()),
		When:         v.clock.moment(c.GetTime()),
		IsAccess:     c.GetKind() == folderv1.ChangeKind_CHANGE_KIND_ACCESS,
		IsUndo:       c.GetKind() == folderv1.ChangeKind_CHANGE_KIND_UNDO,
	}
	for _, f := range c.GetFolders() {
		before, after := f.GetBefore(), f.GetAfter()
		line := changeLine{Kind: edited, Path: cmp.Or(after, before).GetPath()}
		switch {
		case f.GetFile() != nil:
			line.Kind = filed
			line.OldPath = before.GetPath()
		case before == nil:
			line.Kind = kindOf(folderv1.EffectKind_EFFECT_KIND_CREATED, c.GetKind())
		case after == nil && f.GetMergedInto() != "":
			line.Kind = merged
		case after == nil:
			line.Kind = deleted
		case before.GetParent() != after.GetParent(), before.GetPath() == outOfSight, after.GetPath() == outOfSight:
			line.Kind = moved
			line.OldPath = before.GetPath()
		case before.GetName() != after.GetName():
			line.Kind = renamed
			line.OldPath = before.GetPath()
		}
		shown.Lines = append(shown.Lines, line)
	}
	shown.Title = v.titleOf(shown)
	return shown
}

// titleOf says what a change did, as in "Moved Logos" or "Deleted 1 folder and moved 20".
func (v *visit) titleOf(c change) string {
	var deeds []string
	switch {
	case c.IsAccess:
		deeds = []string{v.accessDeed(c.GetAccess())}
	case len(c.Lines) == 0, wire.Total(c.GetCounts()) == 0:
		deeds = []string{"changed folders"}
	case wire.Total(c.GetCounts()) == 1:
		first := c.Lines[0]
		_, name := splitLast(first.Path)
		if first.Path == outOfSight && first.OldPath != "" {
			_, name = splitLast(first.OldPath)
		}
		if _, oldName := splitLast(first.OldPath); first.Kind == renamed {
			name = oldName + " to " + name
		}
		deeds = []string{first.Kind.verb() + " " + excerpt(name)}
	default:
		for _, t := range talliesOf(c.GetCounts(), c.GetKind()) {
			amount := phrase.Number(t.Count)
			if t.Kind == filed {
				amount = phrase.Count(t.Count, "file")
			} else if deeds == nil {
				amount = phrase.Count(t.Count, "folder")
			}
			deeds = append(deeds, t.Kind.verb()+" "+amount)
		}
	}
	title := joinWords(deeds, "and")
	switch c.GetKind() {
	case folderv1.ChangeKind_CHANGE_KIND_UNDO:
		return "Undo: " + title
	case folderv1.ChangeKind_CHANGE_KIND_IMPORT:
		return "Import: " + title
	}
	return capitalised(title)
}

type historyPage struct {
	// The form's fields, as they were sent. ID names a folder in place of Folder, and IDPath is its path.
	ID, IDPath, Folder, User, From, Until string
	// Users has the names of the users to choose from.
	Users map[string]string
	// AnyFolder leads to the same list without ID.
	AnyFolder string
	Filtered  bool
	Problem   string

	// Days has the changes of each day.
	Days [][]change
	Next string
}

func listChanges(v *visit) error {
	body := historyPage{
		ID:        v.query.Get("id"),
		Folder:    strings.TrimSpace(v.query.Get("folder")),
		User:      v.query.Get("by"),
		From:      v.query.Get("from"),
		Until:     v.query.Get("until"),
		AnyFolder: v.link("id", "", "page", ""),
	}
	body.Filtered = cmp.Or(body.ID, body.Folder, body.User, body.From, body.Until) != ""
	if body.ID != "" {
		f, err := v.folder(body.ID, treeState{}, "path")
		if err != nil {
			return err
		}
		body.IDPath = f.GetPath()
	}
	return v.renderFitting(changesPerPage, func(rows int) (page, error) {
		p := page{Template: "history", Tab: "history", Title: "History", Body: &body}
		err := v.findChanges(&body, rows)
		switch {
		case fault.AmbiguousPath.Is(err):
			body.Problem = "Several folders have that path. Open the one that you mean under Folders."
		case fault.NotFound.Is(err):
			body.Problem = "There is no folder “" + body.Folder + "”. Search for it under Folders."
		case fault.InvalidPayload.Is(err), fault.Forbidden.Is(err):
			body.Problem = explain(fault.From(err))
		default:
			return p, err
		}
		p.Status = http.StatusBadRequest
		return p, nil
	})
}

// findChanges fills in the users to choose from, and a page of the changes that the form asks for.
func (v *visit) findChanges(body *historyPage, rows int) (err error) {
	request := &folderv1.ListChangesRequest{Limit: changesForUsers, FolderLimit: new(uint32(0))}
	if request.Since, err = v.clock.startOfDay(body.From, 0); err != nil {
		return err
	}
	if request.Until, err = v.clock.startOfDay(body.Until, 1); err != nil {
		return err
	}
	recent, err := v.folders.ListChanges(v.ctx, request)
	if err != nil {
		return err
	}
	body.Users = map[string]string{body.User: v.nameOf(body.User)}
	for _, c := range recent.GetChanges() {
		user := c.GetAccountability().GetUser()
		body.Users[user] = v.nameOf(user)
	}
	delete(body.Users, "")

	request.Limit = uint32(rows)
	request.FolderLimit = new(uint32(foldersPerChange))
	request.User = body.User
	request.PageToken = v.query.Get("page")
	request.Under = body.ID
	if body.ID == "" && body.Folder != "" {
		request.Under = typedPath(body.Folder)
	}
	list, err := v.folders.ListChanges(v.ctx, request)
	body.Days = nil
	body.Next = v.nextPage(list.GetNextPageToken())
	for _, c := range list.GetChanges() {
		shown := v.change(c)
		last := len(body.Days) - 1
		if last >= 0 && body.Days[last][0].When.Day == shown.When.Day {
			body.Days[last] = append(body.Days[last], shown)
		} else {
			body.Days = append(body.Days, []change{shown})
		}
	}
	return err
}

type changePage struct {
	change
	// Outline is nil for a change to access, and for one so large that Lines has a page of its folders.
	Outline *outline
	Next    string
	MayUndo bool
}

func showChange(v *visit) error {
	c, err := v.addressedChange()
	if err != nil {
		return err
	}
	body := &changePage{change: c}
	p := page{Template: "change", Tab: "history", Title: c.Title, Body: body}
	if c.IsAccess {
		return v.render(p)
	}
	body.MayUndo = !v.wantsPart() && v.mayUndo(c)
	if wire.Total(c.GetCounts()) > maxOutlined {
		return v.renderFitting(foldersPerPage, func(rows int) (page, error) {
			listed, err := v.findChange(c.GetId(), rows, v.query.Get("page"))
			body.Lines = listed.Lines
			body.Next = v.nextPage(listed.GetNextFoldersToken())
			return p, err
		})
	}
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		diff, err := v.folders.Diff(v.ctx, &folderv1.DiffRequest{Change: c.GetId(), Preview: v.effectQuery(rows)})
		body.Outline = rowBuilder{visit: v, write: c.GetKind(), rows: rows}.outline(diff.GetPreview())
		if v.wantsPart() {
			return v.part(p.Tab, p.Title, body.Outline), err
		}
		return p, err
	})
}

// addressedChange returns the change that the page's address names.
func (v *visit) addressedChange() (change, error) {
	id, err := v.id()
	if err != nil {
		return change{}, err
	}
	return v.findChange(id, foldersPerChange, "")
}

// findChange returns a change, with a page of its folders.
func (v *visit) findChange(id string, folders int, token string) (change, error) {
	request := &folderv1.ListChangesRequest{Change: id, FolderLimit: new(uint32(folders)), FoldersToken: token}
	list, err := v.folders.ListChanges(v.ctx, request)
	if err != nil {
		return change{}, err
	}
	if len(list.GetChanges()) == 0 {
		return change{}, fault.NotFound.
			Errorf("this change is in folders that you do not review, or history does not have it").
			WithRepair("look for it under History, or pass the link on to an admin")
	}
	return v.change(list.GetChanges()[0]), nil
}
