package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// outlineRows is how many rows a page of effects has, most of them folded away.
	outlineRows = 300
	// openRows is about how many rows of one kind show at first. Deletes get more.
	openRows, openDeletes = 8, 25
	// maxAccessGroups is how many groups of access shifts the service lists.
	maxAccessGroups = 100
)

// An outline is a list of effects as trees, one for each kind. A proposal, a change and an undo all show one.
type outline struct {
	// Anchor sets the ids of its sections apart from those of another outline on the page.
	Anchor             string
	Sections           []*section
	Carried, SameNamed int64
	Deletes            int64
	Access             []shift
	// MoreAccess says that Access may be incomplete.
	MoreAccess bool
}

type section struct {
	tally
	Summary string
	Example *example
	Rows    *rowList
	// Rooted says that Rows is the one row of the place that all its effects share.
	Rooted bool
}

// An example shows what a rule does to one of many folders, since their own rows may all be folded away.
type example struct {
	Before, After string
	Effect        *effect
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

	count int64
}

// effectQuery asks for the part of an outline that the page's address names.
func (v *visit) effectQuery(rows int) *folderv1.EffectQuery {
	query := &folderv1.EffectQuery{Outline: true, Limit: uint32(rows), PageToken: v.query.Get("page")}
	switch who := v.subject(); who.Kind {
	case "user":
		query.Subject = &folderv1.Subject{Kind: &folderv1.Subject_User{User: who.Name}}
	case "role":
		query.Subject = &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: who.Name}}
	}
	return query
}

// subject returns the user or role to whose access shifts the page is narrowed, if there is one.
func (v *visit) subject() subject {
	for _, kind := range []string{"user", "role"} {
		if name := v.query.Get(kind); name != "" {
			return subject{kind, name}
		}
	}
	return subject{}
}

// wantsPart reports whether the address names only a part of the effects.
func (v *visit) wantsPart() bool { return v.query.Get("page") != "" || v.subject().Name != "" }

type partPage struct {
	Outline *outline
	Subject subject
	// Whole leads to the page that it is a part of.
	Whole string
}

// part returns the page for a part of the effects. It has no form, so nothing is decided on a part alone.
func (v *visit) part(tab, title string, preview *folderv1.Preview, write folderv1.ChangeKind) page {
	return page{Template: "part", Tab: tab, Title: title, Body: partPage{
		Outline: v.outline(preview, write, v.query.Get("list")), Subject: v.subject(), Whole: v.link("page", "", "list", "", "user", "", "role", ""),
	}}
}

// outline arranges the effects of a write. list tells it from the others in a reply that has several.
func (v *visit) outline(preview *folderv1.Preview, write folderv1.ChangeKind, list string) *outline {
	o := &outline{
		Anchor: list, Carried: preview.GetCarried(), SameNamed: preview.GetSameNamed(),
		Deletes:    preview.GetCounts().GetDeleted() - preview.GetCounts().GetMerged(),
		MoreAccess: len(preview.GetAccessGroups()) >= maxAccessGroups,
	}
	for _, group := range preview.GetAccessGroups() {
		s := shiftOf(group.GetSubject(), group.GetGained(), group.GetLost())
		s.Count, s.Link = group.GetCount(), v.link(s.Subject.Kind, s.Subject.Name, "list", list)
		o.Access = append(o.Access, s)
	}
	// Gains come first, since they may expose something.
	slices.SortStableFunc(o.Access, func(a, b shift) int { return cmp.Compare(min(len(b.Gained), 1), min(len(a.Gained), 1)) })
	builder := rowBuilder{visit: v, write: write, list: list, withAccess: o.MoreAccess || v.subject().Name != "" || list != ""}
	for _, branch := range preview.GetBranches() {
		o.Sections = append(o.Sections, builder.section(branch))
	}
	return o
}

type rowBuilder struct {
	visit *visit
	write folderv1.ChangeKind
	list  string
	// withAccess shows each folder's access shifts, where the page does not sum them all up.
	withAccess bool
}

func (b rowBuilder) section(branch *folderv1.Branch) *section {
	root := b.row(branch, 0)
	s := &section{tally: tally{root.Kind, branch.GetCount()}, Summary: summarise(branch, root.Kind)}
	s.Rows, root.Open = &rowList{Shown: []*row{root}}, true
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
	if e := branch.GetExample(); s.Count > openRows && folderpath.Is(e.GetBefore()) && folderpath.Is(e.GetAfter()) {
		s.Example = &example{e.GetBefore(), e.GetAfter(), effectOf(e, false)}
	}
	return s
}

// row returns the row of a branch that lies inside one whose path has so many names.
func (b rowBuilder) row(branch *folderv1.Branch, depth int) *row {
	names := namesOf(branch.GetPath())
	// Same-named folders at the very path of the row above still show their name.
	start := max(0, min(depth, len(names)-1))
	r := &row{Kind: kindOf(branch.GetKind(), b.write), Names: shortened(names[start:]), count: branch.GetCount()}
	below := branch.GetCount()
	if branch.GetEffect() != nil {
		r.Effect, below = effectOf(branch.GetEffect(), b.withAccess), below-1
	}
	if below == 0 {
		return r
	}
	r.Inside = &rowList{Unlisted: branch.GetUnlisted()}
	if r.Effect == nil {
		r.Summary, r.Origins = summarise(branch, r.Kind), branch.GetOrigins()
	} else {
		r.Summary = "and " + number(below) + " " + r.Kind.Word + " inside it"
	}
	for _, inner := range branch.GetBranches() {
		r.Inside.Shown = append(r.Inside.Shown, b.row(inner, len(names)))
	}
	if token := branch.GetNextPageToken(); token != "" {
		r.Inside.More = b.visit.link("page", token, "list", b.list)
	}
	return r
}

// foldAfter folds away all but the first rows, unless that would save only a line or two.
func (l *rowList) foldAfter(rows int) {
	if len(l.Shown) <= rows+2 {
		return
	}
	l.Shown, l.Folded, l.Remaining = l.Shown[:rows], l.Shown[rows:], l.Unlisted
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
			r.Open, room, inner = true, room-len(r.Inside.Shown), append(inner, r.Inside.Shown...)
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
	parts := []string{number(n) + " " + k.Word}
	some := func(m int64, what string) {
		switch {
		case n == 1 || m == 0: // The row itself shows it.
		case m == n:
			parts = append(parts, "all "+what)
		default:
			parts = append(parts, number(m)+" of them "+what)
		}
	}
	if k == moved && b.GetParents() > 1 {
		parts[0] += " into " + destinations(b.GetParents(), b.GetNewParents())
	}
	some(b.GetRenamed(), "renamed")
	var fields []string
	for _, field := range b.GetFields() {
		fields = append(fields, strings.ToLower(strings.TrimPrefix(field.String(), "FIELD_")))
	}
	if k == created || k == restored {
		some(b.GetEdited(), "with "+joinWords(fields, "or"))
	} else {
		some(b.GetEdited(), "with changed "+joinWords(fields, "or"))
	}
	some(b.GetSameNamed(), "beside a folder of the same name")
	if n > 1 && b.GetCarried() > 0 {
		parts = append(parts, "taking "+number(b.GetCarried())+" more along")
	}
	return strings.Join(parts, ", ")
}

func destinations(all, fresh int64) string {
	switch fresh {
	case 0:
		return count(all, "folder")
	case all:
		return count(all, "new folder")
	}
	return count(all, "folder") + " (" + number(fresh) + " new)"
}

// splitLast returns the path of a folder's parent, and the folder's name.
func splitLast(path string) (parent, name string) {
	names := namesOf(path)
	if len(names) == 0 {
		return folderpath.Top, ""
	}
	return folderpath.Join(names[:len(names)-1]), names[len(names)-1]
}
