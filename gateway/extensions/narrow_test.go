package extensions

import (
	"testing"

	"github.com/folderd/folderd/gateway/internal/mcptest"
)

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		property, want string
		exact          bool
	}{
		{`{"type":"integer","description":"Count.","minimum":1,"default":2}`, `{"type":"integer","description":"Count. (default 2, minimum 1)"}`, true},
		{`{"type":"string","const":"a","title":"T"}`, `{"type":"string","enum":["a"]}`, true},
		{`{"$ref":"#/$defs/flag","description":"Mine."}`, `{"type":"boolean","description":"Mine."}`, true},
		{`{"type":"object","additionalProperties":{"type":"number"},"required":["x"]}`, `{"type":"object"}`, true},
		{`{"anyOf":[{"type":"null"},{"$ref":"#/$defs/flag"}]}`, `{"type":"boolean","description":"A flag."}`, false},
		{`{"type":["null","string"],"enum":["a",null]}`, `{"type":"string","enum":["a"]}`, false},
		{`{"type":"array"}`, `{"type":"array","items":{"type":"string"}}`, false},
		{`{"$ref":"#/$defs/tree"}`, `{"type":"object","properties":{"next":{"type":"object"}}}`, false},
		{`{"anyOf":[{"const":"a"},{"const":"b"}]}`, `{"type":"string","enum":["a","b"]}`, false},
		{`{"allOf":[{"$ref":"#/$defs/tree"},{"properties":{"b":{"type":"integer"}},"required":["b"]}]}`, `{"type":"object","properties":{"b":{"type":"integer"},"next":{"type":"object"}},"required":["b"]}`, false},
		{`true`, `{"type":"string"}`, false},
	} {
		got, exact, err := narrow(mcptest.As[any](t, []byte(`{"$schema":"x","type":"object","additionalProperties":false,"required":["p"],"properties":{"p":`+c.property+`},
			"$defs":{"flag":{"type":"boolean","description":"A flag."},"tree":{"type":"object","properties":{"next":{"$ref":"#/$defs/tree"}}}}}`)))
		if err != nil || exact != c.exact || !mcptest.Equal(t, mcptest.JSON(t, got), `{"type":"object","required":["p"],"properties":{"p":`+c.want+`}}`) {
			t.Errorf("%s: got %s, exact %v, %v", c.property, mcptest.JSON(t, got), exact, err)
		}
	}
}
