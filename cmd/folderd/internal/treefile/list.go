package treefile

import (
	"bufio"
	"errors"
	"io"
	"strings"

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
	case strings.HasPrefix(trimmed, "#") && (p.report.Rows == 0 || strings.HasPrefix(trimmed+" ", "# ")):
		p.note(line, "skipped a comment")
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
