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
	if guessed && p.evenlyDelimited(head) {
		return flawf(1, "every line, apart from any title, has the same number of commas or semicolons"+notAList)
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

// evenlyDelimited reports whether text looks like a table with no header that is understood.
func (p *parser) evenlyDelimited(text string) bool {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), blank)
	if len(lines) == 0 {
		return false
	}
	mostTitles := 3
	if rooted(strings.TrimSpace(lines[0])) {
		mostTitles = 0
	}
	return slices.ContainsFunc([]rune(",;"), func(delimiter rune) bool {
		var counts []int
		for _, line := range lines[:min(len(lines), 20)] {
			if mostTitles == 0 || p.Separator != "" {
				line = strings.ReplaceAll(line, ", ", "") // as in "/Smith, John"
			}
			counts = append(counts, strings.Count(line, string(delimiter)))
		}
		first := slices.IndexFunc(counts, func(n int) bool { return n > 0 })
		return !p.separates(delimiter) && first >= 0 && first <= mostTitles && first < len(counts)-1 && len(slices.Compact(counts[first:])) == 1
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
	case isRule(trimmed):
		return nil, flawf(line, "this is a rule, as under a table's header; remove it and the header, and leave one whole path a line")
	case isRowCount(trimmed):
		p.note(line, "skipped a count of rows")
		return nil, nil
	case p.Format == "" && p.isTableRow(trimmed):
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

func (p *parser) isTableRow(text string) bool {
	if p.Separator != "" {
		text = strings.ReplaceAll(text, p.Separator, "/")
	}
	// The first test spares most lines the regular expression.
	return (strings.ContainsAny(text, "\t\"") || strings.Count(text, "-") >= 4) && tableRow.MatchString(text)
}
