package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"

	"connectrpc.com/connect/v2"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/fault"
)

// console is a command's standard streams. Results go to out, and all else to err.
type console struct {
	in                                         io.Reader
	out, err                                   io.Writer
	inIsTerminal, outIsTerminal, errIsTerminal bool
}

func systemConsole() *console {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	return &console{
		in: os.Stdin, out: os.Stdout, err: os.Stderr,
		inIsTerminal: isTerminal(os.Stdin), outIsTerminal: isTerminal(os.Stdout), errIsTerminal: isTerminal(os.Stderr),
	}
}

// printf writes one line of a result. Whatever its arguments hold, it stays one line of plain text.
func (c *console) printf(format string, args ...any) {
	fmt.Fprintln(c.out, visible(fmt.Sprintf(format, args...)))
}

// notef is printf for what a script would not want among the results.
func (c *console) notef(format string, args ...any) {
	fmt.Fprintln(c.err, visible(fmt.Sprintf(format, args...)))
}

func (c *console) fail(err error) {
	c.notef("folderd: %s", redact(errorText(err)))
	printRefusal(c, client.DetailOf(err))
}

// errorText gives the service's own message. If the service did not answer, it gives the network's error.
func errorText(err error) string {
	if fault.Canceled.Is(err) {
		return "interrupted; a write is all or nothing, and history shows which"
	}
	if _, ok := errors.AsType[*connect.Error](err); !ok {
		return strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	failure := fault.From(err)
	switch {
	case failure.Cause != nil:
		return fmt.Sprintf("no answer from a folderd service (%v); check --url, and that the server is running",
			failure.Cause)
	case fault.Internal.Is(failure):
		return fmt.Sprintf("%s (%s, request %s)", failure.Error(), failure.Code(), failure.Detail.GetRequestId())
	}
	return fmt.Sprintf("%s (%s)", failure.Error(), failure.Code())
}

// secrets matches a password in a URL or a setting, a token and a JWT. One that was typed in the
// wrong place comes back in the error about it.
var secrets = regexp.MustCompile(`(:/+[^:/\s]*:)\S*(@)|((?i:password)=)[^\s&"]+|` +
	`\b(?:fld_[\w-]{20,}|eyJ[\w-]+\.[\w.-]+)`)

func redact(text string) string { return secrets.ReplaceAllString(text, "${1}${3}***${2}") }

// visible spells out the characters that could move the cursor, or reorder or break a line.
func visible(text string) string {
	if !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if steersTerminal(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func steersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// json prints a reply as the RPC API would send it.
func (c *console) json(reply proto.Message) error {
	compact, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(reply)
	if err != nil {
		return err
	}
	return c.indentedJSON(json.RawMessage(compact))
}

// indentedJSON prints any value. JSON reads visible's escapes as the same text.
func (c *console) indentedJSON(value any) error {
	var indented, safe bytes.Buffer
	encoder := json.NewEncoder(&indented)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for line := range strings.Lines(indented.String()) {
		safe.WriteString(visible(strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := safe.WriteTo(c.out)
	return err
}

// table prints rows in columns, under the first.
func (c *console) table(rows [][]string) error {
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = visible(cell)
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

func localTime(t *timestamppb.Timestamp) string {
	return t.AsTime().Local().Format("2006-01-02 15:04:05 MST")
}
