package store

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/folderd/folderd/internal/folder"
)

// A storedColumn is a column of the table folders that holds a field of Folder.
type storedColumn struct {
	column
	// field points at the field, as a *string, an *int64, or a type that converts it from and to text.
	field func(*folder.Folder) any
}

// storedColumns drives every statement that reads or writes whole folders.
var storedColumns = []storedColumn{
	{column{name: "id", isID: true}, func(f *folder.Folder) any { return &f.ID }},
	{column{name: "parent", isID: true, nullable: true}, func(f *folder.Folder) any { return &f.Parent }},
	{column{name: "name"}, func(f *folder.Folder) any { return &f.Name }},
	{column{name: "description"}, func(f *folder.Folder) any { return &f.Description }},
	{column{name: "tags"}, func(f *folder.Folder) any { return (*tagsText)(&f.Tags) }},
	{column{name: "metadata", nullable: true}, func(f *folder.Folder) any { return (*metadataText)(&f.Metadata) }},
	{column{name: "version"}, func(f *folder.Folder) any { return &f.Version }},
	{column{name: "created_at"}, func(f *folder.Folder) any { return &f.CreatedAt }},
	{column{name: "created_by"}, func(f *folder.Folder) any { return &f.CreatedBy }},
	{column{name: "updated_at"}, func(f *folder.Folder) any { return &f.UpdatedAt }},
	{column{name: "updated_by"}, func(f *folder.Folder) any { return &f.UpdatedBy }},
	{column{name: "ancestry"}, func(f *folder.Folder) any { return (*string)(&f.Ancestry) }},
}

// A derivedColumn holds a form of a folder's text that queries compare or sort by. A nullable one is
// null where it would only repeat the folded text.
type derivedColumn struct {
	column
	derive func(*folder.Folder) string
}

var derivedColumns = []derivedColumn{
	{column{name: "name_key"}, func(f *folder.Folder) string { return folder.Fold(f.Name) }},
	{column{name: "description_key"}, func(f *folder.Folder) string { return folder.Fold(f.Description) }},
	{column{name: "tags_key"}, func(f *folder.Folder) string { return folder.Fold(JoinTags(f.Tags...)) }},
	{column{name: "natural_key"}, func(f *folder.Folder) string { return folder.NaturalKey(f.Name) }},
	{column{name: "loose_key", nullable: true}, func(f *folder.Folder) string {
		return unlessFolded(f.Name, folder.NormalizeName)
	}},
	{column{name: "name_plain", nullable: true}, func(f *folder.Folder) string {
		return unlessFolded(f.Name, folder.Unaccent)
	}},
	{column{name: "description_plain", nullable: true}, func(f *folder.Folder) string {
		return unlessFolded(f.Description, folder.Unaccent)
	}},
}

func unlessFolded(text string, form func(string) string) string {
	if formed := form(text); formed != folder.Fold(text) {
		return formed
	}
	return ""
}

// searchBody is the text that the trigram index holds for a folder. SQLite's triggers build the same.
func searchBody(f *folder.Folder) string {
	lines := []string{folder.Fold(f.Name + "\n" + f.Description + JoinTags(f.Tags...))}
	for _, plain := range []string{unlessFolded(f.Name, folder.Unaccent), unlessFolded(f.Description, folder.Unaccent)} {
		if plain != "" {
			lines = append(lines, plain)
		}
	}
	return strings.Join(lines, "\n")
}

func (c storedColumn) of(folders []*folder.Folder) column {
	for _, f := range folders {
		switch value := c.field(f).(type) {
		case *int64:
			c.numbers = append(c.numbers, *value)
		case *string:
			c.texts = append(c.texts, *value)
		case fmt.Stringer:
			c.texts = append(c.texts, value.String())
		}
	}
	return c.column
}

func (c derivedColumn) of(folders []*folder.Folder) column {
	c.texts = texts(c.name, folders, c.derive).texts
	return c.column
}

// allColumns returns the folders as the columns of their table, with the id first.
func allColumns(folders []*folder.Folder) (columns []column) {
	for _, c := range storedColumns {
		columns = append(columns, c.of(folders))
	}
	for _, c := range derivedColumns {
		columns = append(columns, c.of(folders))
	}
	return columns
}

// folderColumns selects, from a table named f, what scanFolder reads. Each column keeps its name, with
// an underscore before it.
var folderColumns = listColumns(func(c storedColumn) string {
	selected := "f." + c.name
	if c.isID {
		selected = "CAST(" + selected + " AS text)"
	}
	if c.nullable {
		selected = "coalesce(" + selected + ", '')"
	}
	return selected + " AS _" + c.name
})

// outerFolderColumns passes on folderColumns from an outer join, with an empty folder for no row.
var outerFolderColumns = listColumns(func(c storedColumn) string {
	if _, isNumber := c.field(&folder.Folder{}).(*int64); isNumber {
		return "coalesce(_" + c.name + ", 0)"
	}
	return "coalesce(_" + c.name + ", '')"
})

func listColumns(sql func(storedColumn) string) string {
	return strings.Join(texts("", storedColumns, sql).texts, ", ")
}

func scanFolder(row scanner, more ...any) (*folder.Folder, error) {
	f := &folder.Folder{}
	fields := make([]any, len(storedColumns), len(storedColumns)+len(more))
	for i, c := range storedColumns {
		fields[i] = c.field(f)
	}
	return f, row.Scan(append(fields, more...)...)
}

// tagsText stores tags each between line feeds, so that a search for "\ntag\n" finds a whole one.
type tagsText []string

// JoinTags returns tags in the form in which they are stored and searched.
func JoinTags(tags ...string) string {
	if len(tags) == 0 {
		return ""
	}
	return "\n" + strings.Join(tags, "\n") + "\n"
}

func (t *tagsText) String() string { return JoinTags(*t...) }

func (t *tagsText) Scan(value any) error {
	if text, _ := value.(string); text != "" {
		*t = strings.Split(strings.Trim(text, "\n"), "\n")
	}
	return nil
}

// metadataText stores metadata as a JSON object, or as nothing if there is none.
type metadataText map[string]string

func (m *metadataText) String() string {
	if len(*m) == 0 {
		return ""
	}
	return toJSON(*m)
}

func (m *metadataText) Scan(value any) error {
	if text, _ := value.(string); text != "" {
		return json.Unmarshal([]byte(text), m)
	}
	return nil
}
