package gateway

import (
	"fmt"
	"slices"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// written describes a write's result. It leaves out data, which may be records, keys or null, and
// so has no portable type.
type written struct {
	Change  string         `json:"change,omitempty"`
	Confirm string         `json:"confirm,omitempty"`
	Preview map[string]any `json:"preview,omitempty"`
	Note    string         `json:"note,omitempty"`
}

// outcomeResult is the result of any write.
func outcomeResult(o *folderv1.Outcome, data encoded, notes ...string) *Result {
	if o.GetWithheld() {
		notes = append(notes, "Folders that you may not read are left out of this result.")
		if string(data) == "[]" {
			data = encoded("null")
		}
	}
	if o.GetReplayed() {
		notes = append(notes, "This repeats the result of an earlier call with the same request_id; nothing was applied again.")
	}
	notes = slices.DeleteFunc(append(notes, o.GetNote()), func(note string) bool { return note == "" })
	return &Result{Data: data, Change: o.GetChange(), Confirm: o.GetConfirm(), Preview: o.GetPreview(), Note: strings.Join(distinct(notes), " ")}
}

// recursionNote gives the size of a delete whose result lists only the folders that it named.
func recursionNote(o *folderv1.Outcome, named int) string {
	deleted := o.GetCounts().GetDeleted()
	if deleted <= int64(named) || o.GetPreview() != nil {
		return ""
	}
	return fmt.Sprintf("%d folders were deleted in all, counting those below the ones named.", deleted)
}

type counts struct {
	Created int64 `json:"created"`
	Updated int64 `json:"updated"`
	Moved   int64 `json:"moved"`
	Deleted int64 `json:"deleted"`
}

func countsOf(c *folderv1.Counts) counts {
	return counts{c.GetCreated(), c.GetUpdated(), c.GetMoved(), c.GetDeleted()}
}

type preview struct {
	Counts    counts        `json:"counts"`
	Effects   []effect      `json:"effects"`
	Truncated bool          `json:"truncated,omitempty"`
	Access    []accessShift `json:"access,omitempty"`
}

type effect struct {
	ID     string   `json:"id,omitempty"`
	Before string   `json:"before,omitempty"`
	After  string   `json:"after,omitempty"`
	Fields []string `json:"fields,omitempty"`
}

type accessShift struct {
	Folder string   `json:"folder"`
	User   string   `json:"user,omitempty"`
	Role   string   `json:"role,omitempty"`
	Gained []string `json:"gained,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

func previewOf(p *folderv1.Preview) *preview {
	if p == nil {
		return nil
	}
	out := &preview{Counts: countsOf(p.GetCounts()), Effects: []effect{}, Truncated: p.GetTruncated()}
	for _, e := range p.GetEffects() {
		out.Effects = append(out.Effects, effect{e.GetId(), e.GetBefore(), e.GetAfter(), words(e.GetFields(), "FIELD_")})
	}
	for _, a := range p.GetAccess() {
		out.Access = append(out.Access, accessShift{
			a.GetFolder(), a.GetSubject().GetUser(), a.GetSubject().GetRole(), words(a.GetGained(), "ACTION_"), words(a.GetLost(), "ACTION_"),
		})
	}
	return out
}

func words[E fmt.Stringer](values []E, prefix string) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = word(value, prefix)
	}
	return out
}
