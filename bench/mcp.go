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
	return &endpoint{url, token, connections, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true}}}
}

type record struct{ ID, Name, Parent string }

// folders calls the tool with arguments made by a format, and expects so many records.
func (e *endpoint) folders(ctx context.Context, count int, format string, args ...any) ([]record, error) {
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"folders","arguments":` + fmt.Sprintf(format, args...) + "}}"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + e.token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	var content struct{ Raw []record }
	if json.Unmarshal(text, &reply) != nil || json.Unmarshal([]byte(reply.Result.Content[0].Text), &content) != nil || len(content.Raw) != count {
		return nil, fmt.Errorf("wrong reply, where %d records were due: %s %.500s", count, response.Status, text)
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
			return e.under(ctx, parent, 10, `{"action":"read","query":{"filter":{"parent":{"_eq":%q}}}}`, parent)
		}},
		{"name _icontains, one match", func(ctx context.Context, _ int) error {
			i := t.any()
			return e.one(ctx, i, name(i), `{"action":"read","query":{"filter":{"name":{"_icontains":%q}}}}`, strings.ToUpper(code(i)))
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

// fill loads the tree through the tool, into an endpoint that has no folders.
func (e *endpoint) fill(ctx context.Context, t tree) error {
	if _, err := e.folders(ctx, 0, `{"action":"read","query":{"limit":1}}`); err != nil {
		return fmt.Errorf("the peer must have no folders: %w", err)
	}
	for from := 0; from < int(t); from += 100 {
		var items []string
		for i := from; i < min(from+100, int(t)); i++ {
			items = append(items, strings.Replace(fmt.Sprintf(`{"id":%q,"name":%q,"parent":%q}`, id(i), name(i), id(parentOf(i))), `,"parent":""`, "", 1))
		}
		if _, err := e.folders(ctx, len(items), `{"action":"create","data":[%s]}`, strings.Join(items, ",")); err != nil {
			return err
		}
	}
	return nil
}
