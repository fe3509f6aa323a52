package treefile

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const notAList = "; if the file is a table, give it a header such as id,name,parent or path; if these are the paths, add --format paths"

var (
	// tableRow matches a line with a tab inside, a quoted cell, or an id beside a delimiter.
	tableRow = regexp.MustCompile(`\S\t+\S|^"[^"]*"([,;]|$)|[,;]"[^"]*"$|(^|[,;])[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}[,;]`)
	// markup matches the start of what comes down in place of an export, or is pasted for one.
	markup = regexp.MustCompile(`^\s*(<[!?a-zA-Z]|---\s*\n|- )`)
)

func (p *parser) readPaths(head string) error {
	guessed := p.Format == ""
	if guessed && markup.MatchString(head) {
		return flawf(1, "this looks like HTML, XML, YAML or Markdown; give JSON, CSV or one whole path a line, or if these are the paths add --format paths")
	}
	if guessed && p.Separator == "" && evenlyDelimited(head) {
		return flawf(1, "every line has the same number of commas or semicolons"+notAList)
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

// evenlyDelimited reports whether text looks like a table that lacks a header.
func evenlyDelimited(text string) bool {
	if rooted(text) {
		text = strings.ReplaceAll(text, ", ", "") // as in "/Smith, John"
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), blank)
	lines = lines[:min(len(lines), 20)]
	return len(lines) > 1 && slices.ContainsFunc([]string{",", ";"}, func(delimiter string) bool {
		n := strings.Count(lines[0], delimiter)
		return n > 0 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, delimiter) != n })
	})
}

// listEntry returns the folder on one line of a list, if there is one.
func (p *parser) listEntry(line int, text string) (*folderv1.ImportEntry, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "":
		return nil, nil
	case strings.HasPrefix(trimmed, "#") && (p.Rows == 0 || strings.HasPrefix(trimmed+" ", "# ")):
		p.note(line, "skipped a comment")
		return nil, nil
	case rooted(trimmed):
	case p.Format == "" && mayBeTableRow(trimmed) && tableRow.MatchString(trimmed):
		return nil, flawf(line, "this looks like a row of a table"+notAList)
	case text[0] == ' ' || text[0] == '\t' || strings.ContainsAny(trimmed, "├└│"):
		p.problem(line, "this line is indented as in an outline; write the folder's whole path from the start of the line")
		return nil, nil
	}
	names := p.splitPath(line, text)
	if len(names) == 0 {
		return nil, nil
	}
	return &folderv1.ImportEntry{Path: folderpath.Join(names)}, nil
}

// mayBeTableRow spares most lines the regular expression.
func mayBeTableRow(text string) bool {
	return strings.ContainsAny(text, "\t\"") || strings.Count(text, "-") >= 4
}
