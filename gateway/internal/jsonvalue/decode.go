// Package jsonvalue reads JSON that has only one meaning, and writes JSON for a model to read.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// Decode reads one JSON value, with numbers as json.Number so that none is rounded.
//
// It refuses what encoding/json would silently change: a repeated key, invalid UTF-8, and half of a
// surrogate pair. Such a refusal is a *fault.Error, as is that of a value past the limits. Any other
// error is one of syntax.
func Decode(raw []byte) (any, error) {
	if err := wire.CheckJSON(raw); err != nil {
		return nil, err
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(raw)).ReadValue()
	syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !json.Valid(raw):
		return nil, json.Unmarshal(raw, new(any))
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, errRepeated(syntax.JSONPointer.LastToken())
	case !utf8.Valid(raw):
		return nil, fault.InvalidPayload.Errorf("the text is not valid UTF-8").WithRepair("encode the request as UTF-8")
	case err != nil: // This is the only other thing that jsontext refuses and encoding/json accepts.
		return nil, fault.InvalidPayload.Errorf("the escape at byte %d is half of a surrogate pair", syntax.ByteOffset).
			WithRepair("send both halves, or the character itself")
	}
	var value any
	err = UnmarshalExactly(raw, &value)
	return value, err
}

// UnmarshalExactly is json.Unmarshal with numbers as json.Number.
func UnmarshalExactly(data []byte, pointer any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(pointer)
}

// Members splits valid JSON into the members of its object, and refuses a repeated key. It does not
// look inside the members. A value that is not an object has none.
func Members(raw []byte) (map[string]json.RawMessage, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, _ := decoder.ReadToken(); open.Kind() != '{' { // The only error is that raw is empty.
		return nil, nil
	}
	members := map[string]json.RawMessage{}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if members[key] != nil {
			return nil, errRepeated(key)
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		members[key] = bytes.Clone(value)
	}
	return members, nil
}

func errRepeated(key string) error {
	return fault.InvalidPayload.Errorf("the key %s is repeated in one object", fault.Quote(key)).
		WithRepair("send it once; in a filter, join two tests of one field with _and")
}

// Integer writes a whole number, such as 3.0 or 1e3, in plain digits. It reports false for any other value.
func Integer(value any) (json.Number, bool) {
	number, ok := value.(json.Number)
	if !ok || !strings.ContainsAny(string(number), ".eE") {
		return number, ok
	}
	f, err := number.Float64()
	return json.Number(strconv.FormatFloat(f, 'f', 0, 64)), err == nil && f == math.Trunc(f)
}

// Describe names a decoded value briefly, for a message.
func Describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fault.Quote(value)
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("%.40s", fmt.Sprint(value))
}
