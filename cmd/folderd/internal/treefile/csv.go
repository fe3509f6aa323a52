package treefile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// csvParser reads the records under a header.
type csvParser struct {
	*parser
	header header
	// meanings has what each cell of a record stands for.
	meanings []*meaning
}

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
		if !p.isTable() && !h.known.has(idColumn) && !h.known.givesPlace() && holdsText(skipped) {
			return flawf(h.line, "this could be a table's header or one path of a list; "+
				"add --format csv if the lines above it are a title, or --format paths if they are folders")
		}
		p.note(line, "skipped a line above the header")
	}
	p.seen = h.known
	p.sample.firstLine = h.line
	c := csvParser{parser: p, header: h}
	c.readTitles()
	if len(p.report.Problems) > 0 {
		return nil
	}
	for records := h.reader(text); ; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line := h.line + syntax.StartLine
			p.problem(line, "a quote is out of place or not closed; "+
				`put the whole cell in quotes, and double each quote inside it ("5"" disks")`)
			err = p.add(line, nil)
		} else if err == nil {
			line, _ := records.FieldPos(0)
			err = p.add(h.line+line, p.entry(c.row(h.line+line, cells)))
		}
		if err != nil {
			return err
		}
	}
}

func (c *csvParser) readTitles() {
	for _, title := range c.header.titles {
		m := c.meaning(title)
		first := slices.IndexFunc(c.meanings, func(other *meaning) bool {
			return other.columns&m.columns != 0 ||
				(m.used() && other.key == m.key && m.metadataKeys == nil && !m.ignored)
		})
		if first >= 0 {
			other := c.header.titles[first]
			c.problem(c.header.line, "the columns %s and %s mean the same; %s",
				fault.Quote(other), fault.Quote(title), chooseOne(columnOf(title), other, title))
		}
		c.meanings = append(c.meanings, m)
	}
}

// noChildren matches an empty cell, and one that only counts children or says whether there are any.
var noChildren = regexp.MustCompile(`(?i)^[\s"\[\]{}]*$|^\s*"?(null|true|false|\d+)"?\s*$`)

// row returns nil for a record that is skipped or has a problem.
func (c *csvParser) row(line int, texts []string) *row {
	if !c.holdsFolder(line, texts) {
		return nil
	}
	unpadded := func(text string) bool { return text != "" && !strings.HasSuffix(text, " ") }
	padded := c.header.padRight && !slices.ContainsFunc(texts[:len(texts)-1], unpadded)
	cells := make([]cell, 0, len(c.meanings))
	for i, m := range c.meanings {
		cell := cell{title: c.header.titles[i], meaning: m}
		switch {
		case i >= len(texts) && !m.columns.givesName():
			continue // A name or a path that the row stops short of is empty, and anything else is not given.
		case i >= len(texts):
		case c.listsChildren(m, texts[i]):
			c.refuseChildren(line, cell.title)
		case blank(cell.title) && !blank(texts[i]):
			c.note(line, "skipped a cell whose column has no title")
		case padded:
			cell.text = strings.TrimRight(texts[i], " ")
		default:
			cell.text = texts[i]
		}
		cells = append(cells, cell)
	}
	unescape(cells)
	if !c.keeps(line, cells) {
		return nil
	}
	return c.newRow(line, cells)
}

func (c *csvParser) listsChildren(m *meaning, text string) bool {
	subfolders := m.key == "subfolders" && !m.used() && !c.layout.dropped.has(childrenColumn)
	return (subfolders || m.columns.has(childrenColumn)) && !noChildren.MatchString(text)
}

// unescape changes back the cells that the row's "escaped" column lists.
func unescape(cells []cell) {
	list := slices.IndexFunc(cells, func(c cell) bool { return c.meaning.columns.has(escapedColumn) })
	if list < 0 {
		return
	}
	for title := range strings.FieldsSeq(cells[list].text) {
		for i := range cells {
			if columnOf(title) != unknownColumn && columnOf(cells[i].title) == columnOf(title) {
				cells[i].text = unescapeCell(cells[i].text)
			}
		}
	}
}

// holdsFolder reports whether a record is to be read as a row, and if not says why.
func (c *csvParser) holdsFolder(line int, cells []string) bool {
	text, width := strings.Join(cells, " "), len(c.meanings)
	isParent := func(m *meaning) bool { return m.columns.has(parentColumn) }
	switch {
	case blank(text):
	case c.header.line > 0 && slices.EqualFunc(cells, c.header.titles, strings.EqualFold):
		c.note(line, "skipped a repeat of the header")
	case isRule(text) || (len(cells) == 1 && isRowCount(text)):
		c.note(line, "skipped a table's rule or its count of rows")
	case line == 1 && strings.TrimSpace(text) == "sep=": // Excel's line that names the delimiter
	case (len(cells) < width || (c.header.line == 0 && c.sample.rows == 0)) && c.skipsComment(line, text):
		c.note(line, "skipped a comment")
	case c.header.line == 0 && c.sample.rows == 0 && len(cells) < width:
		c.problem(line, "this line has fewer cells than the rows below it; "+
			"remove it if it is a title, or else add its empty cells")
	case len(cells) > width:
		c.problem(line, "this row has %d cells and the header has %d; "+
			"put quotes around a cell that holds %q, or remove the extra cells", len(cells), width, c.header.delimiter)
	case c.source.midLine && slices.ContainsFunc(c.meanings[len(cells):], isParent):
		c.problem(line, "the file stops in this row, before its parent; "+
			"export or download it again, or if the row is whole add its empty cells")
	default:
		if len(cells) < width {
			c.note(line, "a row has fewer cells than the header, and the rest are taken as not given")
		}
		return true
	}
	return false
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
