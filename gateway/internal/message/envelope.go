// Package message checks JSON-RPC messages before the MCP SDK sees them, and carries them over a
// stream, one to a line.
package message

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
)

// Envelope is the two outer levels of a JSON-RPC message. A tool's arguments lie below them, and
// are checked later, so that a fault in them reaches the model as the tool's error.
type Envelope struct {
	// Raw is the whole message or batch.
	Raw json.RawMessage
	// Members and Params are nil unless they are objects.
	Members, Params map[string]json.RawMessage
	// Batch has the messages of an array.
	Batch []Envelope
}

// Messages returns the messages of a batch, or else the one message.
func (e Envelope) Messages() []Envelope {
	if len(e.Batch) > 0 {
		return e.Batch
	}
	return []Envelope{e}
}

// Method returns the message's method, or "" if it has none.
func (e Envelope) Method() (method string) {
	_ = json.Unmarshal(e.Members["method"], &method) // The SDK refuses a method that is not a string.
	return method
}

// Open refuses text that is not JSON, or whose envelope repeats a key. It never quotes the text,
// which may be binary.
func Open(text []byte) (Envelope, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	var batch []json.RawMessage
	if !json.Valid(text) {
		var offset int64
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &batch)); ok {
			offset = syntax.Offset
		}
		return Envelope{}, fault.InvalidPayload.Errorf("the message is not valid JSON, at byte %d", offset).
			WithRepair("send one JSON-RPC message, in UTF-8")
	}
	if text[0] != '[' {
		return openOne(text)
	}
	if err := json.Unmarshal(text, &batch); err != nil {
		return Envelope{}, err
	}
	all := Envelope{Raw: text}
	for _, raw := range batch {
		one, err := openOne(raw)
		if err != nil {
			return Envelope{}, err
		}
		all.Batch = append(all.Batch, one)
	}
	return all, nil
}

func openOne(raw []byte) (Envelope, error) {
	members, err := jsonvalue.Members(raw)
	if err != nil {
		return Envelope{}, err
	}
	params, err := jsonvalue.Members(members["params"])
	return Envelope{Raw: raw, Members: members, Params: params}, err
}
