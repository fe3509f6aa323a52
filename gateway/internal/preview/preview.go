// Package preview puts a list of effects into the form that a model reads.
package preview

import (
	"fmt"

	"github.com/folderd/folderd/gateway/internal/directus"
	"github.com/folderd/folderd/gateway/internal/jsonvalue"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Counts says how many folders a write changes.
type Counts struct {
	Created int64 `json:"created"`
	Updated int64 `json:"updated"`
	Moved   int64 `json:"moved"`
	Deleted int64 `json:"deleted"`
	Merged  int64 `json:"merged,omitempty"`
}

// CountsOf converts the service's counts.
func CountsOf(c *folderv1.Counts) Counts {
	return Counts{c.GetCreated(), c.GetUpdated(), c.GetMoved(), c.GetDeleted(), c.GetMerged()}
}

// stepCounts leaves out the zeros, since a plan may have many steps.
type stepCounts struct {
	Created int64 `json:"created,omitempty"`
	Updated int64 `json:"updated,omitempty"`
	Moved   int64 `json:"moved,omitempty"`
	Deleted int64 `json:"deleted,omitempty"`
	Merged  int64 `json:"merged,omitempty"`
}

// Preview is one page of effects, with the totals of all.
type Preview struct {
	Counts    Counts        `json:"counts"`
	Steps     []stepCounts  `json:"steps,omitempty"`
	Carried   int64         `json:"carried,omitempty"`
	SameNamed int64         `json:"same_named,omitempty"`
	Effects   []effect      `json:"effects"`
	Truncated bool          `json:"truncated,omitempty"`
	Access    []accessShift `json:"access,omitempty"`
}

type effect struct {
	Step       *int32   `json:"step,omitempty"`
	ID         string   `json:"id,omitempty"`
	Before     string   `json:"before,omitempty"`
	After      string   `json:"after,omitempty"`
	MergedInto string   `json:"merged_into,omitempty"`
	Fields     []string `json:"fields,omitempty"`
	Old        *values  `json:"old,omitempty"`
	New        *values  `json:"new,omitempty"`
	Carried    int64    `json:"carried,omitempty"`
	SameNamed  bool     `json:"same_named,omitempty"`
}

// values are what an edit changes, apart from the path. An empty one is left out.
type values struct {
	Description string            `json:"description,omitempty"`
	Tags        []string          `json:"tags,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

type accessShift struct {
	Folder string   `json:"folder"`
	User   string   `json:"user,omitempty"`
	Role   string   `json:"role,omitempty"`
	Gained []string `json:"gained,omitempty"`
	Lost   []string `json:"lost,omitempty"`
}

// Of converts the service's preview. It returns nil for nil.
func Of(p *folderv1.Preview) *Preview {
	if p == nil {
		return nil
	}
	out := &Preview{Counts: CountsOf(p.GetCounts()), Carried: p.GetCarried(), SameNamed: p.GetSameNamed(), Effects: []effect{}, Truncated: p.GetTruncated()}
	severalSteps := len(p.GetSteps()) > 1
	if severalSteps {
		for _, step := range p.GetSteps() {
			out.Steps = append(out.Steps, stepCounts(CountsOf(step)))
		}
	}
	for _, e := range p.GetEffects() {
		out.Effects = append(out.Effects, effectOf(e, severalSteps))
	}
	for _, a := range p.GetAccess() {
		out.Access = append(out.Access, accessShift{
			a.GetFolder(), a.GetSubject().GetUser(), a.GetSubject().GetRole(), words(a.GetGained(), "ACTION_"), words(a.GetLost(), "ACTION_"),
		})
	}
	return out
}

func effectOf(e *folderv1.Effect, withStep bool) effect {
	out := effect{
		ID: e.GetId(), Before: e.GetBefore(), After: e.GetAfter(), MergedInto: e.GetMergedIntoPath(), Fields: words(e.GetFields(), "FIELD_"),
		Old: valuesOf(e.GetOldValues()), New: valuesOf(e.GetNewValues()), Carried: e.GetCarried(), SameNamed: e.GetSameNamed(),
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

func words[E fmt.Stringer](values []E, prefix string) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = directus.Word(value, prefix)
	}
	return out
}

const (
	// briefEffectBytes leaves room in a reply of 2 KB for its message and counts.
	briefEffectBytes = 1000
	// RestOfFirstPage is the cursor that asks for the effects which Shorten held back.
	RestOfFirstPage = "rest"
)

// Shorten makes a preview fit for a brief reply. Effects lose their ids and lists of fields, which
// their paths and values make plain. The first page keeps one effect of each step and kind, and as
// many others as fit. The rest of it becomes a page of its own.
func Shorten(p *folderv1.Preview, cursor string) {
	type group struct {
		step int32
		kind folderv1.EffectKind
	}
	firsts, room := map[group]*folderv1.Effect{}, briefEffectBytes
	size := func(e *folderv1.Effect) int { return len(jsonvalue.MustMarshal(effectOf(e, true))) }
	for _, e := range p.GetEffects() {
		e.Id, e.Fields = "", nil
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
	case cursor == RestOfFirstPage && p != nil:
		p.Effects = rest
	case cursor == "" && len(rest) > 0:
		p.Effects, p.Truncated, p.NextPageToken = shown, true, RestOfFirstPage
	}
}
