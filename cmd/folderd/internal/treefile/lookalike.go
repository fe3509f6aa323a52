package treefile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// Any text can be read as a list of paths. This file refuses what would then give a wrong tree.

var (
	// tableRow matches a line with a tab inside, a quoted cell, or a UUID beside a delimiter.
	tableRow = regexp.MustCompile(`\S\t+\S|^"[^"]*"([,;]|$)|[,;]"[^"]*"$|` +
		`(^|[,;])[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}[,;]`)
	// markup matches the start of what comes down in place of an export, or is pasted for one.
	markup = regexp.MustCompile(`^\s*(<[!?a-zA-Z]|---\s*\n|- )`)
	bullet = regexp.MustCompile(`^\s*[-*+•] `)
	// branch matches a line of a tree that is drawn in ASCII or with box characters other than ├ and └.
	branch = regexp.MustCompile("^[|¦│┃║\\s\u00a0]*([+\\\\|`'](--+|__+|- |─+)|[┣┗╠╚╰┠┖][─━═ ]*)\\s*[^-+|=:\\s]")
	// heading matches the line that ls -R puts above the names in each directory.
	heading = regexp.MustCompile(`\n\r?\n[^\n]*/[^\n]*:\r?\n`)
	// listing matches a path after permissions, after a date and a time, or after a size.
	listing = regexp.MustCompile(`(^|\s)[-dl]([-r][-w][-xsStT]){3}\S?\s|` +
		`^\s*([\d,]+\s+)?\d+[-./]\d\d?[-./]\d+[\sT]+\d\d?:\d\d\S*\s|^\s*\d\S*\s+\.?/\S`)
	// leadingID matches an id before a name, as in "7 - Toys", "C07 Toys" and "7:Toys".
	leadingID = regexp.MustCompile(`^(\S+\s+[-:=|–—]\s+|\S*\d\S*\s+|\d+[-_.)]|[\w.-]*\d\w*[:=|])`)
)

const (
	listInstead = `give one whole path a line, as "find . -type d" or, on Windows, "dir /s /b /ad" prints them`
	isDrawing   = "this is a drawing of a tree, whose branches would become names; " + listInstead
)

// checkList refuses a file that is about to be read as a list of paths, if its head shows that it is not one.
func (p *parser) checkList() error {
	lines := headLines(p.head)
	for i, line := range lines {
		lines[i], _ = p.layout.stripped(line)
	}
	bullets := countFunc(lines, bullet.MatchString)
	switch {
	case slices.ContainsFunc(lines, branch.MatchString):
		return flawf(1, isDrawing)
	case p.options.Format == "" && (markup.MatchString(p.head) || bullets > max(1, len(lines)/2)):
		return flawf(1, "this looks like HTML, XML, YAML or Markdown; give JSON, CSV or one whole path a line")
	case heading.MatchString(p.head):
		return flawf(1, "this lists each directory under a heading, as ls -R does; "+listInstead)
	}
	for _, delimiter := range delimiters {
		if mark := string(delimiter); !p.options.separates(delimiter) && p.cutsIntoCells(lines, mark) {
			return p.refuseTable(1, fmt.Sprintf("%q cuts the lines into cells, but no column is known to hold names "+
				"or paths; say what the columns mean, or if each line is one path, add --verbatim", mark))
		}
	}
	for _, line := range lines {
		above, name, _ := strings.Cut(line, ":")
		isChild := slices.Contains(lines, above) && name != "" && !strings.ContainsAny(name[:1], ` /\`)
		if isChild && p.options.Separator == "" && !strings.Contains(p.head, "/") {
			return flawf(1, "%s", separatorQuestion(line, ":"))
		}
	}
	return nil
}

// cutsIntoCells reports whether a mark stands in so many of the lines that it may be a delimiter.
func (p *parser) cutsIntoCells(lines []string, mark string) bool {
	if len(lines) < 2 {
		return false
	}
	// A comma and a space, as in "Smith, John", is more often part of a name.
	var counts []int
	holding := 0
	for _, line := range lines {
		count := strings.Count(strings.ReplaceAll(line, ", ", ""), mark)
		counts = append(counts, count)
		holding += min(count, 1)
	}
	if rooted(strings.TrimSpace(lines[0])) {
		return p.options.Format == "" && counts[0] > 0 && slices.Min(counts) == slices.Max(counts)
	}
	if holding > 1 && (counts[0] > 0 || holding*2 > len(lines)) {
		return true
	}
	// Even that counts if every line but a title has it, and no flag says that the file is a list.
	spaced := countFunc(lines, func(line string) bool { return strings.Contains(line, mark+" ") })
	return p.options.Format == "" && p.options.Separator == "" && spaced >= max(2, len(lines)-1)
}

// checkLine refuses a line of a list that belongs to a drawing or a table, wherever in the file it is.
func (p *parser) checkLine(line int, text string) error {
	// The plain tests spare most lines the regular expressions.
	if strings.ContainsAny(text[:1], "+\\|`") && branch.MatchString(text) {
		return flawf(line, isDrawing)
	}
	if p.options.Separator != "" {
		text = strings.ReplaceAll(text, p.options.Separator, "/")
	}
	mayBeRow := p.options.Format == "" && (strings.ContainsAny(text, "\t\"") || strings.Count(text, "-") >= 4)
	if mayBeRow && tableRow.MatchString(text) {
		return p.refuseTable(line, "this looks like a row of a table; say what the columns mean, "+
			"or if each line is one path, add --verbatim")
	}
	return nil
}

// checkPrefixes refuses paths that stand after an id, or after the dates and sizes of a listing.
// Read as they are, each would get a top folder of its own.
func (p *parser) checkPrefixes() *flaw {
	paths := p.paths.first
	if len(paths) == 0 {
		return nil
	}
	// A third of the lines may be a title or a total.
	isListing := countFunc(paths, listing.MatchString)*3 >= len(paths)*2
	if !isListing && !areNumbered(paths, cmp.Or(p.options.Separator, "/")) {
		return nil
	}
	return newFlaw(0, "paths such as %s seem to start with an id, a date or a size; give --strip a regular expression "+
		"that matches it, or if it belongs to the name, add --verbatim", fault.Quote(paths[len(paths)/2]))
}

// areNumbered reports whether no two paths share a top folder, although some do without their ids.
func areNumbered(paths []string, separator string) bool {
	withID, withoutID := map[string]bool{}, map[string]bool{}
	numbered, deep := 0, false
	for _, path := range paths {
		top, _, hasLevels := strings.Cut(path, separator)
		top = strings.TrimSpace(top)
		if id := leadingID.FindString(top); id != "" && id != top {
			withID[top], withoutID[top[len(id):]] = true, true
			numbered++
			deep = deep || hasLevels
		}
	}
	return deep && numbered*3 >= len(paths)*2 && len(withID) == numbered && len(withoutID) < numbered
}
