package service

import (
	"slices"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/history"
)

// covers reports whether a folder with this lineage is the stream's root, or below it.
func (w *watcher) covers(lineage []string) bool { return slices.Contains(lineage, w.root) }

// mustWithhold reports whether an image is from a time when the root stood where the caller may not
// read. The stream cannot go past such an image, or the caller's copy would silently lack it.
func (w *watcher) mustWithhold(image *history.FeedImage) bool {
	unreadable := func(lineage []string) bool {
		at := slices.Index(lineage, w.root)
		return at >= 0 && !w.rights.ReadsAlong(lineage[:at+1])
	}
	return unreadable(image.LineageBefore) || unreadable(image.LineageAfter)
}

// showWithinRoot returns the sides of an image that lie within the root, or nil if neither does. So a
// folder that moves out looks deleted, and one that moves in looks new.
func (w *watcher) showWithinRoot(image *history.FeedImage) *folderv1.FolderChange {
	was, is := w.covers(image.LineageBefore), w.covers(image.LineageAfter)
	if !was && !is {
		return nil
	}
	r := w.rights
	if was && is && r.Hidden == 0 && image.Folder != w.root {
		return image.Whole
	}
	m := &folderv1.FolderChange{Id: image.Folder}
	if was {
		m.Before = folder.ToProto(image.Before, r.FieldsAlong(image.LineageBefore))
	}
	if is {
		m.After = folder.ToProto(image.After, r.FieldsAlong(image.LineageAfter))
	}
	if image.SurvivorAfter != nil && r.ReadsAlong(image.SurvivorAfter) {
		m.MergedInto = image.AfterForward
	}
	// If the new parent comes in too, reading that one again covers this one.
	parentComesIn := image.Folder != w.root && image.NewParentBefore != nil && !w.covers(image.NewParentBefore)
	m.ReadAgain = image.Before != nil && !was && !parentComesIn
	return m
}

// mayDisplaceRoot reports whether the page moves or deletes the root, or a folder above it, later than
// the stream last looked.
func (w *watcher) mayDisplaceRoot(page *history.FeedPage) bool {
	for _, change := range page.Changes {
		for _, image := range change.Images {
			displaced := image.Before != nil && (image.After == nil || image.After.Parent != image.Before.Parent)
			if displaced && change.Revision > w.checked.Revision && slices.Contains(w.rootLineage, image.Folder) {
				return true
			}
		}
	}
	return false
}
