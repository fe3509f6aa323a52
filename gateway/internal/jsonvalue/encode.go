package jsonvalue

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Encoded is JSON that the gateway wrote itself, so Marshal need not check it again.
type Encoded []byte

// MarshalJSON returns e.
func (e Encoded) MarshalJSON() ([]byte, error) { return e, nil }

// Marshal is json.Marshal, except that it leaves <, > and & alone: a model reads this text, and no browser does.
func Marshal(value any) ([]byte, error) {
	if done, ok := value.(Encoded); ok {
		return done, nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// MustMarshal is Marshal for a value whose type always marshals.
func MustMarshal(value any) []byte {
	out, err := Marshal(value)
	if err != nil {
		panic(err)
	}
	return out
}

// The Append functions write objects whose keys are chosen at run time and must stay in order. Doing
// that through encoding/json makes a read of 1,000 folders cost a third more.

// AppendString appends a JSON string.
func AppendString(b []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(b, MustMarshal(text)...)
	}
	return append(append(append(b, '"'), text...), '"')
}

// AppendKey starts the next member of the object with which b ends.
func AppendKey(b []byte, key string) []byte { return append(AppendString(appendComma(b), key), ':') }

// AppendList appends an array.
func AppendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = appendItem(appendComma(b), item)
	}
	return append(b, ']')
}

// appendComma separates the next item from the one before, if there is one.
func appendComma(b []byte) []byte {
	last := b[len(b)-1]
	if last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}
