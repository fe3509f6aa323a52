package store

import (
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// An operand is a field of one table, as SQL.
type operand struct {
	value string
	// folded is set for text. It is the form without case, by which the text sorts first.
	folded   string
	sqlType  string
	nullable bool
}

// A fieldRef names a field of a folder or of one of its ancestors. Conditions and sorts are such.
type fieldRef interface {
	GetField() folderv1.Field
	GetParentHops() uint32
	GetKey() string
}

func ownField(field folderv1.Field) fieldRef { return &folderv1.Sort{Field: field} }

func (c *compiler) operand(s *source, ref fieldRef) operand {
	t := s.ancestor(ref.GetParentHops())
	o := operand{sqlType: "bigint", nullable: ref.GetParentHops() > 0}
	column := t + "." + strings.ToLower(strings.TrimPrefix(ref.GetField().String(), "FIELD_"))
	ifExists := func(value string) string { return "CASE WHEN " + t + ".id IS NOT NULL THEN " + value + " END" }
	switch ref.GetField() {
	case folderv1.Field_FIELD_ID:
		o.value, o.sqlType = column, "uuid"
	case folderv1.Field_FIELD_PARENT:
		o.value = c.parent(t)
		o.sqlType = "uuid"
		o.nullable = true
	case folderv1.Field_FIELD_NAME, folderv1.Field_FIELD_DESCRIPTION, folderv1.Field_FIELD_TAGS:
		o.value = column
		o.folded = column + "_key"
		o.sqlType = "text"
	case folderv1.Field_FIELD_NATURAL_NAME:
		o.value = t + ".name"
		o.folded = t + ".natural_key"
		o.sqlType = "text"
	case folderv1.Field_FIELD_PATH:
		o.value, o.sqlType = c.foldedPath(t), "text"
	case folderv1.Field_FIELD_CREATED_BY, folderv1.Field_FIELD_UPDATED_BY:
		// Both engines lower only ASCII, which will do for an order. A filter uses Caseless.
		o.value = column
		o.folded = "lower(" + column + ")"
		o.sqlType = "text"
	case folderv1.Field_FIELD_METADATA:
		o.value = ifExists("coalesce(" + fmt.Sprintf(c.dialect.jsonValue, column, c.arg(ref.GetKey())) + ", '')")
		o.folded, o.sqlType = "lower("+o.value+")", "text"
	case folderv1.Field_FIELD_DEPTH:
		o.value = fmt.Sprintf("(length(%s.ancestry) / %d)", t, folder.NodeWidth)
	case folderv1.Field_FIELD_CHILD_COUNT:
		o.value = ifExists("coalesce(" + c.dialect.childCountOf(t) + ", 0)")
	case folderv1.Field_FIELD_HOLDS:
		o.value = ifExists("CAST(coalesce(" + c.dialect.holdsOf(t) + ", 0) AS bigint)")
	case folderv1.Field_FIELD_DESCENDANT_COUNT:
		o.value = "(SELECT count(*)" + c.dialect.subtreeOf(t, ">") + ")"
	case folderv1.Field_FIELD_TOTAL_HOLDS:
		sum := "CAST(coalesce(sum(" + c.dialect.holdsOf("d") + "), 0) AS bigint)"
		o.value = "(SELECT " + sum + c.dialect.subtreeOf(t, ">=") + ")"
	case folderv1.Field_FIELD_LAST_ACTIVITY:
		o.value = "(SELECT max(" + c.dialect.activityOf("d") + ")" + c.dialect.subtreeOf(t, ">=") + ")"
	default:
		o.value = column
	}
	return o
}

// ordered is a field as it sorts, groups and counts, where an empty text is null.
func (c *compiler) ordered(s *source, ref fieldRef) operand {
	o := c.operand(s, ref)
	if ref.GetField() == folderv1.Field_FIELD_DESCRIPTION || ref.GetField() == folderv1.Field_FIELD_METADATA {
		o.value = "nullif(" + o.value + ", '')"
		o.folded = "nullif(" + o.folded + ", '')"
		o.nullable = true
	}
	return o
}

// childCountOf and holdsOf give null for none.
func (d *dialect) childCountOf(table string) string {
	return "(SELECT n.count FROM child_counts n WHERE " + d.ofTenant("n") + " AND n.folder = " + table + ".id)"
}

func (d *dialect) holdsOf(table string) string {
	return "(SELECT sum(h.count) FROM holds h WHERE " + d.ofTenant("h") + " AND " +
		d.equalsShared("h.home", table+".id") + ")"
}

// subtreeOf selects from the folders, named d, below a table's folder, or with ">=" from that one too.
func (d *dialect) subtreeOf(table, from string) string {
	return " FROM folders d WHERE " + d.ofTenant("d") + " AND d.ancestry " + from + " " + table + ".ancestry" +
		" AND d.ancestry < " + table + ".ancestry || '" + folder.PastDigits + "'"
}

// foldedPath is a folder's path in a form that sorts depth first, with siblings by name. The climb is
// bounded by the folder's depth, so it ends even in a damaged database.
func (c *compiler) foldedPath(table string) string {
	step := c.lookupJoin("up",
		"f.parent, f.name_key || "+c.dialect.chr+"(1) || up.path AS path, up.depth - 1 AS depth",
		"folders", "f.id = up.parent AND up.depth > 1")
	return fmt.Sprintf("(WITH RECURSIVE up (parent, path, depth) AS "+
		"(SELECT %[1]s.parent, %[1]s.name_key, length(%[1]s.ancestry) / %[2]d UNION ALL %[3]s) "+
		"SELECT path FROM up ORDER BY depth LIMIT 1)", table, folder.NodeWidth, step)
}
