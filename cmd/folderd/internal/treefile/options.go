package treefile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
)

// Options say how to read a file. Messages call them by the flags of folderd import.
type Options struct {
	// Format, if empty, is told from the start of the file. Naming a column outranks Paths.
	Format Format
	// Separator stands between the names of a path. If it is empty, "/" does, and a path that seems
	// to use another is a problem.
	Separator string
	// Columns say which column or key holds a field, as in "name=title". With nothing after the "=",
	// none does. A number stands for a column's position in a table that has no header.
	Columns []string
	// Levels are the columns that hold the names of a path, from the top down.
	Levels []string
	// Strip is a regular expression for text to remove from the start of each path.
	Strip string
	// Where keeps only the rows that have a value, as in "IsDir=true". A row must satisfy each
	// column that is named, with any of the values given for that column.
	Where []string
	// Ignore names the columns or keys to leave unread.
	Ignore []string
	// Verbatim takes paths as they are, even if they look like a table, a listing or a drawing.
	Verbatim bool
}

// separates reports whether a delimiter is taken by the paths, and so cannot stand between cells.
func (o Options) separates(delimiter rune) bool {
	return strings.Trim(o.Separator, " ") == string(delimiter)
}

// layout is the parsed form of the options that say what a file's parts mean.
type layout struct {
	// titles are all the titles that the options name, in the order given.
	titles []string
	// named holds what the options say of each title, by its titleKey.
	named map[string]*meaning
	// meanings remembers the results of meaningOf.
	meanings map[string]*meaning
	// chosen are the columns for which the usual titles do not count.
	chosen columnSet
	// dropped are the columns that the file is said not to have.
	dropped columnSet
	strip   *regexp.Regexp
}

func (o Options) layout() (*layout, error) {
	for _, text := range slices.Concat([]string{o.Separator, o.Strip}, o.Columns, o.Levels, o.Where, o.Ignore) {
		if !utf8.ValidString(text) {
			return nil, fmt.Errorf("the value %q is not UTF-8; type it again", text)
		}
	}
	l := &layout{named: map[string]*meaning{}, meanings: map[string]*meaning{}}
	if err := errors.Join(l.addColumns(o.Columns), l.addLevels(o.Levels), l.addConditions(o.Where)); err != nil {
		return nil, err
	}
	for _, title := range o.Ignore {
		m := l.name(title)
		if blank(title) || m.used() {
			return nil, errors.New("--ignore takes the title of a column that no other flag names")
		}
		m.ignored = true
	}
	if o.Strip == "" {
		return l, nil
	}
	if len(o.Levels) > 0 {
		return nil, errors.New("--strip shortens paths, and with --levels the file has none; leave one of them out")
	}
	if _, err := regexp.Compile(o.Strip); err != nil {
		return nil, fmt.Errorf(`--strip takes a regular expression, such as '\d+ - ': %w`, err)
	}
	var err error
	l.strip, err = regexp.Compile("^(?:" + o.Strip + ")")
	return l, err
}

// name returns the meaning that the options are building for a title.
func (l *layout) name(title string) *meaning {
	key := titleKey(title)
	if l.named[key] == nil {
		l.named[key] = &meaning{}
		l.titles = append(l.titles, strings.TrimSpace(title))
	}
	return l.named[key]
}

func (l *layout) addColumns(pairs []string) error {
	given := map[string]bool{}
	for _, pair := range pairs {
		field, title, paired := strings.Cut(pair, "=")
		field = strings.TrimSpace(field)
		key, isKey := metadataKey(field)
		c := columnsByField[strings.ToLower(field)]
		if !isKey {
			field = strings.ToLower(field)
		}
		switch {
		case !paired || (!isKey && c == unknownColumn) || (isKey && blank(title)):
			return fmt.Errorf("--column %s is not understood; "+
				"write FIELD=TITLE, where FIELD is id, name, parent, path, "+
				"description, tags, children, metadata or metadata.KEY, and TITLE is a column", fault.Quote(pair))
		case given[field] && c != childrenColumn:
			return fmt.Errorf("--column is given twice for %s; keep one", field)
		case isKey:
			m := l.name(title)
			m.metadataKeys = append(m.metadataKeys, key)
		case blank(title):
			l.chosen.add(c)
			l.dropped.add(c)
		case c == childrenColumn:
			// Each level of a nested file may have its own key, so the usual one still counts.
			l.name(title).columns.add(c)
		default:
			l.chosen.add(c)
			l.name(title).columns.add(c)
		}
		given[field] = true
	}
	return nil
}

func (l *layout) addLevels(titles []string) error {
	if len(titles) == 0 {
		return nil
	}
	for _, c := range []column{nameColumn, parentColumn, pathColumn} {
		if l.chosen.has(c) && !l.dropped.has(c) {
			return fmt.Errorf("--levels gives each folder's whole path, so no column can be its %s; drop one flag", c)
		}
		l.chosen.add(c)
	}
	for i, title := range titles {
		m := l.name(title)
		if blank(title) || m.level > 0 {
			return errors.New("--levels takes the titles of different columns, from the top down and between commas")
		}
		m.level = i + 1
	}
	return nil
}

func (l *layout) addConditions(pairs []string) error {
	for _, pair := range pairs {
		title, value, paired := strings.Cut(pair, "=")
		if !paired || blank(title) || strings.ContainsAny(title[len(title)-1:], "!<>") {
			return fmt.Errorf("--where %s is not understood; write TITLE=VALUE, with a value of the rows to keep",
				fault.Quote(pair))
		}
		m := l.name(title)
		m.required = append(m.required, strings.TrimSpace(value))
	}
	return nil
}

// stripped removes what Options.Strip matches, and reports whether the path had that.
func (l *layout) stripped(path string) (rest string, matched bool) {
	if l.strip == nil {
		return path, true
	}
	for _, text := range []string{path, strings.TrimLeft(path, " \t")} {
		if match := l.strip.FindStringIndex(text); match != nil {
			return strings.TrimLeft(text[match[1]:], " \t"), true
		}
	}
	return path, false
}

// lastPosition returns the highest column number if the options name columns by number only, or else 0.
func (l *layout) lastPosition() (last int) {
	for _, title := range l.titles {
		position, err := strconv.Atoi(title)
		if err != nil || position < 1 {
			return 0
		}
		last = max(last, position)
	}
	return last
}

// flag writes a flag and its value so that they can be pasted into a shell.
func flag(name, value string) string {
	value = phrase.ShellWord(value)
	if strings.HasPrefix(strings.TrimPrefix(value, "'"), "-") {
		return "--" + name + "=" + value // or else the value would be taken for a flag
	}
	return "--" + name + " " + value
}

func columnFlag(c column, title string) string {
	return flag("column", c.String()+"="+strings.TrimSpace(title))
}
