// Package query answers reads: filters, sorts, patterns, selections and outlines.
package query

import (
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// Each test of children is a subquery with its own joins, which the engines are slow to plan.
const (
	maxChildTests = 100
	maxDescents   = 10
)

// A Query is a checked store.Query, with the references that only the database can settle.
type Query struct {
	store.Query
	rights     *access.Rights
	now        time.Time
	paths      []*string // to be replaced by ids
	subtrees   []*string // whose ancestries the store needs
	globs      []glob    // to be replaced by tests of ids
	matched    []glob    // those that have been, for a note on case
	conditions int
	childTests int
	// ofFiles says that the filter is only checked here, and will test files.
	ofFiles bool
	// Unbounded says that neither filter nor search narrows it.
	Unbounded bool
}

// New checks a filter, search and sort against the caller's rights.
func New(
	r *access.Rights, now time.Time, filter *folderv1.Filter, search string, sort []*folderv1.Sort,
) (*Query, error) {
	q := &Query{rights: r, now: now, Query: store.Query{Scope: r.Scope, Filter: proto.CloneOf(filter),
		Search: strings.TrimSpace(search), Sort: sort}}
	if q.Search != "" {
		q.SearchIn = (folder.SearchedFields &^ r.Hidden).List()
		q.SearchID, _ = folder.ParseID(q.Search)
	}
	for _, key := range sort {
		allowed := folder.SortedFields
		if byAggregate(key) {
			allowed = folder.GroupedFields
		}
		if err := q.checkOrderable("sort", key.GetField(), allowed,
			key.GetFunction() == folderv1.Function_FUNCTION_COUNT); err != nil {
			return nil, err
		}
		if err := checkFieldRef(key.GetField(), key.GetKey(), key.GetParentHops()); err != nil {
			return nil, err
		}
	}
	if err := q.checkFilter(q.Filter, 1, 0); err != nil {
		return nil, err
	}
	all, _ := trivial(q.Filter)
	q.Unbounded = all && q.Search == ""
	return q, nil
}

// checkOrderable refuses a field that is not among those allowed for a use. With orRows it may be absent.
func (q *Query) checkOrderable(use string, field folderv1.Field, allowed folder.Fields, orRows bool) error {
	if folder.FileFields.Intersects(folder.FieldOf(field)) {
		return notOfFolders(field)
	}
	if !allowed.Intersects(folder.FieldOf(field)) && (field != folderv1.Field_FIELD_UNSPECIFIED || !orRows) {
		return fault.InvalidQuery.Errorf("%s needs a field with a single value", use).
			WithRepair("use one of %s", allowed)
	}
	return q.rights.MayUseFields(folder.FieldOf(field))
}

// checkFieldRef checks the key and the hops with which a condition or a sort names a field.
func checkFieldRef(field folderv1.Field, key string, hops uint32) error {
	switch {
	case field == folderv1.Field_FIELD_METADATA && key == "":
		return fault.InvalidQuery.Errorf("metadata is compared and sorted by one key").
			WithRepair("give the key, as in metadata.colour")
	case field != folderv1.Field_FIELD_METADATA && key != "":
		return fault.InvalidQuery.Errorf("%s has no keys", folder.FieldText(field)).
			WithRepair("leave the key out, or use metadata")
	case folder.SubtreeFields.Intersects(folder.FieldOf(field)) && hops > 0:
		// It would add up a subtree again for each child.
		return fault.InvalidQuery.
			Errorf("%s works only on the folder itself, not on its parent", folder.FieldText(field)).
			WithRepair("read the parents with it first, and then their children")
	}
	return nil
}

// restrict limits the query to some ids or paths.
func (q *Query) restrict(keys []string) error {
	q.IDs = append([]string{}, keys...)
	for i := range q.IDs {
		if err := q.reference(&q.IDs[i], fault.InvalidPayload); err != nil {
			return fault.InItem(i, len(keys), err)
		}
	}
	return nil
}

func (q *Query) reference(ref *string, reason fault.Reason) error {
	if folderpath.Is(*ref) {
		q.paths = append(q.paths, ref)
		return nil
	}
	id, ok := folder.ParseID(*ref)
	if !ok {
		return tree.NotAReference(reason, *ref)
	}
	*ref = id
	return nil
}

// checkFilter checks a filter that stands at a depth, within so many tests of children.
func (q *Query) checkFilter(filter *folderv1.Filter, depth, descents int) error {
	if depth > wire.MaxFilterDepth {
		return fault.InvalidQuery.Errorf("the filter is nested more than %d deep", wire.MaxFilterDepth).
			WithRepair("flatten it")
	}
	if filter.GetChildren() != nil {
		if q.ofFiles {
			return notOfFiles()
		}
		descents++
		q.childTests++
		if descents > maxDescents || q.childTests > maxChildTests {
			return fault.InvalidQuery.
				Errorf("a filter may test children %d times, and %d levels down", maxChildTests, maxDescents).
				WithRepair("put several conditions in one such test, or split the call")
		}
	}
	parts := slices.Concat(filter.GetAll().GetFilters(), filter.GetAny().GetFilters())
	if len(parts) == 0 {
		if q.conditions++; q.conditions > wire.MaxConditions {
			return fault.InvalidQuery.Errorf("the filter has more than %d conditions", wire.MaxConditions).
				WithRepair("list values in one condition, or split the call")
		}
	}
	if inner := filter.GetChildren().GetFilter(); inner != nil {
		q.conditions-- // it counts as what it holds
		parts = append(parts, inner)
	}
	for _, part := range parts {
		if err := q.checkFilter(part, depth+1, descents); err != nil {
			return err
		}
	}
	if cond := filter.GetCondition(); cond != nil {
		if err := q.checkCondition(cond); err != nil {
			return err
		}
		if cond.GetOperator() == folderv1.Operator_OPERATOR_GLOB {
			return q.addGlob(filter)
		}
	}
	return nil
}

const maxWords = 32

const anyCount = -1

// operators says to which fields each operator applies, and how many values it takes.
var operators = map[folderv1.Operator]struct {
	fields folder.Fields
	values int
}{
	folderv1.Operator_OPERATOR_IN:               {folder.GroupedFields | folder.FieldMetadata, anyCount},
	folderv1.Operator_OPERATOR_NULL:             {folder.StoredFields | folder.NumberFields | folder.TimeFields, 0},
	folderv1.Operator_OPERATOR_CONTAINS:         {folder.TextFields | folder.FieldTags | folder.FieldMetadata, 1},
	folderv1.Operator_OPERATOR_STARTS_WITH:      {folder.TextFields | folder.FieldMetadata, 1},
	folderv1.Operator_OPERATOR_ENDS_WITH:        {folder.TextFields | folder.FieldMetadata, 1},
	folderv1.Operator_OPERATOR_LESS:             {folder.NumberFields | folder.TimeFields, 1},
	folderv1.Operator_OPERATOR_LESS_OR_EQUAL:    {folder.NumberFields | folder.TimeFields, 1},
	folderv1.Operator_OPERATOR_GREATER:          {folder.NumberFields | folder.TimeFields, 1},
	folderv1.Operator_OPERATOR_GREATER_OR_EQUAL: {folder.NumberFields | folder.TimeFields, 1},
	folderv1.Operator_OPERATOR_BETWEEN:          {folder.NumberFields | folder.TimeFields, 2},
	folderv1.Operator_OPERATOR_UNDER:            {folder.FieldID, 1},
	folderv1.Operator_OPERATOR_GLOB:             {folder.FieldPath, 1},
	folderv1.Operator_OPERATOR_WORDS:            {folder.FieldName | folder.FieldDescription, 1},
}

func operatorName(o folderv1.Operator) string {
	return strings.ToLower(strings.TrimPrefix(o.String(), "OPERATOR_"))
}

func (q *Query) checkCondition(cond *folderv1.Condition) error {
	field, name := folder.FieldOf(cond.GetField()), folder.FieldText(cond.GetField())
	if q.ofFiles {
		field = fileFields[cond.GetField()].like
		if field == 0 || cond.GetParentHops() > 0 {
			return notOfFiles()
		}
	} else if folder.FileFields.Intersects(field) {
		return notOfFolders(cond.GetField())
	}
	if err := q.rights.MayUseFields(field); err != nil {
		return err
	}
	if err := checkFieldRef(cond.GetField(), cond.GetKey(), cond.GetParentHops()); err != nil {
		return err
	}
	operator := operatorName(cond.GetOperator())
	rule := operators[cond.GetOperator()]
	if !rule.fields.Intersects(field) {
		fitting := lists.Filter(slices.Sorted(maps.Keys(operators)), func(o folderv1.Operator) bool {
			return operators[o].fields.Intersects(field)
		})
		if fitting == nil {
			return fault.InvalidQuery.Errorf("%s cannot be filtered by", name).
				WithRepair("test another field, such as name or id")
		}
		return fault.InvalidQuery.Errorf("the test %q does not apply to %s", operator, name).
			WithRepair("use one of: %s", strings.Join(lists.Map(fitting, operatorName), ", "))
	}
	for _, distance := range cond.GetFromNow() {
		cond.Times = append(cond.Times, timestamppb.New(q.now.Add(distance.AsDuration())))
	}
	kind, fitting := "text", len(cond.GetTexts())
	if field.Intersects(folder.NumberFields) {
		kind, fitting = "numbers", len(cond.GetNumbers())
	} else if field.Intersects(folder.TimeFields) {
		kind, fitting = "times", len(cond.GetTimes())
	}
	if fitting != valueCount(cond) {
		return fault.InvalidQuery.Errorf("%s is compared with %s", name, kind).WithRepair("give values of that kind")
	}
	if rule.values != anyCount && fitting != rule.values {
		return fault.InvalidQuery.Errorf("the test %q on %s has %d values", operator, name, fitting).
			WithRepair("give it %d", rule.values)
	}
	if cond.GetOperator() == folderv1.Operator_OPERATOR_WORDS && len(folder.Words(cond.GetTexts()[0])) > maxWords {
		return fault.InvalidQuery.Errorf("the test has more than %d words", maxWords).
			WithRepair("keep those that matter")
	}
	if !field.Intersects(folder.ReferenceFields) {
		return nil
	}
	for i := range cond.GetTexts() {
		if err := q.reference(&cond.Texts[i], fault.InvalidQuery); err != nil {
			return err
		}
	}
	if cond.GetOperator() == folderv1.Operator_OPERATOR_UNDER {
		q.subtrees = append(q.subtrees, &cond.Texts[0])
	}
	return nil
}

func valueCount(cond *folderv1.Condition) int {
	return len(cond.GetTexts()) + len(cond.GetNumbers()) + len(cond.GetTimes())
}

// bound reports whether the query can run without Bind.
func (q *Query) bound() bool { return q.paths == nil && q.subtrees == nil && q.globs == nil }

// Bind settles the query's paths, patterns and subtrees.
func Bind(v *tree.View, q *Query) error {
	if err := bindGlobs(v, q); err != nil {
		return err
	}
	value := func(ref *string) string { return *ref }
	folders, walks, err := v.Locate(lists.Map(q.paths, value))
	if err != nil {
		return err
	}
	for i, f := range folders {
		if f == nil {
			return v.PathError(walks[i])
		}
		*q.paths[i] = f.ID
	}
	if err := v.Load(lists.Map(q.subtrees, value)...); err != nil {
		return err
	}
	q.Subtrees = map[string]folder.Ancestry{"": folder.Top.Ancestry}
	for _, id := range q.subtrees {
		if f := v.Folder(*id); v.Rights.Reads(f) {
			q.Subtrees[*id] = f.Ancestry
		}
	}
	q.paths = nil
	return nil
}

// childrenOf matches the children of the folders, of which "" is the top.
func childrenOf(ids ...string) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: &folderv1.Condition{
		Field: folderv1.Field_FIELD_PARENT, Operator: folderv1.Operator_OPERATOR_IN, Texts: ids,
	}}}
}
