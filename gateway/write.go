package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/preview"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writeOptions are the arguments that every write takes.
type writeOptions struct {
	Draft     string `json:"draft,omitempty" description:"See folder_draft."`
	DryRun    bool   `json:"dry_run,omitempty"`
	Confirm   string `json:"confirm,omitempty"`
	RequestID string `json:"request_id,omitempty" description:"Makes a retry apply once."`
	Brief     *bool  `json:"brief" mcp:"hidden"`
	Cursor    string `json:"cursor,omitempty"`
}

// settle fills in the defaults, and returns which page of a preview the call asks for.
func (o *writeOptions) settle(briefByDefault bool) (*folderv1.EffectQuery, error) {
	if o.Brief == nil && briefByDefault {
		o.Brief = new(true)
	}
	if o.Cursor == "" {
		return nil, nil
	}
	if o.Confirm != "" {
		return nil, fault.InvalidPayload.Errorf("`cursor` pages through a preview, while `confirm` applies it").
			WithRepair("send only one of the two")
	}
	o.DryRun = true // someone who turns a page does not expect a write
	return preview.Query(o.Cursor), nil
}

func (o *writeOptions) brief() bool { return o.Brief != nil && *o.Brief }

// writeOutput describes the result of folders. It leaves out data, which may be records, keys or null,
// and so has no portable type.
type writeOutput struct {
	Change     string         `json:"change,omitempty"`
	Counts     map[string]any `json:"counts,omitempty"`
	Confirm    string         `json:"confirm,omitempty"`
	Note       string         `json:"note,omitempty"`
	NextCursor string         `json:"next_cursor,omitempty"`
	Preview    map[string]any `json:"preview,omitempty"`
}

// result makes the answer to any write from the service's outcome, or from its error.
func (o *writeOptions) result(
	outcome *folderv1.Outcome, err error, data jsonvalue.Encoded, notes ...string,
) (*Result, error) {
	if err != nil {
		if o.brief() && fault.From(err).Detail.GetPreview() != nil {
			failure := fault.From(err)
			preview.Shorten(failure.Detail.GetPreview(), o.Cursor)
			return nil, failure
		}
		return nil, err
	}
	switch {
	case o.brief():
		data = jsonvalue.Encoded("null")
		preview.Shorten(outcome.GetPreview(), o.Cursor)
	case outcome.GetWithheld():
		notes = append(notes, "Folders that you may not read are left out of this result.")
		if string(data) == "[]" {
			data = jsonvalue.Encoded("null")
		}
	}
	if outcome.GetReplayed() {
		notes = append(notes,
			"This repeats the result of an earlier call with the same request_id; nothing was applied again.")
	}
	result := &Result{
		Data:    data,
		Change:  outcome.GetChange(),
		Counts:  cmp.Or(outcome.GetCounts(), &folderv1.Counts{}),
		Confirm: outcome.GetConfirm(),
		Note:    joinNotes(append(notes, outcome.GetNote())...),
		draft:   draftEntryOf(outcome.GetDraft()),
	}
	return result.withPreview(outcome.GetPreview(), o.Cursor), nil
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(lists.Distinct(notes), func(note string) bool { return note == "" }), " ")
}

func keyList(ids []string) jsonvalue.Encoded {
	return jsonvalue.AppendList(nil, ids, jsonvalue.AppendString)
}

// recursionNote gives the size of a delete whose result lists only the folders that it named.
func (o *writeOptions) recursionNote(outcome *folderv1.Outcome, named int) string {
	deleted := wire.DeletedOutright(outcome.GetCounts())
	if deleted <= int64(named) || o.DryRun || o.Draft != "" || o.brief() {
		return ""
	}
	return fmt.Sprintf("%d folders were deleted in all, counting those below the ones named.", deleted)
}

func folderCount(n int64) string {
	if n == 1 {
		return "1 folder"
	}
	return fmt.Sprintf("%d folders", n)
}
