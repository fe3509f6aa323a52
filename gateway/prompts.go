package gateway

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/folderd/folderd/internal/folderpath"
)

// A job is an MCP prompt with which a person sets a model to work on one part of the tree.
type job struct {
	name, title string
	// text has ROOT where the part's path goes.
	text string
	// needs are the tools without which it is not offered.
	needs []string
}

var (
	//go:embed prompts/jobs/tidy_subtree.md
	tidyJob string
	//go:embed prompts/jobs/file_loose_files.md
	filingJob string
)

var jobs = []job{{
	name: "tidy_subtree", title: "Tidy a subtree", text: tidyJob,
	needs: []string{"folder_tree", "folder_survey", "folder_plan", "folder_draft"},
}, {
	name: "file_loose_files", title: "File loose files", text: filingJob,
	needs: []string{"folder_tree", "folder_files", "folder_plan", "folder_draft"},
}}

// jobsFor returns the jobs that can be done with a caller's tools. A tool of the same name takes a job's place.
func jobsFor(tools []Tool) (offered []job) {
	lacks := func(name string) bool { return !slices.ContainsFunc(tools, named(name)) }
	for _, j := range jobs {
		if lacks(j.name) && !slices.ContainsFunc(j.needs, lacks) {
			offered = append(offered, j)
		}
	}
	return offered
}

// listPrompts lists the jobs, and then a prompt for each tool.
func listPrompts(tools []Tool) []*mcp.Prompt {
	prompts := []*mcp.Prompt{}
	for _, j := range jobsFor(tools) {
		prompts = append(prompts, &mcp.Prompt{
			Name:        j.name,
			Title:       j.title,
			Description: j.title + ", in a draft that you then approve.",
			Arguments: []*mcp.PromptArgument{
				{Name: "root", Description: "The folder's path. The default is the top."},
			},
		})
	}
	for _, tool := range tools {
		description := "How to use the tool " + tool.Name + "."
		prompts = append(prompts, &mcp.Prompt{Name: tool.Name, Title: tool.Title, Description: description})
	}
	return prompts
}

// promptText returns one of the prompts that listPrompts lists.
func promptText(tools []Tool, name string, arguments map[string]string) (title, text string, found bool) {
	if i := slices.IndexFunc(tools, named(name)); i >= 0 {
		return tools[i].Title, tools[i].Prompt, true
	}
	for _, j := range jobsFor(tools) {
		if j.name == name {
			root := strconv.Quote(cmp.Or(arguments["root"], folderpath.Top))
			return j.title, strings.Replace(j.text, "ROOT", root, 1), true
		}
	}
	return "", "", false
}
