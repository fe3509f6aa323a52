package store

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A compiler turns one Query into SQL.
type compiler struct {
	*builder
	tx       *Tx // nil for a lookup in a batch
	query    *Query
	paged    bool // it stops at the query's limit, unlike an aggregate
	scanByID bool // see Tx.prefersIDScan
	sources  int
	descents int    // how many tests of children enclose the filter that is being compiled
	roots    string // the test, with %s for a table, that a folder is one of the scope's roots
}

// A source is a table of folders in a FROM clause, with the ancestors that were asked of it.
type source struct {
	name string
	hops uint32
}

func (s *source) ancestor(hops uint32) string {
	if hops == 0 {
		return s.name
	}
	s.hops = max(s.hops, hops)
	return s.name + "_" + strconv.Itoa(int(hops))
}

// from returns the source's FROM item. It must be called after every use of the source.
func (c *compiler) from(s *source) string {
	tables := []string{"folders " + s.name}
	if c.scanByID {
		tables[0] += c.dialect.scopeIndex
	}
	for hop := range s.hops {
		parent := s.ancestor(hop + 1)
		tables = append(tables, "folders "+parent+" ON "+c.dialect.ofTenant(parent)+
			" AND "+parent+".id = "+c.parent(s.ancestor(hop)))
	}
	return strings.Join(tables, " LEFT JOIN ")
}

// isRoot tests that a folder is one whose parent lies outside the scope.
func (c *compiler) isRoot(table string) string {
	if c.roots == "" {
		c.roots = in(c.builder, "%s.id", "uuid", texts("", c.query.Scope.Roots, folder.ID).texts)
	}
	return strings.Replace(c.roots, "%s", table, 1)
}

// parent is a folder's parent as the scope sees it, which keeps joins from climbing out of it.
func (c *compiler) parent(table string) string {
	if c.query.Scope.All {
		return table + ".parent"
	}
	return "CASE WHEN " + c.isRoot(table) + " THEN NULL ELSE " + table + ".parent END"
}

func (c *compiler) filter(s *source, filter *folderv1.Filter) string {
	each := func(operator string, filters *folderv1.Filters) string {
		var tests []string
		for _, f := range filters.GetFilters() {
			tests = append(tests, c.filter(s, f))
		}
		return joined(operator, tests)
	}
	switch kind := filter.GetKind().(type) {
	case *folderv1.Filter_All:
		return each("AND", kind.All)
	case *folderv1.Filter_Any:
		return each("OR", kind.Any)
	case *folderv1.Filter_Children:
		return negated(kind.Children.GetNone(), c.hasChild(s, kind.Children))
	case *folderv1.Filter_Condition:
		return negated(kind.Condition.GetNegate(), c.condition(s, kind.Condition))
	}
	return always
}

func negated(negate bool, test string) string {
	if negate {
		return "NOT (" + test + ")"
	}
	return test
}

// countFields are the numbers for which 0 passes a test for null.
var countFields = []folderv1.Field{
	folderv1.Field_FIELD_CHILD_COUNT, folderv1.Field_FIELD_HOLDS,
	folderv1.Field_FIELD_DESCENDANT_COUNT, folderv1.Field_FIELD_TOTAL_HOLDS,
}

var comparisons = map[folderv1.Operator]string{
	folderv1.Operator_OPERATOR_LESS: " < ", folderv1.Operator_OPERATOR_LESS_OR_EQUAL: " <= ",
	folderv1.Operator_OPERATOR_GREATER: " > ", folderv1.Operator_OPERATOR_GREATER_OR_EQUAL: " >= ",
}

func (c *compiler) condition(s *source, cond *folderv1.Condition) string {
	table := s.ancestor(cond.GetParentHops())
	operator := cond.GetOperator()
	switch {
	case cond.GetField() == folderv1.Field_FIELD_PARENT && operator == folderv1.Operator_OPERATOR_NULL:
		return c.atTop(table)
	case cond.GetField() == folderv1.Field_FIELD_PARENT:
		return c.parentIn(table, cond.GetTexts(), cond.GetNegate())
	case operator == folderv1.Operator_OPERATOR_UNDER:
		ancestry, found := c.query.Subtrees[cond.GetTexts()[0]]
		if !found {
			return never
		}
		return c.below(table+".ancestry", ancestry)
	case operator == folderv1.Operator_OPERATOR_IN &&
		len(cond.GetTexts())+len(cond.GetNumbers())+len(cond.GetTimes()) == 0:
		return never // Returning here binds no argument that would go unused, which PostgreSQL refuses.
	}

	o := c.operand(s, cond)
	switch {
	case operator == folderv1.Operator_OPERATOR_NULL && o.sqlType == "text":
		return "coalesce(" + o.value + ", '') = ''"
	case operator == folderv1.Operator_OPERATOR_NULL && slices.Contains(countFields, cond.GetField()):
		return "coalesce(" + o.value + ", 0) = 0"
	case operator == folderv1.Operator_OPERATOR_NULL:
		return o.value + " IS NULL"
	case operator == folderv1.Operator_OPERATOR_WORDS:
		return c.words(o.value, cond.GetTexts()[0])
	case o.sqlType != "bigint":
		return c.textCondition(o, cond)
	}
	return c.numberCondition(o.value, cond)
}

func (c *compiler) numberCondition(expr string, cond *folderv1.Condition) string {
	values := slices.Clone(cond.GetNumbers())
	for _, t := range cond.GetTimes() {
		values = append(values, t.AsTime().UnixMicro())
	}
	switch cond.GetOperator() {
	case folderv1.Operator_OPERATOR_IN:
		return in(c.builder, expr, "bigint", values)
	case folderv1.Operator_OPERATOR_BETWEEN:
		return "(" + expr + " BETWEEN " + c.typed(values[0], "bigint") + " AND " + c.typed(values[1], "bigint") + ")"
	}
	return expr + comparisons[cond.GetOperator()] + c.typed(values[0], "bigint")
}

func (c *compiler) atTop(table string) string {
	if c.query.Scope.All {
		return table + ".parent IS NULL"
	}
	return "(" + table + ".parent IS NULL OR " + c.isRoot(table) + ")"
}

// parentIn tests a folder's parent against ids, of which "" is the top.
func (c *compiler) parentIn(table string, ids []string, negate bool) string {
	top := slices.Contains(ids, "")
	ids = withoutTop(ids)
	if top && len(ids) == 0 {
		return c.atTop(table)
	} else if len(ids) == 0 { // before binding an argument that would go unused, which PostgreSQL refuses
		return never
	}
	var test string
	if negate { // which depends on the test being null at the top
		test = in(c.builder, c.parent(table), "uuid", ids)
	} else { // which can use the index, once the parents outside the scope are dropped
		outside := map[string]bool{}
		for _, root := range c.query.Scope.Roots {
			outside[root.Parent] = true
		}
		test = in(c.builder, table+".parent", "uuid", slices.DeleteFunc(ids, func(id string) bool { return outside[id] }))
	}
	if top {
		return "(" + test + " OR " + c.atTop(table) + ")"
	}
	return test
}

func withoutTop(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" })
}

func (c *compiler) textCondition(o operand, cond *folderv1.Condition) string {
	expr, values := o.value, slices.Clone(cond.GetTexts())
	switch {
	case !cond.GetIgnoreCase() || o.folded == "":
	case strings.HasPrefix(o.folded, "lower("):
		values = lists.Map(values, Caseless)
		expr = c.dialect.caseless(c.builder, o.value, strings.Join(values, ""))
	case cond.GetOperator() == folderv1.Operator_OPERATOR_IN:
		// The stored form has an index, but it takes ß for ss, which will not do for equality.
		caseless := lists.Map(values, Caseless)
		return "(" + in(c.builder, o.folded, "text", lists.Map(values, folder.Fold)) + " AND " +
			in(c.builder, c.dialect.caseless(c.builder, o.value, strings.Join(caseless, "")), "text", caseless) + ")"
	default:
		expr, values = o.folded, lists.Map(values, folder.Fold)
	}
	if cond.GetOperator() == folderv1.Operator_OPERATOR_IN {
		if o.sqlType == "uuid" {
			values = withoutTop(values)
		}
		return in(c.builder, expr, o.sqlType, values)
	}
	value := values[0]
	if cond.GetField() == folderv1.Field_FIELD_TAGS {
		value = JoinTags(value)
	}
	length := strconv.Itoa(utf8.RuneCountInString(value))
	switch cond.GetOperator() {
	case folderv1.Operator_OPERATOR_STARTS_WITH:
		return "substr(" + expr + ", 1, " + length + ") = " + c.arg(value)
	case folderv1.Operator_OPERATOR_ENDS_WITH:
		return "substr(" + expr + ", length(" + expr + ") + 1 - " + length + ") = " + c.arg(value)
	}
	return c.contains(expr, value)
}

// contains needs no escaping, unlike LIKE, and is exact on both engines.
func (c *compiler) contains(expr, text string) string {
	return c.dialect.strpos + "(" + expr + ", " + c.arg(text) + ") > 0"
}

// LowerASCII is what SQL's lower does on both engines.
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
