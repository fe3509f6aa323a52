package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

// contentOf returns a folder with an item's content, and no place.
func contentOf(item *folderv1.NewFolder) *folder.Folder {
	return &folder.Folder{Description: item.GetDescription(), Tags: item.GetTags(),
		Metadata: folder.WithMetadata(nil, item.GetMetadata())}
}

// A creation plans the folders of one create step.
type creation struct {
	view    *tree.View
	planner *Planner
	items   []*folderv1.NewFolder
	ids     []string // the result for each item
	edits   []*change.Effect
	planned map[folder.Place][]*folder.Folder
}

// Create makes the folders, and returns the id for each.
func (w *Planner) Create(items []*folderv1.NewFolder) ([]string, error) {
	return w.create(&folderv1.CreateStep{Folders: items})
}

func (w *Planner) create(step *folderv1.CreateStep) ([]string, error) {
	items := step.GetFolders()
	c := &creation{view: w.view, planner: w, items: items, ids: make([]string, len(items))}
	walks := make([]*tree.Walk, len(items))
	for i, item := range items {
		var err error
		if walks[i], err = c.start(i, item); err != nil {
			return nil, fault.InItem(i, len(items), err)
		}
	}
	if err := c.follow(walks); err != nil {
		return nil, err
	}
	if step.GetUnmerge() {
		if err := c.endForwards(); err != nil {
			return nil, err
		}
	}
	return c.ids, w.apply(c.edits, len(items))
}

// endForwards lets the new folders take ids that forward to another folder.
func (c *creation) endForwards() error {
	if !c.view.Caller.GetAdmin() || c.planner.editor.Policy.Agent {
		return fault.Forbidden.Errorf("only an admin who is not an agent may unmerge").WithRepair("undo the merge")
	}
	if err := c.view.LoadTombstones(lists.Map(c.edits, change.EffectID)...); err != nil {
		return err
	}
	for _, e := range c.edits {
		if t := c.view.Tombstone(e.ID); t != nil {
			e.ForwardBefore = t.MergedInto
		}
	}
	return nil
}

// start plans an item whose parent is known, or else returns the walk to its place.
func (c *creation) start(i int, item *folderv1.NewFolder) (*tree.Walk, error) {
	if err := c.view.Rights.MayUseFields(folder.ContentFields(contentOf(item))); err != nil {
		return nil, err
	}
	parent := item.GetParent()
	switch id, isID := folder.ParseID(parent); {
	case item.GetPath() == folderpath.Top:
		return nil, fault.InvalidPayload.Errorf(`"/" is the top, not a folder`).
			WithRepair(`give a path such as "/Marketing"`)
	case item.GetPath() != "" || folderpath.Is(parent):
		return tree.NewWalk(cmp.Or(item.GetPath(), parent))
	case !isID && parent != "":
		return nil, tree.NotAReference(fault.InvalidPayload, parent)
	default:
		c.plan(i, id, item.GetName(), true)
		return nil, nil
	}
}

// plan adds a folder: an item's own, or an ancestor on its path.
func (c *creation) plan(i int, parent, name string, own bool) *folder.Folder {
	f := &folder.Folder{}
	if own {
		f = contentOf(c.items[i])
		f.ID = strings.ToLower(c.items[i].GetId())
	}
	f.Parent, f.Name = parent, name
	if f.ID == "" {
		f.ID = c.planner.newFolderID()
	}
	e := change.NewEffect(i, nil, f)
	e.Ancestor = !own
	c.edits = append(c.edits, e)
	if c.planned != nil {
		c.planned[f.Place()] = append(c.planned[f.Place()], f)
	}
	c.ids[i] = f.ID
	return f
}

// follow takes all walks down together, a level at a time, so that each sees what the others plan.
func (c *creation) follow(walks []*tree.Walk) error {
	var going []int
	for i, w := range walks {
		if w != nil {
			going = append(going, i)
		}
	}
	if going == nil {
		return nil
	}
	c.planned = map[folder.Place][]*folder.Folder{}
	for _, e := range c.edits {
		c.planned[e.After.Place()] = append(c.planned[e.After.Place()], e.After)
	}
	// Shorter paths go first, so that an item's folder is made by it, with its id and description.
	slices.SortStableFunc(going, func(a, b int) int { return len(walks[a].Names) - len(walks[b].Names) })
	for {
		for ; len(going) > 0 && walks[going[0]].Arrived(); going = going[1:] {
			if err := c.arrive(going[0], walks[going[0]]); err != nil {
				return fault.InItem(going[0], len(walks), err)
			}
		}
		if len(going) == 0 {
			return nil
		}
		var inTree []*tree.Walk
		for _, i := range going {
			if !isPlanned(walks[i].At) {
				inTree = append(inTree, walks[i])
			}
		}
		stored, err := c.view.Candidates(inTree)
		if err != nil {
			return err
		}
		// The items that make ancestors go first, since another's parent may be among those.
		makes := func(i int) bool { return c.items[i].GetPath() != "" }
		for _, i := range slices.Concat(lists.Filter(going, makes), slices.DeleteFunc(slices.Clone(going), makes)) {
			if err := c.step(i, walks[i], stored); err != nil {
				return fault.InItem(i, len(walks), err)
			}
		}
	}
}

// isPlanned reports whether a folder is planned, and has no place in the tree yet.
func isPlanned(f *folder.Folder) bool { return f != folder.Top && f.Ancestry == "" }

func (c *creation) step(i int, w *tree.Walk, stored map[folder.Place][]*folder.Folder) error {
	place := w.Next()
	switch w.Choose(slices.Concat(stored[place], c.planned[place])); {
	case !w.Stuck:
		return nil
	case len(w.Tie) > 0 || c.items[i].GetPath() == "":
		return c.view.PathError(w)
	case len(c.edits) >= wire.MaxPage:
		return fault.LimitExceeded.Errorf("the paths would make more than %d folders", wire.MaxPage).
			WithRepair("split the call, or use an import")
	case !isPlanned(w.At):
		// Asked here, since apply would give away the id of an ancestor that is only a name to the caller.
		if err := c.view.Rights.MayCreateIn(w.At.Ancestry); err != nil {
			return err
		}
	}
	if err := folder.CheckPathName(w.Names[w.Taken]); err != nil {
		return err
	}
	w.Enter(c.plan(i, w.At.ID, w.Names[w.Taken], w.Taken == len(w.Names)-1))
	return nil
}

func (c *creation) arrive(i int, w *tree.Walk) error {
	item := c.items[i]
	switch {
	case w.At != folder.Top && !isPlanned(w.At) && c.view.Rights.At(w.At.Ancestry) == 0:
		return c.view.PathError(w)
	case item.GetPath() == "":
		c.plan(i, w.At.ID, item.GetName(), true)
	case item.GetId() != "" && !strings.EqualFold(item.GetId(), w.At.ID):
		return fault.RecordNotUnique.Errorf("%s is already there, with another id", fault.Quote(item.GetPath())).
			WithRepair("leave the id out to use that folder, or give a name and parent to make a second")
	default:
		c.ids[i] = w.At.ID
		c.reuse(item, w.At)
	}
	return nil
}

// reuse handles an item whose path leads to a folder. If this call makes that folder and has given it no
// content yet, the folder takes the item's. Otherwise a note says that the item's content was not stored.
func (c *creation) reuse(item *folderv1.NewFolder, f *folder.Folder) {
	wanted := contentOf(item)
	given := folder.ContentFields(wanted)
	if isPlanned(f) {
		folder.CopyFields(f, wanted, given&^folder.ContentFields(f))
	}
	if given != 0 && (folder.Differences(f, wanted).Intersects(given) || !isPlanned(f) && !c.view.Rights.Reads(f)) {
		c.planner.editor.Note("A folder that was already at its path keeps its description, tags and metadata; " +
			"change them with an update.")
	}
}
