package gateway

import (
	"context"
	_ "embed"
	"fmt"
	"sort"
	"strings"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

//go:embed prompts/folder_tree/prompt.md
var treePrompt string

// outlineBudget bounds a result that was given no limit, as it goes on the wire: with both of its
// copies, and with room left in 16 KB for the JSON-RPC envelope.
const outlineBudget = 15_700

type treeArguments struct {
	Root   string `json:"root,omitempty"`
	Depth  int64  `json:"depth,omitempty"`
	Limit  int64  `json:"limit,omitempty" description:"Most folders. Default: what fits 16 KB."`
	Totals bool   `json:"totals,omitempty" description:"Sum what is below each."`
	At     string `json:"at,omitempty" mcp:"number" description:"A past moment; see folder_history."`
	Draft  string `json:"draft,omitempty"`
}

func treeTool() Tool {
	return Define(Tool{
		Name: "folder_tree", Title: "Folder outline", Prompt: treePrompt, ReadOnly: true,
		Keywords: []string{"hierarchy", "overview", "browse"},
		Output: SchemaOf[struct {
			Data string `json:"data,omitempty"`
			Note string `json:"note,omitempty"`
		}](),
	}, tree)
}

func tree(ctx context.Context, call *Call, in treeArguments) (*Result, error) {
	const maxDepth = 100
	if in.Limit == -1 {
		in.Limit = wire.MaxPage
	}
	if in.Depth < -1 || in.Limit < 0 {
		return nil, fault.InvalidQuery.Errorf("`depth` and `limit` cannot be negative").
			WithRepair("leave them out to see what fits")
	}
	if in.Limit > wire.MaxPage {
		return nil, fault.LimitExceeded.Errorf("`limit` is past the largest outline, %d folders", wire.MaxPage).
			WithRepair("ask for less, or for one `root` at a time")
	}
	at, err := directus.Moment("at", in.At)
	if err != nil {
		return nil, err
	}
	reply, err := call.Folders().Tree(ctx, &folderv1.TreeRequest{
		Root:   in.Root,
		Depth:  uint32(min(max(in.Depth, 0), maxDepth)),
		Limit:  uint32(in.Limit),
		Totals: in.Totals,
		At:     at,
		Draft:  in.Draft,
	})
	if err != nil {
		return nil, err
	}
	n := len(reply.GetNodes())
	if in.Limit == 0 && wireSize(outline(reply, n)) > outlineBudget {
		// The nodes come breadth first, so any prefix of them is a tree.
		n = sort.Search(n, func(i int) bool { return wireSize(outline(reply, i+1)) > outlineBudget })
	}
	return outline(reply, n), nil
}

func wireSize(r *Result) int {
	a, _ := r.answer() // a string always marshals
	return len(jsonvalue.MustMarshal(a))
}

// outline draws the first n nodes, depth first.
func outline(reply *folderv1.TreeResponse, n int) *Result {
	o := outliner{children: map[string][]*folderv1.Folder{}}
	listed := make(map[string]bool, n)
	var first []*folderv1.Folder
	for _, node := range reply.GetNodes()[:n] {
		f := node.GetFolder()
		listed[f.GetId()] = true
		if listed[f.GetParent()] {
			o.children[f.GetParent()] = append(o.children[f.GetParent()], f)
		} else {
			first = append(first, f)
		}
	}
	o.level(first, reply.GetStartCount(), "")
	result := &Result{Data: strings.TrimSuffix(o.text.String(), "\n")}
	switch {
	case reply.GetTruncated() || n < len(reply.GetNodes()):
		result.Note = fmt.Sprintf("Shows %s. To see what is behind a \"...\", call again with that folder as root.",
			folderCount(int64(n)))
	case n == 0:
		result.Note = "There are no folders that you may read."
	}
	result.Note = joinNotes(result.Note, reply.GetNote())
	return result
}

type outliner struct {
	children map[string][]*folderv1.Folder
	text     strings.Builder
}

// level writes some of a total number of siblings. Users' text is quoted, so that no name can pass
// for a line or a mark.
func (o *outliner) level(siblings []*folderv1.Folder, total int64, indent string) {
	label := func(f *folderv1.Folder) string {
		if indent == "" && f.GetDepth() > 1 {
			return f.GetPath()
		}
		return f.GetName()
	}
	uses := make(map[string]int, len(siblings))
	for _, f := range siblings {
		uses[label(f)]++
	}
	for _, f := range siblings {
		fmt.Fprintf(&o.text, "%s%q", indent, label(f))
		if f.GetChildCount() > 0 {
			fmt.Fprintf(&o.text, " (%d)", f.GetChildCount())
		}
		if uses[label(f)] > 1 { // no path tells them apart
			fmt.Fprintf(&o.text, " id=%s", f.GetId())
		}
		for _, hold := range f.GetHolds() {
			fmt.Fprintf(&o.text, " [holds %d %q]", hold.GetCount(), hold.GetHolder())
		}
		if f.GetDescendantCount() > 0 {
			fmt.Fprintf(&o.text, " [total: %s below", folderCount(f.GetDescendantCount()))
			if f.TotalHolds != nil {
				fmt.Fprintf(&o.text, ", holds %d", f.GetTotalHolds())
			}
			o.text.WriteByte(']')
		}
		children := o.children[f.GetId()]
		if len(children) == 0 && f.GetChildCount() > 0 {
			o.text.WriteString(" ...")
		}
		o.text.WriteByte('\n')
		if len(children) > 0 {
			o.level(children, f.GetChildCount(), indent+"  ")
		}
	}
	if more := total - int64(len(siblings)); more > 0 {
		fmt.Fprintf(&o.text, "%s... %d more\n", indent, more)
	}
}
