package web

import (
	"crypto/rand"
	"regexp"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type undoPage struct {
	Change change
	// Onward says that the author's later changes are undone too.
	Onward  bool
	Outline *outline
	Total   int64

	LeftOut                    []leftOut
	LeftOutCount, LeftUnlisted int64

	// Action is the form's address. Its RequestID makes a second click harmless.
	Action, Confirm, RequestID string
}

// A leftOut is a folder that an undo cannot restore. Change is the id of the change in the way, if it is known.
type leftOut struct{ Path, Why, Change string }

var (
	seeChange = regexp.MustCompile(`; see change ([0-9a-f-]{36})(, by ".*")?$`)
	idInWhy   = regexp.MustCompile(`" \([0-9a-f-]{36}\)`)
)

func leftOutOf(left *folderv1.LeftOut) leftOut {
	shown := leftOut{Path: left.GetPath(), Why: left.GetWhy()}
	if match := seeChange.FindStringSubmatch(shown.Why); match != nil {
		shown.Why, shown.Change = shown.Why[:len(shown.Why)-len(match[0])], match[1]
	}
	shown.Why = sentence(idInWhy.ReplaceAllString(shown.Why, `"`))
	return shown
}

// undoRequest is always partial: the preview says what stays as it is, and its confirm holds the undo to that.
func (v *visit) undoRequest(c change) (*folderv1.UndoRequest, error) {
	request := &folderv1.UndoRequest{Partial: true, Brief: new(true)}
	switch {
	case v.query.Get("onward") == "":
		request.Change = c.GetId()
	case c.User == "":
		return nil, fault.Forbidden.Errorf("you may not see who made this change").WithRepair("undo the changes one at a time, or ask an admin")
	default:
		request.Since, request.User = &folderv1.Moment{Kind: &folderv1.Moment_Change{Change: c.GetId()}}, c.User
	}
	return request, nil
}

func previewUndo(v *visit) error {
	c, err := v.findChange(0, "")
	if err != nil {
		return err
	}
	request, err := v.undoRequest(c)
	if err != nil {
		return err
	}
	const title, write = "Preview of an undo", folderv1.ChangeKind_CHANGE_KIND_UNDO
	return v.renderFitting(outlineRows, func(rows int) (page, error) {
		request.DryRun, request.Preview = true, v.effectQuery(rows)
		tried, err := v.folders.Undo(v.ctx, request)
		preview := tried.GetOutcome().GetPreview()
		if v.wantsPart() {
			return v.part("history", title, preview, write), err
		}
		body := undoPage{
			Change: c, Onward: request.GetSince() != nil, Outline: v.outline(preview, write, ""), Total: total(preview.GetCounts()),
			LeftOutCount: tried.GetLeftOutCount(), Action: v.link(), Confirm: tried.GetOutcome().GetConfirm(), RequestID: rand.Text(),
		}
		for _, left := range tried.GetLeftOut()[:min(rows, len(tried.GetLeftOut()))] {
			body.LeftOut = append(body.LeftOut, leftOutOf(left))
		}
		body.LeftUnlisted = body.LeftOutCount - int64(len(body.LeftOut))
		return page{Template: "undo", Tab: "history", Title: title, Body: body}, err
	})
}

func undo(v *visit) error {
	c, err := v.findChange(0, "")
	if err != nil {
		return err
	}
	request, err := v.undoRequest(c)
	if err != nil {
		return err
	}
	request.Confirm, request.RequestId = v.request.PostFormValue("confirm"), v.request.PostFormValue("request_id")
	if request.GetConfirm() == "" {
		return fault.InvalidPayload.Errorf("an undo must follow its preview").WithRepair("open the change, and choose to undo it there")
	}
	done, err := v.folders.Undo(v.ctx, request)
	v.logWrite("undo", c.GetId(), err)
	switch {
	case fault.Conflict.Is(err), err == nil && done.GetOutcome().GetChange() == "":
		return v.redirect("changes/" + c.GetId() + "/undo" + v.link() + "&" + noticeParameter + "=refused")
	case err != nil:
		return err
	}
	return v.redirect("changes/" + done.GetOutcome().GetChange() + "?" + noticeParameter + "=undone")
}
