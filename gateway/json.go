package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	fastjson "github.com/segmentio/encoding/json"
)

// decode keeps numbers as they were written, so that neither a big one nor 2025 as a name suffers.
func decode(raw []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the end of the value")
	}
	return value, nil
}

// marshal leaves <, > and & alone, because a model reads this text and no browser does.
func marshal(value any) ([]byte, error) {
	if done, ok := value.(encoded); ok {
		return done, nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// mustMarshal is for this package's own types, which always marshal.
func mustMarshal(value any) []byte {
	out, err := marshal(value)
	if err != nil {
		panic(err)
	}
	return out
}

func appendText(b []byte, text string) []byte { return fastjson.AppendEscape(b, text, 0) }

func appendKey(b []byte, key string) []byte { return append(appendText(b, key), ':') }

// appendComma separates the next item from the one before, if there is one.
func appendComma(b []byte) []byte {
	if last := b[len(b)-1]; last == '[' || last == '{' {
		return b
	}
	return append(b, ',')
}
