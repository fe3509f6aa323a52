package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// survivorPaths returns, by id, the present path of each folder into which the changes merged another.
// One that has left the tree has its id in place of a path.
func survivorPaths(ctx context.Context, service *connection, changes []*folderv1.Change) (map[string]string, error) {
	found := map[string]string{}
	for _, change := range changes {
		for _, f := range change.GetFolders() {
			found[f.GetMergedInto()] = f.GetMergedInto()
		}
	}
	delete(found, "")
	for ids := range slices.Chunk(slices.Collect(maps.Keys(found)), wire.MaxItems) {
		request := &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: ids}, Fields: []string{"path"}}
		reply, err := service.Read(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, folder := range reply.GetFolders() {
			found[folder.GetId()] = folder.GetPath()
		}
	}
	return found, nil
}

func printChange(c *console, change *folderv1.Change, survivors map[string]string) {
	author := cmp.Or(change.GetAccountability().GetUser(), "another user")
	if change.GetVia() != "" {
		author += " (" + change.GetVia() + ")"
	}
	if change.GetApprovedBy() != "" {
		author += ", approved by " + change.GetApprovedBy()
	}
	c.printf("%s  %s  %s by %s", change.GetId(), localTime(change.GetTime()), enum.Word(change.GetKind()), author)
	summary := cmp.Or(change.GetSummary(), countsText(change.GetCounts()))
	if change.GetUndoes() != "" {
		summary += ", reversing " + change.GetUndoes()
	}
	if change.GetPartial() {
		summary += ", with some left out"
	}
	if change.GetPartlyUndone() {
		summary += "; partly undone by " + change.GetUndoneBy()
	} else if change.GetUndoneBy() != "" {
		summary += "; undone by " + change.GetUndoneBy()
	}
	c.printf("  %s", summary)
	if text := deliveryText(change.GetDelivery()); text != "" {
		c.printf("  %s", text)
	}
	for _, folder := range change.GetFolders() {
		c.printf("  %s", folderChangeText(folder, survivors))
	}
	if change.GetNextFoldersToken() != "" {
		c.printf("  … for the rest: folderd history %s", change.GetId())
	}
}

func folderChangeText(f *folderv1.FolderChange, survivors map[string]string) string {
	before, after := f.GetBefore(), f.GetAfter()
	switch {
	case f.GetFile() != nil:
		return fmt.Sprintf("~ %s -> %s (%s)", before.GetPath(), after.GetPath(), fileText(f.GetFile()))
	case before == nil:
		return "+ " + after.GetPath()
	case f.GetMergedInto() != "":
		return fmt.Sprintf("> %s merged into %s  [%s]", before.GetPath(), survivors[f.GetMergedInto()], f.GetId())
	case after == nil:
		return fmt.Sprintf("- %s  [%s]", before.GetPath(), f.GetId())
	case before.GetName() == "":
		return fmt.Sprintf("~ %s: moved in from where you do not review", after.GetPath())
	case after.GetName() == "":
		return fmt.Sprintf("~ %s: moved out to where you do not review", before.GetPath())
	}
	subject := before.GetPath()
	var edits []string
	if before.GetName() != after.GetName() {
		edits = append(edits, "renamed to "+displayName(after.GetName()))
	}
	if before.GetParent() != after.GetParent() {
		subject = displayName(before.GetName())
		edits = append(edits, fmt.Sprintf("moved from %s to %s", parentText(before), parentText(after)))
	}
	if before.GetDescription() != after.GetDescription() {
		edits = append(edits, "description changed")
	}
	if !slices.Equal(before.GetTags(), after.GetTags()) {
		edits = append(edits, fmt.Sprintf("tags now %q", after.GetTags()))
	}
	if !maps.Equal(before.GetMetadata(), after.GetMetadata()) {
		edits = append(edits, "metadata changed")
	}
	return fmt.Sprintf("~ %s: %s", subject, cmp.Or(strings.Join(edits, ", "), "a hidden field changed"))
}

// parentText is the path that a folder's parent had at the time.
func parentText(f *folderv1.Folder) string {
	return cmp.Or(strings.TrimSuffix(f.GetPath(), folderpath.Join([]string{f.GetName()})), folderpath.Top)
}
