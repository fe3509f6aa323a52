package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// outlineRows is how many rows a page of effects has, most of them folded away.
	outlineRows = 300
	// openRows is about how many rows of one kind show at first.
	openRows = 8
	// openDeletes takes the place of openRows for deletes, of which more show.
	openDeletes = 25
)

// An outline is a list of effects as trees, one for each kind. A proposal, a change and an undo all show one.
type outline struct {
	*folderv1.Preview
	// Cause is set, as in "later_work", if these effects are left out.
	Cause    string
	Sections []*section
	// Count is how many effects the sections have. Changed and CarriedFiles leave out the files that are filed.
	Count, Changed, Deletes, CarriedFiles int64
	Shifts                                []shift
	// MoreShifts leads to the UnlistedShifts that follow.
	MoreShifts     string
	UnlistedShifts int64
}

type section struct {
	tally
	Anchor, Summary string
	// Example shows what a rule does to one of many folders, since their own rows may all be folded away.
	Example *effect
	Rows    *rowList
	// Rooted says that Rows is the one row of the place that all its effects share.
	Rooted bool
}

// A rowList is the rows inside one branch.
type rowList struct {
	// Folded are on the page too, behind a line that says how many effects remain.
	Shown, Folded []*row
	Remaining     int64
	// More leads to the Unlisted effects that come after all of those.
	More     string
	Unlisted int64
}

// A row is one folder that changes, or a place with changes below it, or both.
type row struct {
	Kind kind
	// Names lead to it from the row above.
	Names []string
	// Effect is nil if the folder itself does not change.
	Effect *effect
	// The rest is set if there are changes below it.
	Summary string
	Origins []*folderv1.Origin
	Inside  *rowList
	Open    bool

	// Tick is the entry of leave_out that stands for it, or empty if it has no box.
	Tick string
	// Shifting is how many of its effects change anyone's access.
	Shifting int64
	count    int64
}

// effectQuery asks for the part of an outline that the page's address names.
func (v *visit) effectQuery(rows int) *folderv1.EffectQuery {
	query := &folderv1.EffectQuery{
		Outline:      true,
		Limit:        uint32(rows),
		PageToken:    v.query.Get("page"),
		AccessOffset: v.accessOffset(),
	}
	if user := v.query.Get("user"); user != "" {
		query.Subject = &folderv1.Subject{Kind: &folderv1.Subject_User{User: user}}
	} else if role := v.query.Get("role"); role != "" {
		query.Subject = &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: role}}
	}
	return query
}

// accessOffset returns how many access groups the page's address skips.
func (v *visit) accessOffset() uint32 {
	offset, _ := strconv.ParseUint(v.query.Get("access"), 10, 32) // Anything else skips none.
	return uint32(offset)
}

// subject returns the name of the user or role to whose access shifts the page is narrowed, if there is one.
func (v *visit) subject() string { return cmp.Or(v.nameOf(v.query.Get("user")), v.query.Get("role")) }

// wantsPart reports whether the address names only a part of the effects.
func (v *visit) wantsPart() bool {
	return v.query.Get("page") != "" || v.subject() != "" || v.accessOffset() > 0
}

type partPage struct {
	Outline    *outline
	Subject    string
	OnlyAccess bool
	// Whole leads to the page that it is a part of.
	Whole string
}

// part returns the page for a part of the effects. Nothing can be decided on a part alone.
func (v *visit) part(tab, title string, o *outline) page {
	body := partPage{Outline: o, Subject: v.subject(), OnlyAccess: v.accessOffset() > 0, Whole: v.linkToWhole()}
	return page{Template: "part", Tab: tab, Title: title, Body: body}
}

// linkToWhole is like link, but starts from the whole page even if this page shows only a part of it.
func (v *visit) linkToWhole(pairs ...string) string {
	return v.link(append([]string{"page", "", "cause", "", "user", "", "role", "", "access", ""}, pairs...)...)
}

// A rowBuilder arranges the effects of one write, in about so many rows.
type rowBuilder struct {
	visit *visit
	write folderv1.ChangeKind
	rows  int
	cause string
	// ticks gives each row a box, with which a reviewer leaves it out.
	ticks bool
}

func (b rowBuilder) outline(preview *folderv1.Preview) *outline {
	v := b.visit
	counts := preview.GetCounts()
	o := &outline{Preview: cmp.Or(preview, &folderv1.Preview{}), Cause: b.cause}
	o.Deletes = wire.DeletedOutright(counts)
	o.Changed = wire.Total(counts) - counts.GetFiled()
	o.CarriedFiles = preview.GetFiles() - counts.GetFiled()
	for _, branch := range preview.GetBranches() {
		o.Sections = append(o.Sections, b.section(branch))
		o.Count += branch.GetCount()
	}
	groups := preview.GetAccessGroups()
	for _, group := range groups[:min(len(groups), b.rows)] {
		who := group.GetSubject()
		s := v.shift(group)
		s.Group = group
		s.Link = v.linkToWhole("user", who.GetUser(), "role", who.GetRole())
		o.Shifts = append(o.Shifts, s)
	}
	// Gains come first, since they may expose something.
	slices.SortStableFunc(o.Shifts, func(a, b shift) int { return min(len(b.Gained), 1) - min(len(a.Gained), 1) })
	listed := int64(v.accessOffset()) + int64(len(o.Shifts))
	o.UnlistedShifts = preview.GetAccessGroupCount() - listed
	if o.UnlistedShifts > 0 {
		o.MoreShifts = v.linkToWhole("access", strconv.FormatInt(listed, 10))
	}
	return o
}

func (b rowBuilder) section(branch *folderv1.Branch) *section {
	root := b.row(branch, 0)
	s := &section{tally: tally{root.Kind, branch.GetCount()}, Anchor: b.cause + root.Kind.Class}
	s.Summary = summarise(branch, root.Kind)
	s.Rows = &rowList{Shown: []*row{root}}
	root.Open = true
	s.Rooted = len(root.Names) > 0
	if !s.Rooted {
		s.Rows = root.Inside
	} else if root.Effect == nil {
		root.Summary = "" // The section's heading says the same.
	}
	if root.Inside == nil {
		return s
	}
	room := openRows
	if s.Kind == deleted {
		room = openDeletes
	}
	if !b.visit.wantsPart() {
		root.Inside.foldAfter(room)
	}
	openSmallest(root.Inside.Shown, room-len(root.Inside.Shown))
	e := branch.GetExample()
	if s.Count > openRows && folderpath.Is(e.GetBefore()) && folderpath.Is(e.GetAfter()) {
		s.Example = effectOf(e)
	}
	return s
}

// row returns the row of a branch that lies inside one whose path has so many names.
func (b rowBuilder) row(branch *folderv1.Branch, depth int) *row {
	names := namesOf(branch.GetPath())
	// Same-named folders at the very path of the row above still show their name.
	start := max(0, min(depth, len(names)-1))
	r := &row{Kind: kindOf(branch.GetKind(), b.write), Names: shortened(names[start:]), count: branch.GetCount()}
	r.Shifting = branch.GetShiftingAccess()
	if b.ticks && len(names) > 0 {
		r.Tick = folderpath.AsPattern(branch.GetPath())
		// An id tells it from a sibling of the same name. A folder that is gone has no place but its survivor's.
		if id := branch.GetEffect().GetId(); id != "" && r.Kind != forwarded {
			r.Tick = id
		}
	}
	below := branch.GetCount()
	if e := branch.GetEffect(); e != nil {
		r.Effect = effectOf(e)
		below--
		if b.visit.subject() != "" { // Elsewhere the groups sum the shifts up.
			for _, a := range e.GetAccess() {
				r.Effect.Shifts = append(r.Effect.Shifts, b.visit.shift(a))
			}
		}
	}
	if below == 0 {
		return r
	}
	r.Inside = &rowList{Unlisted: branch.GetUnlisted()}
	if r.Effect == nil {
		r.Summary = summarise(branch, r.Kind)
		r.Origins = branch.GetOrigins()
	} else {
		r.Summary = "and " + phrase.Number(below) + " " + r.Kind.Word + " inside it"
	}
	for _, inner := range branch.GetBranches() {
		r.Inside.Shown = append(r.Inside.Shown, b.row(inner, len(names)))
	}
	if token := branch.GetNextPageToken(); token != "" {
		r.Inside.More = b.visit.link("page", token, "cause", b.cause)
	}
	return r
}

// foldAfter folds away all but the first rows, unless that would save only a line or two.
func (l *rowList) foldAfter(rows int) {
	if len(l.Shown) <= rows+2 {
		return
	}
	l.Folded = l.Shown[rows:]
	l.Shown = l.Shown[:rows]
	l.Remaining = l.Unlisted
	for _, r := range l.Folded {
		l.Remaining += r.count
	}
}

// openSmallest opens rows while there is room. The smallest go first, as the likeliest to be exceptions.
func openSmallest(rows []*row, room int) {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(a.count, b.count) })
	var inner []*row
	for _, r := range rows {
		if r.Inside != nil && r.Inside.Unlisted == 0 && len(r.Inside.Shown) <= room {
			r.Open = true
			room -= len(r.Inside.Shown)
			inner = append(inner, r.Inside.Shown...)
			r.Origins = nil // The rows inside say where they come from.
		}
	}
	if inner != nil {
		openSmallest(inner, room)
	}
}

// summarise words a branch, as in "1,200 moved into 72 new folders".
func summarise(b *folderv1.Branch, k kind) string {
	n := b.GetCount()
	parts := []string{phrase.Number(n) + " " + k.Word}
	some := func(m int64, what string) {
		switch {
		case n == 1 || m == 0: // The row itself shows it.
		case m == n:
			parts = append(parts, "all "+what)
		default:
			parts = append(parts, phrase.Number(m)+" of them "+what)
		}
	}
	if k == filed {
		parts[0] = phrase.Count(n, "file") + " filed"
	}
	if (k == moved || k == filed) && b.GetParents() > 1 {
		parts[0] += " into " + destinations(b.GetParents(), b.GetNewParents())
	}
	some(b.GetRenamed(), "renamed")
	fields := enum.Words(b.GetFields())
	if k == created || k == restored {
		some(b.GetEdited(), "with "+joinWords(fields, "or"))
	} else {
		some(b.GetEdited(), "with changed "+joinWords(fields, "or"))
	}
	some(b.GetSameNamed(), "beside a folder of the same name")
	if n > 1 && b.GetCarried() > 0 {
		parts = append(parts, "taking "+phrase.Number(b.GetCarried())+" more along")
	}
	if n > 1 && b.GetFiles() > 0 && k != filed {
		parts = append(parts, "with "+phrase.Count(b.GetFiles(), "file"))
	}
	return strings.Join(parts, ", ")
}

func destinations(all, fresh int64) string {
	switch fresh {
	case 0:
		return phrase.Count(all, "folder")
	case all:
		return phrase.Count(all, "new folder")
	}
	return phrase.Count(all, "folder") + " (" + phrase.Number(fresh) + " new)"
}
