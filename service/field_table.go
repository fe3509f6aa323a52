package service

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// editableFields has a row for each field that a caller can set. Patches, differences, replies,
// merges, previews, the digest behind confirm, and undo all work from it.
var editableFields = []editableField{
	fieldRules[string]{
		field:  fieldName,
		stored: func(f *store.Folder) *string { return &f.Name },
		shown:  func(m *folderv1.Folder) *string { return &m.Name },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetName(), p.Name != nil },
		valid:  func(name string) error { return checkLabel("name", name, maxName) },
	},
	fieldRules[string]{
		field:  fieldParent,
		stored: func(f *store.Folder) *string { return &f.Parent },
		shown:  func(m *folderv1.Folder) *string { return &m.Parent },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetParent(), p.Parent != nil },
	},
	fieldRules[string]{
		field:  fieldDescription,
		stored: func(f *store.Folder) *string { return &f.Description },
		shown:  func(m *folderv1.Folder) *string { return &m.Description },
		equal:  same[string],
		patch:  func(p *folderv1.Patch, _ string) (string, bool) { return p.GetDescription(), p.Description != nil },
		valid:  func(text string) error { return checkText("description", text, maxDescription) },
		merge:  func(own, other string) string { return cmp.Or(own, other) },
	},
	fieldRules[[]string]{
		field:  fieldTags,
		stored: func(f *store.Folder) *[]string { return &f.Tags },
		shown:  func(m *folderv1.Folder) *[]string { return &m.Tags },
		equal:  slices.Equal[[]string],
		patch:  patchTags,
		valid:  checkTags,
		merge:  withTags,
	},
	fieldRules[map[string]string]{
		field:  fieldMetadata,
		stored: func(f *store.Folder) *map[string]string { return &f.Metadata },
		shown:  func(m *folderv1.Folder) *map[string]string { return &m.Metadata },
		equal:  maps.Equal[map[string]string, map[string]string],
		patch: func(p *folderv1.Patch, old map[string]string) (map[string]string, bool) {
			return withMetadata(old, p.GetMetadata()), len(p.GetMetadata()) > 0
		},
		valid:       checkMetadata,
		merge:       func(own, other map[string]string) map[string]string { return withMetadata(other, own) },
		changedPart: changedKeys,
		setPart:     withMetadata,
	},
}

// fieldRules describes a field whose values have type T. No function in it modifies a value.
type fieldRules[T any] struct {
	field  fields
	stored func(*store.Folder) *T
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
	bit() fields
	differs(a, b *store.Folder) bool
	check(f *store.Folder) error
	copy(to, from *store.Folder)
	show(m *folderv1.Folder, f *store.Folder)
	applyPatch(f *store.Folder, p *folderv1.Patch) bool
	absorb(survivor, other *store.Folder)
	// copyChanged copies as much of the field as differs between before and after.
	copyChanged(to, from, before, after *store.Folder)
	print(w io.Writer, f *store.Folder)
}

func (r fieldRules[T]) bit() fields { return r.field }

func (r fieldRules[T]) differs(a, b *store.Folder) bool { return !r.equal(*r.stored(a), *r.stored(b)) }

func (r fieldRules[T]) check(f *store.Folder) error {
	if r.valid == nil {
		return nil
	}
	return r.valid(*r.stored(f))
}

func (r fieldRules[T]) copy(to, from *store.Folder) { *r.stored(to) = *r.stored(from) }

func (r fieldRules[T]) show(m *folderv1.Folder, f *store.Folder) { *r.shown(m) = *r.stored(f) }

func (r fieldRules[T]) applyPatch(f *store.Folder, p *folderv1.Patch) bool {
	value, named := r.patch(p, *r.stored(f))
	if named {
		*r.stored(f) = value
	}
	return named
}

func (r fieldRules[T]) absorb(survivor, other *store.Folder) {
	if r.merge != nil {
		*r.stored(survivor) = r.merge(*r.stored(survivor), *r.stored(other))
	}
}

func (r fieldRules[T]) copyChanged(to, from, before, after *store.Folder) {
	switch {
	case !r.differs(before, after):
	case r.changedPart == nil:
		r.copy(to, from)
	default:
		*r.stored(to) = r.setPart(*r.stored(to), r.changedPart(*r.stored(from), *r.stored(before), *r.stored(after)))
	}
}

func (r fieldRules[T]) print(w io.Writer, f *store.Folder) { fmt.Fprintf(w, " %q", any(*r.stored(f))) }

func same[T comparable](a, b T) bool { return a == b }

// emptyFolder has no value in any field.
var emptyFolder = &store.Folder{}

// placeFields say where a folder is. The other editable fields are its content.
const placeFields = fieldName | fieldParent

// differences returns the editable fields in which two folders differ.
func differences(a, b *store.Folder) (different fields) {
	for _, field := range editableFields {
		different |= fieldIf(field.differs(a, b), field.bit())
	}
	return different
}

// described returns the fields of content in which a folder has a value.
func described(f *store.Folder) fields { return differences(f, emptyFolder) &^ placeFields }

// copyFields sets some editable fields in one folder to their values in another.
func copyFields(to, from *store.Folder, which fields) {
	for _, field := range editableFields {
		if which.intersects(field.bit()) {
			field.copy(to, from)
		}
	}
}

// copyChanged copies the fields, and the metadata keys, in which before and after differ.
func copyChanged(to, from, before, after *store.Folder) {
	for _, field := range editableFields {
		field.copyChanged(to, from, before, after)
	}
}

// changedValues returns a folder that has only f's values of what differs between before and after.
func changedValues(f, before, after *store.Folder) *store.Folder {
	values := &store.Folder{}
	copyChanged(values, f, before, after)
	return values
}

// applyPatch patches a draft, and returns the fields that the patch names. Its parent must be an id.
func applyPatch(f *store.Folder, p *folderv1.Patch) (named fields) {
	for _, field := range editableFields {
		named |= fieldIf(field.applyPatch(f, p), field.bit())
	}
	return named
}

func patchTags(p *folderv1.Patch, tags []string) ([]string, bool) {
	if p.GetTags() != nil {
		tags = p.GetTags().GetValues()
	}
	tags = filtered(tags, func(tag string) bool { return !slices.Contains(p.GetRemoveTags(), tag) })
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

// withMetadata returns metadata with some keys set. An empty value removes its key.
func withMetadata(metadata, changes map[string]string) map[string]string {
	if len(changes) == 0 {
		return metadata
	}
	result := map[string]string{}
	maps.Copy(result, metadata)
	maps.Copy(result, changes)
	maps.DeleteFunc(result, func(_, value string) bool { return value == "" })
	return result
}

func changedKeys(metadata, a, b map[string]string) map[string]string {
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
