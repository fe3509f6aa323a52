package directustest

import (
	"cmp"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Apply runs a plan in folderd, and returns the id of its change.
func (p *Pair) Apply(steps ...*folderv1.Step) string {
	p.T.Helper()
	return must(p.Agent.Apply(p.T.Context(), &folderv1.ApplyRequest{Steps: steps}))(p.T).GetOutcome().GetChange()
}

// Undo undoes a change in folderd, and returns the id of the undo.
func (p *Pair) Undo(change string) string {
	p.T.Helper()
	return must(p.Agent.Undo(p.T.Context(), &folderv1.UndoRequest{Change: change}))(p.T).GetOutcome().GetChange()
}

// Create is a step that makes a folder. The parent is an id or a path, or empty for the top.
func Create(id, name, parent string) *folderv1.Step {
	step := &folderv1.CreateStep{Folders: []*folderv1.NewFolder{{Id: id, Name: name, Parent: parent}}}
	return &folderv1.Step{Kind: &folderv1.Step_Create{Create: step}}
}

// Update is a step that patches a folder.
func Update(folder string, patch *folderv1.Patch) *folderv1.Step {
	step := &folderv1.UpdateStep{Folders: []*folderv1.FolderPatch{{Id: folder, Patch: patch}}}
	return &folderv1.Step{Kind: &folderv1.Step_Update{Update: step}}
}

// Rename is a step that renames a folder.
func Rename(folder, name string) *folderv1.Step { return Update(folder, &folderv1.Patch{Name: &name}) }

// Move is a step that gives a folder another parent.
func Move(folder, parent string) *folderv1.Step {
	return Update(folder, &folderv1.Patch{Parent: new(cmp.Or(parent, "/"))})
}

// Merge is a step that merges one folder into another.
func Merge(folder, into string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Merge{Merge: &folderv1.RuleStep{From: folder, To: into}}}
}

// File is a step that puts files into a folder.
func File(folder string, ids ...string) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_File{File: &folderv1.FileStep{Keys: ids, To: folder}}}
}

// Delete is a step that deletes a folder and all below it.
func Delete(folder string) *folderv1.Step {
	step := &folderv1.DeleteStep{Ids: []string{folder}, Recursive: true}
	return &folderv1.Step{Kind: &folderv1.Step_Delete{Delete: step}}
}
