package treefile

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// table is the start of a file whose header is not understood, cut into cells so that a refusal can
// say which flags would read it.
type table struct {
	delimiter rune
	// width is the number of cells in the first record.
	width int
	// records leaves out the lines above the first one that has a delimiter.
	records [][]string
	// padded is set if a space follows the first delimiter.
	padded bool
	// ruled is set if a rule is drawn under the first record.
	ruled bool
}

// findTable tries each delimiter, and takes the one that gives the most records the same width.
func (p *parser) findTable(head string) table {
	var lines []string
	for _, line := range firstLines(head) {
		if holdsText(line) && !strings.HasPrefix(line, "sep=") {
			lines = append(lines, line)
		}
	}
	best, most := table{delimiter: ',', width: 1}, 0
	for _, line := range lines {
		best.records = append(best.records, []string{strings.Trim(line, `"`)})
	}
	for _, delimiter := range "\t;|," {
		const mostTitleLines = 3
		first := slices.IndexFunc(lines, func(line string) bool { return strings.ContainsRune(line, delimiter) })
		if first < 0 || first > mostTitleLines || p.options.separates(delimiter) {
			continue
		}
		t := table{delimiter: delimiter, padded: delimiter != '\t' && strings.Contains(lines[first], string(delimiter)+" ")}
		t.records = splitRecords(lines[first:], delimiter, t.padded)
		t.records = slices.DeleteFunc(t.records, func(cells []string) bool { return blank(strings.Join(cells, "")) })
		// A spreadsheet pads a title line with empty cells.
		for len(t.records) > 1 && countFunc(t.records[0], blank) == len(t.records[0])-1 && countFunc(t.records[1], blank) == 0 &&
			!recurs(t.records[0], t.records[1:]) {
			t.records = t.records[1:]
		}
		if len(t.records) == 0 {
			continue
		}
		t.width = len(t.records[0])
		even := 0
		for _, cells := range t.records {
			if len(cells) == t.width {
				even++
			} else if len(cells) > t.width {
				even--
			}
		}
		if t.width > 1 && even > most {
			best, most = t, even
		}
	}
	all := firstLines(head)
	first := slices.IndexFunc(all, holdsText)
	best.ruled = first >= 0 && first+1 < len(all) && isRule(all[first+1])
	return best
}

// firstLines returns the lines of a file's head that are looked at for advice, without their ends.
func firstLines(head string) []string {
	lines := strings.Split(strings.ReplaceAll(head, "\r\n", "\n"), "\n")
	if len(head) == headBytes {
		lines = lines[:len(lines)-1] // it is cut short
	}
	return lines[:min(len(lines), sampleRows+1)]
}

func splitRecords(lines []string, delimiter rune, padded bool) [][]string {
	r := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.TrimLeadingSpace = delimiter, -1, true, padded
	records, _ := r.ReadAll() // with these settings any text parses
	return records
}

// hasHeader reports whether the first record is made of words that are not among the data.
func (t table) hasHeader(separator string) bool {
	isData := func(text string) bool {
		return (hasDigit(text) && !hasLetter(text)) || looksLikePath(text, separator) || uuidText.MatchString(text) || text == "."
	}
	return len(t.records) > 1 && (t.ruled || (!slices.ContainsFunc(t.records[0], isData) && !recurs(t.records[0], t.records[1:])))
}

// recurs reports whether one of the cells is found again in the records, whole or at the start of a path.
func recurs(cells []string, records [][]string) bool {
	for _, text := range slices.Concat(records...) {
		for _, cell := range cells {
			rest, found := strings.CutPrefix(strings.TrimSpace(text), strings.TrimSpace(cell))
			if found && !blank(cell) && (rest == "" || strings.IndexAny(strings.TrimSpace(rest), `/\>|`) == 0) {
				return true
			}
		}
	}
	return false
}

func (t table) sample(separator string) *sample {
	s, titles, records := &sample{}, positions(t.width), t.records
	if t.hasHeader(separator) {
		titles, records = records[0], records[1:]
	}
	for _, cells := range records[:min(len(records), sampleRows)] {
		for i, title := range titles {
			if i < len(cells) {
				s.add(title, cells[i])
			}
		}
		s.rows++
	}
	return s
}

// tableAdvice says how to read a table whose header is not understood. It is exact if it has flags
// that can be pasted as they are.
func (p *parser) tableAdvice(t table) (advice string, exact bool) {
	s, headed := t.sample(p.options.Separator), t.hasHeader(p.options.Separator)
	flags := p.suggest(s)
	switch {
	case t.width == 1 && headed && strings.Contains(strings.TrimSpace(t.records[0][0]), "  "):
		return "columns that are lined up with spaces cannot be told apart, so save it as CSV", false
	case t.width == 1 && headed && t.ruled:
		return "to read its one column as paths, add " + columnFlag(pathColumn, t.records[0][0]), true
	case t.width == 1 && headed:
		return fmt.Sprintf("if %s is its header add %s, and if that is a folder add --column path=1", fault.Quote(t.records[0][0]), columnFlag(pathColumn, t.records[0][0])), true
	case t.width == 1:
		return "to read its one column as paths, add --column path=1", true
	case headed && flags != "":
		return fmt.Sprintf("its columns are %s, so add %s", quoteAll(s.titles), flags), true
	case headed:
		return fmt.Sprintf("its first row has %s; %s, where TITLE is a number if that row is not a header", quoteAll(s.titles), anyColumns), false
	case flags != "":
		return "it has no header, so name its columns by number: add " + flags, true
	}
	return "it has no header, so " + anyColumns + ", where TITLE is a column's number", false
}

// refuseTable explains why a file that is said to be a table cannot be read as one.
func (p *parser) refuseTable(head string) error {
	t := p.findTable(head)
	titles := positions(t.width)
	if p.layout.lastPosition() == 0 && len(t.records) > 0 {
		titles = t.records[0]
	}
	if missing := p.layout.missingTitle(titles); missing != "" {
		return flawf(1, "there is no column %s; correct the flag that names it, to one of %s", fault.Quote(missing), quoteAll(titles))
	}
	advice, _ := p.tableAdvice(t)
	return flawf(1, "no header has a name or a path column; %s", advice)
}
