// Package cursor writes and reads the opaque tokens with which a caller asks for the next page.
package cursor

import (
	"encoding/base64"
	"encoding/json"

	"github.com/folderd/folderd/internal/fault"
)

// Encode returns the text of a token.
func Encode(token any) string {
	text, _ := json.Marshal(token) // strings and numbers always marshal
	return base64.RawURLEncoding.EncodeToString(text)
}

// Decode reads a token, and reports false if its text is damaged.
func Decode(encoded string, token any) bool {
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	return err == nil && json.Unmarshal(text, token) == nil
}

// Damaged is the refusal of a token that Decode could not read, or whose values make no sense.
func Damaged() error {
	return fault.InvalidQuery.Errorf("the cursor is damaged").
		WithRepair("pass it as it came, or start again without it")
}
