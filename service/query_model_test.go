package service_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/folderpath"
	pb "github.com/folderd/folderd/proto/folder/v1"
)

// A table is the folders that one caller sees, in id order. It answers queries by looking at each.
type table []*pb.Folder

func (rows table) get(id string) *pb.Folder {
	if i := slices.IndexFunc(rows, func(f *pb.Folder) bool { return f.GetId() == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

func (rows table) up(f *pb.Folder, hops uint32) *pb.Folder {
	for range hops {
		f = rows.get(f.GetParent())
	}
	return f
}

func (rows table) keep(test func(*pb.Folder) bool) table {
	return slices.DeleteFunc(slices.Clone(rows), func(f *pb.Folder) bool { return !test(f) })
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }

func unaccent(text string) string {
	return strings.ReplaceAll(accents.ReplaceAllString(norm.NFD.String(fold(text)), ""), "’", "'")
}

var accents, digits = regexp.MustCompile(`\pM`), regexp.MustCompile(`\d+`)

// rankKey is the metadata key that queries ask about.
const rankKey = "rank"

// withTotals returns copies of the rows that have descendant_count and total_holds.
func (rows table) withTotals() table {
	copies := table(column(rows, proto.CloneOf[*pb.Folder]))
	for _, f := range copies {
		f.DescendantCount, f.TotalHolds = new(int64(-1)), new(int64(0))
	}
	for _, f := range copies {
		for above := f; above != nil; above = copies.get(above.GetParent()) {
			*above.DescendantCount++
			*above.TotalHolds += valueOf(f, pb.Field_FIELD_HOLDS).(int64)
		}
	}
	return copies
}

func pathNames(f *pb.Folder) []string {
	names, _ := folderpath.Split(f.GetPath()) // No folder has no names.
	return names
}

// valueOf returns a string, an int64, or nil for null. For a field that only sorts, it returns a list to compare.
func valueOf(f *pb.Folder, field pb.Field) any {
	if f != nil && field == pb.Field_FIELD_PATH {
		return column(pathNames(f), fold)
	}
	if f != nil && field == pb.Field_FIELD_NATURAL_NAME {
		padded := func(number string) string { return strings.Repeat("0", 9-len(number)) + number }
		return []string{digits.ReplaceAllStringFunc(strings.TrimSpace(unaccent(f.GetName())), padded), f.GetName()}
	}
	var holds int64
	for _, hold := range f.GetHolds() {
		holds += hold.GetCount()
	}
	value := map[pb.Field]any{
		pb.Field_FIELD_ID: f.GetId(), pb.Field_FIELD_NAME: f.GetName(), pb.Field_FIELD_PARENT: f.GetParent(),
		pb.Field_FIELD_DESCRIPTION: f.GetDescription(), pb.Field_FIELD_TAGS: strings.Join(f.GetTags(), ","),
		pb.Field_FIELD_CREATED_AT: f.GetCreatedAt().AsTime().UnixMicro(), pb.Field_FIELD_CREATED_BY: f.GetCreatedBy(),
		pb.Field_FIELD_UPDATED_AT: f.GetUpdatedAt().AsTime().UnixMicro(), pb.Field_FIELD_UPDATED_BY: f.GetUpdatedBy(),
		pb.Field_FIELD_VERSION: f.GetVersion(), pb.Field_FIELD_DEPTH: int64(f.GetDepth()),
		pb.Field_FIELD_CHILD_COUNT: f.GetChildCount(), pb.Field_FIELD_HOLDS: holds,
		pb.Field_FIELD_DESCENDANT_COUNT: f.GetDescendantCount(), pb.Field_FIELD_TOTAL_HOLDS: f.GetTotalHolds(),
		pb.Field_FIELD_METADATA: f.GetMetadata()[rankKey],
	}[field]
	if f == nil || value == "" {
		return nil
	}
	return value
}

// order compares values as a sort does: text by its folded form first, and nulls last.
func order(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(fmt.Sprint(a == nil), fmt.Sprint(b == nil))
	}
	if a, ok := a.(string); ok {
		return cmp.Or(cmp.Compare(fold(a), fold(b.(string))), cmp.Compare(a, b.(string)))
	}
	if a, ok := a.([]string); ok {
		return slices.Compare(a, b.([]string))
	}
	return cmp.Compare(a.(int64), b.(int64))
}

func (rows table) matches(f *pb.Folder, filter *pb.Filter) bool {
	switch kind := filter.GetKind().(type) {
	case *pb.Filter_All:
		return !slices.ContainsFunc(kind.All.GetFilters(), func(part *pb.Filter) bool { return !rows.matches(f, part) })
	case *pb.Filter_Any:
		return slices.ContainsFunc(kind.Any.GetFilters(), func(part *pb.Filter) bool { return rows.matches(f, part) })
	case *pb.Filter_Children:
		parent := rows.up(f, kind.Children.GetParentHops())
		return kind.Children.GetNone() != slices.ContainsFunc(rows, func(child *pb.Folder) bool {
			return parent != nil && child.GetParent() == parent.GetId() &&
				rows.matches(child, kind.Children.GetFilter())
		})
	case *pb.Filter_Condition:
		c := kind.Condition
		f = rows.up(f, c.GetParentHops())
		value := valueOf(f, c.GetField())
		if c.GetOperator() == pb.Operator_OPERATOR_NULL {
			return c.GetNegate() != (value == nil || value == int64(0))
		}
		missing := f == nil || c.GetField() == pb.Field_FIELD_PARENT && value == nil
		return !missing && c.GetNegate() != rows.passes(f, value, c)
	}
	return true
}

func (rows table) passes(f *pb.Folder, value any, c *pb.Condition) bool {
	form := func(text string) string {
		if c.GetIgnoreCase() {
			return fold(text)
		}
		return text
	}
	text, _ := value.(string)
	number, _ := value.(int64)
	text, texts := form(text), column(c.GetTexts(), form)
	numbers := append(column(c.GetTimes(), func(t *timestamppb.Timestamp) int64 {
		return t.AsTime().UnixMicro()
	}), c.GetNumbers()...)
	switch c.GetOperator() {
	case pb.Operator_OPERATOR_IN:
		return slices.Contains(texts, text) || slices.Contains(numbers, number)
	case pb.Operator_OPERATOR_CONTAINS:
		if c.GetField() == pb.Field_FIELD_TAGS {
			return slices.Contains(column(f.GetTags(), form), texts[0])
		}
		return strings.Contains(text, texts[0])
	case pb.Operator_OPERATOR_STARTS_WITH:
		return strings.HasPrefix(text, texts[0])
	case pb.Operator_OPERATOR_ENDS_WITH:
		return strings.HasSuffix(text, texts[0])
	case pb.Operator_OPERATOR_WORDS:
		return !slices.ContainsFunc(strings.Fields(unaccent(texts[0])), func(word string) bool {
			return !strings.Contains(unaccent(text), word)
		})
	case pb.Operator_OPERATOR_GLOB:
		levels, _ := folderpath.Split(c.GetTexts()[0])
		return globMatches(levels, pathNames(f))
	case pb.Operator_OPERATOR_LESS:
		return number < numbers[0]
	case pb.Operator_OPERATOR_LESS_OR_EQUAL:
		return number <= numbers[0]
	case pb.Operator_OPERATOR_GREATER:
		return number > numbers[0]
	case pb.Operator_OPERATOR_GREATER_OR_EQUAL:
		return number >= numbers[0]
	case pb.Operator_OPERATOR_BETWEEN:
		return numbers[0] <= number && number <= numbers[1]
	}
	return slices.Contains(modelOf(rows).lineage(f.GetParent()), texts[0])
}

// globMatches knows levels that are a name, * or **.
func globMatches(levels, names []string) bool {
	loose := func(name string) string { return strings.TrimSpace(fold(name)) }
	switch {
	case len(levels) == 0 || len(names) == 0:
		return len(levels) == len(names)
	case levels[0] == "**":
		return len(levels) == 1 || globMatches(levels[1:], names) || globMatches(levels, names[1:])
	}
	return (levels[0] == "*" || loose(levels[0]) == loose(names[0])) && globMatches(levels[1:], names[1:])
}

func found(f *pb.Folder, search string) bool {
	search = fold(strings.TrimSpace(search))
	holds := func(text string) bool { return strings.Contains(fold(text), search) }
	return holds(f.GetName()) || holds(f.GetDescription()) || slices.ContainsFunc(f.GetTags(), holds) ||
		search == f.GetId() || search == f.GetParent()
}

// read returns the folders that a request selects, in its order.
func (rows table) read(request *pb.ReadRequest) table {
	selected := rows.keep(func(f *pb.Folder) bool {
		return rows.matches(f, request.GetFilter()) && found(f, request.GetSearch()) &&
			(request.GetKeys() == nil || slices.Contains(request.GetKeys().GetValues(), f.GetId()))
	})
	slices.SortStableFunc(selected, func(a, b *pb.Folder) int {
		for _, key := range request.GetSort() {
			if n := order(valueOf(rows.up(a, key.GetParentHops()), key.GetField()), valueOf(rows.up(b, key.GetParentHops()), key.GetField())); n != 0 {
				return map[bool]int{false: n, true: -n}[key.GetDescending()]
			}
		}
		return 0
	})
	return selected
}

func (rows table) aggregate(a *pb.Aggregate) any {
	values := slices.DeleteFunc(column(rows, func(f *pb.Folder) any {
		return valueOf(f, cmp.Or(a.GetField(), pb.Field_FIELD_ID))
	}), func(v any) bool { return v == nil })
	slices.SortFunc(values, order)
	switch function := a.GetFunction(); {
	case function == pb.Function_FUNCTION_COUNT:
		return int64(len(values))
	case function == pb.Function_FUNCTION_COUNT_DISTINCT:
		return int64(len(slices.Compact(values)))
	case len(values) == 0:
		return nil
	case function == pb.Function_FUNCTION_MIN:
		return values[0]
	}
	return values[len(values)-1]
}

// groups returns each group's key, if there is one, and then its aggregates, in the order of the keys.
func (rows table) groups(by []pb.Field, aggregates []*pb.Aggregate) (groups [][]any) {
	if len(by) == 0 {
		return [][]any{column(aggregates, rows.aggregate)}
	}
	keys := column(rows, func(f *pb.Folder) any { return valueOf(f, by[0]) })
	slices.SortFunc(keys, order)
	for _, key := range slices.Compact(keys) {
		for _, rest := range rows.keep(func(f *pb.Folder) bool { return valueOf(f, by[0]) == key }).groups(by[1:], aggregates) {
			groups = append(groups, append([]any{key}, rest...))
		}
	}
	return groups
}

func groupValues(g *pb.Group) []any {
	return column(slices.Concat(g.GetKeys(), g.GetValues()), func(v *pb.Value) any {
		switch kind := v.GetKind().(type) {
		case *pb.Value_Text:
			return kind.Text
		case *pb.Value_Number:
			return kind.Number
		case *pb.Value_Time:
			return kind.Time.AsTime().UnixMicro()
		}
		return nil
	})
}

// An asker makes up queries.
type asker struct {
	dice
	// source supplies the values to ask about, and may have folders that the caller cannot see.
	source table
	hidden pb.Field
}

// field returns a field that has one value, or one of some others.
func (a asker) field(others ...pb.Field) pb.Field {
	fields := slices.Concat(totals, others)
	for field := pb.Field_FIELD_ID; field <= pb.Field_FIELD_HOLDS; field++ {
		if field != pb.Field_FIELD_TAGS {
			fields = append(fields, field)
		}
	}
	return pick(a.dice, slices.DeleteFunc(fields, func(field pb.Field) bool { return field == a.hidden })...)
}

var totals = []pb.Field{pb.Field_FIELD_DESCENDANT_COUNT, pb.Field_FIELD_TOTAL_HOLDS}

// reference returns the key and the hops with which a field may be asked about.
func reference(field pb.Field, hops uint32) (string, uint32) {
	if field == pb.Field_FIELD_METADATA {
		return rankKey, hops
	}
	if slices.Contains(totals, field) {
		return "", 0
	}
	return "", hops
}

func (a asker) sort() *pb.Sort {
	key := &pb.Sort{
		Field:      a.field(pb.Field_FIELD_METADATA, pb.Field_FIELD_PATH, pb.Field_FIELD_NATURAL_NAME),
		Descending: a.oneIn(2),
	}
	key.Key, key.ParentHops = reference(key.GetField(), pick[uint32](a.dice, 0, 0, 1, 2))
	return key
}

// glob makes up a pattern from a folder's path.
func (a asker) glob() string {
	var levels []string
	for _, name := range pathNames(pick(a.dice, a.source...)) {
		levels = append(levels, pick(a.dice, name, strings.ToUpper(name), "*", "**"))
	}
	return folderpath.Join(slices.CompactFunc(levels, func(a, b string) bool { return a == "**" && b == "**" }))
}

// part returns a text, or a piece of it, in some letter case.
func (a asker) part(text string) string {
	runes := []rune(text)
	cut := a.IntN(len(runes) + 1)
	text = pick(a.dice, text, string(runes[:cut]), string(runes[cut:]))
	return pick(a.dice, text, text, strings.ToUpper(text))
}

func (a asker) filter(depth int) *pb.Filter {
	parts := func() *pb.Filters {
		return &pb.Filters{Filters: []*pb.Filter{a.filter(depth - 1), a.filter(depth - 1)}}
	}
	hops := pick[uint32](a.dice, 0, 0, 0, 1, 2)
	switch roll := a.IntN(8); {
	case depth == 0 || roll > 2:
		return &pb.Filter{Kind: &pb.Filter_Condition{Condition: a.condition(hops)}}
	case roll == 0:
		return &pb.Filter{Kind: &pb.Filter_All{All: parts()}}
	case roll == 1:
		return &pb.Filter{Kind: &pb.Filter_Any{Any: parts()}}
	}
	return &pb.Filter{Kind: &pb.Filter_Children{Children: &pb.Children{
		Filter: pick(a.dice, nil, a.filter(depth-1)), None: a.oneIn(2), ParentHops: hops,
	}}}
}

func (a asker) condition(hops uint32) *pb.Condition {
	c := &pb.Condition{
		Field: a.field(pb.Field_FIELD_TAGS, pb.Field_FIELD_METADATA, pb.Field_FIELD_PATH), Negate: a.oneIn(3),
		IgnoreCase: a.oneIn(2), Operator: pb.Operator_OPERATOR_IN,
	}
	c.Key, c.ParentHops = reference(c.GetField(), hops)
	sample := func() any { return valueOf(pick(a.dice, a.source...), c.GetField()) }
	switch field := c.GetField(); {
	case field == pb.Field_FIELD_PATH:
		c.Operator, c.Texts, c.Negate = pb.Operator_OPERATOR_GLOB, []string{a.glob()}, c.GetNegate() && hops == 0
	case (field == pb.Field_FIELD_NAME || field == pb.Field_FIELD_DESCRIPTION) && a.oneIn(3):
		text, _ := sample().(string)
		c.Operator, c.Texts = pb.Operator_OPERATOR_WORDS, []string{a.part(unaccent(text)) + " " + a.part(text)}
	case a.oneIn(6):
		c.Operator = pb.Operator_OPERATOR_NULL
	case field == pb.Field_FIELD_ID && a.oneIn(2):
		c.Operator, c.Texts, c.Negate = pb.Operator_OPERATOR_UNDER, []string{sample().(string)},
			c.GetNegate() && hops == 0
	case field == pb.Field_FIELD_ID || field == pb.Field_FIELD_PARENT:
		for range 1 + a.IntN(4) {
			c.Texts = append(c.Texts, pick(a.dice, a.source...).GetId())
		}
	case field == pb.Field_FIELD_TAGS:
		c.Operator, c.Texts = pb.Operator_OPERATOR_CONTAINS, []string{pick(a.dice, "red", "RED", "re", "big one")}
	default:
		a.compare(c, sample)
	}
	return c
}

// compare completes a condition on a text, number or time.
func (a asker) compare(c *pb.Condition, sample func() any) {
	_, isNumber := sample().(int64)
	if c.Operator = pick(a.dice, pb.Operator_OPERATOR_IN, pb.Operator_OPERATOR_CONTAINS+pb.Operator(a.IntN(3))); isNumber {
		c.Operator = pick(a.dice, pb.Operator_OPERATOR_IN, pb.Operator_OPERATOR_LESS+pb.Operator(a.IntN(5)))
	}
	count := cmp.Or(map[pb.Operator]int{
		pb.Operator_OPERATOR_IN: 1 + a.IntN(3), pb.Operator_OPERATOR_BETWEEN: 2,
	}[c.GetOperator()], 1)
	for range count {
		text, _ := sample().(string)
		number, _ := sample().(int64)
		switch {
		case !isNumber:
			c.Texts = append(c.Texts, a.part(text))
		case c.GetField() == pb.Field_FIELD_CREATED_AT || c.GetField() == pb.Field_FIELD_UPDATED_AT:
			c.Times = append(c.Times, timestamppb.New(time.UnixMicro(number)))
		default:
			c.Numbers = append(c.Numbers, number)
		}
	}
}

func (a asker) selection() *pb.ReadRequest {
	request := &pb.ReadRequest{}
	if !a.oneIn(4) {
		request.Filter = a.filter(2)
	}
	if f := pick(a.dice, a.source...); a.oneIn(4) {
		request.Search = pick(a.dice, a.part(f.GetName()), a.part(f.GetDescription()), "RED", f.GetId())
	}
	if a.oneIn(8) {
		request.Keys = &pb.Keys{Values: idsOf(a.source.keep(func(*pb.Folder) bool { return a.oneIn(2) }))}
	}
	return request
}
