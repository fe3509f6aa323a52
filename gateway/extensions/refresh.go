package extensions

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// refresh reads a running extension's tools again if they may have changed, and waits briefly for that.
//
// A command says when they have, with tools/list_changed. A URL could say so only over a stream held
// open for the purpose, so it is asked whenever a client is looking for tools.
func (e *extension) refresh(ctx context.Context, looking bool) {
	e.mu.Lock()
	l := e.current
	e.mu.Unlock()
	if !l.isUp() {
		return
	}
	announced := l.listChanged.Swap(false)
	if announced || (looking && l.poll.Load()) {
		select {
		case <-l.listings.DoChan("", func() (any, error) { return nil, e.relist(l) }):
		case <-time.After(timeoutInCall):
		case <-ctx.Done():
		}
	}
}

func (e *extension) relist(l *link) error {
	ctx, cancel := context.WithTimeout(l.alive, e.timeout)
	defer cancel()
	for again := true; again; again = l.listChanged.Swap(false) {
		if err := e.readTools(ctx, l.session); err != nil {
			e.logger.Warn("the extension did not list its tools; the earlier list stays", "cause", err)
			l.poll.Store(true)
			return err
		}
	}
	return nil
}

func (e *extension) readTools(ctx context.Context, session *mcp.ClientSession) error {
	var definitions []*mcp.Tool
	for definition, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		definitions = append(definitions, definition)
	}
	e.adopt(definitions)
	return nil
}

func (l *link) isUp() bool {
	select {
	case <-l.ready:
		return l.session != nil && l.alive.Err() == nil
	default:
		return false
	}
}
