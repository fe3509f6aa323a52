package treefile

import (
	"encoding/csv"
	"io"
	"math/bits"
	"strconv"
	"strings"
)

// delimiters are what may stand between the cells of a table.
const delimiters = ",;\t|"

// header is the line that names a table's columns.
type header struct {
	// line is 0 if the table has no header, and the titles are then the columns' numbers.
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
func (p *parser) findHeader() (best header, found bool) {
	const mostTitleLines = 30
	if last := p.layout.lastPosition(); last > 0 {
		return p.numberColumns(last)
	}
	line, atStart, most := 0, true, 0
	for text := range strings.Lines(p.head) {
		line++
		if line > mostTitleLines {
			break
		}
		for _, delimiter := range delimiters {
			h := p.parseHeader(line, text, delimiter)
			if p.options.separates(delimiter) || p.layout.missingTitle(h.titles) != "" {
				continue
			}
			count := bits.OnesCount(uint(h.known))
			if h.known.givesName() && (p.isTable() || atStart || count > 1) && count > most {
				best, found, most = h, true, count
			}
		}
		atStart = atStart && !holdsText(text)
	}
	return best, found
}

// isTable reports whether the options say that a file which is not JSON is a table.
func (p *parser) isTable() bool { return p.options.Format == CSV || len(p.layout.titles) > 0 }

func (p *parser) parseHeader(line int, text string, delimiter rune) header {
	h := header{line: line, delimiter: delimiter}
	h.padLeft = delimiter != '\t' && strings.Contains(string(delimiter)+text, string(delimiter)+" ")
	h.titles, _ = h.reader(strings.NewReader(text)).Read() // a line that does not parse is no header
	for i, title := range h.titles {
		m := p.layout.meaningOf(title)
		// "/name" and "# path" are a path and a comment, although their letters spell a column.
		if !m.used() || (p.layout.named[m.key] == nil && strings.ContainsAny(title, `/\#>`)) {
			continue
		}
		h.known |= m.columns
		if m.level > 0 {
			h.known.add(pathColumn)
		}
		h.padRight = h.padRight || (i < len(h.titles)-1 && strings.HasSuffix(title, " "))
	}
	return h
}

// numberColumns returns the header for a table that has none, and at least this many columns.
func (p *parser) numberColumns(least int) (header, bool) {
	t := p.findTable()
	first := t.records[0]
	h := p.parseHeader(0, strings.Join(positions(len(first)), string(t.delimiter)), t.delimiter)
	h.padLeft = t.delimiter != '\t' && len(first) > 1 && strings.HasPrefix(first[1], " ")
	return h, len(first) >= least && h.known.givesName()
}

// positions returns "1", "2" and so on.
func positions(count int) []string {
	titles := make([]string, count)
	for i := range titles {
		titles[i] = strconv.Itoa(i + 1)
	}
	return titles
}

func (h header) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma = h.delimiter
	r.TrimLeadingSpace = h.padLeft
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	return r
}
