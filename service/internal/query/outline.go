package query

import (
	"cmp"
	"maps"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
)

// An outline chooses the folders that a Tree lists, within a budget.
//
// It goes breadth first, but at first takes only a share of a wide parent's children, so that the
// levels below still show. What is left of the budget then goes to the wide parents.
type outline struct {
	view *tree.View
	// root has its child_count. The top is a folder without an id, and is not listed itself.
	root   *folderv1.Folder
	levels uint32
	room   int64
	listed map[string][]*folderv1.Folder // by parent
}

// build fills in the outline that a request asks for.
func (o *outline) build(request *folderv1.TreeRequest) (*folderv1.TreeResponse, error) {
	limit := int64(cmp.Or(request.GetLimit(), 500))
	o.levels = cmp.Or(request.GetDepth(), folder.MaxDepth)
	o.room = limit
	o.listed = map[string][]*folderv1.Folder{}
	response := &folderv1.TreeResponse{StartCount: o.root.GetChildCount()}
	if o.root.GetId() != folder.Top.ID {
		response.StartCount = 1
		o.room--
	}
	for share := max(20, limit/10); o.room > 0; share *= 2 {
		heldBack, err := o.fill(share)
		if err != nil {
			return nil, err
		}
		if !heldBack {
			break
		}
	}
	for level := []*folderv1.Folder{o.root}; len(level) > 0; level = o.below(level) {
		for _, f := range level {
			cut := int64(len(o.listed[f.GetId()])) < f.GetChildCount()
			response.Truncated = response.GetTruncated() || cut
			if f.GetId() != folder.Top.ID {
				response.Nodes = append(response.Nodes, &folderv1.Node{Folder: f, Cut: cut})
			}
		}
	}
	return response, nil
}

// fill lists up to a share of each folder's children, a level at a time, while there is room. The root
// was asked for, so it has no share. fill reports whether the share held any children back.
func (o *outline) fill(share int64) (heldBack bool, err error) {
	level := []*folderv1.Folder{o.root}
	for depth := uint32(0); depth < o.levels && len(level) > 0 && o.room > 0; depth++ {
		wanted := map[string]int64{}
		for _, f := range level {
			count, has := f.GetChildCount(), int64(len(o.listed[f.GetId()]))
			if f != o.root && count > share {
				count, heldBack = share, true
			}
			if more := min(count-has, o.room); more > 0 {
				wanted[f.GetId()] = has + more
				o.room -= more
			}
		}
		children, err := firstChildren(o.view, wanted)
		if err != nil {
			return false, err
		}
		maps.Copy(o.listed, children)
		level = o.below(level)
	}
	return heldBack, nil
}

func (o *outline) below(level []*folderv1.Folder) (next []*folderv1.Folder) {
	for _, f := range level {
		next = append(next, o.listed[f.GetId()]...)
	}
	return next
}
