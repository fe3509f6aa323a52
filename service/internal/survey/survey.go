// Package survey says what is untidy in a subtree, and writes the steps that mend it.
//
// It reads the subtree once, and every search then works in memory. A search flags only what is odd beside
// the tree's own habits, so a tree that is consistent in any style has next to no findings.
package survey

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/service/internal/tree"
)

// A survey of all kinds has firstExamples of each. A survey of one kind has examplesWithSteps on its first page,
// which leaves room for the steps, and pageExamples on each later one.
const (
	firstExamples     = 3
	examplesWithSteps = 10
	pageExamples      = 30
)

// A finding is all the places that are untidy in one way.
type finding struct {
	kind    folderv1.FindingKind
	summary string
	places  []place
	steps   []*folderv1.Step
	// harm ranks the findings. It is about the number of folders that are harder to find or to use for it.
	harm int
}

// A place is a folder that is untidy, and what else there is to know about it.
type place struct {
	at     *node
	detail string
}

// finders has the search for each kind. One that finds nothing returns a finding without places.
var finders = map[folderv1.FindingKind]func(*subtree) (finding, error){
	folderv1.FindingKind_FINDING_KIND_DUPLICATES:  findDuplicates,
	folderv1.FindingKind_FINDING_KIND_DATES:       findDates,
	folderv1.FindingKind_FINDING_KIND_MONTHS:      findMonths,
	folderv1.FindingKind_FINDING_KIND_CASE:        findCase,
	folderv1.FindingKind_FINDING_KIND_WIDE:        findWide,
	folderv1.FindingKind_FINDING_KIND_CHAINS:      findChains,
	folderv1.FindingKind_FINDING_KIND_EMPTY:       findEmpty,
	folderv1.FindingKind_FINDING_KIND_NAMES:       findNames,
	folderv1.FindingKind_FINDING_KIND_MISSING:     findMissing,
	folderv1.FindingKind_FINDING_KIND_LOOSE_FILES: findLooseFiles,
}

type pageToken struct {
	Kind   folderv1.FindingKind `json:"k"`
	Offset int                  `json:"o"`
}

// Run surveys what the caller may read below a root.
func Run(v *tree.View, request *folderv1.SurveyRequest) (*folderv1.SurveyResponse, error) {
	page := pageToken{Kind: request.GetKind()}
	if token := request.GetPageToken(); token != "" {
		isSound := cursor.Decode(token, &page) && page.Offset >= 0 && finders[page.Kind] != nil
		if !isSound || cmp.Or(request.GetKind(), page.Kind) != page.Kind {
			return nil, cursor.Damaged()
		}
	}
	root, err := v.ResolveRoot(request.GetRoot())
	if err != nil {
		return nil, err
	}
	s, err := readSubtree(v, root)
	if err != nil {
		return nil, err
	}
	kinds, limit := slices.Sorted(maps.Keys(finders)), firstExamples
	if page.Kind != folderv1.FindingKind_FINDING_KIND_UNSPECIFIED {
		kinds, limit = []folderv1.FindingKind{page.Kind}, examplesWithSteps
	}
	if page.Offset > 0 {
		limit = pageExamples
	}
	findings, err := find(s, kinds)
	if err != nil {
		return nil, err
	}
	response := &folderv1.SurveyResponse{FolderCount: int64(len(s.folders)), Revision: v.Tx.Revision}
	for _, f := range findings {
		response.Findings = append(response.Findings, f.toProto(page.Offset, limit))
		if len(kinds) == 1 && len(f.places)-limit > page.Offset {
			response.NextPageToken = cursor.Encode(pageToken{page.Kind, page.Offset + limit})
		}
	}
	return response, nil
}

// find returns the findings of some kinds, worst first.
func find(s *subtree, kinds []folderv1.FindingKind) (findings []finding, err error) {
	for _, kind := range kinds {
		f, err := finders[kind](s)
		if err = cmp.Or(err, s.view.Tx.Err()); err != nil {
			return nil, err
		}
		if len(f.places) > 0 {
			f.kind = kind
			f.places = acrossBranches(f.places, s.root)
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.harm, a.harm) })
	return findings, nil
}

// acrossBranches reorders places so that the root's branches take turns.
func acrossBranches(places []place, root *node) []place {
	var rounds [][]place
	turns := map[*node]int{}
	for _, p := range places {
		branch := p.at
		for branch != root && branch.parent != root {
			branch = branch.parent
		}
		if turns[branch] == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[turns[branch]] = append(rounds[turns[branch]], p)
		turns[branch]++
	}
	return slices.Concat(rounds...)
}

func (f finding) toProto(offset, limit int) *folderv1.Finding {
	m := &folderv1.Finding{Kind: f.kind, Count: int64(len(f.places)), Summary: f.summary}
	if offset == 0 {
		m.Steps = f.steps
	}
	places := f.places[min(offset, len(f.places)):]
	for _, p := range places[:min(limit, len(places))] {
		m.Examples = append(m.Examples, &folderv1.FindingExample{Path: p.at.path(), Detail: p.detail})
	}
	return m
}

// quoteSome lists the first few of some names.
func quoteSome(all []string) string {
	const most = 4
	text := strings.Join(lists.Map(all[:min(len(all), most)], fault.Quote), ", ")
	if len(all) > most {
		text += fmt.Sprintf(" and %d more", len(all)-most)
	}
	return text
}
