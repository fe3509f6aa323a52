package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// docsURL is the server's address as the docs write it.
const docsURL = "http://127.0.0.1:8080"

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// exchange matches a prompt, a call with the indented lines that continue it, and the answer.
	exchange = regexp.MustCompile(`(?m)^([$>]) (.*(?:\n {4}.*)*)\n((?:[^$>\n].*\n)*)`)
)

// A newcomer follows a page of the docs, with a server and a shell in an empty directory.
type newcomer struct {
	*testing.T
	directory    string
	url          string
	admin, agent string
	// ids has the real id for each one that the page has shown so far.
	ids map[string]string
}

func arrive(t *testing.T) *newcomer {
	t.Helper()
	for _, program := range []string{"bash", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the docs' commands need %s", program)
		}
	}
	return &newcomer{T: t, directory: t.TempDir(), url: docsURL, ids: map[string]string{}}
}

// serve starts the server as in a terminal, and takes the tokens that it prints.
func (n *newcomer) serve() {
	sh := onDatabase(n.T, filepath.Join(n.directory, "folderd.db"))
	sh.terminal = true
	url, out, _ := sh.start("serve")
	n.url = url
	n.admin = out.await(n.T, `Bearer (\S+)'`)
	n.agent = out.await(n.T, `Bearer (\S+)"`)
}

// paste runs a command line in bash, where folderd is this test's binary.
func (n *newcomer) paste(command string) string {
	n.Helper()
	binary, err := os.Executable()
	if err != nil {
		n.Fatal(err)
	}
	command = strings.NewReplacer(docsURL, n.url, "go run ./cmd/folderd", "folderd").Replace(command)
	const prelude = `folderd() { "$BINARY" "$@"; }; curl() { command curl --silent --show-error --noproxy '*' "$@"; }; `
	bash := exec.CommandContext(n.Context(), "bash", "-e", "-o", "pipefail", "-c", prelude+command)
	bash.Dir = n.directory
	bash.Env = append(os.Environ(), asBinary+"=1", "BINARY="+binary, "ADMIN="+n.admin, "AGENT="+n.agent)
	out, err := bash.CombinedOutput()
	if err != nil {
		n.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// callTool sends a tool's name and arguments as the agent. It returns the result's text, or of an outline only the lines.
func (n *newcomer) callTool(call string) string {
	n.Helper()
	tool, arguments, _ := strings.Cut(call, " ")
	const envelope = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`
	response := post(n.T, n.url+"/mcp", n.agent, fmt.Sprintf(envelope, tool, arguments))
	var reply struct {
		Result struct {
			Content           []struct{ Text string }
			StructuredContent struct{ Data any }
		}
	}
	err := json.Unmarshal([]byte(strings.TrimPrefix(response, "200 OK")), &reply)
	if err != nil || len(reply.Result.Content) != 1 {
		n.Fatalf("%s: %s", call, response)
	}
	if outline, isText := reply.Result.StructuredContent.Data.(string); isText {
		return outline
	}
	return reply.Result.Content[0].Text
}

// recognises reports whether an answer is the one shown, apart from white space and the values of ids.
// An ellipsis stands for any text.
func (n *newcomer) recognises(answer, shown string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(shown)), "…", ".*")
	pattern = uuidPattern.ReplaceAllString(pattern, `([0-9a-f-]{36})`)
	match := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(squeeze(strings.ReplaceAll(answer, n.url, docsURL)))
	if match == nil {
		return false
	}
	for i, id := range uuidPattern.FindAllString(shown, -1) {
		if known, seen := n.ids[id]; seen && known != match[i+1] {
			return false
		}
		n.ids[id] = match[i+1]
	}
	return true
}

func TestTheReadmeLeadsToAProposal(t *testing.T) {
	n := arrive(t)
	blocks := shellBlock.FindAllStringSubmatch(readFile(t, "../../README.md"), -1)
	if len(blocks) != 2 {
		t.Fatalf("the README has %d blocks of commands, and this test knows 2", len(blocks))
	}
	bringIn, serve, _ := strings.Cut(blocks[0][1], "\n")
	contains(t, n.paste(bringIn), "121 created")
	equal(t, serve, "go run ./cmd/folderd serve\n")
	n.serve()

	answer := n.paste(blocks[1][1])
	contains(t, answer, "APPROVAL_REQUIRED", "review_url", n.url+"/ui/")
	lacks(t, n.paste("folderd tree"), "── 2026")
	proposal := uuidPattern.FindString(n.paste("folderd proposal list"))
	contains(t, answer, proposal)
	contains(t, n.paste("folderd proposal approve "+proposal), "13 created", "120 moved")
	contains(t, n.paste("folderd tree"), "── 2026")
}

func TestTheTidyUpGoesAsTheDocsShow(t *testing.T) {
	n := arrive(t)
	n.serve()
	var transcript strings.Builder
	for _, block := range consoleBlock.FindAllStringSubmatch(readFile(t, "../../docs/reorganising.md"), -1) {
		transcript.WriteString(block[1])
	}
	if rest := exchange.ReplaceAllString(transcript.String(), ""); rest != "" || transcript.Len() == 0 {
		t.Fatalf("the page has no calls, or lines that belong to none: %q", rest)
	}
	for _, match := range exchange.FindAllStringSubmatch(transcript.String(), -1) {
		prompt, shown := match[1], match[3]
		call := uuidPattern.ReplaceAllStringFunc(match[2], func(id string) string { return n.ids[id] })
		send := n.paste
		if prompt == ">" {
			send = n.callTool
		}
		if answer := send(call); !n.recognises(answer, shown) {
			t.Errorf("%s\ngives:\n%s\nbut the page shows:\n%s", call, answer, shown)
		}
	}
}
