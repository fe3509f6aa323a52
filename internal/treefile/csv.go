package treefile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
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
func findHeader(head string, isTable bool) (best header, found bool) {
	const mostTitleLines = 30
	line, atStart := 0, true
	for text := range strings.Lines(head) {
		if line++; line > mostTitleLines {
			break
		}
		for _, delimiter := range ",;\t|" {
			h := parseHeader(line, text, delimiter)
			count := bits.OnesCount(uint(h.known))
			if (h.known.has(nameColumn) || h.known.has(pathColumn)) && (isTable || atStart || count > 1) && count > bits.OnesCount(uint(best.known)) {
				best, found = h, true
			}
		}
		atStart = atStart && (strings.TrimSpace(text) == "" || strings.HasPrefix(text, "#"))
	}
	return best, found
}

func parseHeader(line int, text string, delimiter rune) header {
	h := header{line: line, delimiter: delimiter, padLeft: delimiter != '\t' && strings.Contains(text, string(delimiter)+" ")}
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

func (p *parser) readCSV(h header) error {
	text := bufio.NewReader(p.source)
	for line := 1; line <= h.line; line++ {
		skipped, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line < h.line && strings.Trim(skipped, " \t\r\n\""+string(h.delimiter)) != "" {
			p.note(line, "skipped a line above the header")
		}
	}
	columns := p.columns(h)
	if len(p.Problems) > 0 {
		return nil
	}
	for records := h.reader(text); ; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line := h.line + syntax.StartLine
			p.problem(line, `a quote is out of place or not closed; put the whole cell in quotes, and double each quote inside it ("5"" disks")`)
			err = p.add(line, nil)
		} else if err == nil {
			line, _ := records.FieldPos(0)
			err = p.addRecord(h, columns, h.line+line, cells)
		}
		if err != nil {
			return err
		}
	}
}

// columns returns what each cell of a record stands for.
func (p *parser) columns(h header) []column {
	columns := make([]column, len(h.titles))
	for i, title := range h.titles {
		c := columnOf(title)
		if first := slices.Index(columns, c); c != unknownColumn && first >= 0 {
			p.problem(h.line, "the columns %s and %s mean the same; remove one", fault.Quote(h.titles[first]), fault.Quote(title))
		} else if c == unknownColumn && !blank(title) {
			p.checkUnused(h.line, strings.TrimSpace(title), h.known)
		}
		columns[i] = c
	}
	return columns
}

func (p *parser) addRecord(h header, columns []column, line int, cells []string) error {
	filled := len(cells)
	for filled > 0 && blank(cells[filled-1]) {
		filled--
	}
	switch {
	case filled == 0:
		return p.add(line, nil)
	case len(columns) > 1 && slices.Equal(cells, h.titles):
		p.note(line, "skipped a repeat of the header")
		return p.add(line, nil)
	case len(cells) < len(columns) && strings.HasPrefix(cells[0], "#"):
		p.note(line, "skipped a comment")
		return p.add(line, nil)
	case filled > len(columns):
		p.problem(line, "this row has %d cells and the header has %d; put quotes around a cell that holds %q", filled, len(columns), h.delimiter)
		return p.add(line, nil)
	case len(cells) < len(columns):
		p.note(line, "a row has fewer cells than the header, and the rest are taken as empty")
	}
	r := row{line: line}
	padded := h.padRight && !slices.ContainsFunc(cells[:len(cells)-1], func(cell string) bool { return cell != "" && !strings.HasSuffix(cell, " ") })
	for i, c := range columns {
		r.has.add(c)
		switch {
		case i >= len(cells):
		case c == unknownColumn && blank(h.titles[i]) && !blank(cells[i]):
			p.note(line, "skipped a cell whose column has no title")
		case padded:
			r.values[c] = strings.TrimRight(cells[i], " ")
		default:
			r.values[c] = cells[i]
		}
	}
	for title := range strings.FieldsSeq(r.values[escapedColumn]) {
		c := columnOf(title)
		r.values[c] = unescapeCell(r.values[c])
	}
	return p.add(line, p.entry(&r))
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
