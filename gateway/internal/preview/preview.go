// Package preview puts a list of effects into the form that a model reads.
package preview

import (
	"strconv"
	"strings"

	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Counts says how many folders and files a write changes.
type Counts struct {
	Created int64 `json:"created"`
	Updated int64 `json:"updated"`
	Moved   int64 `json:"moved"`
	Deleted int64 `json:"deleted"`
	Merged  int64 `json:"merged,omitempty"`
	Filed   int64 `json:"filed,omitempty"`
}

// CountsOf converts the service's counts. Those count a merged folder as deleted too, and these do not.
func CountsOf(c *folderv1.Counts) Counts {
	return Counts{c.GetCreated(), c.GetUpdated(), c.GetMoved(), wire.DeletedOutright(c), c.GetMerged(), c.GetFiled()}
}

// stepCounts leaves out the zeros, since a plan may have many steps.
type stepCounts struct {
	Created int64 `json:"created,omitempty"`
	Updated int64 `json:"updated,omitempty"`
	Moved   int64 `json:"moved,omitempty"`
	Deleted int64 `json:"deleted,omitempty"`
	Merged  int64 `json:"merged,omitempty"`
	Filed   int64 `json:"filed,omitempty"`
}

// Preview is one page of effects, with the totals of all.
type Preview struct {
	Counts          Counts        `json:"counts"`
	Steps           []stepCounts  `json:"steps,omitempty"`
	Carried         int64         `json:"carried,omitempty"`
	Files           int64         `json:"files,omitempty"`
	Copied          int64         `json:"copied,omitempty"`
	Forwarded       int64         `json:"forwarded,omitempty"`
	DroppingContent int64         `json:"dropping_content,omitempty"`
	SameNamed       int64         `json:"same_named,omitempty"`
	LookAlike       int64         `json:"look_alike,omitempty"`
	Notes           []string      `json:"notes,omitempty"`
	Effects         []Effect      `json:"effects"`
	Truncated       bool          `json:"truncated,omitempty"`
	Access          []accessGroup `json:"access,omitempty"`
	// MoreAccess counts the access groups after those in Access, and AccessCursor asks for them.
	MoreAccess   int64  `json:"more_access,omitempty"`
	AccessCursor string `json:"access_cursor,omitempty"`
}

// Effect is what happens to one folder or file.
type Effect struct {
	Step       *int32   `json:"step,omitempty"`
	ID         string   `json:"id,omitempty"`
	File       *File    `json:"file,omitempty"`
	Before     string   `json:"before,omitempty"`
	After      string   `json:"after,omitempty"`
	MergedInto string   `json:"merged_into,omitempty"`
	CopiedFrom string   `json:"copied_from,omitempty"`
	Restored   bool     `json:"restored,omitempty"`
	Fields     []string `json:"fields,omitempty"`
	Old        *values  `json:"old,omitempty"`
	New        *values  `json:"new,omitempty"`
	Drops      *values  `json:"drops,omitempty"`
	Carried    int64    `json:"carried,omitempty"`
	Files      int64    `json:"files,omitempty"`
	SameNamed  bool     `json:"same_named,omitempty"`
	LooksLike  string   `json:"looks_like,omitempty"`
	Why        string   `json:"why,omitempty"`
}

// File names a file.
type File struct {
	Holder string `json:"holder"`
	ID     string `json:"id"`
}

// FileOf converts the service's name for a file. It returns nil for nil.
func FileOf(f *folderv1.FileRef) *File {
	if f == nil {
		return nil
	}
	return &File{f.GetHolder(), f.GetId()}
}

// A holdShift says how effects touch the reach of a hold that decides access in another system.
type holdShift struct {
	Holder   string `json:"holder"`
	Note     string `json:"note,omitempty"`
	Crossing string `json:"crossing"`
}

func holdShiftOf(h *folderv1.HoldShift) *holdShift {
	if h == nil {
		return nil
	}
	return &holdShift{h.GetHolder(), h.GetNote(), enum.Word(h.GetCrossing())}
}

// values are what an edit changes, apart from the path. An empty one is left out.
type values struct {
	Description string            `json:"description,omitempty"`
	Tags        []string          `json:"tags,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// An accessGroup is the access shifts that are alike for one user, role or hold. Folder is the path of one of them.
type accessGroup struct {
	Folder  string     `json:"folder"`
	Others  int64      `json:"others,omitempty"`
	User    string     `json:"user,omitempty"`
	Role    string     `json:"role,omitempty"`
	Hold    *holdShift `json:"hold,omitempty"`
	Gained  []string   `json:"gained,omitempty"`
	Lost    []string   `json:"lost,omitempty"`
	Carried int64      `json:"carried,omitempty"`
	Files   int64      `json:"files,omitempty"`
}

const (
	// accessPrefix begins a cursor for the access groups. The number of groups to skip follows it.
	accessPrefix = "access:"
	// firstAccessGroups is how many access groups come with the first page of effects.
	firstAccessGroups = 10
)

// Query returns the request for the page that a cursor stands for. It is nil for the first page.
func Query(cursor string) *folderv1.EffectQuery {
	if offset, isAccess := accessOffset(cursor); isAccess {
		return &folderv1.EffectQuery{AccessOffset: offset}
	}
	if cursor == "" || cursor == restOfFirstPage {
		return nil
	}
	return &folderv1.EffectQuery{PageToken: cursor}
}

func accessOffset(cursor string) (offset uint32, isAccess bool) {
	digits, isAccess := strings.CutPrefix(cursor, accessPrefix)
	n, err := strconv.ParseUint(digits, 10, 32)
	return uint32(n), isAccess && err == nil
}

// Of converts the page of a preview that a cursor asked for. It returns nil for nil.
func Of(p *folderv1.Preview, cursor string) *Preview {
	if p == nil {
		return nil
	}
	out := &Preview{
		Counts:          CountsOf(p.GetCounts()),
		Carried:         p.GetCarried(),
		Files:           p.GetFiles(),
		Copied:          p.GetCopied(),
		Forwarded:       p.GetForwarded(),
		DroppingContent: p.GetDroppingContent(),
		SameNamed:       p.GetSameNamed(),
		LookAlike:       p.GetLookAlike(),
		Effects:         Effects(p),
		Truncated:       p.GetTruncated(),
	}
	if len(p.GetSteps()) > 1 {
		for _, step := range p.GetSteps() {
			out.Steps = append(out.Steps, stepCounts(CountsOf(step)))
		}
	}
	if offset, isAccess := accessOffset(cursor); isAccess {
		out.Effects = []Effect{}
		out.addAccess(p, offset, len(p.GetAccessGroups()))
	} else if cursor == "" {
		out.Notes = p.GetNotes()
		out.addAccess(p, 0, min(len(p.GetAccessGroups()), firstAccessGroups))
	}
	return out
}

// NextCursor returns the cursor for the effects after a page. A page of access groups has none.
func NextCursor(p *folderv1.Preview, cursor string) string {
	if _, isAccess := accessOffset(cursor); isAccess {
		return ""
	}
	return p.GetNextPageToken()
}

// addAccess lists the first n of a page's access groups, which start at an offset.
func (out *Preview) addAccess(p *folderv1.Preview, offset uint32, n int) {
	for _, g := range p.GetAccessGroups()[:n] {
		out.Access = append(out.Access, accessGroup{
			Folder:  g.GetExample(),
			Others:  g.GetCount() - 1,
			User:    g.GetSubject().GetUser(),
			Role:    g.GetSubject().GetRole(),
			Hold:    holdShiftOf(g.GetHold()),
			Gained:  enum.Words(g.GetGained()),
			Lost:    enum.Words(g.GetLost()),
			Carried: g.GetCarried(),
			Files:   g.GetFiles(),
		})
	}
	if next := int64(offset) + int64(n); next < p.GetAccessGroupCount() {
		out.MoreAccess = p.GetAccessGroupCount() - next
		out.AccessCursor = accessPrefix + strconv.FormatInt(next, 10)
	}
}

// Effects converts the effects of a page.
func Effects(p *folderv1.Preview) []Effect {
	effects := make([]Effect, len(p.GetEffects()))
	for i, e := range p.GetEffects() {
		effects[i] = effectOf(e, len(p.GetSteps()) > 1)
	}
	return effects
}

func effectOf(e *folderv1.Effect, withStep bool) Effect {
	out := Effect{
		ID:         e.GetId(),
		File:       FileOf(e.GetFile()),
		Before:     e.GetBefore(),
		After:      e.GetAfter(),
		MergedInto: e.GetMergedIntoPath(),
		CopiedFrom: e.GetCopiedFrom(),
		Restored:   e.GetRestored(),
		Fields:     enum.Words(e.GetFields()),
		Old:        valuesOf(e.GetOldValues()),
		New:        valuesOf(e.GetNewValues()),
		Drops:      valuesOf(e.GetDroppedValues()),
		Carried:    e.GetCarried(),
		Files:      e.GetFiles(),
		SameNamed:  e.GetSameNamed(),
		LooksLike:  e.GetLooksLike(),
		Why:        e.GetWhy(),
	}
	if withStep {
		out.Step = e.Step
	}
	return out
}

func valuesOf(f *folderv1.Folder) *values {
	if f == nil {
		return nil
	}
	return &values{f.GetDescription(), f.GetTags(), f.GetMetadata()}
}

const (
	// briefEffectBytes leaves room in a reply of 2 KB for its message and counts.
	briefEffectBytes = 1000
	// restOfFirstPage is the cursor that asks for the effects which Shorten held back.
	restOfFirstPage = "rest"
)

// Trim takes from the effects their ids and lists of fields, which their paths and values make plain. An id
// that gains a forward has no path, and so stays.
func Trim(p *folderv1.Preview) {
	for _, e := range p.GetEffects() {
		e.Fields = nil
		if e.GetKind() != folderv1.EffectKind_EFFECT_KIND_FORWARDED {
			e.Id = ""
		}
	}
}

// Shorten makes a preview fit for a brief reply. It is trimmed, and its first page keeps one effect of each
// step and kind, and as many others as fit. The rest of that page becomes a page of its own.
func Shorten(p *folderv1.Preview, cursor string) {
	Trim(p)
	type group struct {
		step int32
		kind folderv1.EffectKind
	}
	firsts := map[group]*folderv1.Effect{}
	room := briefEffectBytes
	size := func(e *folderv1.Effect) int { return len(jsonvalue.MustMarshal(effectOf(e, true))) }
	for _, e := range p.GetEffects() {
		if g := (group{e.GetStep(), e.GetKind()}); firsts[g] == nil {
			firsts[g] = e
			room -= size(e)
		}
	}
	var shown, rest []*folderv1.Effect
	for _, e := range p.GetEffects() {
		isFirst := firsts[group{e.GetStep(), e.GetKind()}] == e
		if !isFirst {
			room -= size(e)
		}
		if isFirst || room >= 0 {
			shown = append(shown, e)
		} else {
			rest = append(rest, e)
		}
	}
	switch {
	case cursor == restOfFirstPage && p != nil:
		p.Effects = rest
	case cursor == "" && len(rest) > 0:
		p.Effects = shown
		p.Truncated = true
		p.NextPageToken = restOfFirstPage
	}
}
