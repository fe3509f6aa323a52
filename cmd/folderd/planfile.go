package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/textfile"
	"github.com/folderd/folderd/internal/wire"
)

func planName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// readPlan returns a plan's JSON object. A list alone is taken as the plan's steps.
func readPlan(c *console, path string) (json.RawMessage, error) {
	in := c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(in), wire.MaxRequestBytes+1))
	name := planName(path)
	switch {
	case err != nil:
		return nil, err
	case len(text) > wire.MaxRequestBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split the plan, or state its steps as patterns",
			name, wire.MaxRequestBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf(`%s is empty; a plan looks like {"steps": [...]}`, name)
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return nil, fmt.Errorf("%s is not UTF-8, nor UTF-16 with a byte order mark; save it as UTF-8", name)
	}

	var checked json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &checked)); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: %w; a plan is plain JSON, "+
			"with straight double quotes, no comments and no comma before a closing bracket", name, line, syntax)
	}
	switch checked[0] {
	case '{':
		return checked, nil
	case '[':
		return fmt.Appendf(nil, `{"steps":%s}`, checked), nil
	}
	return nil, fmt.Errorf(`%s holds no plan; one looks like {"steps": [...]}`, name)
}
