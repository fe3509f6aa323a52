package treefile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func (p *parser) readPaths() error {
	if !p.options.Verbatim {
		if err := p.checkList(); err != nil {
			return err
		}
	}
	text := bufio.NewReader(p.source)
	for line := 1; ; line++ {
		path, readErr := text.ReadString('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		entry, err := p.listEntry(line, strings.TrimRight(path, "\r\n"))
		if err == nil {
			err = p.add(line, entry)
		}
		if err != nil || readErr != nil {
			return err
		}
	}
}

// listEntry returns the folder on one line of a list, if there is one.
func (p *parser) listEntry(line int, text string) (*folderv1.ImportEntry, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return nil, nil
	case (p.report.Rows == 0 || strings.HasPrefix(trimmed+" ", "# ")) && p.skipsComment(line, trimmed):
		top := "." + cmp.Or(p.options.Separator, "/")
		p.note(line, "skipped a comment; if it is a folder, start each path with "+fault.Quote(top))
		return nil, nil
	case isRule(trimmed):
		return nil, p.refuseTable(line, "this is a rule, as under a table's header, but "+noNames)
	case isRowCount(trimmed):
		p.note(line, "skipped a count of rows")
		return nil, nil
	}
	text, ok := p.strip(line, text)
	trimmed = strings.TrimSpace(text)
	if !ok || trimmed == "" {
		return nil, nil
	}
	if !rooted(trimmed) {
		if !p.options.Verbatim {
			if err := p.checkLine(line, trimmed); err != nil {
				return nil, err
			}
		}
		if text[0] == ' ' || text[0] == '\t' || strings.ContainsAny(trimmed, "├└│") {
			p.problem(line, "this line is indented as in an outline; write the folder's whole path in its place")
			return nil, nil
		}
	}
	names := p.splitPath(line, text)
	if len(names) == 0 {
		return nil, nil
	}
	return &folderv1.ImportEntry{Path: folderpath.Join(names)}, nil
}

// isComment reports whether a line starts with "#" and a space, or with several "#" as a heading does.
func isComment(text string) bool {
	rest := strings.TrimLeft(text, "#")
	return rest != text && (rest == "" || unicode.IsSpace(rune(rest[0])))
}

// skipsComment reports whether to skip a line that stands where a comment may. A line such as "#Archive"
// could as well be a folder, so it is remembered for checkShape.
func (p *parser) skipsComment(line int, text string) bool {
	if strings.HasPrefix(text, "#") && !isComment(text) && !p.options.Verbatim {
		p.hashed = cmp.Or(p.hashed, numberedPath{line, text})
		return true
	}
	return isComment(text)
}
