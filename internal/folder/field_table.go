package folder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// editableFields has a row for each field that a caller can set. Patches, differences, replies,
// merges, previews, the digest behind confirm, and undo all work from it.
var editableFields = []editableField{
	fieldRules[string]{
		field:  FieldName,
		stored: func(f *Folder) *string { return &f.Name },
		shown:  func(m *folderv1.Folder) *string { return &m.Name },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetName(), p.Name != nil },
		valid:  func(name string) error { return CheckLabel("name", name, MaxName) },
	},
	fieldRules[string]{
		field:  FieldParent,
		stored: func(f *Folder) *string { return &f.Parent },
		shown:  func(m *folderv1.Folder) *string { return &m.Parent },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetParent(), p.Parent != nil },
	},
	fieldRules[string]{
		field:  FieldDescription,
		stored: func(f *Folder) *string { return &f.Description },
		shown:  func(m *folderv1.Folder) *string { return &m.Description },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetDescription(), p.Description != nil },
		valid:  func(text string) error { return checkText("description", text, maxDescription) },
		merge:  func(own, other string) string { return cmp.Or(own, other) },
	},
	fieldRules[[]string]{
		field:  FieldTags,
		stored: func(f *Folder) *[]string { return &f.Tags },
		shown:  func(m *folderv1.Folder) *[]string { return &m.Tags },
		equal:  slices.Equal[[]string],
		patch:  patchTags,
		valid:  checkTags,
		merge:  withTags,
	},
	fieldRules[map[string]string]{
		field:  FieldMetadata,
		stored: func(f *Folder) *map[string]string { return &f.Metadata },
		shown:  func(m *folderv1.Folder) *map[string]string { return &m.Metadata },
		equal:  maps.Equal[map[string]string, map[string]string],
		patch: func(p *folderv1.Patch, old map[string]string) (map[string]string, bool) {
			return WithMetadata(old, p.GetMetadata()), len(p.GetMetadata()) > 0
		},
		valid:       checkMetadata,
		merge:       func(own, other map[string]string) map[string]string { return WithMetadata(other, own) },
		changedPart: ChangedKeys,
		setPart:     WithMetadata,
	},
}

// fieldRules describes a field whose values have type T. No function in it modifies a value.
type fieldRules[T any] struct {
	field  Fields
	stored func(*Folder) *T
	shown  func(*folderv1.Folder) *T
	equal  func(a, b T) bool
	// patch returns the value that a patch leaves, and whether the patch names the field.
	patch func(p *folderv1.Patch, old T) (T, bool)
	// valid, if set, refuses a value that the field may not hold.
	valid func(T) error
	// merge, if set, returns what a survivor has once another folder is merged into it.
	merge func(own, other T) T
	// changedPart and setPart are set for a field whose parts change separately. changedPart returns
	// what value has in the parts where a and b differ, and setPart puts such a result into a value.
	changedPart func(value, a, b T) T
	setPart     func(value, part T) T
}

// An editableField is a fieldRules of any type. Its methods write only to their first folder.
type editableField interface {
	bit() Fields
	differs(a, b *Folder) bool
	check(f *Folder) error
	copy(to, from *Folder)
	show(m *folderv1.Folder, f *Folder)
	applyPatch(f *Folder, p *folderv1.Patch) bool
	absorb(survivor, other *Folder)
	// copyChanged copies as much of the field as differs between before and after.
	copyChanged(to, from, before, after *Folder)
}

func (r fieldRules[T]) bit() Fields { return r.field }

func (r fieldRules[T]) differs(a, b *Folder) bool { return !r.equal(*r.stored(a), *r.stored(b)) }

func (r fieldRules[T]) check(f *Folder) error {
	if r.valid == nil {
		return nil
	}
	return r.valid(*r.stored(f))
}

func (r fieldRules[T]) copy(to, from *Folder) { *r.stored(to) = *r.stored(from) }

func (r fieldRules[T]) show(m *folderv1.Folder, f *Folder) { *r.shown(m) = *r.stored(f) }

func (r fieldRules[T]) applyPatch(f *Folder, p *folderv1.Patch) bool {
	value, named := r.patch(p, *r.stored(f))
	if named {
		*r.stored(f) = value
	}
	return named
}

func (r fieldRules[T]) absorb(survivor, other *Folder) {
	if r.merge != nil {
		*r.stored(survivor) = r.merge(*r.stored(survivor), *r.stored(other))
	}
}

func (r fieldRules[T]) copyChanged(to, from, before, after *Folder) {
	switch {
	case !r.differs(before, after):
	case r.changedPart == nil:
		r.copy(to, from)
	default:
		*r.stored(to) = r.setPart(*r.stored(to), r.changedPart(*r.stored(from), *r.stored(before), *r.stored(after)))
	}
}

func same[T comparable](a, b T) bool { return a == b }

// Empty has no value in any field.
var Empty = &Folder{}

// PlaceFields say where a folder is. The other editable fields are its content.
const PlaceFields = FieldName | FieldParent

// Differences returns the editable fields in which two folders differ.
func Differences(a, b *Folder) (different Fields) {
	for _, field := range editableFields {
		different |= FieldIf(field.differs(a, b), field.bit())
	}
	return different
}

// ContentFields returns the fields of content in which a folder has a value.
func ContentFields(f *Folder) Fields { return Differences(f, Empty) &^ PlaceFields }

// CopyFields sets some editable fields in one folder to their values in another.
func CopyFields(to, from *Folder, which Fields) {
	for _, field := range editableFields {
		if which.Intersects(field.bit()) {
			field.copy(to, from)
		}
	}
}

// CopyChanged copies the fields, and the metadata keys, in which before and after differ.
func CopyChanged(to, from, before, after *Folder) {
	for _, field := range editableFields {
		field.copyChanged(to, from, before, after)
	}
}

// ChangedValues returns a folder that has only f's values of what differs between before and after.
func ChangedValues(f, before, after *Folder) *Folder {
	values := &Folder{}
	CopyChanged(values, f, before, after)
	return values
}

// ApplyPatch patches a clone, and returns the fields that the patch names. Its parent must be an id.
func ApplyPatch(f *Folder, p *folderv1.Patch) (named Fields) {
	for _, field := range editableFields {
		named |= FieldIf(field.applyPatch(f, p), field.bit())
	}
	return named
}

func patchTags(p *folderv1.Patch, tags []string) ([]string, bool) {
	if p.GetTags() != nil {
		tags = p.GetTags().GetValues()
	}
	tags = withoutTags(tags, p.GetRemoveTags())
	return withTags(tags, p.GetAddTags()), p.GetTags() != nil || len(p.GetAddTags())+len(p.GetRemoveTags()) > 0
}

// withTags returns tags, followed by those of more that it lacks.
func withTags(tags, more []string) []string {
	for _, tag := range more {
		if !slices.Contains(tags, tag) {
			tags = append(slices.Clip(tags), tag)
		}
	}
	return tags
}

// WithMetadata returns metadata with some keys set. An empty value removes its key.
func WithMetadata(metadata, changes map[string]string) map[string]string {
	if len(changes) == 0 {
		return metadata
	}
	result := map[string]string{}
	maps.Copy(result, metadata)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_, value string) bool { return value == "" })
	return result
}

// ChangedKeys returns what metadata has under each key in which a and b differ.
func ChangedKeys(metadata, a, b map[string]string) map[string]string {
	changed := map[string]string{}
	for _, side := range []map[string]string{a, b} {
		for key := range side {
			if a[key] != b[key] {
				changed[key] = metadata[key]
			}
		}
	}
	return changed
}

// Absorb gives a survivor what it takes from a folder that is merged into it.
func Absorb(survivor, other *Folder) {
	for _, field := range editableFields {
		field.absorb(survivor, other)
	}
}

// Lost returns the content of a merged folder that its survivor does not have.
func Lost(merged, survivor *Folder) *Folder {
	lost := &Folder{}
	if merged.Description != survivor.Description {
		lost.Description = merged.Description
	}
	lost.Tags = withoutTags(merged.Tags, survivor.Tags)
	for key, value := range merged.Metadata {
		if survivor.Metadata[key] != value {
			lost.Metadata = WithMetadata(lost.Metadata, map[string]string{key: value})
		}
	}
	return lost
}

// ReplayTags adds and removes in tags what differs between before and after. It reports false if one of
// those tags has been added or removed already, or if before and after differ only in their order.
func ReplayTags(tags, before, after []string) (result []string, ok bool) {
	added, removed := withoutTags(after, before), withoutTags(before, after)
	if added == nil && removed == nil {
		return tags, false
	}
	ok = len(withoutTags(added, tags)) == len(added) && withoutTags(removed, tags) == nil
	return withTags(withoutTags(tags, removed), added), ok
}

func withoutTags(tags, unwanted []string) []string {
	return lists.Filter(tags, func(tag string) bool { return !slices.Contains(unwanted, tag) })
}
