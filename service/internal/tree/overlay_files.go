package tree

import (
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/store"
)

// PutFile makes a loaded file wanted in another folder. The caller sees to the holds.
func (o *Overlay) PutFile(key, wanted string) {
	f := new(*o.base.File(key))
	f.Wanted = wanted
	if lower, isOverlay := o.base.(*Overlay); !isOverlay || lower.files[key] == nil {
		f.Version++
	}
	o.files[key] = f
	o.filesInto[wanted] = append(o.filesInto[wanted], f)
}

// LoadFiles implements Reader.
func (o *Overlay) LoadFiles(keys ...string) error {
	return o.base.LoadFiles(lists.Filter(keys, func(key string) bool { return o.files[key] == nil })...)
}

// File implements Reader.
func (o *Overlay) File(key string) *store.File {
	if f := o.files[key]; f != nil {
		return f
	}
	return o.base.File(key)
}

// EachFile implements Reader.
func (o *Overlay) EachFile(wanted []string, visit func(*store.File) bool) error {
	for _, id := range wanted {
		for _, f := range o.filesInto[id] {
			if o.files[f.Key] == f {
				visit(f)
			}
		}
	}
	return o.base.EachFile(wanted, func(f *store.File) bool { return o.files[f.Key] == nil && visit(f) })
}
