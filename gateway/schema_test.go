package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
)

type common struct {
	Colors []string `json:"colors,omitempty" enum:"red,blue" mcp:"commas"`
}

type sample struct {
	Text  string            `json:"text" description:"Any text."`
	Small *uint8            `json:"small"`
	Ratio float64           `json:"ratio,omitempty"`
	Flag  bool              `json:"flag,omitempty"`
	When  time.Time         `json:"when,omitzero"`
	Sizes map[string]int    `json:"sizes,omitempty"`
	Parts []struct{ N int } `json:"parts,omitempty"`
	common
}

func TestTypedTool(t *testing.T) {
	type report struct {
		Sample sample
		None   []string
	}
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{Name: "echo", Prompt: "p"}, func(_ context.Context, _ *gateway.Call, in sample) (report, error) {
		return report{Sample: in}, nil
	}))
	w := withHooks(t, &hooks)
	d := definitions(t, w.Client)["echo"]
	if want := `{"type":"object","required":["text"],"properties":{
		"text":{"type":"string","description":"Any text."},"small":{"type":"integer"},"ratio":{"type":"number"},"flag":{"type":"boolean"},
		"when":{"type":"string"},"sizes":{"type":"object"},
		"parts":{"type":"array","items":{"type":"object","properties":{"N":{"type":"integer"}},"required":["N"]}},
		"colors":{"type":"array","items":{"type":"string","enum":["red","blue"]}}}}`; !mcptest.Equal(t, string(d.InputSchema), want) {
		t.Errorf("the input schema is %s", d.InputSchema)
	}

	for arguments, want := range map[string]string{
		`{"text":"","small":null,"when":"","parts":null}`:           `{"text":""}`,
		`{"text":"[1]","small":"0","ratio":"0.5","flag":"true"}`:    `{"text":"[1]","small":0,"ratio":0.5,"flag":true}`,
		`{"text":"a","when":"2026-01-31T09:00:00Z","colors":"red"}`: `{"text":"a","when":"2026-01-31T09:00:00Z","colors":["red"]}`,
		`{"text":"a","sizes":"{\"s\":1e2}","parts":[{"N":3.0}]}`:    `{"text":"a","sizes":{"s":100},"parts":[{"N":3}]}`,
	} {
		fits(t, d.OutputSchema, w.Expect(t, "echo", arguments, `{"None":[],"Sample":`+want+`}`).Structured)
	}
	for arguments, want := range map[string]string{
		`{}`:                                "`text` is missing; send a string",
		`{"text":1}`:                        "`text` cannot be 1; send a string",
		`{"text":"a","Text":"b"}`:           `has no field "Text"`,
		`{"text":"a","small":256}`:          "`small` is out of range",
		`{"text":"a","when":"soon"}`:        "`when` is not valid",
		`{"text":"a","sizes":{"s":"big"}}`:  "`sizes.s` cannot be \"big\"",
		`{"text":"a","parts":[{"N":1},{}]}`: "`parts[1].N` is missing",
		`{"text":"a","colors":["green"]}`:   `use one of ["red","blue"]`,
	} {
		w.Refused(t, "echo", arguments, "INVALID_PAYLOAD", want)
	}
}

// Extra is exported, since only then is an embedded pointer a property.
type Extra struct{ Note string }

func TestArgumentsReachAnyGoType(t *testing.T) {
	type input struct {
		ID   int64      `json:"id,string"`
		Big  *big.Int   `json:"big"`
		When *time.Time `json:"when" mcp:"null"`
		Code string     `json:"code" mcp:"number"`
		Free map[string]any
		*Extra
	}
	var hooks gateway.Hooks
	hooks.Add(gateway.Define(gateway.Tool{Name: "echo", Prompt: "p"}, func(_ context.Context, _ *gateway.Call, in input) (string, error) {
		return fmt.Sprint(in.ID, in.Big, in.When.IsZero(), in.Free, " ", in.Code, " ", in.Note), nil
	}))
	withHooks(t, &hooks).Expect(t, "echo", `{"id":7,"big":"123456789012345678901","when":null,"code":12,"Free":{"n":1234567890123456789},"Extra":{"Note":"hi"}}`,
		`"7 123456789012345678901 true map[n:1234567890123456789] 12 hi"`)
}

func TestParseSchema(t *testing.T) {
	const good = `{"type":"object","properties":{"n":{"type":"array","description":"d","items":{"type":"integer","enum":[1,2]}}},"required":["n"]}`
	schema, err := gateway.ParseSchema([]byte(good))
	if written, _ := json.Marshal(schema); err != nil || string(written) != good {
		t.Errorf("got %s, %v", written, err)
	}
	for _, bad := range []string{
		`{"anyOf":[{"type":"object"}]}`,
		`{"type":"object","properties":{"a":{"$ref":"#"}}}`,
		`{"type":"object","properties":{"a":{}}}`,
		`{"type":"object","properties":{"a":{"type":["string","null"]}}}`,
		`{"type":"object","properties":{"a":{"type":"array"}}}`,
		`{"type":"object","required":["a"]}`,
		`{"type":"string"}`,
	} {
		if _, err := gateway.ParseSchema([]byte(bad)); err == nil {
			t.Errorf("accepted %s", bad)
		}
	}
}
