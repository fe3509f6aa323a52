// Package extensions adds the tools of other MCP servers to a gateway.
package extensions

import (
	"errors"
	"io"
	"log/slog"

	"github.com/folderd/folderd/gateway"
)

// Load reads an extensions file.
func Load(path string, hooks *gateway.Hooks, logger *slog.Logger) (io.Closer, error) {
	return nil, errors.ErrUnsupported
}
