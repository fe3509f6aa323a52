package treefile

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"strings"
	"unicode"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Writer writes folders in a form that Read takes back.
type Writer struct {
	format Format
	out    *bufio.Writer
	csv    *csv.Writer
	rows   int
}

// NewWriter starts a file, which Close must end.
func NewWriter(out io.Writer, format Format) *Writer {
	w := &Writer{format: format, out: bufio.NewWriterSize(out, 64<<10)}
	w.csv = csv.NewWriter(w.out)
	switch format {
	case JSON:
		fmt.Fprint(w.out, "[")
	case CSV:
		// Without the byte order mark, Excel reads the file in a legacy code page.
		fmt.Fprint(w.out, "\ufeffid,name,parent,description,tags,escaped,metadata\n")
	}
	return w
}

// Write adds a folder. Paths needs its path, and the other formats its stored fields.
func (w *Writer) Write(folder *folderv1.Folder) (err error) {
	switch w.format {
	case JSON:
		if w.rows > 0 {
			fmt.Fprint(w.out, ",")
		}
		_, err = w.out.WriteString("\n" + jsonRow(folder))
	case CSV:
		err = w.csv.Write(csvRow(folder))
	default:
		path := folder.GetPath()
		if strings.TrimRightFunc(path, unicode.IsSpace) != path {
			path += "/" // so that the space is not taken for padding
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

// jsonRow writes empty fields too, so that an import with --update clears what was added since.
func jsonRow(folder *folderv1.Folder) string {
	row := struct {
		ID          string            `json:"id"`
		Name        string            `json:"name"`
		Parent      *string           `json:"parent"`
		Description string            `json:"description"`
		Tags        []string          `json:"tags"`
		Metadata    map[string]string `json:"metadata"`
	}{ID: folder.GetId(), Name: folder.GetName(), Description: folder.GetDescription(), Tags: append([]string{}, folder.GetTags()...), Metadata: map[string]string{}}
	maps.Copy(row.Metadata, folder.GetMetadata())
	if folder.GetParent() != "" {
		row.Parent = new(folder.GetParent())
	}
	return jsonText(row)
}

func csvRow(folder *folderv1.Folder) []string {
	var escaped []string
	escape := func(title, text string) string {
		cell := escapeCell(text)
		if cell != text {
			escaped = append(escaped, title)
		}
		return cell
	}
	name, description, tags := escape("name", folder.GetName()), escape("description", folder.GetDescription()), ""
	if len(folder.GetTags()) > 0 {
		tags = jsonText(folder.GetTags())
	}
	metadata := ""
	if len(folder.GetMetadata()) > 0 {
		metadata = jsonText(folder.GetMetadata())
	}
	return []string{folder.GetId(), name, folder.GetParent(), description, tags, strings.Join(escaped, " "), metadata}
}
