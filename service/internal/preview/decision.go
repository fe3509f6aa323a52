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
	before := func(id string) bool { return r.Along(LineageIn(l.Before, id)).Has(access.SeesPast) }
	after := func(id string) bool { return r.Along(LineageIn(l.After, id)).Has(access.SeesPast) }
	for _, e := range l.Effects {
		covered := !e.hasOldPlace() || before(e.ID)
		switch _, survives := l.After[e.MergedInto]; {
		case e.Kind == folderv1.EffectKind_EFFECT_KIND_CREATED:
			covered = after(e.ID)
		case e.Kind == folderv1.EffectKind_EFFECT_KIND_MOVED:
			// A grant on the folder itself travels with it, and gives no say over where it may go.
			covered = covered && after(l.After[e.ID].Parent)
		case survives:
			covered = covered && after(e.MergedInto)
		}
		if !covered || slices.ContainsFunc(e.Sources, func(id string) bool { return !before(id) }) {
			return false
		}
	}
	return true
}

// ShiftsAccess reports whether any effect changes anyone's access.
func (l *List) ShiftsAccess() bool {
	return slices.ContainsFunc(l.Effects, func(e *Entry) bool { return e.Access != nil })
}

// Seal returns the value that stands for a decision on the list: which effects it has, whose access they
// shift, and what those shifts expose. What the effects are is for the caller to put into the salt.
func (l *List) Seal(salt string) string {
	digest := sha256.New()
	text := []byte(salt)
	for _, e := range l.Effects {
		if !e.Generated {
			text = append(text, e.ID...)
		}
		if e.Access != nil {
			text = fmt.Append(text, e.Access, e.exposedFiles())
		}
		digest.Write(append(text, '\n'))
		text = text[:0]
	}
	for _, node := range l.Exposed {
		text = append(text, node...)
	}
	digest.Write(text)
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

func (e *Entry) exposedFiles() int64 {
	if e.grantsAnything() {
		return e.Files
	}
	return 0
}

// Within reports whether the list has the effects of another, and shifts and exposes no more than that one.
func (l *List) Within(other *List) bool {
	isWithin := func(e, shown *Entry) bool {
		isNew := func(shift Shift) bool {
			return !slices.ContainsFunc(shown.Access, func(s Shift) bool {
				return s.Subject == shift.Subject && s.Gained.Has(shift.Gained) && s.Lost.Has(shift.Lost)
			})
		}
		return e.ID == shown.ID && e.exposedFiles() <= shown.exposedFiles() && !slices.ContainsFunc(e.Access, isNew)
	}
	return slices.EqualFunc(l.Effects, other.Effects, isWithin) && !slices.ContainsFunc(l.Exposed, func(node folder.Node) bool {
		_, shown := slices.BinarySearch(other.Exposed, node)
		return !shown
	})
}
