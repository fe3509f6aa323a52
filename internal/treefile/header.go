package treefile

import (
	"encoding/csv"
	"io"
	"math/bits"
	"strings"
)

// header is the line that names a table's columns.
type header struct {
	line      int
	delimiter rune
	titles    []string
	known     columnSet
	// padLeft and padRight are set if the titles have spaces beside the delimiters, as cells then may.
	padLeft, padRight bool
}

// findHeader picks, among the first lines and the usual delimiters, what names the most columns.
// Unless the file is known to be a table, a lone "name" or "path" counts only at its start, since
// further down it may well be a folder.
func (p *parser) findHeader(head string) (best header, found bool) {
	const mostTitleLines = 30
	line, atStart := 0, true
	for text := range strings.Lines(head) {
		if line++; line > mostTitleLines {
			break
		}
		for _, delimiter := range ",;\t|" {
			if p.separates(delimiter) {
				continue
			}
			h := parseHeader(line, text, delimiter)
			count := bits.OnesCount(uint(h.known))
			if (h.known.has(nameColumn) || h.known.has(pathColumn)) && (p.Format == CSV || atStart || count > 1) && count > bits.OnesCount(uint(best.known)) {
				best, found = h, true
			}
		}
		atStart = atStart && (strings.TrimSpace(text) == "" || strings.HasPrefix(text, "#") || isRule(text))
	}
	return best, found
}

func parseHeader(line int, text string, delimiter rune) header {
	h := header{line: line, delimiter: delimiter, padLeft: delimiter != '\t' && strings.Contains(string(delimiter)+text, string(delimiter)+" ")}
	h.titles, _ = h.reader(strings.NewReader(text)).Read() // a line that does not parse is no header
	for i, title := range h.titles {
		// "/name" and "# path" are a path and a comment, although their letters spell a column.
		if c := columnOf(title); c != unknownColumn && !strings.ContainsAny(title, `/\#>`) {
			h.known.add(c)
			h.padRight = h.padRight || (i < len(h.titles)-1 && strings.HasSuffix(title, " "))
		}
	}
	return h
}

func (h header) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.TrimLeadingSpace, r.FieldsPerRecord, r.ReuseRecord = h.delimiter, h.padLeft, -1, true
	return r
}
