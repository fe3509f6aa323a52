package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A kind is how the pages show one kind of effect. Each has a word and a sign, so none depends on colour.
type kind struct{ Class, Sign, Word string }

var (
	deleted = kind{"deleted", "−", "deleted"}
	merged  = kind{"merged", "»", "merged"}
	moved   = kind{"moved", "→", "moved"}
	renamed = kind{"renamed", "Aa", "renamed"}
	edited  = kind{"edited", "✎", "edited"}
	created = kind{"created", "+", "new"}
	filed   = kind{"filed", "↳", "filed"}
	// forwarded is for a folder that is gone, and whose id comes to lead to another.
	forwarded = kind{"forwarded", "↪", "redirected"}
	// restored stands for created in an undo.
	restored = kind{"created", "+", "restored"}

	kinds = map[folderv1.EffectKind]kind{
		folderv1.EffectKind_EFFECT_KIND_DELETED:   deleted,
		folderv1.EffectKind_EFFECT_KIND_MERGED:    merged,
		folderv1.EffectKind_EFFECT_KIND_MOVED:     moved,
		folderv1.EffectKind_EFFECT_KIND_RENAMED:   renamed,
		folderv1.EffectKind_EFFECT_KIND_EDITED:    edited,
		folderv1.EffectKind_EFFECT_KIND_CREATED:   created,
		folderv1.EffectKind_EFFECT_KIND_FORWARDED: forwarded,
		folderv1.EffectKind_EFFECT_KIND_FILED:     filed,
	}
)

// verb says what was done to a folder.
func (k kind) verb() string {
	if k == created {
		return "made"
	}
	return k.Word
}

// kindOf returns how to show an effect of a write of some kind.
func kindOf(effect folderv1.EffectKind, write folderv1.ChangeKind) kind {
	if kinds[effect] == created && write == folderv1.ChangeKind_CHANGE_KIND_UNDO {
		return restored
	}
	return kinds[effect]
}

// A tally is how many effects are of one kind.
type tally struct {
	Kind  kind
	Count int64
}

// talliesOf lists the counts that are not 0, deletes first. Counts do not tell renames from other edits.
func talliesOf(c *folderv1.Counts, write folderv1.ChangeKind) []tally {
	updated := kind{edited.Class, edited.Sign, "renamed or edited"}
	return slices.DeleteFunc([]tally{
		{deleted, wire.DeletedOutright(c)},
		{merged, c.GetMerged()},
		{moved, c.GetMoved()},
		{updated, c.GetUpdated()},
		{kindOf(folderv1.EffectKind_EFFECT_KIND_CREATED, write), c.GetCreated()},
		{filed, c.GetFiled()},
	}, func(t tally) bool { return t.Count == 0 })
}

// An effect is what happens to one folder, beside its kind and place.
type effect struct {
	*folderv1.Effect
	// From is the path of a moved folder's old parent, and Into that of a merged folder's survivor.
	From, Into string
	OldName    string
	// Leaves says that it moves to a place that the visitor may not see.
	Leaves bool
	// Lost is what a merge drops.
	Edits, Lost []edit
	Shifts      []shift
	// Why is empty where the heading above the effect says it all.
	Why string
}

// An edit is a change to a description, to the tags or to one key of the metadata.
type edit struct {
	Field, Key     string
	Removed, Added []string
}

func effectOf(e *folderv1.Effect) *effect {
	shown := &effect{
		Effect: e,
		Edits:  editsOf(e.GetOldValues(), e.GetNewValues()),
		Lost:   editsOf(e.GetDroppedValues(), nil),
	}
	if e.GetCause() > folderv1.LeftOutCause_LEFT_OUT_CAUSE_DEPENDENT {
		shown.Why = e.GetWhy()
	}
	switch before, after := e.GetBefore(), e.GetAfter(); {
	case kinds[e.GetKind()] == merged:
		shown.Into = cmp.Or(e.GetMergedIntoPath(), outOfSight)
	case before == outOfSight:
		shown.From = outOfSight
	case after == outOfSight:
		shown.Leaves = true
	case before != "" && after != "":
		oldParent, oldName := splitLast(before)
		if _, name := splitLast(after); name != oldName {
			shown.OldName = oldName
		}
		if kinds[e.GetKind()] == moved || e.GetFile() != nil {
			shown.From = oldParent
		}
	}
	return shown
}

func editsOf(before, after *folderv1.Folder) (edits []edit) {
	textEdit := func(field, key, was, is string) {
		if was != is {
			edits = append(edits, edit{field, key, without([]string{was}, ""), without([]string{is}, "")})
		}
	}
	textEdit("description", "", before.GetDescription(), after.GetDescription())
	if was, is := before.GetTags(), after.GetTags(); !slices.Equal(was, is) {
		tags := edit{Field: "tags", Removed: without(was, is...), Added: without(is, was...)}
		if len(tags.Removed)+len(tags.Added) == 0 {
			textEdit("order of tags", "", strings.Join(was, ", "), strings.Join(is, ", "))
		} else {
			edits = append(edits, tags)
		}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before.GetMetadata())), maps.Keys(after.GetMetadata()))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		textEdit("metadata", key, before.GetMetadata()[key], after.GetMetadata()[key])
	}
	return edits
}

func without(values []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return slices.Contains(unwanted, value) })
}
