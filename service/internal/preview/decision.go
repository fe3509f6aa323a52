package preview

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
)

// CoveredBy reports whether rights are enough to decide the list: read and review at every place that it
// names, and no hidden field among those that it sets or drops.
func (l *List) CoveredBy(r *access.Rights) bool {
	showsHidden := func(e *Entry) bool {
		var shown folder.Fields
		for _, values := range []*folder.Folder{e.Old, e.New, e.Dropped} {
			shown |= folder.ContentFields(cmp.Or(values, folder.Empty))
		}
		return shown.Intersects(r.Hidden)
	}
	if r.Hidden != 0 && slices.ContainsFunc(l.Effects, showsHidden) {
		return false
	}
	if r.Top.Has(access.SeesPast) {
		return true
	}
	if len(l.Effects) == 0 { // An id that loses its forward has no place, so only the top covers it.
		return false
	}
	before := func(id string) bool { return r.Along(LineageIn(l.Before, id)).Has(access.SeesPast) }
	after := func(id string) bool { return r.Along(LineageIn(l.After, id)).Has(access.SeesPast) }
	for _, e := range l.Effects {
		covered := !e.hasOldPlace() || before(e.ID)
		switch _, survives := l.After[e.MergedInto]; {
		case e.Kind == folderv1.EffectKind_EFFECT_KIND_CREATED:
			covered = after(e.ID)
		case e.Kind == folderv1.EffectKind_EFFECT_KIND_MOVED || e.File != nil:
			// A grant on the folder itself travels with it, and gives no say over where it may go.
			covered = covered && after(l.After[e.ID].Parent)
		case survives:
			covered = covered && after(e.MergedInto)
		}
		covered = covered && (e.StoodFor == "" || before(e.StoodFor))
		if !covered || slices.ContainsFunc(e.Sources, func(id string) bool { return !before(id) }) {
			return false
		}
	}
	return true
}

// IsEmpty reports whether the list stands for no change. An id that only loses its forward has a note, but no entry.
func (l *List) IsEmpty() bool {
	return len(l.Effects) == 0 && l.Counts[folderv1.EffectKind_EFFECT_KIND_UNSPECIFIED] == 0
}

// ShiftsAccess reports whether any effect changes anyone's access.
func (l *List) ShiftsAccess() bool {
	return slices.ContainsFunc(l.Effects, func(e *Entry) bool { return e.Access != nil })
}

// Seal returns the value that stands for a decision on the list: which effects it has, whose access they
// shift, what those shifts expose, which merged ids they take along, and what its merges drop. What the effects
// are is for the caller to put into the salt.
func (l *List) Seal(salt string) string {
	digest := sha256.New()
	digest.Write([]byte(salt))
	var text []byte
	for _, e := range l.Effects {
		if !e.Generated {
			text = append(text, e.ID...)
		}
		if e.Access != nil {
			text = fmt.Append(text, e.Access, e.fileCountExposed(), e.Exposed, e.ExposedFiles)
		}
		if e.MergedIDs != nil {
			text = fmt.Append(text, e.MergedIDs)
		}
		text = append(text, e.droppedText()...)
		digest.Write(append(text, '\n'))
		text = text[:0]
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

func (e *Entry) fileCountExposed() int64 {
	if e.grantsAnything() {
		return e.Files
	}
	return 0
}

func (e *Entry) droppedText() string {
	if e.Dropped == nil {
		return ""
	}
	return fmt.Sprintf("%q %q %q", e.Dropped.Description, e.Dropped.Tags, e.Dropped.Metadata)
}

// ShrunkFrom reports whether a seal stands for the list's effects as an earlier list had them, and none of
// them has come to shift, expose or drop more. The earlier list may have further effects.
func (l *List) ShrunkFrom(earlier *List, seal, salt string) bool {
	byID := make(map[string]*Entry, len(earlier.Effects))
	for _, e := range earlier.Effects {
		byID[e.ID] = e
	}
	shown := &List{}
	for _, e := range l.Effects {
		if byID[e.ID] == nil || !e.isWithin(byID[e.ID]) {
			return false
		}
		shown.Effects = append(shown.Effects, byID[e.ID])
	}
	return shown.Seal(salt) == seal
}

func (e *Entry) isWithin(shown *Entry) bool {
	for _, shift := range e.Access {
		covers := func(s Shift) bool {
			s.Gained &= shift.Gained
			s.Lost &= shift.Lost
			return s == shift
		}
		if !slices.ContainsFunc(shown.Access, covers) {
			return false
		}
	}
	return isSubset(e.Exposed, shown.Exposed) &&
		isSubset(e.ExposedFiles, shown.ExposedFiles) &&
		isSubset(e.MergedIDs, shown.MergedIDs) &&
		e.fileCountExposed() <= shown.fileCountExposed() &&
		(e.Dropped == nil || e.droppedText() == shown.droppedText())
}

// isSubset reports whether a sorted list has all of some items.
func isSubset[T cmp.Ordered](items, sorted []T) bool {
	for _, item := range items {
		if _, found := slices.BinarySearch(sorted, item); !found {
			return false
		}
	}
	return true
}
