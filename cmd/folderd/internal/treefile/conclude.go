package treefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// conclude adds the problems and notes that depend on the whole file. whole is false if a flaw ended the reading.
func (p *parser) conclude(whole bool) {
	if whole {
		if flaw := p.checkShape(); flaw != nil {
			// One flag mends every row, so the problems of single rows would only hide it.
			p.report.Problems = nil
			p.problem(flaw.line, "%s", flaw.message)
		}
	}
	for _, n := range p.noted {
		if n.repeats > 0 {
			n.remark.Message += fmt.Sprintf(" (and %d more like it)", n.repeats)
		}
	}
	if len(p.unused) > 0 {
		var titles []string
		for _, title := range slices.Sorted(maps.Keys(p.unused)) {
			titles = append(titles, fault.Quote(title))
		}
		p.note(0, "columns that are not used: "+strings.Join(titles, ", "))
	}
	sound := len(p.report.Problems) == 0
	// If the service cannot find the parents, their ids may be in an unused column.
	mayLinkWrongly := sound && p.seen.has(parentColumn) && len(p.unused) > 0
	if (p.unclear || mayLinkWrongly) && len(p.sample.columns) > 0 {
		p.report.Guide = p.sample.guide()
	}
	if sound {
		p.addClosingNotes()
	}
}

func (p *parser) addClosingNotes() {
	rows := p.report.Rows + p.leftOut
	if p.leftOut > 0 {
		p.note(0, fmt.Sprintf("--where left out %d of %d rows", p.leftOut, rows))
	}
	if p.isFlat() {
		p.note(0, "there is no parent or path column, so every new folder goes at the top")
	}
	if p.options.Separator != "" && !p.paths.separated && p.report.Rows > 0 {
		p.note(0, "no path holds the separator "+fault.Quote(p.options.Separator))
	}
	const directusPage, all = 100, "; export from Directus with limit=-1 to get them all"
	switch {
	case p.total > rows:
		p.report.Partial = true
		p.note(0, fmt.Sprintf("this is one page, with %d of %d folders%s", rows, p.total, all))
	case rows == directusPage && p.total == 0 && p.seen.has(idColumn) && !p.seen.has(tagsColumn) && !p.nests:
		p.report.Partial = true
		p.note(0, "there are exactly 100 folders, which is where Directus stops by default, so some may be missing"+all)
	}
}

// isFlat reports whether the rows have names, and nothing says where they go.
func (p *parser) isFlat() bool { return p.seen.has(nameColumn) && !p.seen.givesPlace() && !p.nests }

// checkShape looks for signs that the rows as a whole were misunderstood.
func (p *parser) checkShape() *flaw {
	if flaw := p.checkColumns(); flaw != nil {
		p.unclear = true
		return flaw
	}
	if p.options.Verbatim {
		return nil
	}
	// Where the paths start with "/" or "./", a line that starts with "#" is not one of them.
	if p.hashed.line > 0 && (p.paths.firstRooted == 0 || p.paths.firstBare.line > 0) {
		return newFlaw(p.hashed.line, `%s could be a comment or a folder; put a space after the "#" of a comment, `+
			"or if it is a folder, add --verbatim", fault.Quote(p.hashed.text))
	}
	if flaw := p.checkPrefixes(); flaw != nil {
		return flaw
	}
	return p.endings.check()
}

const noNames = "no column is known to hold the folders' names or paths; say what the columns mean"

func (p *parser) checkColumns() *flaw {
	problems, line := len(p.report.Problems), p.sample.firstLine
	missing := p.layout.missingTitle(p.namedTitles)
	switch {
	case missing != "" && (p.sample.rows > 0 || p.report.Rows > 0) && problems < maxProblems:
		return newFlaw(0, "no row has the key %s; correct the flag that names it", fault.Quote(missing))
	case p.leftOut > 0 && p.report.Rows == 0 && problems == 0:
		return newFlaw(0, "no row has the value that --where asks for, so there is nothing to import")
	case len(p.sample.columns) > 0 && !p.seen.givesName() && problems > 0 && !p.raised["kind"]:
		return newFlaw(line, noNames)
	case p.layout.strip != nil && len(p.paths.first) == 0 && p.report.Rows > 0 && problems == 0:
		return newFlaw(0,
			"--strip shortens paths, and no path column is in use; leave it out, or say which column that is")
	case !p.isFlat() || p.layout.dropped.has(parentColumn):
		return nil
	}
	const repair = "; say what the columns mean, or if all folders do belong at the top, use --column parent="
	if title := p.sample.placingColumn(); title != "" {
		return newFlaw(line, "every folder would go at the top, but %s may say otherwise"+repair, fault.Quote(title))
	}
	if name := p.pathLikeName; name.line > 0 {
		return newFlaw(name.line, "the name column could hold names or whole paths, such as %s"+repair,
			fault.Quote(name.text))
	}
	return nil
}
