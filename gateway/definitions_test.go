package gateway_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/gateway/internal/mcptest"
	"github.com/folderd/folderd/server"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type definition struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
}

func definitions(t *testing.T, c mcptest.Client) map[string]definition {
	t.Helper()
	all := map[string]definition{}
	for _, d := range mcptest.As[struct{ Tools []definition }](t, c.Request(t, "tools/list", row{})).Tools {
		all[d.Name] = d
	}
	return all
}

// builtInTools counts the golden files.
func builtInTools(t *testing.T) int {
	t.Helper()
	files, err := os.ReadDir("testdata/tools")
	if err != nil {
		t.Fatal(err)
	}
	return len(files)
}

// fits checks a value with an independent validator, as a client would.
func fits(t *testing.T, schema, value json.RawMessage) {
	t.Helper()
	resolved, err := mcptest.As[*jsonschema.Schema](t, schema).Resolve(nil)
	if err == nil {
		err = resolved.Validate(mcptest.As[any](t, value))
	}
	if err != nil {
		t.Errorf("%.300s does not fit its schema: %v", value, err)
	}
}

func TestDefinitions(t *testing.T) {
	w := start(t, server.Config{})
	sent := w.Send(t, "tools/list", row{}).Body
	t.Logf("tools/list is %d bytes", len(sent))
	if len(sent) > 15_360 {
		t.Errorf("tools/list is %d bytes, want at most 15 KB", len(sent))
	}
	for _, raw := range mcptest.As[struct {
		Result struct{ Tools []json.RawMessage }
	}](t, []byte(sent)).Result.Tools {
		d := mcptest.As[definition](t, raw)
		portable(t, d.Name+" input", mcptest.As[row](t, d.InputSchema))
		if d.OutputSchema != nil || d.Name == "folders" {
			portable(t, d.Name+" output", mcptest.As[row](t, d.OutputSchema))
		}

		var pretty bytes.Buffer
		if err := json.Indent(&pretty, append(raw, '\n'), "", "  "); err != nil {
			t.Fatal(err)
		}
		file := "testdata/tools/" + d.Name + ".json"
		if *update {
			if err := os.WriteFile(file, pretty.Bytes(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if golden, _ := os.ReadFile(file); !bytes.Equal(golden, pretty.Bytes()) {
			t.Errorf("%s has changed; if that is meant, run: go test ./gateway -run TestDefinitions -update", d.Name)
		}
	}
}

func portable(t *testing.T, where string, schema row) {
	t.Helper()
	kind, _ := schema["type"].(string)
	if kind == "" || (kind == "array") != (schema["items"] != nil) {
		t.Errorf("%s needs one type, and items if that is array", where)
	}
	for keyword, value := range schema {
		switch keyword {
		case "type", "required", "enum", "description":
		case "items":
			portable(t, where+"[]", value.(row))
		case "properties":
			for name, property := range value.(row) {
				portable(t, where+"."+name, property.(row))
			}
		default:
			t.Errorf("%s has the unportable keyword %s", where, keyword)
		}
	}
}

func TestPromptsAndTheirExamples(t *testing.T) {
	w := start(t, server.Config{Gateway: gateway.Config{Instructions: "Never touch /Legal."}})
	listed := string(w.Request(t, "prompts/list", row{}))
	var examples int
	for name, d := range definitions(t, w.Client) {
		prompt := mcptest.As[struct {
			Messages []struct{ Content struct{ Text string } }
		}](t, w.Request(t, "prompts/get", row{"name": name}))
		if prompt.Messages[0].Content.Text != d.Description || !strings.Contains(listed, `"name":"`+name+`"`) {
			t.Errorf("the description of %s is not offered as a prompt", name)
		}
		for _, example := range slices.DeleteFunc(strings.Split(d.Description, "\n"), func(line string) bool { return !strings.HasPrefix(line, "{") }) {
			examples++
			w.create(t, "/Brand", "/Archive", "/Q1", "/Q2")
			fits(t, d.InputSchema, json.RawMessage(example))
			if result := w.Must(t, name, example); d.OutputSchema != nil {
				fits(t, d.OutputSchema, result.Structured)
			}
		}
	}
	w.create(t, "/In/IMG_2026-01-a", "/Clients/Acme/2019/Contracts", "/Old/Acme", "/Template/Contracts")
	w.upload(t)
	plan := definitions(t, w.Client)["folder_plan"]
	for line := range strings.Lines(plan.Description) {
		if strings.HasPrefix(line, ` {"action"`) {
			examples++
			example := `{"dry_run":true,"steps":[` + line + `]}`
			fits(t, plan.InputSchema, json.RawMessage(example))
			w.Must(t, "folder_plan", example)
		}
	}
	if examples < 10 {
		t.Errorf("found %d examples", examples)
	}
	hello := string(w.Request(t, "initialize", row{"protocolVersion": "2025-06-18", "capabilities": row{}, "clientInfo": row{"name": "test", "version": "1"}}))
	if !strings.Contains(hello, "folder_plan") || !strings.Contains(hello, "Never touch /Legal.") {
		t.Errorf("the instructions are not in %s", hello)
	}
}
