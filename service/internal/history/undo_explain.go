package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// maxLeftOut is how many of the folders that a partial undo leaves out its reply lists.
const maxLeftOut = 100

// refusal returns the error of a whole undo that has violations. Later work comes before rights and holds.
func (u *undoer) refusal(applies *change.Checked, violations []*change.Violation) error {
	if len(violations) == 0 {
		return nil
	}
	i := slices.IndexFunc(violations, func(v *change.Violation) bool {
		return v.Cause() == folderv1.LeftOutCause_LEFT_OUT_CAUSE_LATER_WORK
	})
	if i < 0 {
		return violations[slices.IndexFunc(violations, func(v *change.Violation) bool { return !v.Follows })].Err()
	}
	subject, err := u.label(violations[i].Effect.ID)
	if err != nil {
		return err
	}
	why, culprit, err := u.explain(applies, violations[i], subject)
	if err != nil {
		return err
	}
	if u.repeated {
		return fault.Conflict.Errorf("the change has been undone already, and later work is in the way: %s", why).
			WithRepair("see the change's undone_by in history, or undo the later changes first, newest to oldest")
	}
	repair := "set partial to undo all that is not blocked"
	if culprit != "" || !violations[i].Effect.Files() { // A holder's own move of a file is no change that can be undone.
		repair = "undo the later changes first, newest to oldest, or " + repair
	}
	return fault.Conflict.Errorf("later work is in the way of this undo: %s", why).WithRepair("%s", repair)
}

// countAlreadyUndone counts the folders that the undo passes over.
func (u *undoer) countAlreadyUndone(result *Undo) {
	for id, r := range u.reversals {
		if r.oldest == 0 && !u.outside[id] {
			result.AlreadyUndone++
		}
	}
}

// noteCounts tells of the folders that the undo passes over, and of those that it leaves out.
func (result *Undo) noteCounts() {
	if n := result.AlreadyUndone; n > 0 {
		const note = "It passes over %d %s whose changes were undone already."
		result.Note(fmt.Sprintf(note, n, fault.Plural(n, "folder", "folders")))
	}
	if n := result.LeftOutCount; n > 0 {
		noun := fault.Plural(n, "folder", "folders")
		if result.leavesFiles {
			noun = fault.Plural(n, "file", "files or folders")
		}
		result.Note(fmt.Sprintf("The undo leaves out %d %s; left_out says why.", n, noun))
	}
}

// listLeftOut says what a partial undo leaves as it is.
func (u *undoer) listLeftOut(result *Undo, violations []*change.Violation) error {
	for _, v := range violations {
		e := v.Effect
		onlyForwards := e.Before == nil && e.After == nil && u.reversals[e.ID].passing
		if onlyForwards && (v.Follows || !e.Changes()) {
			continue // Nothing of the folder stays, or its forward stays for the sake of another that is listed.
		}
		if u.outside[e.ID] {
			result.OutOfReach = true
			result.Note("Some of the folders are out of your reach. They are left as they are, and not listed.")
			continue
		}
		result.LeftOutCount++
		result.leavesFiles = result.leavesFiles || folder.IsFileKey(e.ID)
		if len(result.LeftOut) == maxLeftOut {
			continue
		}
		path, err := u.lastPath(e.ID)
		left := &folderv1.LeftOut{Id: e.ID, Path: path, Cause: v.Cause(), Why: v.Why()}
		if path != "" {
			left.Why, left.Change, err = u.explain(result.Checked, v, "it")
		}
		if err != nil {
			return err
		}
		result.LeftOut = append(result.LeftOut, left)
	}
	return nil
}

// explain describes a violation, and names the later change that brought it about if the caller may know of
// one. subject stands for the effect's folder, and applies is the part of the undo that is not left out.
func (u *undoer) explain(
	applies *change.Checked, v *change.Violation, subject string,
) (why, changeID string, err error) {
	if err := u.findOthers(applies, v); err != nil {
		return "", "", err
	}
	if why, err = u.describe(v, subject); err != nil {
		return "", "", err
	}
	var culprit store.Image
	err = u.view.Tx.EachImageOf(v.Others, u.reversals[v.Effect.ID].oldest, u.view.Tx.Revision, func(image store.Image) {
		if image.Revision > culprit.Revision && !u.selected[image.Revision] && causes(image, v) {
			culprit = image
		}
	})
	if err != nil || culprit.Revision == 0 {
		return why, "", err
	}
	if path, err := u.lastPath(culprit.Folder); err != nil || path == "" {
		return why, "", err
	}
	record, err := changeAt(u.view, culprit.Revision)
	if err != nil {
		return "", "", err
	}
	why += "; see change " + record.ID
	reviewed, _ := u.sight.reviewsImage(u.past, store.ImageRef{Revision: culprit.Revision, Folder: culprit.Folder})
	if owns(u.view.Caller, record) || reviewed && u.view.Rights.SeesAuthors() {
		why += ", by " + fault.Quote(record.MadeBy)
	}
	return why, record.ID, nil
}

// findOthers adds to a violation the folders in the way that it takes a read to know.
func (u *undoer) findOthers(applies *change.Checked, v *change.Violation) error {
	switch after := applies.After; v.Rule {
	case change.NotEmpty:
		children, err := after.Children([]string{v.Effect.ID})
		v.Others = nil
		if len(children) > 0 && after.Rights.Reads(children[0]) {
			v.Others = []string{children[0].ID}
		}
		return err
	case change.Cycle, change.TooDeep:
		parent := after.Folder(v.Effect.After.Parent)
		err := after.LoadAncestors(after.Folder, []*folder.Folder{parent})
		v.Others = lists.Distinct(append(v.Others, lists.Map(tree.Lookup(after.Folder).Lineage(parent), folder.ID)...))
		return err
	case change.BadContent:
		v.Others = []string{v.Effect.ID}
	}
	return nil
}

// causes reports whether an image of one of a violation's other folders can have brought the violation about.
func causes(image store.Image, v *change.Violation) bool {
	e := &change.Effect{Before: image.Before, After: image.After}
	before, after := cmp.Or(image.Before, folder.Empty), cmp.Or(image.After, folder.Empty)
	switch v.Rule {
	case change.Exists:
		return image.Before == nil
	case change.Changed:
		fields := folder.Differences(before, after) & v.Fields
		if fields != folder.FieldMetadata || v.Keys == nil {
			return fields != 0
		}
		return slices.ContainsFunc(v.Keys, func(key string) bool { return before.Metadata[key] != after.Metadata[key] })
	case change.BadContent:
		return len(after.Metadata) > len(before.Metadata) || len(after.Tags) > len(before.Tags)
	case change.NotEmpty:
		return e.Places() && after.Parent == v.Effect.ID
	case change.Cycle, change.TooDeep:
		return e.Places()
	case change.NameTaken:
		return e.Places() || e.Renames()
	}
	return image.After == nil
}

// describe puts a violation into words, with as much as the caller may read.
func (u *undoer) describe(v *change.Violation, subject string) (string, error) {
	e, rights := v.Effect, u.view.Rights
	var other, otherPath string
	if len(v.Others) > 0 {
		var err error
		if otherPath, err = u.lastPath(v.Others[0]); err != nil {
			return "", err
		}
		other = labelOf(v.Others[0], otherPath)
	}
	switch shown := v.Fields &^ rights.Hidden; {
	case v.Rule == change.Changed && e.Files():
		return subject + " has been put into another folder since", nil
	case v.Rule == change.Exists && rights.Reads(e.Before):
		return subject + " exists again, as " + fault.Quote(e.Before.Name), nil
	case v.Rule == change.Exists:
		return subject + " exists again", nil
	case v.Rule == change.Gone && e.ForwardBefore != "":
		return subject + " has been merged into another folder", nil
	case v.Rule == change.Gone:
		return subject + " has been deleted", nil
	case v.Rule == change.RemovedAgain:
		return subject + " came back, and was deleted or merged again", nil
	case v.Rule == change.Changed && (shown == 0 || !rights.Reads(e.Before)):
		return subject + " has changed since", nil
	case v.Rule == change.Changed && shown == folder.FieldName:
		return subject + " has been renamed to " + fault.Quote(e.Before.Name), nil
	case v.Rule == change.Changed:
		return fmt.Sprintf("%s has another %s now", subject, shown), nil
	case v.Rule == change.BadContent:
		return subject + " would have too many tags, or too many keys in its metadata", nil
	case v.Rule == change.NoParent:
		return fmt.Sprintf("%s belongs in %s, which is gone or out of your reach", subject, other), nil
	case v.Rule == change.NotEmpty && other == "":
		return subject + " is not empty", nil
	case v.Rule == change.NotEmpty:
		return fmt.Sprintf("%s would have to go, but %s is in it", subject, other), nil
	case v.Rule == change.NoSurvivor:
		return fmt.Sprintf("%s was merged into %s, which has itself been merged or deleted since", subject, other), nil
	case v.Rule == change.TookIn && otherPath == "":
		return subject + " would have to go, but another folder has been merged into it", nil
	case v.Rule == change.TookIn:
		return fmt.Sprintf("%s would have to go, but %s has been merged into it", subject, other), nil
	case v.Rule == change.Cycle:
		return subject + " would be inside itself", nil
	case v.Rule == change.TooDeep:
		return fmt.Sprintf("%s or a folder below it would be more than %d levels deep", subject, folder.MaxDepth), nil
	case v.Rule == change.NameTaken && rights.Reads(u.view.Folder(v.Others[0])):
		name := fault.Quote(u.view.Folder(v.Others[0]).Name)
		const clash = "%s would have the name of its sibling %s, at %s, and this server keeps names unique"
		return fmt.Sprintf(clash, subject, name, other), nil
	case v.Rule == change.NameTaken:
		return subject + " would have the name of a sibling, and this server keeps names unique", nil
	case v.Rule == change.Held:
		return subject + " is held by " + fault.Quote(v.Holder), nil
	}
	return fault.From(v.Err()).Problem, nil
}

// lastPath returns a folder's present path, or its last one. It is "" if the caller may not read there.
func (u *undoer) lastPath(id string) (string, error) {
	if err := u.past.load(u.view.Tx, id); err != nil {
		return "", err
	}
	revision, ever := u.past.lastSeen(id)
	lineage := u.past.lineage(revision, id)
	if !ever || !u.view.Rights.Along(lineage).Has(access.Read) {
		return "", nil
	}
	if u.past.present(id) == nil && !u.sight.reviews(lineage) {
		// Without review, a deleted folder follows its last ancestors wherever they have gone since.
		readable, err := u.view.ReadableIDs([]string{id})
		if err != nil || !readable(id) || !u.sight.couldRead(lineage, revision) {
			return "", err
		}
	}
	return u.sight.pathAt(u.past, revision, u.past.at(revision)(id)), nil
}

// label names a folder in a message by its last path, as far as the caller may see it.
func (u *undoer) label(id string) (string, error) {
	path, err := u.lastPath(id)
	return labelOf(id, path), err
}

func labelOf(id, path string) string {
	switch {
	case folder.IsFileKey(id) && path == "":
		return "a file"
	case folder.IsFileKey(id):
		return "the file " + fault.Quote(path)
	case path == "":
		return "the folder " + id
	}
	return fault.Quote(path) + " (" + id + ")"
}
