package treefile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file works out which flags a refusal should print. Nothing here decides how a file is read.

// sampleRows is how many rows or paths are looked at for advice.
const sampleRows = 200

// sample holds the first rows of a table, by column.
type sample struct {
	firstLine, rows int
	titles          []string
	cells           map[string][]string
}

func (s *sample) add(title, text string) {
	const mostColumns, mostBytes = 100, 1000
	if s.cells == nil {
		s.cells = map[string][]string{}
	}
	if s.cells[title] == nil {
		if len(s.titles) == mostColumns || blank(title) {
			return
		}
		s.titles, s.cells[title] = append(s.titles, title), make([]string, sampleRows)
	}
	s.cells[title][s.rows] = strings.Clone(strings.TrimSpace(text[:min(len(text), mostBytes)]))
}

func (s *sample) column(title string) []string { return s.cells[title][:s.rows] }

func (p *parser) addSample(line int, cells []cell) {
	if p.sample.rows == sampleRows {
		return
	}
	for _, cell := range cells {
		p.sample.add(cell.title, cell.text)
	}
	p.sample.firstLine = cmp.Or(p.sample.firstLine, line)
	p.sample.rows++
}

// anyColumns is the advice for a table whose cells do not show what they are.
const anyColumns = "say what the columns hold, with --column name=TITLE (and likewise id and parent), --column path=TITLE or --levels TITLE,TITLE"

// suggest returns the flags that would read a table as a tree, or "" if its cells do not show them.
func (p *parser) suggest(s *sample) string {
	if key, parent := s.link(); key != "" {
		return p.linkFlags(s, key, parent)
	}
	if levels := s.numberedTitles(); levels != nil {
		return levelsFlag(levels)
	}
	if path := s.pathTitle(p.options.Separator); path != "" {
		return columnFlag(pathColumn, path)
	}
	if s.narrows() {
		return levelsFlag(s.titles)
	}
	if p.titleOf(s, parentColumn) != "" || p.seen.has(childrenColumn) || slices.ContainsFunc(s.titles, nameTitles.MatchString) {
		if name := p.nameTitle(s); name != "" {
			return columnFlag(nameColumn, name)
		}
	}
	return ""
}

func levelsFlag(titles []string) string {
	escaped := make([]string, len(titles))
	for i, title := range titles {
		escaped[i] = strings.ReplaceAll(strings.TrimSpace(title), ",", `\,`)
	}
	return flag("levels", strings.Join(escaped, ","))
}

// titleOf returns the title that is understood as a column already, or "".
func (p *parser) titleOf(s *sample, c column) string {
	for _, title := range s.titles {
		if p.layout.meaningOf(title).columns.has(c) {
			return title
		}
	}
	return ""
}

// linkFlags returns the flags for a table in which one column refers to another.
func (p *parser) linkFlags(s *sample, key, parent string) string {
	name := p.nameTitle(s, key, parent)
	keyIsCode := hasDigits(s.column(key)) || p.titleOf(s, idColumn) == key
	switch {
	case name == key || (!keyIsCode && !nameTitles.MatchString(name)):
		name, key = key, "" // the parents are given by name
	case name == "":
		return ""
	}
	var flags []string
	for c, title := range []string{idColumn: key, nameColumn: name, parentColumn: parent} {
		if column(c) != unknownColumn && p.titleOf(s, column(c)) != title {
			flags = append(flags, columnFlag(column(c), title))
		}
	}
	return strings.Join(flags, " ")
}

// link finds a column of different values, and another whose values refer to them as to parents.
func (s *sample) link() (key, parent string) {
	for _, key := range s.titles {
		rows := map[string]int{}
		for i, value := range s.column(key) {
			rows[value] = i
		}
		if _, hasBlank := rows[""]; hasBlank || len(rows) < s.rows {
			continue
		}
		for _, parent := range s.titles {
			if s.refersTo(s.column(parent), rows) {
				return key, parent
			}
		}
	}
	return "", ""
}

// refersTo reports whether some values stand for the top, and the others lead to other rows.
func (s *sample) refersTo(values []string, rows map[string]int) bool {
	var tops, found, missing int
	for i, value := range values {
		row, ok := rows[value]
		switch {
		case ok && row == i:
			return false
		case ok:
			found++
		case meansTop(value) || value == "0" || value == "-1":
			tops++
		default:
			missing++
		}
	}
	// A parent may stand further down than a full sample reaches.
	return tops > 0 && found > 0 && (missing == 0 || (s.rows == sampleRows && found > missing))
}

var nameTitles = regexp.MustCompile(`(?i)^\W*(title|label|text|caption|.*name)\W*$`)

// nameTitle returns the column that has the names, if only one can.
func (p *parser) nameTitle(s *sample, others ...string) string {
	if name := p.titleOf(s, nameColumn); name != "" {
		return name
	}
	candidates := slices.DeleteFunc(slices.Clone(s.titles), func(title string) bool {
		m := p.layout.meaningOf(title)
		return slices.Contains(others, title) || m.used() || m.kind != nil || strings.Contains(m.key, "parent") || !wordy(s.column(title))
	})
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(title string) bool { return !nameTitles.MatchString(title) })
	}
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

var numberedTitle = regexp.MustCompile(`^(\pL+)(\d)$`)

// numberedTitles returns titles such as cat1, cat2 and cat3, in the order of their numbers.
func (s *sample) numberedTitles() []string {
	byStem := map[string][]string{}
	var longest []string
	for _, title := range s.titles {
		match := numberedTitle.FindStringSubmatch(titleKey(title))
		if match == nil || (hasDigits(s.column(title)) && !wordy(s.column(title))) {
			continue
		}
		byStem[match[1]] = append(byStem[match[1]], title)
		if len(byStem[match[1]]) > len(longest) {
			longest = byStem[match[1]]
		}
	}
	if len(longest) < 2 {
		return nil
	}
	return slices.SortedFunc(slices.Values(longest), func(a, b string) int { return cmp.Compare(titleKey(a), titleKey(b)) })
}

// pathTitle returns the one column in which at least half of the values look like paths, or "".
func (s *sample) pathTitle(separator string) string {
	candidates := slices.DeleteFunc(slices.Clone(s.titles), func(title string) bool {
		paths := countFunc(s.column(title), func(text string) bool { return looksLikePath(text, separator) })
		return paths == 0 || paths*2 < s.rows || kindColumnOf(titleKey(title)) != nil
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

func looksLikePath(text, separator string) bool {
	return hasLetter(text) && !strings.Contains(text, "://") && holdsSeparator(text, separator)
}

// holdsSeparator looks for the separator that was given, or else for any of the usual ones.
func holdsSeparator(text, separator string) bool {
	if separator != "" {
		return strings.Contains(text, separator)
	}
	return strings.Contains(text, "/") || otherSeparator(text) != ""
}

// narrows reports whether the columns look like region, country and city: all hold words, the first
// repeats itself, and each value stands beside only one value of the column before it.
func (s *sample) narrows() bool {
	if len(s.titles) < 3 || distinct(s.column(s.titles[0])) == s.rows || !wordy(s.column(s.titles[0])) {
		return false
	}
	for i, title := range s.titles[1:] {
		values, above := s.column(title), map[string]string{}
		if !wordy(values) || hasDigits(values) || columnOf(title) != unknownColumn {
			return false
		}
		for row, value := range values {
			parent := s.column(s.titles[i])[row]
			if value != "" && cmp.Or(above[value], parent) != parent {
				return false
			}
			above[value] = parent
		}
	}
	return true
}

func hasLetter(text string) bool { return strings.ContainsFunc(text, unicode.IsLetter) }
func hasDigit(text string) bool  { return strings.ContainsFunc(text, unicode.IsDigit) }

// wordy reports whether most of the values that are not empty have letters.
func wordy(values []string) bool {
	return countFunc(values, hasLetter)*2 > len(values)-countFunc(values, blank)
}

// hasDigits reports whether most of the values that are not empty have digits.
func hasDigits(values []string) bool {
	return countFunc(values, hasDigit)*2 > len(values)-countFunc(values, blank)
}

func countFunc(values []string, test func(string) bool) (count int) {
	for _, value := range values {
		if test(value) {
			count++
		}
	}
	return count
}

func distinct(values []string) int { return len(slices.Compact(slices.Sorted(slices.Values(values)))) }
