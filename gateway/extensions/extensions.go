// Package extensions adds the tools of other MCP servers, in any language, to a gateway. It uses
// only the gateway's public hooks.
//
// Each call carries _meta["folderd/accountability"], which says who makes it, and
// _meta["folderd/headers"], which an extension with a delegate token copies onto its own calls to
// the service in order to act as that caller.
package extensions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/textfile"
	"github.com/folderd/folderd/internal/weburl"
)

// How long to wait for an extension's tools, counted from when they were asked for.
const (
	timeoutAtLoad = 5 * time.Second
	timeoutInCall = 2 * time.Second
)

// settings are one entry of the file.
type settings struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Cwd     string            `json:"cwd"`

	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`

	TimeoutSeconds float64 `json:"timeoutSeconds"`
	Type           string  `json:"type"` // other programs' files have it; command or url says as much
}

func (s *settings) check() error {
	_, isURL := weburl.Parse(s.URL)
	switch {
	case (s.Command == "") == (s.URL == ""):
		return errors.New(`give either "command" or "url"`)
	case s.URL != "" && !isURL:
		return errors.New(`"url" must look like http://127.0.0.1:9000/mcp`)
	case s.Type == "sse":
		return errors.New("the old SSE transport is not supported; use Streamable HTTP or a command")
	case s.TimeoutSeconds < 0 || s.TimeoutSeconds > 3600:
		return errors.New(`"timeoutSeconds" must be from 0 to 3600`)
	}
	return nil
}

// Load starts the MCP servers that a file lists, and adds their tools to hooks. The file has the
// usual form, {"mcpServers": {NAME: {"command", "args", "env"} or {"url", "headers"}}}.
//
// An extension that is down is no error: its tools join the list once it is up. Add the list
// filters that should see them after this call. Closing the result stops the extensions.
func Load(path string, hooks *gateway.Hooks, logger *slog.Logger) (io.Closer, error) {
	servers, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("the extensions file %s: %w", path, err)
	}
	var all group
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		all = append(all, newExtension(name, servers[name], cmp.Or(logger, slog.Default())))
	}
	all.await(context.Background(), timeoutAtLoad)
	for _, e := range all {
		e.atLoad, _ = e.offered()
		hooks.Add(e.atLoad...) // so that a name which is taken stops the gateway from starting
	}
	hooks.OnList(all.list)
	return all, nil
}

func readFile(path string) (map[string]settings, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	const form = `write it like {"mcpServers": {"NAME": {"command": "...", "args": []}}}`
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("%w; %s", err, form)
	}
	if file.Servers == nil {
		return nil, errors.New("it has no mcpServers; " + form)
	}
	servers := map[string]settings{}
	for name, entry := range file.Servers {
		var s settings
		decoder := json.NewDecoder(bytes.NewReader(entry))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s); err != nil {
			return nil, fmt.Errorf("%q: %w; use command, args, env, cwd, url, headers and timeoutSeconds", name, err)
		}
		if err := s.check(); err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		servers[name] = s
	}
	return servers, nil
}

type group []*extension

// await starts the extensions whose tools are not known yet, and gives them a little time.
func (g group) await(ctx context.Context, timeout time.Duration) {
	var links []*link
	for _, e := range g {
		if _, known := e.offered(); !known {
			links = append(links, e.link())
		}
	}
	for _, l := range links {
		select {
		case <-l.ready:
		case <-time.After(time.Until(l.started.Add(timeout))):
		case <-ctx.Done():
		}
	}
}

// list brings the tools that Load added up to date. It leaves hidden what earlier filters hid.
func (g group) list(ctx context.Context, caller *gateway.Caller, tools []gateway.Tool) ([]gateway.Tool, error) {
	// A call of a tool that is there has no reason to wait for one that is not.
	name := caller.Tool()
	looking := index(tools, name) < 0 && !slices.ContainsFunc(g, func(e *extension) bool { return e.offers(name) })
	if looking {
		g.await(ctx, timeoutInCall)
	}
	var refreshing sync.WaitGroup
	for _, e := range g {
		if looking || e.offers(name) {
			refreshing.Go(func() { e.refresh(ctx, looking) })
		}
	}
	refreshing.Wait()
	for _, e := range g {
		now, _ := e.offered()
		tools = slices.DeleteFunc(tools, func(t gateway.Tool) bool {
			return index(e.atLoad, t.Name) >= 0 && index(now, t.Name) < 0
		})
		for _, tool := range now {
			switch listed, added := index(tools, tool.Name), index(e.atLoad, tool.Name); {
			case added >= 0 && listed >= 0 && !sameDefinition(tool, e.atLoad[added]):
				tools[listed] = tool
			case added < 0 && listed < 0:
				tools = append(tools, tool)
			case added < 0 && caller.Tool() == "":
				e.logger.Warn("leaving out a tool whose name is taken", "tool", tool.Name)
			}
		}
	}
	return tools, nil
}

// sameDefinition relies on extension.adopt, which keeps the Tool of a definition that is unchanged.
func sameDefinition(a, b gateway.Tool) bool { return a.Input == b.Input }

func index(tools []gateway.Tool, name string) int {
	return slices.IndexFunc(tools, func(t gateway.Tool) bool { return t.Name == name })
}

func (g group) Close() error {
	var closing sync.WaitGroup
	for _, e := range g {
		closing.Go(e.close)
	}
	closing.Wait()
	return nil
}
