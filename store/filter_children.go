package store

import (
	"slices"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// fewChildren is up to how many children a parent's are looked through again for each one of them.
const fewChildren = "16"

// hasChild tests that a folder, or one of its ancestors, has a child that passes a filter.
//
// Many folders share an ancestor, so looking through its children for each of them would be quadratic.
// The parents that pass are then found once, as a set. That reads much of the tenant, so where it is
// safe, the set covers only the wide parents, and is not computed unless one is met.
func (c *compiler) hasChild(s *source, children *folderv1.Children) string {
	c.sources++
	number, hops := strconv.Itoa(c.sources), children.GetParentHops()
	child := &source{name: "c" + number}
	count := "n" + number
	parent := s.ancestor(hops)
	c.descents++
	test := c.filter(child, children.GetFilter())
	c.descents--
	exists := func(parentID string) string {
		return "EXISTS (SELECT 1 FROM " + c.from(child) + " WHERE " + c.dialect.ofTenant(child.name) +
			" AND " + c.dialect.equalsShared(child.name+".parent", parentID) + " AND " + test + c.dialect.fence + ")"
	}
	amongParentsOfMoreThan := func(children string) string {
		return parent + ".id IN (SELECT " + count + ".folder FROM child_counts " + count + " WHERE " +
			c.dialect.ofTenant(count) + " AND " +
			count + ".count > " + children + " AND " + exists(count+".folder") + ")"
	}
	switch {
	case hops == 0:
		return exists(parent + ".id")
	case c.descents == 0 && (hops == 1 || !looksDown(children.GetFilter())):
		// This form repeats the filter, so nesting it would double the statement at each level.
		return "CASE WHEN " + c.dialect.childCountOf(parent) + " > " + fewChildren +
			" THEN " + amongParentsOfMoreThan(fewChildren) + " ELSE " + exists(parent+".id") + " END"
	}
	return "CASE WHEN " + parent + ".id IS NULL THEN " + never + " ELSE " + amongParentsOfMoreThan("0") + " END"
}

// looksDown reports whether testing a folder against a filter may read the folders below it.
func looksDown(filter *folderv1.Filter) bool {
	field := filter.GetCondition().GetField()
	return filter.GetChildren() != nil || folder.SubtreeFields.Intersects(folder.FieldOf(field)) ||
		slices.ContainsFunc(filter.GetAll().GetFilters(), looksDown) ||
		slices.ContainsFunc(filter.GetAny().GetFilters(), looksDown)
}
