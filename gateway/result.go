package gateway

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/gateway/internal/preview"
	"github.com/folderd/folderd/gateway/internal/schema"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Result is the answer to a call that succeeded.
type Result struct {
	// Data is anything that marshals to JSON. The client gets it as "raw" in a text block, and as
	// "data" in structuredContent. Those of the next six fields that are set stand before it,
	// since clients cut a long result at its end.
	Data any
	// Change is the id that undoes a write.
	Change string
	// Counts says how many folders a write changed.
	Counts *folderv1.Counts
	// NextCursor asks for the next page.
	NextCursor string
	// Confirm and Preview are a dry run's.
	Confirm string
	Preview *folderv1.Preview
	// Note is something that the caller should know.
	Note string

	// Verbatim, if set, is an MCP CallToolResult whose content and structuredContent go to the
	// client as they are, in place of all the above.
	Verbatim json.RawMessage

	// cursor is the one that asked for this page of Preview.
	cursor string
	// draft and proposal are those that the call worked on.
	draft    *draftEntry
	proposal *proposalEntry
	// leftOut lists some or all of the leftOutCount folders or effects that the call left out.
	leftOut      []any
	leftOutCount int64
}

// answer is the body of an MCP CallToolResult.
type answer struct {
	Content           []any           `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textContent(text []byte) []any { return []any{textBlock{"text", string(text)}} }

func (r *Result) answer() (answer, error) {
	if r.Verbatim != nil {
		a := answer{Content: []any{}}
		return a, jsonvalue.UnmarshalExactly(r.Verbatim, &a)
	}
	data, err := jsonvalue.Marshal(r.Data)
	if err != nil {
		return answer{}, err
	}
	head := r.head()
	return answer{
		Content:           textContent(slices.Concat(jsonvalue.AppendKey(slices.Clip(head), "raw"), data, []byte("}"))),
		StructuredContent: slices.Concat(jsonvalue.AppendKey(head, "data"), data, []byte("}")),
	}, nil
}

// head returns the result's object without its data and its closing brace.
func (r *Result) head() []byte {
	fields := struct {
		*proposalEntry
		Change       string           `json:"change,omitempty"`
		Counts       *preview.Counts  `json:"counts,omitempty"`
		Draft        *draftEntry      `json:"draft,omitempty"`
		Confirm      string           `json:"confirm,omitempty"`
		Note         string           `json:"note,omitempty"`
		NextCursor   string           `json:"next_cursor,omitempty"`
		LeftOutCount int64            `json:"left_out_count,omitempty"`
		LeftOut      []any            `json:"left_out,omitempty"`
		Preview      *preview.Preview `json:"preview,omitempty"`
	}{
		proposalEntry: r.proposal,
		Change:        r.Change,
		Draft:         r.draft,
		Confirm:       r.Confirm,
		Note:          r.Note,
		NextCursor:    r.NextCursor,
		LeftOutCount:  r.leftOutCount,
		LeftOut:       r.leftOut,
		Preview:       preview.Of(r.Preview, r.cursor),
	}
	if r.Counts != nil {
		fields.Counts = new(preview.CountsOf(r.Counts))
	}
	return bytes.TrimSuffix(jsonvalue.MustMarshal(fields), []byte("}"))
}

// withPreview adds the page of a preview that a cursor asked for.
func (r *Result) withPreview(page *folderv1.Preview, cursor string) *Result {
	r.Preview = page
	r.cursor = cursor
	r.NextCursor = preview.NextCursor(page, cursor)
	return r
}

// typedResult makes data fit the schema of its Go type, in which nothing is null.
func typedResult(shape *schema.Node, out any) (*Result, error) {
	data, err := jsonvalue.Marshal(out)
	if err != nil || !bytes.Contains(data, []byte("null")) {
		return &Result{Data: jsonvalue.Encoded(data)}, err
	}
	var value any
	err = jsonvalue.UnmarshalExactly(data, &value)
	return &Result{Data: shape.WithoutNulls(value)}, err
}

func failed(failure *fault.Error) answer {
	return answer{IsError: true, Content: textContent(encodeFailure(failure))}
}

// encodeFailure is the one mapping from a failure to what an MCP client sees.
func encodeFailure(failure *fault.Error) []byte {
	d := failure.Detail
	return jsonvalue.MustMarshal([]struct {
		Error      string           `json:"error"`
		Code       string           `json:"code"`
		Step       *int32           `json:"step,omitempty"`
		Index      *int32           `json:"index,omitempty"`
		Confirm    string           `json:"confirm,omitempty"`
		Proposal   string           `json:"proposal,omitempty"`
		ReviewURL  string           `json:"review_url,omitempty"`
		MergedInto string           `json:"merged_into,omitempty"`
		Candidates []string         `json:"candidates,omitempty"`
		RequestID  string           `json:"request_id,omitempty"`
		NextCursor string           `json:"next_cursor,omitempty"`
		Preview    *preview.Preview `json:"preview,omitempty"`
	}{{
		failure.Error(), failure.Code(), d.Step, d.Index, d.GetConfirm(), d.GetProposal(), d.GetReviewUrl(),
		d.GetMergedInto(), d.GetCandidates(), d.GetRequestId(),
		d.GetPreview().GetNextPageToken(), preview.Of(d.GetPreview(), ""),
	}})
}
