package web

import (
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type undoPage struct {
	Change change
	// Onward says that the author's later changes are undone too.
	Onward  bool
	Outline *outline

	Obstacles              []*obstacle
	LeftOutCount, Unlisted int64
	AlreadyUndone          int64
	OutOfReach             bool

	// Refused says that this page answers an undo which was not carried out.
	Refused bool
	// Action is the form's address. Its RequestID makes a second click harmless.
	Action, Confirm, RequestID string
}

// Noun is what to call the things that are left out. The reply does not count files apart.
func (p undoPage) Noun() string {
	if p.Change.GetCounts().GetFiled()+p.Outline.GetCounts().GetFiled() > 0 {
		return "item"
	}
	return "folder"
}

// An obstacle is the folders that an undo leaves as they are for one cause.
type obstacle struct {
	Cause   string
	Folders []leftOut
}

// A leftOut is one of those folders. Culprit is the later change that is in the way, if the visitor may see it.
type leftOut struct {
	*folderv1.LeftOut
	Culprit change
}

func (v *visit) obstacles(folders []*folderv1.LeftOut) (obstacles []*obstacle) {
	culprits := map[string]change{"": {}}
	for _, cause := range causes {
		o := &obstacle{Cause: enum.Word(cause)}
		for _, f := range folders {
			if f.GetCause() != cause {
				continue
			}
			if _, known := culprits[f.GetChange()]; !known {
				// A change that cannot be read goes unnamed.
				culprits[f.GetChange()], _ = v.findChange(f.GetChange(), foldersPerChange, "")
			}
			o.Folders = append(o.Folders, leftOut{f, culprits[f.GetChange()]})
		}
		if o.Folders != nil {
			obstacles = append(obstacles, o)
		}
	}
	return obstacles
}

// mayUndo reports whether the visitor has the rights to undo any of a change. A dry run tells.
func (v *visit) mayUndo(c change) bool {
	if v.me.GetAccountability().GetAdmin() {
		return true
	}
	request := &folderv1.UndoRequest{Change: c.GetId(), Partial: true, DryRun: true, Brief: new(true)}
	tried, err := v.folders.Undo(v.ctx, request)
	lacksRight := slices.ContainsFunc(tried.GetLeftOut(), func(f *folderv1.LeftOut) bool {
		return f.GetCause() == folderv1.LeftOutCause_LEFT_OUT_CAUSE_RIGHTS
	})
	return !fault.Forbidden.Is(err) && (wire.Total(tried.GetOutcome().GetCounts()) > 0 || !lacksRight)
}

// undoRequest is always partial: the preview says what stays as it is, and its confirm holds the undo to that.
func (v *visit) undoRequest() (change, *folderv1.UndoRequest, error) {
	c, err := v.addressedChange()
	request := &folderv1.UndoRequest{Partial: true, Brief: new(true)}
	switch {
	case err != nil:
	case v.query.Get("onward") == "":
		request.Change = c.GetId()
	case c.User == "":
		err = fault.Forbidden.Errorf("you may not see who made this change").
			WithRepair("undo the changes one at a time, or ask an admin")
	default:
		request.Since = &folderv1.Moment{Kind: &folderv1.Moment_Change{Change: c.GetId()}}
		request.User = c.User
	}
	return c, request, err
}

// previewUndo also answers an undo that was refused.
func previewUndo(v *visit) error {
	c, request, err := v.undoRequest()
	if err != nil {
		return err
	}
	if c.IsAccess && request.GetSince() == nil {
		return v.redirect("changes/" + c.GetId())
	}
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		request.DryRun = true
		request.Preview = v.effectQuery(rows)
		tried, err := v.folders.Undo(v.ctx, request)
		builder := rowBuilder{visit: v, write: folderv1.ChangeKind_CHANGE_KIND_UNDO, rows: rows}
		listed := tried.GetLeftOut()[:min(rows, len(tried.GetLeftOut()))]
		body := undoPage{
			Change:        c,
			Onward:        request.GetSince() != nil,
			Outline:       builder.outline(tried.GetOutcome().GetPreview()),
			Obstacles:     v.obstacles(listed),
			LeftOutCount:  tried.GetLeftOutCount(),
			Unlisted:      tried.GetLeftOutCount() - int64(len(listed)),
			AlreadyUndone: tried.GetAlreadyUndoneCount(),
			OutOfReach:    tried.GetOutOfReach(),
			Refused:       v.request.Method == http.MethodPost,
			Action:        v.link(),
			Confirm:       tried.GetOutcome().GetConfirm(),
			RequestID:     rand.Text(),
		}
		p := page{Template: "undo", Tab: "history", Title: "Preview of an undo", Body: body}
		if v.wantsPart() {
			return v.part(p.Tab, p.Title, body.Outline), err
		}
		if body.Refused {
			p.Status = http.StatusConflict
		}
		return p, err
	})
}

func undo(v *visit) error {
	c, request, err := v.undoRequest()
	if err != nil {
		return err
	}
	request.Confirm = v.request.PostFormValue("confirm")
	request.RequestId = v.request.PostFormValue("request_id")
	if request.GetConfirm() == "" {
		return fault.InvalidPayload.Errorf("an undo must follow its preview").
			WithRepair("open the change, and choose to undo it there")
	}
	done, err := v.folders.Undo(v.ctx, request)
	v.logWrite("undo", c.GetId(), err)
	switch {
	case fault.Conflict.Is(err), err == nil && done.GetOutcome().GetChange() == "":
		return previewUndo(v)
	case fault.ApprovalRequired.Is(err):
		return v.redirect("proposals/" + fault.From(err).Detail.GetProposal())
	case err != nil:
		return err
	}
	return v.redirect("changes/" + done.GetOutcome().GetChange())
}
