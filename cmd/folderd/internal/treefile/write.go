package treefile

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// notExported stands in CSV for a parent that the file does not tell. An empty cell would mean the top.
const notExported = "(not exported)"

// Writer writes folders in a form that Read takes back. It leaves out what is not known, and writes
// what is known to be empty, so that an import with --update clears only the latter.
type Writer struct {
	format Format
	// titles are the CSV columns, which are also the JSON keys apart from "escaped".
	titles []string
	out    *bufio.Writer
	csv    *csv.Writer
	rows   int
}

// NewWriter starts a file without the hidden fields. Close must end it.
func NewWriter(out io.Writer, format Format, hidden []folderv1.Field) *Writer {
	w := &Writer{format: format, out: bufio.NewWriterSize(out, 64<<10)}
	w.csv = csv.NewWriter(w.out)
	for _, title := range []string{"id", "name", "parent", "description", "tags", "escaped", "metadata"} {
		if !slices.Contains(hidden, enum.Parse[folderv1.Field](title)) {
			w.titles = append(w.titles, title)
		}
	}
	switch format {
	case JSON:
		fmt.Fprint(w.out, "[")
	case CSV:
		// Without the byte order mark, Excel reads the file in a legacy code page.
		fmt.Fprintln(w.out, byteOrderMark+strings.Join(w.titles, ","))
	}
	return w
}

// Write adds a folder. Paths needs its path, and the other formats its stored fields. withParent is
// false for a folder whose place lies outside the export.
func (w *Writer) Write(folder *folderv1.Folder, withParent bool) (err error) {
	switch w.format {
	case JSON:
		if w.rows > 0 {
			fmt.Fprint(w.out, ",")
		}
		_, err = w.out.WriteString("\n" + w.jsonRow(folder, withParent))
	case CSV:
		err = w.csv.Write(w.csvRow(folder, withParent))
	default:
		path := folder.GetPath()
		if needsSlash(folder.GetName()) {
			path += "/"
		}
		_, err = w.out.WriteString(path + "\n")
	}
	w.rows++
	return err
}

// Close ends the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.format == JSON {
		fmt.Fprint(w.out, "\n]\n")
	}
	w.csv.Flush()
	return w.out.Flush() // it keeps the first error of any write
}

func (w *Writer) jsonRow(folder *folderv1.Folder, withParent bool) string {
	metadata := map[string]string{}
	maps.Copy(metadata, folder.GetMetadata())
	values := map[string]any{
		"id": folder.GetId(), "name": folder.GetName(), "description": folder.GetDescription(),
		"tags": append([]string{}, folder.GetTags()...), "metadata": metadata,
	}
	if withParent && folder.GetParent() == "" {
		values["parent"] = nil
	} else if withParent {
		values["parent"] = folder.GetParent()
	}
	var members []string
	for _, title := range w.titles {
		if value, known := values[title]; known {
			members = append(members, `"`+title+`":`+jsonText(value))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (w *Writer) csvRow(folder *folderv1.Folder, withParent bool) []string {
	cells := map[string]string{
		"id": folder.GetId(), "name": folder.GetName(), "parent": notExported, "description": folder.GetDescription(),
	}
	if withParent {
		cells["parent"] = folder.GetParent()
	}
	if len(folder.GetTags()) > 0 {
		cells["tags"] = jsonText(folder.GetTags())
	}
	if len(folder.GetMetadata()) > 0 {
		cells["metadata"] = jsonText(folder.GetMetadata())
	}
	for _, title := range []string{"name", "description"} {
		if escaped := escapeCell(cells[title]); escaped != cells[title] {
			cells[title] = escaped
			cells["escaped"] = strings.TrimSpace(cells["escaped"] + " " + title)
		}
	}
	record := make([]string, len(w.titles))
	for i, title := range w.titles {
		record[i] = cells[title]
	}
	return record
}
