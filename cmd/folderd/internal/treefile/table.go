package treefile

import (
	"encoding/csv"
	"regexp"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// table is the start of a file whose header is missing or not understood, cut into cells.
type table struct {
	delimiter rune
	// records has at least one, and leaves out any title above the table.
	records [][]string
}

// findTable tries each delimiter, and takes the one that gives the most records the width of the first.
func (p *parser) findTable() table {
	var lines []string
	for _, line := range headLines(p.head) {
		if !strings.HasPrefix(line, "sep=") {
			lines = append(lines, line)
		}
	}
	best, most := table{delimiter: ',', records: splitRecords(lines, ',')}, 0
	for _, delimiter := range "\t;|," {
		if p.options.separates(delimiter) {
			continue
		}
		records := splitRecords(lines, delimiter)
		for len(records) > 1 && isTitle(records[0]) {
			records = records[1:]
		}
		even := 0
		for _, cells := range records {
			if len(cells) > 1 && len(cells) == len(records[0]) {
				even++
			}
		}
		if even > most {
			best, most = table{delimiter, records}, even
		}
	}
	return best
}

// isTitle reports whether a record has text in one cell at most.
func isTitle(cells []string) bool { return len(cells)-countFunc(cells, blank) < 2 }

func splitRecords(lines []string, delimiter rune) [][]string {
	r := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	r.Comma = delimiter
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	records, _ := r.ReadAll() // With these settings any text parses.
	if len(records) == 0 {
		return [][]string{{""}}
	}
	return records
}

// refuseTable returns the flaw of a table whose columns are not understood, and samples them for the guide.
func (p *parser) refuseTable(line int, message string) error {
	records := p.findTable().records
	titles := positions(len(records[0]))
	if p.layout.lastPosition() == 0 {
		titles, records = records[0], records[1:]
	}
	if len(records) == 0 {
		records = [][]string{make([]string, len(titles))}
	}
	for _, texts := range records {
		var cells []cell
		for i, title := range titles[:min(len(titles), len(texts))] {
			cells = append(cells, cell{title: title, text: texts[i], meaning: p.layout.meaningOf(title)})
		}
		p.sample.add(line, cells)
	}
	p.unclear = true
	if missing := p.layout.missingTitle(titles); missing != "" {
		return flawf(line, "there is no column %s; correct the flag that names it", fault.Quote(missing))
	}
	return flawf(line, "%s", message)
}

// headLines returns the first lines that hold text, without their ends.
func headLines(head string) []string {
	var lines []string
	for line := range strings.Lines(head) {
		cutShort := len(head) == headBytes && !strings.HasSuffix(line, "\n")
		if holdsText(line) && !cutShort && len(lines) < sampleRows {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

// holdsText reports whether a line is more than empty, a comment or a rule.
func holdsText(line string) bool {
	return !blank(line) && !isComment(line) && !isRule(line)
}

// isRule reports whether text is a line that Markdown, psql or PowerShell draws across a table.
func isRule(text string) bool {
	return strings.Trim(text, "-+|=: \t\r\n") == "" && strings.Count(text, "-")+strings.Count(text, "=") > 1
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?\)\s*$`)

// isRowCount reports whether text is the line that psql prints under a table.
func isRowCount(text string) bool { return strings.HasPrefix(text, "(") && rowCount.MatchString(text) }

func countFunc(values []string, test func(string) bool) (count int) {
	for _, value := range values {
		if test(value) {
			count++
		}
	}
	return count
}
