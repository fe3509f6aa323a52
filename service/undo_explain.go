package service

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// An obstacle is what blocks a reversal. Its words are worked out only if a reply shows it.
type obstacle struct {
	// say describes it. folder names the reversal's folder.
	say func(u *undo, subject string) (string, error)
	// The change in the way is the newest one with an image of a suspect for which caused is true.
	suspects []string
	caused   func(store.Image) bool
}

// outsideReview blocks a folder of which the caller may not be told anything.
var outsideReview = &obstacle{}

func saying(format string) func(*undo, string) (string, error) {
	return func(_ *undo, subject string) (string, error) { return fmt.Sprintf(format, subject), nil }
}

// sayingOf is saying for a format that has a second %s, for another folder.
func sayingOf(format, other string) func(*undo, string) (string, error) {
	return func(u *undo, subject string) (string, error) {
		label, err := u.label(other)
		return fmt.Sprintf(format, subject, label), err
	}
}

func removes(image store.Image) bool { return image.After == nil }

func places(image store.Image) bool {
	return image.After != nil && (image.Before == nil || image.Before.Parent != image.After.Parent)
}

func existsAgain(r *reversal) *obstacle {
	return &obstacle{
		say: func(u *undo, subject string) (string, error) {
			if u.view.rights.Reads(r.before) {
				return subject + " exists again, as " + fault.Quote(r.before.Name), nil
			}
			return subject + " exists again", nil
		},
		suspects: []string{r.id},
		caused:   func(image store.Image) bool { return image.Before == nil },
	}
}

func isGone(r *reversal) *obstacle {
	format := "%s has been deleted"
	if r.forwardAfter != "" {
		format = "%s has been merged into another folder"
	}
	return &obstacle{say: saying(format), suspects: []string{r.id}, caused: removes}
}

func removedAgain(r *reversal) *obstacle {
	return &obstacle{say: saying("%s came back, and was deleted or merged again"), suspects: []string{r.id}, caused: removes}
}

// hasOtherValues is the obstacle of fields that no longer have what an image left in them.
func hasOtherValues(r *reversal, changed folder.Fields, undone store.Image) *obstacle {
	var keys map[string]string // nil stands for any key
	if undone.Before != nil {
		keys = folder.ChangedKeys(nil, undone.Before.Metadata, undone.After.Metadata)
	}
	return &obstacle{
		say: func(u *undo, subject string) (string, error) {
			switch shown := changed &^ u.view.rights.Hidden; {
			case shown == 0 || !u.view.rights.Reads(r.before):
				return subject + " has changed since", nil
			case shown == folder.FieldName:
				return subject + " has been renamed to " + fault.Quote(r.before.Name), nil
			default:
				return fmt.Sprintf("%s has another %s now", subject, shown), nil
			}
		},
		suspects: []string{r.id},
		caused: func(image store.Image) bool {
			before, after := cmp.Or(image.Before, folder.Empty), cmp.Or(image.After, folder.Empty)
			set := folder.Differences(before, after) & changed
			if set != folder.FieldMetadata || keys == nil {
				return set != 0
			}
			for key := range keys {
				if before.Metadata[key] != after.Metadata[key] {
					return true
				}
			}
			return false
		},
	}
}

func tooManyKeys(r *reversal) *obstacle {
	return &obstacle{
		say:      saying("%s would have too many keys in its metadata"),
		suspects: []string{r.id},
		caused: func(image store.Image) bool {
			return len(cmp.Or(image.After, folder.Empty).Metadata) > len(cmp.Or(image.Before, folder.Empty).Metadata)
		},
	}
}

func lacksParent(r *reversal) *obstacle {
	parent := r.after.Parent
	return &obstacle{say: sayingOf("%s belongs in %s, which is gone or out of your reach", parent), suspects: []string{parent}, caused: removes}
}

func keepsChild(r *reversal) *obstacle {
	o := &obstacle{caused: func(image store.Image) bool { return places(image) && image.After.Parent == r.id }}
	o.say = func(u *undo, subject string) (string, error) {
		children, err := u.tx.Children([]string{r.id})
		i := slices.IndexFunc(children, func(f *folder.Folder) bool { return cmp.Or(u.result(f.ID), folder.Top).Parent == r.id })
		if err != nil || i < 0 || !u.view.rights.Reads(children[i]) {
			return subject + " is not empty", err
		}
		o.suspects = []string{children[i].ID}
		return sayingOf("%s would have to go, but %s is in it", children[i].ID)(u, subject)
	}
	return o
}

func survivorLeft(survivor string) *obstacle {
	return &obstacle{
		say:      sayingOf("%s was merged into %s, which has itself been merged or deleted since", survivor),
		suspects: []string{survivor}, caused: removes,
	}
}

func tookInAnother(merged string) *obstacle {
	return &obstacle{
		say: func(u *undo, subject string) (string, error) {
			path, err := u.lastPath(merged)
			if path == "" {
				return subject + " would have to go, but another folder has been merged into it", err
			}
			return sayingOf("%s would have to go, but %s has been merged into it", merged)(u, subject)
		},
		suspects: []string{merged}, caused: removes,
	}
}

func makesCycle(members []string) *obstacle {
	return &obstacle{say: saying("%s would be inside itself"), suspects: members, caused: places}
}

func goesTooDeep(lineage []string) *obstacle {
	return &obstacle{say: saying(fmt.Sprintf("%%s or a folder below it would be more than %d levels deep", folder.MaxDepth)), suspects: lineage, caused: places}
}

func nameTaken(r *reversal, sibling string) *obstacle {
	return &obstacle{
		say: func(u *undo, subject string) (string, error) {
			f := u.tx.Folder(sibling)
			if !u.view.rights.Reads(f) {
				return subject + " would have the name of a sibling, and this server keeps names unique", nil
			}
			label, err := u.label(sibling)
			return fmt.Sprintf("%s would have the name of its sibling %s, at %s, and this server keeps names unique", subject, fault.Quote(f.Name), label), err
		},
		suspects: []string{sibling, r.id},
		caused: func(image store.Image) bool {
			return places(image) || image.After != nil && image.Before.Name != image.After.Name
		},
	}
}

func isHeld(holder string) *obstacle {
	return &obstacle{say: func(_ *undo, subject string) (string, error) {
		return subject + " is held by " + fault.Quote(holder), nil
	}}
}

// explainObstacles refuses a whole undo that is blocked, and lists what a partial one leaves out.
func (u *undo) explainObstacles(response *folderv1.UndoResponse) error {
	for _, r := range lists.Filter(u.reversals, (*reversal).leftOut) {
		if !u.partial {
			return u.conflict(r)
		}
		if r.before == nil && r.after == nil && !r.existedBefore && !r.existedAfter {
			continue // Only a forward is left as it is.
		}
		response.LeftOutCount++
		if r.obstacle == outsideReview {
			u.writer.note("Some of the folders are out of your reach. They are left as they are, and not listed.")
			continue
		}
		if len(response.GetLeftOut()) == maxSummarised {
			continue
		}
		left, err := u.describeLeftOut(r)
		if err != nil {
			return err
		}
		response.LeftOut = append(response.LeftOut, left)
	}
	if n := response.GetLeftOutCount(); n > 0 {
		u.writer.note(fmt.Sprintf("The undo leaves out %d %s; left_out says why.", n, fault.Plural(n, "folder", "folders")))
	}
	return nil
}

func (u *undo) describeLeftOut(r *reversal) (*folderv1.LeftOut, error) {
	path, err := u.lastPath(r.id)
	if err != nil || path == "" {
		return &folderv1.LeftOut{Id: r.id, Why: "later work or a hold is in the way"}, err
	}
	why, err := u.why(r, "it")
	return &folderv1.LeftOut{Id: r.id, Path: path, Why: why}, err
}

func (u *undo) conflict(r *reversal) error {
	label, err := u.label(r.id)
	if err != nil {
		return err
	}
	why, err := u.why(r, label)
	if err != nil {
		return err
	}
	return fault.Conflict.Errorf("later work is in the way of this undo: %s", why).
		WithRepair("undo the later changes first, newest to oldest, or set partial to undo all that is not blocked")
}

// why describes a reversal's obstacle, with the change that brought it about.
func (u *undo) why(r *reversal, subject string) (string, error) {
	why, err := r.obstacle.say(u, subject)
	if err != nil {
		return "", err
	}
	var culprit store.Image
	err = u.tx.EachImageOf(r.obstacle.suspects, r.oldest, u.tx.Revision, func(image store.Image) {
		if image.Revision > culprit.Revision && !u.selected[image.Revision] && r.obstacle.caused(image) {
			culprit = image
		}
	})
	if err != nil || culprit.Revision == 0 {
		return why, err
	}
	path, err := u.lastPath(culprit.Folder)
	if err != nil || path == "" {
		return why, err
	}
	change, err := u.view.changeAt(culprit.Revision)
	if err != nil {
		return "", err
	}
	why += "; see change " + change.ID
	reviewed, _ := reviewsImage(u.view.rights, u.past, store.ImageRef{Revision: culprit.Revision, Folder: culprit.Folder})
	if u.view.owns(change) || reviewed && u.view.rights.SeesAuthors() {
		why += ", by " + fault.Quote(change.MadeBy)
	}
	return why, nil
}

// lastPath returns a folder's present path, or its last one. It is "" if the caller may not read there.
func (u *undo) lastPath(id string) (string, error) {
	if err := u.past.load(u.tx, id); err != nil {
		return "", err
	}
	revision, ever := u.past.lastSeen(id)
	if !ever || !heldIn(u.view.rights, u.past.at(revision), id).Has(access.Read) {
		return "", nil
	}
	if u.past.present(id) == nil && !heldIn(u.view.rights, u.past.at(revision), id).Has(access.SeesPast) {
		// Without review, a deleted folder follows its last ancestors wherever they have gone since.
		readable, err := u.view.readableIDs([]string{id})
		if err != nil || !readable(id) {
			return "", err
		}
	}
	return pathAt(u.view.rights, u.past, revision, id), nil
}

// label names a folder in a message by its last path, as far as the caller may see it.
func (u *undo) label(id string) (string, error) {
	path, err := u.lastPath(id)
	if path == "" {
		return "the folder " + id, err
	}
	return fault.Quote(path) + " (" + id + ")", nil
}
