package service

import (
	"strings"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// actions is a set of folderv1.Action.
type actions int64

const (
	read       = actions(1) << folderv1.Action_ACTION_READ
	create     = actions(1) << folderv1.Action_ACTION_CREATE
	update     = actions(1) << folderv1.Action_ACTION_UPDATE
	remove     = actions(1) << folderv1.Action_ACTION_DELETE
	share      = actions(1) << folderv1.Action_ACTION_SHARE
	review     = actions(1) << folderv1.Action_ACTION_REVIEW
	everything = read | create | update | remove | share | review
)

func actionsOf(list []folderv1.Action) (set actions) {
	for _, action := range list {
		set |= 1 << action
	}
	return set
}

func (a actions) has(wanted actions) bool { return a&wanted == wanted }

func (a actions) list() (list []folderv1.Action) {
	for action := folderv1.Action_ACTION_READ; action <= folderv1.Action_ACTION_REVIEW; action++ {
		if a.has(1 << action) {
			list = append(list, action)
		}
	}
	return list
}

func (a actions) String() string {
	var names []string
	for _, action := range a.list() {
		names = append(names, strings.ToLower(strings.TrimPrefix(action.String(), "ACTION_")))
	}
	return strings.Join(names, ", ")
}

// rights is what one caller may do in its tenant. Grants are tied to nodes, which moves keep, so actionsAt
// stays right while a write rearranges the tree.
type rights struct {
	top     actions
	granted map[store.Node]actions
	byID    map[string]actions     // the same grants by the folder's id, for states of the tree that have no ancestries
	beneath map[store.Node]actions // for each ancestor of a granted folder, what is granted below it
	hidden  fields
	// grants has what is granted on each id, dormant grants included, and folders those that are in the tree.
	grants  map[string]actions
	folders []*store.Folder
	scope   store.Scope // what may be read
	epoch   int64
}

var adminRights = &rights{top: everything, scope: store.Scope{All: true}}

// actionsAt returns the actions held on the folder with this key, or on the top.
func (r *rights) actionsAt(key store.Ancestry) actions {
	held := r.top
	if len(r.granted) > 0 {
		for ancestor := range key.Upward() {
			held |= r.granted[ancestor.Node()]
		}
	}
	return held
}

func (r *rights) reads(f *store.Folder) bool { return f != nil && r.actionsAt(f.Ancestry).has(read) }

// onPath reports whether a path may lead through the folder: whether the caller holds one of the
// actions on it or on something below it.
func (r *rights) onPath(f *store.Folder, anyOf actions) bool {
	return (r.actionsAt(f.Ancestry)|r.beneath[f.Ancestry.Node()])&anyOf != 0
}

// anywhere returns the actions held on at least one folder.
func (r *rights) anywhere() actions {
	held := r.top
	for _, granted := range r.granted {
		held |= granted
	}
	return held
}

// mayChange checks the rights that an edit needs where the folder is now.
func (r *rights) mayChange(before, after *store.Folder) error {
	switch {
	case before == nil:
		return nil
	case after == nil:
		return r.need(remove, before.Ancestry.Parent(), "deleting %s needs delete on its parent", before)
	case after.Parent != before.Parent:
		return r.need(update, before.Ancestry.Parent(), "moving %s needs update on its present parent", before)
	}
	return r.need(update, before.Ancestry, "changing %s needs update on it", before)
}

// mayPlace checks the rights that an edit needs where the folder is going.
func (r *rights) mayPlace(before, after *store.Folder) error {
	switch {
	case after == nil || before != nil && after.Parent == before.Parent:
		return nil
	case before == nil:
		return r.mayCreateIn(after.Ancestry.Parent())
	}
	if err := r.need(create, after.Ancestry.Parent(), "moving %s needs create on its new parent", before); err != nil {
		return err
	}
	return r.mayNotGain(before, r.actionsAt(after.Ancestry))
}

// mayNotGain refuses to move a folder to where the mover would hold more on it than now.
func (r *rights) mayNotGain(before *store.Folder, held actions) error {
	if gained := held &^ r.actionsAt(before.Ancestry); gained != 0 {
		return fault.Forbidden.Errorf("moving %s there would give you %s on it, which you do not have now", r.label(before), gained).
			WithRepair("ask an admin to move it")
	}
	return nil
}

func (r *rights) mayCreateIn(parent store.Ancestry) error {
	return r.need(create, parent, "creating a folder there needs create on its parent", nil)
}

// need refuses unless the actions are held at key. The explanation has a %s for the folder, if any.
func (r *rights) need(wanted actions, key store.Ancestry, explanation string, f *store.Folder) error {
	if r.actionsAt(key).has(wanted) {
		return nil
	}
	if f != nil {
		explanation = strings.Replace(explanation, "%s", r.label(f), 1)
	}
	return fault.Forbidden.Errorf("%s", explanation).WithRepair("ask an admin for that grant")
}

// label names a folder in a message, as far as the caller may see it.
func (r *rights) label(f *store.Folder) string {
	if r.reads(f) {
		return fault.Quote(f.Name) + " (" + f.ID + ")"
	}
	return "the folder " + f.ID
}

// mayUseFields refuses a field that is hidden from the caller.
func (r *rights) mayUseFields(named fields) error {
	if hidden := (named & r.hidden).list(); len(hidden) > 0 {
		return fault.Forbidden.Errorf("the field %s is hidden from you", nameOf(hidden[0])).
			WithRepair("leave it out, or ask an admin to show it")
	}
	return nil
}
