// Package mcptest calls an MCP endpoint as a plain script does, so that tests see the bytes.
package mcptest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

// Client posts to a gateway's /mcp.
type Client struct {
	// URL is the gateway's base URL.
	URL, Token string
	Header     http.Header
	// Meta goes with each tool call as its _meta.
	Meta map[string]any
}

// Response is an HTTP response that has been read.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends one HTTP request.
func (c Client) Do(t testing.TB, method, path, body string) Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	maps.Copy(request.Header, c.Header)
	request.Host = c.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return Response{response.StatusCode, response.Header, string(read)}
}

// Send posts one JSON-RPC request.
func (c Client) Send(t testing.TB, method string, params any) Response {
	t.Helper()
	request := map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
	return c.Do(t, http.MethodPost, "/mcp", JSON(t, request))
}

// Request returns the result of a JSON-RPC request that must succeed.
func (c Client) Request(t testing.TB, method string, params any) json.RawMessage {
	t.Helper()
	response := c.Send(t, method, params)
	var reply struct{ Result json.RawMessage }
	if json.Unmarshal([]byte(response.Body), &reply) != nil || reply.Result == nil {
		t.Fatalf("%s: %d %s", method, response.Status, response.Body)
	}
	return reply.Result
}

// Tools returns the names in tools/list.
func (c Client) Tools(t testing.TB) (names []string) {
	t.Helper()
	for _, tool := range As[struct{ Tools []struct{ Name string } }](t, c.Request(t, "tools/list", struct{}{})).Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Result is a tool's success or failure.
type Result struct {
	Data       json.RawMessage `json:"raw"`
	Change     string
	Counts     json.RawMessage
	LeftOut    json.RawMessage `json:"left_out"`
	NextCursor string          `json:"next_cursor"`
	Confirm    string
	Preview    json.RawMessage
	Note       string

	Error, Code string
	Step, Index *int
	Candidates  []string
	Proposal    string
	ReviewURL   string `json:"review_url"`
	RequestID   string `json:"request_id"`

	Text       string          `json:"-"`
	Structured json.RawMessage `json:"-"`
	// Size is that of the whole result.
	Size int `json:"-"`
}

// Call calls a tool with arguments in JSON.
func (c Client) Call(t testing.TB, tool, arguments string) Result {
	t.Helper()
	params := map[string]any{"name": tool, "arguments": json.RawMessage(arguments)}
	if c.Meta != nil {
		params["_meta"] = c.Meta
	}
	raw := c.Request(t, "tools/call", params)
	reply := As[struct {
		Content           []struct{ Text string }
		StructuredContent json.RawMessage
		IsError           bool
	}](t, raw)
	var result Result
	switch text := reply.Content[0].Text; {
	case reply.IsError:
		result = As[[]Result](t, []byte(text))[0]
	case json.Valid([]byte(text)) && strings.HasPrefix(text, "{") && As[Result](t, []byte(text)).Data != nil:
		result = As[Result](t, []byte(text))
		members := As[map[string]json.RawMessage](t, []byte(text))
		members["data"] = members["raw"]
		delete(members, "raw")
		if !Equal(t, JSON(t, members), string(reply.StructuredContent)) {
			t.Errorf("the text %s differs from structuredContent %s", text, reply.StructuredContent)
		}
	}
	result.Text = reply.Content[0].Text
	result.Structured = reply.StructuredContent
	result.Size = len(raw)
	return result
}

// Must makes a call that must succeed.
func (c Client) Must(t testing.TB, tool, arguments string) Result {
	t.Helper()
	result := c.Call(t, tool, arguments)
	if result.Code != "" {
		t.Fatalf("%s %.300s: %s", tool, arguments, result.Text)
	}
	return result
}

// Expect makes a call whose data must be this JSON.
func (c Client) Expect(t testing.TB, tool, arguments, data string) Result {
	t.Helper()
	result := c.Call(t, tool, arguments)
	if result.Code != "" || !Equal(t, string(result.Data), data) {
		t.Errorf("%s %.300s:\n got %.1000s\nwant %s", tool, arguments, result.Text, data)
	}
	return result
}

// Refused makes a call that must fail with this code, and a message that has this text.
func (c Client) Refused(t testing.TB, tool, arguments, code, text string) Result {
	t.Helper()
	result := c.Call(t, tool, arguments)
	if result.Code != code || !strings.Contains(result.Error, text) {
		t.Errorf("%s %.300s:\n got %.1000s\nwant %s with %s", tool, arguments, result.Text, code, text)
	}
	return result
}

// Lacks checks that a call of the tool is refused as JSON-RPC's "invalid params", since there is none.
func (c Client) Lacks(t testing.TB, tool string) {
	t.Helper()
	body := c.Send(t, "tools/call", map[string]any{"name": tool}).Body
	if !strings.Contains(body, `"code":-32602`) || !strings.Contains(body, "there is no tool") {
		t.Errorf("%s: got %.1000s, want the error -32602", tool, body)
	}
}

// As decodes JSON.
func As[T any](t testing.TB, raw []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fatalf("%v in %.300s", err, raw)
	}
	return value
}

// JSON encodes a value.
func JSON(t testing.TB, value any) string {
	t.Helper()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out.String())
}

// Equal compares two JSON texts by value.
func Equal(t testing.TB, a, b string) bool {
	t.Helper()
	return reflect.DeepEqual(As[any](t, []byte(a)), As[any](t, []byte(b)))
}
