package gateway

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"
)

// Tool is an MCP tool. Define fills in the schemas and the handler from Go types.
type Tool struct {
	// Name is 1 to 128 letters, digits, underscores, hyphens and dots.
	Name string
	// Title is the name to show to people.
	Title string
	// Prompt tells a model how to use the tool, in under 2,048 characters, since clients cut it
	// there. It is the tool's description, and an MCP prompt of the same name.
	Prompt string
	// Keywords help a client to find the tool. They are listed in _meta["folderd/keywords"].
	Keywords []string

	// ReadOnly says that no call changes anything. A read-only gateway refuses the calls of any
	// other tool, except those for which Reads returns true.
	ReadOnly bool
	// Reads says whether a call only reads, for a tool that can also write.
	Reads func(arguments map[string]any) bool
	// Additive, Idempotent and OpenWorld are hints to the client: the tool destroys nothing, a
	// repeat has no further effect, and it reaches outside this system.
	Additive, Idempotent, OpenWorld bool

	// Input describes the arguments. Its zero value allows none.
	Input Schema
	// Output, if set, describes the result's structuredContent.
	Output Schema
	// Handler answers the calls that no listener did.
	Handler Handler
	// Timeout bounds the handler. 0 means 30 seconds, and below 0 no limit.
	Timeout time.Duration

	builtIn bool // it is one of the gateway's own
}

func (t *Tool) onlyReads(arguments map[string]any) bool {
	return t.ReadOnly || (t.Reads != nil && t.Reads(arguments))
}

// Define completes a tool with a typed handler. In is a struct, read as SchemaOf describes. Out
// becomes the result's data; or, if it is *Result, the whole result.
func Define[In, Out any](tool Tool, handle func(ctx context.Context, call *Call, in In) (Out, error)) Tool {
	input := SchemaOf[In]()
	tool.Input = input
	whole := reflect.TypeFor[Out]() == reflect.TypeFor[*Result]()
	var output Schema
	if !whole {
		output = SchemaOf[struct {
			Data Out `json:"data,omitempty"`
		}]()
		tool.Output = output
	}
	tool.Handler = func(ctx context.Context, call *Call) (*Result, error) {
		var in In
		if err := input.root.Bind(&in, call.Arguments); err != nil {
			return nil, err
		}
		out, err := handle(ctx, call, in)
		switch {
		case err != nil:
			return nil, err
		case whole:
			return any(out).(*Result), nil
		}
		return typedResult(output.root.Property("data"), out)
	}
	return tool
}

func named(name string) func(Tool) bool { return func(t Tool) bool { return t.Name == name } }

const maxPrompt = 2047

var toolName = regexp.MustCompile(`^[\w.-]{1,128}$`)

// Check reports what keeps a tool from being offered. New checks every tool that was added; a list
// filter can check one from elsewhere, since a bad tool in its list fails the whole request.
func (t Tool) Check() error {
	var err error
	switch {
	case !toolName.MatchString(t.Name):
		err = errors.New("its name must be 1 to 128 letters, digits, underscores, hyphens and dots")
	case t.Prompt == "" || (len(t.Prompt) > maxPrompt && utf8.RuneCountInString(t.Prompt) > maxPrompt):
		err = errors.New("it needs a prompt of under 2,048 characters")
	case t.Input.err != nil:
		err = fmt.Errorf("its input: %w", t.Input.err)
	case t.Output.err != nil:
		err = fmt.Errorf("its output: %w", t.Output.err)
	default:
		return nil
	}
	return fmt.Errorf("the tool %q: %w", t.Name, err)
}

func checkTools(tools []Tool) error {
	var problems []error
	for i, tool := range tools {
		if err := tool.Check(); err != nil {
			problems = append(problems, err)
		}
		if slices.ContainsFunc(tools[:i], named(tool.Name)) {
			problems = append(problems, fmt.Errorf("two tools are called %q; rename one", tool.Name))
		}
	}
	return errors.Join(problems...)
}
