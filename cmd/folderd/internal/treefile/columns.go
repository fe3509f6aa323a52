package treefile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// column is a field that a CSV header or a JSON key can name.
type column int

const (
	unknownColumn column = iota
	idColumn
	nameColumn
	parentColumn
	pathColumn
	descriptionColumn
	tagsColumn
	metadataColumn
	childrenColumn
	escapedColumn
	columnCount
)

func (c column) String() string {
	return [...]string{"", "id", "name", "parent", "path", "description", "tags", "metadata", "children", "escaped"}[c]
}

// columnsByField has the fields that --column can name.
var columnsByField = map[string]column{
	"id": idColumn, "name": nameColumn, "parent": parentColumn, "path": pathColumn, "description": descriptionColumn,
	"tags": tagsColumn, "metadata": metadataColumn, "children": childrenColumn,
}

// otherTitles are understood as well as the fields' own names.
var otherTitles = map[string]column{
	"folderid": idColumn, "uuid": idColumn,
	"foldername": nameColumn,
	"parentid":   parentColumn, "parentfolder": parentColumn, "parentfolderid": parentColumn,
	"folderpath": pathColumn, "fullpath": pathColumn,
	"escaped": escapedColumn,
}

// columnOf returns what a title means when no option says otherwise.
func columnOf(title string) column {
	key := titleKey(title)
	return cmp.Or(columnsByField[key], otherTitles[key])
}

// titleKey ignores case, spaces and punctuation, so that "Parent ID", parent_id and parent.id are one title.
func titleKey(title string) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
	return cmp.Or(letters, strings.TrimSpace(title))
}

// metadataKey returns the KEY of "metadata.KEY".
func metadataKey(title string) (key string, ok bool) {
	field, key, _ := strings.Cut(strings.TrimSpace(title), ".")
	return key, strings.EqualFold(field, "metadata") && key != ""
}

type columnSet uint

func (s columnSet) has(c column) bool { return s&(1<<c) != 0 }
func (s *columnSet) add(c column)     { *s |= 1 << c }

// givesName reports whether the columns say what a folder is called.
func (s columnSet) givesName() bool { return s.has(nameColumn) || s.has(pathColumn) }

// givesPlace reports whether the columns say where a folder goes.
func (s columnSet) givesPlace() bool { return s.has(parentColumn) || s.has(pathColumn) }

// meaning is what the cells under one title are used for.
type meaning struct {
	columns      columnSet
	metadataKeys []string
	// level is the title's place among Options.Levels, counted from 1.
	level int
	// required are the values of which a row must have one to be kept.
	required []string
	// ignored is set if Options.Ignore names the title.
	ignored bool
	// key is the title's titleKey.
	key string
	// notFolder, if it is set, matches a cell which says that its row is not a folder.
	notFolder *regexp.Regexp
}

// used reports whether the title is understood, even if only as one to ignore.
func (m *meaning) used() bool {
	return m.columns != 0 || m.metadataKeys != nil || m.level > 0 || m.required != nil || m.ignored
}

// String says what the cells are used for.
func (m *meaning) String() string {
	for c := range columnCount {
		if m.columns.has(c) {
			return "read as " + c.String()
		}
	}
	switch {
	case m.level > 0:
		return fmt.Sprint("read as level ", m.level)
	case m.metadataKeys != nil:
		return "read as metadata"
	case m.required != nil:
		return "tested by --where"
	}
	return "not used"
}

// meaningOf lets the options outrank a title's usual meaning.
func (l *layout) meaningOf(title string) *meaning {
	const mostRemembered = 1000
	if m := l.meanings[title]; m != nil {
		return m
	}
	m := &meaning{}
	if named := l.named[titleKey(title)]; named != nil {
		*m = *named
	}
	m.key = titleKey(title)
	if m.columns == 0 && m.level == 0 && !m.ignored {
		l.addUsualMeaning(m, title)
	}
	if len(l.meanings) < mostRemembered {
		l.meanings[title] = m
	}
	return m
}

func (l *layout) addUsualMeaning(m *meaning, title string) {
	if key, ok := metadataKey(title); ok && m.metadataKeys == nil && !l.dropped.has(metadataColumn) {
		m.metadataKeys = []string{key}
	} else if c := columnOf(title); c != unknownColumn && !l.chosen.has(c) {
		m.columns.add(c)
	}
	for _, kind := range kindColumns {
		if m.required == nil && kind.titles.MatchString(m.key) {
			m.notFolder = kind.notFolder
		}
	}
}

// meaning is meaningOf for a title that the file has.
func (p *parser) meaning(title string) *meaning {
	m := p.layout.meaningOf(title)
	if p.layout.named[m.key] != nil && !slices.Contains(p.namedTitles, m.key) {
		p.namedTitles = append(p.namedTitles, m.key)
	}
	return m
}

// missingTitle returns a title that the options name and that is not among those given, or "".
func (l *layout) missingTitle(titles []string) string {
	for _, named := range l.titles {
		if !slices.ContainsFunc(titles, func(title string) bool { return titleKey(title) == titleKey(named) }) {
			return named
		}
	}
	return ""
}

// chooseOne is the advice for two titles that mean the same column.
func chooseOne(c column, a, b string) string {
	if titleKey(a) == titleKey(b) {
		return "remove one"
	}
	return "to use the first, add " + columnFlag(c, a)
}
