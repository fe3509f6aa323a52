package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/segmentio/encoding/json" // quicker, and the client shares its cores with the server
)

// An endpoint is an MCP server with a folders tool.
type endpoint struct {
	url, token  string
	connections int
	client      *http.Client
}

func newEndpoint(url, token string, connections int) *endpoint {
	transport := &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true}
	return &endpoint{url, token, connections, &http.Client{Transport: transport}}
}

type record struct{ ID, Name, Parent string }

// call calls a tool, and returns the text of its result.
func (e *endpoint) call(ctx context.Context, tool, arguments string) (string, error) {
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + "}}"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + e.token},
		"Content-Type":  {"application/json"},
		"Accept":        {"application/json, text/event-stream"},
	}
	response, err := e.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	var reply struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	if json.Unmarshal(text, &reply) != nil || reply.Result.Content[0].Text == "" {
		return "", fmt.Errorf("wrong reply: %s %.500s", response.Status, text)
	}
	return reply.Result.Content[0].Text, nil
}

// folders calls that tool with arguments made by a format, and expects so many records.
func (e *endpoint) folders(ctx context.Context, count int, format string, args ...any) ([]record, error) {
	text, err := e.call(ctx, "folders", fmt.Sprintf(format, args...))
	if err != nil {
		return nil, err
	}
	var content struct{ Raw []record }
	if json.Unmarshal([]byte(text), &content) != nil || len(content.Raw) != count {
		return nil, fmt.Errorf("wrong reply, where %d records were due: %.500s", count, text)
	}
	return content.Raw, nil
}

// one calls the tool and expects one folder.
func (e *endpoint) one(ctx context.Context, i int, name, format string, args ...any) error {
	records, err := e.folders(ctx, 1, format, args...)
	if err != nil {
		return err
	}
	return expect("the folder", records[0], record{id(i), name, id(parentOf(i))})
}

func (e *endpoint) under(ctx context.Context, parent string, count int, format string, args ...any) error {
	records, err := e.folders(ctx, count, format, args...)
	for _, r := range records {
		err = cmp.Or(err, expect("a parent", r.Parent, parent))
	}
	return err
}

const (
	readChildren = `{"action":"read","query":{"filter":{"parent":{"_eq":%q}}}}`
	searchByName = `{"action":"read","query":{"filter":{"name":{"_icontains":%q}}}}`
)

type workload struct {
	name string
	call call
}

// workloads returns the calls to measure. The reads come first, since they expect the tree as loaded.
func (e *endpoint) workloads(t tree) []workload {
	var fresh atomic.Int64
	fresh.Store(int64(t))
	create := func(count int) call {
		return func(ctx context.Context, _ int) error {
			parent, items := id(t.any()), make([]string, count)
			for i := range items {
				items[i] = fmt.Sprintf(`{"name":%q,"parent":%q}`, name(int(fresh.Add(1))), parent)
			}
			return e.under(ctx, parent, count, `{"action":"create","data":[%s]}`, strings.Join(items, ","))
		}
	}
	return []workload{
		{"read by key", func(ctx context.Context, _ int) error {
			i := t.any()
			return e.one(ctx, i, name(i), `{"action":"read","keys":[%q]}`, id(i))
		}},
		{"children of a folder", func(ctx context.Context, _ int) error {
			parent := id(t.anyParent())
			return e.under(ctx, parent, 10, readChildren, parent)
		}},
		{"name _icontains, one match", func(ctx context.Context, _ int) error {
			i := withCode(t.any())
			return e.one(ctx, i, name(i), searchByName, strings.ToUpper(code(i)))
		}},
		{"name _icontains, a common and a rare word", func(ctx context.Context, _ int) error {
			i := withCode(t.anyLeaf()) + 1
			return e.one(ctx, i, name(i), searchByName, name(i)[1:])
		}},
		{"rename one", func(ctx context.Context, connection int) error {
			// Each connection has folders of its own, since a peer may read back another's rename.
			i, renamed := t.any()/e.connections*e.connections+connection, name(int(fresh.Add(1)))
			if i >= int(t) {
				i -= e.connections
			}
			return e.one(ctx, i, renamed, `{"action":"update","keys":[%q],"data":{"name":%q}}`, id(i), renamed)
		}},
		{"create one", create(1)},
		{"create 100", create(100)},
	}
}

// readsBesideKey returns the reads that are compared with a read by key, and not with a peer's.
func (e *endpoint) readsBesideKey(t tree) []workload {
	nothing := func(format string, arg func() string) call {
		return func(ctx context.Context, _ int) error {
			_, err := e.folders(ctx, 0, format, arg())
			return err
		}
	}
	return []workload{
		{"read by path", func(ctx context.Context, _ int) error {
			i := t.anyLeaf()
			return e.one(ctx, i, name(i), `{"action":"read","keys":[%q]}`, path(i))
		}},
		{"read of a missing key", nothing(`{"action":"read","keys":[%q]}`, func() string { return id(int(t) + t.any()) })},
		{"children of a leaf", nothing(readChildren, func() string { return id(t.anyLeaf()) })},
		{"name _icontains, no match", nothing(searchByName, func() string { return code(int(t) + t.any()) })},
	}
}

// fill loads the tree through the tool, into an endpoint that has no folders.
func (e *endpoint) fill(ctx context.Context, t tree) error {
	if _, err := e.folders(ctx, 0, `{"action":"read","query":{"limit":1}}`); err != nil {
		return fmt.Errorf("the peer must have no folders: %w", err)
	}
	for from := 0; from < int(t); from += 100 {
		var items []string
		for i := from; i < min(from+100, int(t)); i++ {
			item := fmt.Sprintf(`{"id":%q,"name":%q,"parent":%q}`, id(i), name(i), id(parentOf(i)))
			items = append(items, strings.Replace(item, `,"parent":""`, "", 1))
		}
		if _, err := e.folders(ctx, len(items), `{"action":"create","data":[%s]}`, strings.Join(items, ",")); err != nil {
			return err
		}
	}
	return nil
}
