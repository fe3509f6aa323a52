package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/phrase"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type treeCmd struct {
	Root   string        `arg:"" optional:"" help:"The path or id to start at (default: the top)."`
	Depth  uint32        `placeholder:"N" help:"Levels to show (default: as many as fit)."`
	Limit  uint32        `default:"500" help:"Folders to show, upper levels first; at most 100000."`
	IDs    bool          `name:"ids" env:"FOLDERD_IDS" help:"Show each folder's id."`
	Totals bool          `help:"Count all the folders and holds below each folder."`
	At     historyMoment `placeholder:"MOMENT" help:"Show the tree as it was: 2h (ago), 2027-01-31, a revision, or just before a change's id."`
	Draft  string        `placeholder:"NAME" help:"The tree as this draft, or the proposal with this id, would leave it."`
	jsonFlag
	target `group:"Connection"`
}

func (treeCmd) Help() string {
	return `Examples:

	folderd tree --depth 2
	folderd tree /Marketing --ids
	folderd tree /Clients --at 2h`
}

func (cmd *treeCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := service.Tree(ctx, &folderv1.TreeRequest{
		Root: cmd.Root, Depth: cmd.Depth, Limit: cmd.Limit, Totals: cmd.Totals, At: cmd.At.moment, Draft: cmd.Draft,
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}

	// Nodes come breadth first, so one whose parent has not come is on the first level.
	var first []*folderv1.Folder
	children := map[string][]*folderv1.Folder{}
	for _, node := range reply.GetNodes() {
		folder := node.GetFolder()
		if siblings, listed := children[folder.GetParent()]; listed {
			children[folder.GetParent()] = append(siblings, folder)
		} else {
			first = append(first, folder)
		}
		children[folder.GetId()] = nil
	}
	for _, folder := range first {
		c.printf("%s%s", displayName(folder.GetPath()), cmd.details(folder, children))
		cmd.printBelow(c, folder, children, "")
	}
	if more := reply.GetStartCount() - int64(len(first)); more > 0 {
		c.printf("… %s more", phrase.Number(more))
	}
	if reply.GetNote() != "" {
		c.notef("Note: %s", reply.GetNote())
	}
	switch {
	case len(first) == 0 && cmd.At.moment != nil:
		c.notef("At that moment there were no folders where you review.")
	case len(first) == 0:
		c.notef("There are no folders that you may read. To bring some in: folderd import FILE")
	case reply.GetTruncated():
		c.notef("Showing %s. For more, name a folder, or raise --limit or --depth.",
			phrase.Count(len(reply.GetNodes()), "folder"))
	}
	return nil
}

func (cmd *treeCmd) printBelow(
	c *console, parent *folderv1.Folder, children map[string][]*folderv1.Folder, indent string,
) {
	listed := children[parent.GetId()]
	more := parent.GetChildCount() - int64(len(listed))
	for i, folder := range listed {
		branch, below := "├── ", "│   "
		if i == len(listed)-1 && more <= 0 {
			branch, below = "└── ", "    "
		}
		c.printf("%s%s%s%s", indent, branch, displayName(folder.GetName()), cmd.details(folder, children))
		cmd.printBelow(c, folder, children, indent+below)
	}
	if len(listed) > 0 && more > 0 {
		c.printf("%s└── … %s more", indent, phrase.Number(more))
	}
}

func (cmd *treeCmd) details(folder *folderv1.Folder, children map[string][]*folderv1.Folder) string {
	var details []string
	if cmd.IDs {
		details = append(details, folder.GetId())
	}
	if n := folder.GetChildCount(); n > 0 && len(children[folder.GetId()]) == 0 {
		details = append(details, phrase.Number(n)+" inside")
	}
	for _, hold := range folder.GetHolds() {
		details = append(details, fmt.Sprintf("held by %s: %s", hold.GetHolder(), phrase.Number(hold.GetCount())))
	}
	if n := folder.GetDescendantCount(); n > 0 {
		details = append(details, phrase.Count(n, "folder")+" below")
	}
	if n := folder.GetTotalHolds(); n > 0 {
		details = append(details, phrase.Number(n)+" held in all")
	}
	if len(details) == 0 {
		return ""
	}
	return "  [" + strings.Join(details, ", ") + "]"
}

// displayName quotes a name only if it has spaces that would not show, or could pass for the outline.
func displayName(name string) string {
	if strings.TrimSpace(name) != name || strings.Contains(name, "  ") ||
		strings.ContainsAny(name, "├└│…") || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}
