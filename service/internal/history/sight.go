package history

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// A sight says which past states a caller may see. They are those whose place it reviews today, and those that
// it could read at the time. So a new grant, or a field that is shown again, opens nothing that came before it.
//
// Its methods take a place as a lineage: the ids from the top down to a folder, as they were at the time.
type sight struct {
	// rights are the caller's of today.
	rights *access.Rights
	// reads has, by folder, the grants of read that the caller has held, and hides the fields hidden from it.
	reads map[string][]*store.AccessSpan
	hides []*store.AccessSpan
}

func loadSight(v *tree.View) (*sight, error) {
	s := &sight{rights: v.Rights, reads: map[string][]*store.AccessSpan{}}
	if s.reviews(nil) {
		return s, nil
	}
	spans, err := store.ForSubjects[store.AccessSpan](v.Tx, access.Subjects(v.Caller)...)
	for _, span := range spans {
		if span.Field != 0 {
			s.hides = append(s.hides, span)
		} else if access.Actions(span.Actions).Has(access.Read) {
			s.reads[span.Folder] = append(s.reads[span.Folder], span)
		}
	}
	return s, err
}

// reviews reports whether today's grants open the past of a place. The empty lineage is the top.
func (s *sight) reviews(lineage []string) bool { return s.rights.Along(lineage).Has(access.SeesPast) }

// sees reports whether the caller may see what stood in a place just after a revision.
func (s *sight) sees(lineage []string, revision int64) bool {
	return s.reviews(lineage) || s.couldRead(lineage, revision)
}

// couldRead reports whether the grants of the time gave read on a place.
func (s *sight) couldRead(lineage []string, revision int64) bool {
	granted := func(id string) bool {
		return slices.ContainsFunc(s.reads[id], func(span *store.AccessSpan) bool { return span.Covers(revision) })
	}
	return granted(folder.Top.ID) || slices.ContainsFunc(lineage, granted)
}

// hidden returns the fields that the caller may not see of what stood in a place just after a revision.
func (s *sight) hidden(lineage []string, revision int64) folder.Fields {
	fields := s.rights.Hidden
	for _, span := range s.hides {
		if span.Covers(revision) && !s.reviews(lineage) {
			fields |= 1 << span.Field
		}
	}
	return fields
}

// withholds reports whether some fields of a past state hold what the caller may not see, although today's
// rights alone would show it.
func (s *sight) withholds(f *folder.Folder, fields folder.Fields, lineage []string, revision int64) bool {
	if !s.sees(lineage, revision) {
		return true
	}
	shownSince := fields & s.hidden(lineage, revision) &^ s.rights.Hidden
	return shownSince != 0 && !proto.Equal(folder.ToProto(f, shownSince), folder.ToProto(f, 0))
}

// pathAt returns the path that a folder had at a revision. It hides the name of an ancestor that the caller
// may not see there, unless the caller sees that name today.
func (s *sight) pathAt(past *timeline, revision int64, last *folder.Folder) string {
	folders := past.at(revision).Lineage(last)
	lineage := lists.Map(folders, folder.ID)
	sawPath := s.couldRead(lineage, revision)
	held := s.rights.Top
	names := make([]string, len(folders))
	for i, f := range folders {
		held |= s.rights.ByID[f.ID]
		inSight := held.Has(access.SeesPast) || held.Has(access.Read) && sawPath
		names[i] = preview.HiddenName
		if f == last || inSight || s.rights.KnowsName(past.present(f.ID), f.Name) {
			names[i] = f.Name
		}
	}
	return folderpath.Join(names)
}
