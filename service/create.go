package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

func (s folderService) Create(ctx context.Context, request *folderv1.CreateRequest) (*folderv1.CreateResponse, error) {
	j := job{kind: folderv1.ChangeKind_CHANGE_KIND_CREATE, request: request}
	j.expectCreate(request.GetFolders())
	return write(ctx, s.Service, j, func(w *writer) (*folderv1.CreateResponse, error) {
		shown, err := w.runAndPresent(request, func() ([]string, error) { return w.create(request.GetFolders()) })
		return &folderv1.CreateResponse{Folders: shown}, err
	})
}

func (j *job) expectCreate(folders []*folderv1.NewFolder) {
	for _, f := range folders {
		j.expect(f.GetParent())
		if f.GetId() != "" {
			j.expect(f.GetId())
		}
		if parent, ok := folder.ParseID(f.GetParent()); ok {
			j.prefetch.Names = append(j.prefetch.Names, store.NewName{Parent: parent, Name: strings.ReplaceAll(f.GetName(), "\x00", "")})
		}
	}
}

// contentOf returns a folder with an item's content, and no place.
func contentOf(item *folderv1.NewFolder) *folder.Folder {
	return &folder.Folder{Description: item.GetDescription(), Tags: item.GetTags(), Metadata: folder.WithMetadata(nil, item.GetMetadata())}
}

// A creation plans the folders of one create step.
type creation struct {
	view    *view
	writer  *writer
	items   []*folderv1.NewFolder
	ids     []string // the result for each item
	edits   []*edit
	planned map[folder.Place][]*folder.Folder
}

// create makes the folders, and returns the id for each.
func (w *writer) create(items []*folderv1.NewFolder) ([]string, error) {
	c := &creation{view: w.view, writer: w, items: items, ids: make([]string, len(items))}
	walks := make([]*walk, len(items))
	for i, item := range items {
		var err error
		if walks[i], err = c.start(i, item); err != nil {
			return nil, fault.InItem(i, len(items), err)
		}
	}
	if err := c.follow(walks); err != nil {
		return nil, err
	}
	if err := w.claimIDs(lists.Filter(c.edits, func(e *edit) bool { return strings.EqualFold(items[e.item].GetId(), e.id) }), len(items)); err != nil {
		return nil, err
	}
	return c.ids, w.apply(c.edits, len(items))
}

// start plans an item whose parent is known, or else returns the walk to its place.
func (c *creation) start(i int, item *folderv1.NewFolder) (*walk, error) {
	if err := c.view.rights.MayUseFields(folder.ContentFields(contentOf(item))); err != nil {
		return nil, err
	}
	parent := item.GetParent()
	switch id, isID := folder.ParseID(parent); {
	case item.GetPath() == folderpath.Top:
		return nil, fault.InvalidPayload.Errorf(`"/" is the top, not a folder`).
			WithRepair(`give a path such as "/Marketing"`)
	case item.GetPath() != "" || folderpath.Is(parent):
		return newWalk(cmp.Or(item.GetPath(), parent))
	case !isID && parent != "":
		return nil, notAReference(fault.InvalidPayload, parent)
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
		f.ID = c.writer.newFolderID()
	}
	c.edits = append(c.edits, newEdit(i, nil, f))
	if c.planned != nil {
		c.planned[f.Place()] = append(c.planned[f.Place()], f)
	}
	c.ids[i] = f.ID
	return f
}

// follow takes all walks down together, a level at a time, so that each sees what the others plan.
func (c *creation) follow(walks []*walk) error {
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
		c.planned[e.after.Place()] = append(c.planned[e.after.Place()], e.after)
	}
	// Shorter paths go first, so that an item's folder is made by it, with its id and description.
	slices.SortStableFunc(going, func(a, b int) int { return len(walks[a].names) - len(walks[b].names) })
	for {
		for ; len(going) > 0 && walks[going[0]].arrived(); going = going[1:] {
			if err := c.arrive(going[0], walks[going[0]]); err != nil {
				return fault.InItem(going[0], len(walks), err)
			}
		}
		if len(going) == 0 {
			return nil
		}
		stored, err := c.view.candidates(lists.Filter(lists.Map(going, func(i int) *walk { return walks[i] }), func(w *walk) bool { return !isDraft(w.at) }))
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

// isDraft reports whether a folder is planned, and has no place in the tree yet.
func isDraft(f *folder.Folder) bool { return f != folder.Top && f.Ancestry == "" }

func (c *creation) step(i int, w *walk, stored map[folder.Place][]*folder.Folder) error {
	place := w.next()
	switch w.choose(slices.Concat(stored[place], c.planned[place])); {
	case !w.stuck:
		return nil
	case len(w.tie) > 0 || c.items[i].GetPath() == "":
		return c.view.pathError(w)
	case len(c.edits) >= wire.MaxPage:
		return fault.LimitExceeded.Errorf("the paths would make more than %d folders", wire.MaxPage).
			WithRepair("split the call, or use an import")
	case !isDraft(w.at):
		// Asked here, since apply would give away the id of an ancestor that is only a name to the caller.
		if err := c.view.rights.MayCreateIn(w.at.Ancestry); err != nil {
			return err
		}
	}
	if err := folder.CheckPathName(w.names[w.taken]); err != nil {
		return err
	}
	w.enter(c.plan(i, w.at.ID, w.names[w.taken], w.taken == len(w.names)-1))
	return nil
}

func (c *creation) arrive(i int, w *walk) error {
	item := c.items[i]
	switch {
	case w.at != folder.Top && !isDraft(w.at) && c.view.rights.At(w.at.Ancestry) == 0:
		return c.view.pathError(w)
	case item.GetPath() == "":
		c.plan(i, w.at.ID, item.GetName(), true)
	case item.GetId() != "" && !strings.EqualFold(item.GetId(), w.at.ID):
		return fault.RecordNotUnique.Errorf("%s is already there, with another id", fault.Quote(item.GetPath())).
			WithRepair("leave the id out to use that folder, or give a name and parent to make a second")
	default:
		c.ids[i] = w.at.ID
		c.reuse(item, w.at)
	}
	return nil
}

// reuse gives an item's content to the folder at its path, if this call makes that
// folder without them, and otherwise says that they were not stored.
func (c *creation) reuse(item *folderv1.NewFolder, f *folder.Folder) {
	wanted := contentOf(item)
	given := folder.ContentFields(wanted)
	if isDraft(f) {
		folder.CopyFields(f, wanted, given&^folder.ContentFields(f))
	}
	if given != 0 && (folder.Differences(f, wanted).Intersects(given) || !isDraft(f) && !c.view.rights.Reads(f)) {
		c.writer.note("A folder that was already at its path keeps its description, tags and metadata; change them with an update.")
	}
}

// claimIDs checks the ids that the caller chose for new folders.
//
// Other systems authorise by id, so a deleted one comes back only by an undo or from an admin, and
// then without the grants that lay on it.
func (w *writer) claimIDs(edits []*edit, items int) error {
	ids := lists.Map(edits, func(e *edit) string { return e.id })
	if err := w.tx.Load(ids...); err != nil {
		return err
	}
	if err := w.tx.LoadTombstones(ids...); err != nil {
		return err
	}
	var revived []string
	claimed := make(map[string]bool, len(edits))
	for _, e := range edits {
		tombstone := w.tx.Tombstone(e.id)
		deleted := tombstone != nil
		var err error
		switch {
		case claimed[e.id]:
			err = fault.RecordNotUnique.Errorf("the id %s is given twice", e.id).
				WithRepair("give each folder its own, or none")
		case w.tx.Folder(e.id) != nil:
			err = fault.RecordNotUnique.Errorf("the id %s is taken", e.id).
				WithRepair("leave the id out, or update that folder")
		case deleted && tombstone.MergedInto != "":
			err = w.view.namingSurvivor(e.id, fault.RecordNotUnique.Errorf("the id %s belongs to a folder that was merged into another", e.id).
				WithRepair("leave the id out, or undo the merge"))
		case deleted && !w.view.caller.GetAdmin():
			err = fault.RecordNotUnique.Errorf("the id %s belonged to a deleted folder, which only an undo or an admin can bring back", e.id).
				WithRepair("leave the id out")
		case deleted:
			revived = append(revived, e.id)
		}
		if err := w.reportProblem(e, items, err); err != nil {
			return err
		}
		claimed[e.id] = true
	}
	dormant, err := w.tx.GrantsOn(revived)
	if len(dormant) == 0 {
		return err
	}
	w.dropped = append(w.dropped, dormant...)
	w.note("A deleted id that is created anew loses the grants that lay on it, and an undo does not bring them back.")
	w.tx.AccessChanged()
	return w.tx.DropGrantsOn(revived)
}
