package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Result is the answer to a call that succeeded.
type Result struct {
	// Data is anything that marshals to JSON. The client gets it as "raw" in a text block, and as
	// "data" in structuredContent. Those of the next five fields that are set stand beside it.
	Data any
	// Change is the id that undoes a write.
	Change string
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

// encoded is JSON that this package wrote, and that needs no second look.
type encoded []byte

func (e encoded) MarshalJSON() ([]byte, error) { return e, nil }

func (r *Result) answer() (answer, error) {
	if r.Verbatim != nil {
		a := answer{Content: []any{}}
		return a, json.Unmarshal(r.Verbatim, &a)
	}
	data, err := marshal(r.Data)
	if err != nil {
		return answer{}, err
	}
	var rest []byte
	for _, field := range [...][2]string{{"change", r.Change}, {"next_cursor", r.NextCursor}, {"confirm", r.Confirm}, {"note", r.Note}} {
		if field[1] != "" {
			rest = appendText(appendKey(append(rest, ','), field[0]), field[1])
		}
	}
	if r.Preview != nil {
		rest = append(appendKey(append(rest, ','), "preview"), mustMarshal(previewOf(r.Preview))...)
	}
	return answer{
		Content:           []any{textBlock{"text", `{"raw":` + string(data) + string(rest) + "}"}},
		StructuredContent: fmt.Appendf(make([]byte, 0, len(data)+len(rest)+9), `{"data":%s%s}`, data, rest),
	}, nil
}

// typedResult makes data fit the schema of its Go type, in which nothing is null.
func typedResult(schema *node, out any) (*Result, error) {
	data, err := marshal(out)
	if err != nil || !bytes.Contains(data, []byte("null")) {
		return &Result{Data: encoded(data)}, err
	}
	value, err := decode(data)
	return &Result{Data: schema.withoutNulls(value)}, err
}

func failed(failure *fault.Error) answer {
	return answer{IsError: true, Content: []any{textBlock{"text", string(encodeFailure(failure))}}}
}

// encodeFailure is the one mapping from a failure to what an MCP client sees.
func encodeFailure(failure *fault.Error) []byte {
	d := failure.Detail
	return mustMarshal([]struct {
		Error      string   `json:"error"`
		Code       string   `json:"code"`
		Step       *int32   `json:"step,omitempty"`
		Index      *int32   `json:"index,omitempty"`
		Candidates []string `json:"candidates,omitempty"`
		Preview    *preview `json:"preview,omitempty"`
		Confirm    string   `json:"confirm,omitempty"`
		RequestID  string   `json:"request_id,omitempty"`
	}{{failure.Error(), failure.Code(), d.Step, d.Index, d.GetCandidates(), previewOf(d.GetPreview()), d.GetConfirm(), d.GetRequestId()}})
}
