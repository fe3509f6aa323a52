package treefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// Any text can be read as a list of paths. This file recognises what would then give a wrong tree.

const uuidPattern = `[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

var (
	uuidText = regexp.MustCompile(uuidPattern)
	// tableRow matches a line with a tab inside, a quoted cell, or an id beside a delimiter.
	tableRow = regexp.MustCompile(`\S\t+\S|^"[^"]*"([,;]|$)|[,;]"[^"]*"$|(^|[,;])` + uuidPattern + `[,;]`)
	// markup matches the start of what comes down in place of an export, or is pasted for one.
	markup = regexp.MustCompile(`^\s*(<[!?a-zA-Z]|---\s*\n|- )`)
	bullet = regexp.MustCompile(`^\s*[-*+•] `)
	// branch matches a line of a tree that is drawn in ASCII or with box characters other than ├ and └.
	branch = regexp.MustCompile("^[|¦│┃║\\s\u00a0]*([+\\\\|`'](--+|__+|- |─+)|[┣┗╠╚╰┠┖][─━═ ]*)\\s*[^-+|=:\\s]")
	// heading matches the line that ls -R puts above the names in each directory.
	heading = regexp.MustCompile(`\n\r?\n[^\n]*/[^\n]*:\r?\n`)
)

const listInstead = `give one whole path a line, as "find . -type d" or, on Windows, "dir /s /b /ad" prints them`

// checkList refuses a file that is about to be read as a list of paths, if its head shows that it is not one.
func (p *parser) checkList(head string) error {
	var paths []numberedPath
	var texts []string
	for i, text := range firstLines(head) {
		if holdsText(text) {
			text, _ = p.stripped(text)
			paths, texts = append(paths, numberedPath{i + 1, text}), append(texts, text)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	if i := slices.IndexFunc(texts, branch.MatchString); i >= 0 {
		return flawDrawing(paths[i].line)
	}
	if p.options.Format == "" && (markup.MatchString(head) || countFunc(texts, bullet.MatchString) > max(1, len(texts)/2)) {
		return flawf(1, "this looks like HTML, XML, YAML or Markdown; give JSON, CSV or one whole path a line")
	}
	if heading.MatchString(head) {
		return flawf(1, "this lists each directory under a heading, as ls -R does; "+listInstead)
	}
	t := p.findTable(head)
	advice, exact := p.tableAdvice(t)
	isTable := p.looksLikeTable(texts, t, exact)
	if !isTable || !exact {
		if flaw := p.checkPrefix(paths); flaw != nil {
			return flaw
		}
	}
	switch {
	case !isTable:
		return p.checkJoined(paths, texts)
	case rooted(strings.TrimSpace(texts[0])) || (t.padded && !exact):
		advice += "; or if each line is one path, punctuation and all, add --verbatim"
	}
	return flawf(1, "every line, apart from any title, has the same number of cells, so this looks like a table; %s", advice)
}

func flawDrawing(line int) error {
	return flawf(line, "this is a drawing of a tree, whose branches would become names; "+listInstead)
}

// looksLikeTable reports whether the lines are cut evenly by a delimiter. exact says that the cells
// of t make sense as a tree.
func (p *parser) looksLikeTable(lines []string, t table, exact bool) bool {
	startsRooted, guessed := rooted(strings.TrimSpace(lines[0])), p.options.Format == ""
	switch {
	case t.width == 1 || (startsRooted && !guessed):
		return false
	case p.layout.strip == nil && exact && t.hasHeader(p.options.Separator) && t.sample(p.options.Separator).numberedTitles() != nil:
		return true
	case t.delimiter == '|':
		// It is as likely to stand between the names of a path, unless a column holds paths of its own.
		return p.layout.strip == nil && exact && t.sample(p.options.Separator).pathTitle(p.options.Separator) != ""
	}
	// A comma and a space, as in "Smith, John", is more often part of a name.
	commaInName := startsRooted || !guessed || p.options.Separator != ""
	mostTitles := 3
	if startsRooted {
		mostTitles = 0
	}
	lines = lines[:min(len(lines), 20)]
	widths := func(commaInName bool) (widths []int) {
		for _, line := range lines {
			if commaInName {
				line = strings.ReplaceAll(line, ", ", "")
			}
			widths = append(widths, len(slices.Concat(splitRecords([]string{line}, t.delimiter, false)...)))
		}
		first := slices.IndexFunc(widths, func(width int) bool { return width > 1 })
		if first < 0 || first > mostTitles || first == len(widths)-1 {
			return nil
		}
		return widths[first:]
	}
	if len(slices.Compact(widths(commaInName))) == 1 {
		return true
	}
	// Rows may stop short of their header.
	ragged := widths(true)
	return ragged != nil && t.hasHeader(p.options.Separator) && slices.Max(ragged) == ragged[0] &&
		len(slices.DeleteFunc(slices.Clone(ragged), func(width int) bool { return width == 1 }))*2 > len(ragged)
}

// checkJoined refuses a list whose names seem to be joined by punctuation that is common in names too.
// It takes most lines to have that mark, none to have a "/", and one line to continue another.
func (p *parser) checkJoined(paths []numberedPath, texts []string) error {
	if p.options.Separator != "" || slices.ContainsFunc(texts, func(text string) bool { return holdsSeparator(text, "") }) {
		return nil
	}
	for _, mark := range []string{";", ":", ","} {
		joined := func(text string) bool { return strings.Contains(strings.ReplaceAll(text, mark+" ", ""), mark) }
		if countFunc(texts, joined)*2 < len(texts) {
			continue
		}
		for _, path := range paths {
			if joined(path.text) && slices.Contains(texts, path.text[:strings.LastIndex(path.text, mark)]) {
				return flawf(path.line, "in %s, '%s' seems to separate names; add %s", fault.Quote(path.text), mark, flag("separator", mark))
			}
		}
	}
	return nil
}

// checkLine refuses a line of a list that belongs to a drawing or a table, wherever in the file it is.
func (p *parser) checkLine(line int, text string) error {
	// The plain tests spare most lines the regular expressions.
	if strings.ContainsAny(text[:1], "+\\|`") && branch.MatchString(text) {
		return flawDrawing(line)
	}
	if p.options.Separator != "" {
		text = strings.ReplaceAll(text, p.options.Separator, "/")
	}
	if p.options.Format == "" && (strings.ContainsAny(text, "\t\"") || strings.Count(text, "-") >= 4) && tableRow.MatchString(text) {
		advice, _ := p.tableAdvice(p.findTable(p.head))
		return flawf(line, "this looks like a row of a table; %s", advice)
	}
	return nil
}
