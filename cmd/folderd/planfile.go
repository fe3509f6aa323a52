package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"unicode/utf8"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/folderd/folderd/gateway"
	"github.com/folderd/folderd/internal/release"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

func planName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// readPlan returns a plan's JSON object on one line. A list alone is taken as the plan's steps.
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
	// A byte order mark chooses UTF-8 or UTF-16, and is dropped.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), wire.MaxRequestBytes+1))
	name := planName(path)
	switch {
	case err != nil:
		return nil, err
	case len(text) > wire.MaxRequestBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split the plan, or state its steps as patterns", name, wire.MaxRequestBytes>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf(`%s is empty; a plan looks like {"steps": [...]}`, name)
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return nil, fmt.Errorf("%s is not UTF-8, nor UTF-16 with a byte order mark; save it as UTF-8", name)
	}

	var checked json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &checked)); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: %w; a plan is plain JSON, with straight double quotes, no comments and no comma before a closing bracket", name, line, syntax)
	}
	var plan bytes.Buffer
	if err := json.Compact(&plan, checked); err != nil {
		return nil, err
	}
	switch checked[0] {
	case '{':
		return plan.Bytes(), nil
	case '[':
		return fmt.Appendf(nil, `{"steps":%s}`, plan.Bytes()), nil
	}
	return nil, fmt.Errorf(`%s holds no plan; one looks like {"steps": [...]}`, name)
}

// translatePlan returns the request that folder_plan would send for these arguments, and the tool's
// remarks on them. It runs the real tool against a recorder, so a file and an agent mean the same.
func translatePlan(ctx context.Context, c *console, as *folderv1.Accountability, arguments json.RawMessage) (*folderv1.ApplyRequest, string, error) {
	request := &folderv1.ApplyRequest{}
	// A person at the command line chooses whether to confirm, as with import and undo.
	g, err := gateway.New(connectinprocess.New(planRecorder(request)), "", gateway.Config{ConfirmAbove: -1, Logger: quietLogger(c)})
	if err != nil {
		return nil, "", err
	}
	text, failed, err := callTool(ctx, g, as, &mcp.CallToolParams{Name: "folder_plan", Arguments: arguments})
	if err != nil {
		return nil, "", err
	}
	if failed {
		var failures []struct{ Error, Code string }
		if json.Unmarshal(text, &failures) != nil || len(failures) == 0 {
			return nil, "", errors.New(string(text))
		}
		return nil, "", fmt.Errorf("%s (%s)", failures[0].Error, failures[0].Code)
	}
	var result struct{ Note string }
	err = json.Unmarshal(text, &result)
	return request, result.Note, err
}

// planRecorder returns a service that has only Apply. It keeps the plan that it is sent, and runs nothing.
func planRecorder(request *folderv1.ApplyRequest) *connect.Server {
	service := connect.NewServer()
	service.Register(connect.Method{
		Spec: connect.Spec{Procedure: folderv1connect.FolderServiceApplyProcedure, StreamType: connect.StreamTypeUnary},
		Handler: func(_ context.Context, _ connect.Spec, stream connect.ServerStream) error {
			if err := stream.Receive(request); err != nil {
				return err
			}
			return stream.Send(&folderv1.ApplyResponse{})
		},
	})
	return service
}

// callTool makes one MCP call to a gateway in this process, and returns the text of its result.
func callTool(ctx context.Context, g *gateway.Gateway, as *folderv1.Accountability, call *mcp.CallToolParams) (text []byte, failed bool, err error) {
	near, far := net.Pipe()
	served := make(chan error, 1)
	go func() { served <- errors.Join(g.ServeStdio(ctx, as, far, far), far.Close()) }()
	defer func() {
		near.Close()
		if serveErr := <-served; err != nil {
			err = cmp.Or(serveErr, err)
		}
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "folderd", Version: release.Version()}, nil).
		Connect(ctx, &mcp.IOTransport{Reader: near, Writer: near}, nil)
	if err != nil {
		return nil, false, err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, call)
	if err != nil {
		return nil, false, err
	}
	return []byte(result.Content[0].(*mcp.TextContent).Text), result.IsError, nil
}
