// Package jsonvalue reads JSON that has only one meaning, and writes JSON for a model to read.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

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
	if err := checkUnicode(raw); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	value, err := decodeValue(decoder)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the end of the value")
	}
	return value, nil
}

func decodeValue(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	switch {
	case err != nil:
		return nil, err
	case token == json.Delim('{'):
		return decodeMembers(decoder, decodeValue)
	case token != json.Delim('['):
		return token, nil
	}
	list := []any{}
	for decoder.More() {
		item, err := decodeValue(decoder)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err = decoder.Token()
	return list, err
}

// decodeMembers reads an object whose opening brace has been read.
func decodeMembers[T any](decoder *json.Decoder, decode func(*json.Decoder) (T, error)) (map[string]T, error) {
	object := map[string]T{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // the decoder allows nothing else here
		if _, repeated := object[key]; repeated {
			return nil, fault.InvalidPayload.Errorf("the key %s is repeated in one object", fault.Quote(key)).
				WithRepair("send it once; in a filter, join two tests of one field with _and")
		}
		object[key], err = decode(decoder)
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

// Members splits valid JSON into the members of its object, and refuses a repeated key. It does not
// look inside the members. A value that is not an object has none.
func Members(raw []byte) (map[string]json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	token, _ := decoder.Token() // the only error is that raw is empty
	if token != json.Delim('{') {
		return nil, nil
	}
	return decodeMembers(decoder, func(decoder *json.Decoder) (member json.RawMessage, err error) {
		err = decoder.Decode(&member)
		return member, err
	})
}

func checkUnicode(raw []byte) error {
	if !utf8.Valid(raw) {
		return fault.InvalidPayload.Errorf("the text is not valid UTF-8").WithRepair("encode the request as UTF-8")
	}
	for i := 0; i < len(raw); i++ {
		if raw[i] != '\\' {
			continue
		}
		first := escapedRune(raw[i:])
		switch {
		case !utf16.IsSurrogate(first):
			i++ // the escaped character may be another backslash
		case utf16.DecodeRune(first, escapedRune(raw[i+escapeLength:])) == unicode.ReplacementChar:
			return fault.InvalidPayload.Errorf("%s is half of a surrogate pair", raw[i:i+escapeLength]).
				WithRepair("send both halves, or the character itself")
		default:
			i += 2*escapeLength - 1
		}
	}
	return nil
}

const escapeLength = len(`\u0000`)

// escapedRune returns the value of the \u escape with which raw starts, or 0 if it starts otherwise.
func escapedRune(raw []byte) rune {
	if len(raw) < escapeLength || raw[0] != '\\' || raw[1] != 'u' {
		return 0
	}
	value, _ := strconv.ParseUint(string(raw[2:escapeLength]), 16, 16) // the decoder reports bad digits
	return rune(value)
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
