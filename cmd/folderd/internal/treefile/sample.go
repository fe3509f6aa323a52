package treefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// sampleRows is how many rows or paths are looked at to check that a file was understood.
const sampleRows = 200

// sample holds the first rows of a file, by column.
type sample struct {
	firstLine, rows int
	columns         []*sampleColumn
}

type sampleColumn struct {
	title   string
	meaning *meaning
	values  [sampleRows]string
}

func (s *sample) add(line int, cells []cell) {
	const mostColumns, mostBytes = 100, 1000
	if s.rows == sampleRows {
		return
	}
	for _, cell := range cells {
		title := strings.TrimSpace(cell.title)
		i := slices.IndexFunc(s.columns, func(c *sampleColumn) bool { return c.title == title })
		if i < 0 {
			if len(s.columns) == mostColumns {
				continue
			}
			i = len(s.columns)
			s.columns = append(s.columns, &sampleColumn{title: title, meaning: cell.meaning})
		}
		s.columns[i].values[s.rows] = strings.Clone(strings.TrimSpace(cell.text[:min(len(cell.text), mostBytes)]))
	}
	s.firstLine = cmp.Or(s.firstLine, line)
	s.rows++
}

const flagGuide = `These flags say what they mean. In a table without a header, TITLE is a column's number.
  --column FIELD=TITLE  FIELD is id, name, parent, path, children, description, tags or metadata.KEY
  --levels TITLE,TITLE  the columns that hold the names of a path, from the top down
  --separator TEXT      what stands between the names of a path, if that is not /
  --where TITLE=VALUE   read only the rows that have this value
  --ignore TITLE        a column or key to leave unread`

// guide lists the columns, with a value of each, and the flags that say what they mean.
func (s *sample) guide() []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "The file has these columns or keys:")
	for _, c := range s.columns {
		fmt.Fprintf(table, "  %.100q\t%s\tsuch as %.60q\n", c.title, c.meaning, cmp.Or(c.values[:]...))
	}
	_ = table.Flush() // A strings.Builder does not fail.
	return strings.Split(text.String()+flagGuide, "\n")
}

// placingColumn returns the title of an unused column that may say where the folders go, or "".
func (s *sample) placingColumn() string {
	numbered := 0
	for _, c := range s.columns {
		if c.meaning.used() {
			continue
		}
		if strings.ContainsAny(c.title, "0123456789") {
			numbered++ // Two such titles may be "Level 1" and "Level 2".
		}
		if numbered > 1 || strings.Contains(c.meaning.key, "parent") {
			return c.title
		}
		for _, other := range s.columns {
			if s.holdsParents(c, other) || (other.meaning.columns.has(nameColumn) && s.holdsPaths(c, other)) {
				return c.title
			}
		}
	}
	return ""
}

// holdsParents reports whether some values of a column stand for the top, and most of the rest are
// the keys of other rows.
func (s *sample) holdsParents(c, keys *sampleColumn) bool {
	rowOf := map[string]int{}
	for row, key := range keys.values[:s.rows] {
		rowOf[key] = row
	}
	var tops, found, missing int
	for row, value := range c.values[:s.rows] {
		parentRow, isKey := rowOf[value]
		switch {
		case meansTop(value) || value == "0" || value == "-1":
			tops++
		case isKey && parentRow != row:
			found++
		default:
			missing++
		}
	}
	return len(rowOf) == s.rows && tops > 0 && found > missing
}

// holdsPaths reports whether a value of a column is a path that ends in its row's name.
func (s *sample) holdsPaths(c, names *sampleColumn) bool {
	for row, value := range c.values[:s.rows] {
		above, found := strings.CutSuffix(strings.TrimRight(value, `/\`), names.values[row])
		if found && names.values[row] != "" && holdsSeparator(above, "") && !strings.Contains(above, "://") {
			return true
		}
	}
	return false
}
