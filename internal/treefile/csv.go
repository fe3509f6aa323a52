package treefile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

func (p *parser) readCSV(h header) error {
	text := bufio.NewReader(p.source)
	for line := 1; line <= h.line; line++ {
		skipped, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line == h.line || strings.Trim(skipped, " \t\r\n\""+string(h.delimiter)) == "" {
			continue
		}
		if p.Format == "" && h.known.onlyNames() && !strings.HasPrefix(skipped, "#") && !isRule(skipped) {
			return flawf(h.line, "this could be a table's header or one path of a list; add --format csv to skip the lines above it, or --format paths to keep them")
		}
		p.note(line, "skipped a line above the header")
	}
	p.seen = h.known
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
	if !p.holdsFolder(h, columns, line, cells) {
		return p.add(line, nil)
	}
	r := row{line: line}
	padded := h.padRight && !slices.ContainsFunc(cells[:len(cells)-1], func(cell string) bool { return cell != "" && !strings.HasSuffix(cell, " ") })
	for i, c := range columns {
		// A name or a path that the row stops short of is empty, and anything else is not given.
		if i < len(cells) || c == nameColumn || c == pathColumn {
			r.has.add(c)
		}
		switch {
		case i >= len(cells):
		case c == unknownColumn && listsChildren(h.titles[i], cells[i]):
			p.problem(line, nested, fault.Quote(h.titles[i]))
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

// holdsFolder reports whether a record is to be read as a row, and if not says why.
func (p *parser) holdsFolder(h header, columns []column, line int, cells []string) bool {
	text := strings.Join(cells, " ")
	switch {
	case blank(text):
	case slices.EqualFunc(cells, h.titles, strings.EqualFold):
		p.note(line, "skipped a repeat of the header")
	case isRule(text) || (len(cells) == 1 && isRowCount(text)):
		p.note(line, "skipped a table's rule or its count of rows")
	case len(cells) < len(columns) && strings.HasPrefix(text, "#"):
		p.note(line, "skipped a comment")
	case len(cells) > len(columns):
		p.problem(line, "this row has %d cells and the header has %d; put quotes around a cell that holds %q, or remove the extra cells", len(cells), len(columns), h.delimiter)
	case line > p.source.lines && slices.Contains(columns[len(cells):], parentColumn):
		p.problem(line, "the file stops in this row, before its parent; export or download it again, or if the row is whole add its empty cells")
	default:
		if len(cells) < len(columns) {
			p.note(line, "a row has fewer cells than the header, and the rest are taken as not given")
		}
		return true
	}
	return false
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
