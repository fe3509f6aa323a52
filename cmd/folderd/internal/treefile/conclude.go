package treefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// directusPage is how many rows Directus exports unless it is told otherwise.
const directusPage = 100

// conclude adds the problems and notes that depend on the whole file. whole is false if a flaw ended the reading.
func (p *parser) conclude(whole bool) {
	if whole {
		if flaw := p.checkShape(); flaw != nil {
			// One flag mends every row, so the problems of single rows would only hide it.
			p.report.Problems = nil
			p.problem(flaw.line, "%s", flaw.message)
		}
	}
	p.concludeKinds()
	p.concludeSeparator()
	for _, n := range p.noted {
		if n.repeats > 0 {
			n.remark.Message += fmt.Sprintf(" (and %d more like it)", n.repeats)
		}
	}
	if len(p.unused) > 0 {
		p.note(0, "columns that are not used: "+quoteAll(slices.Sorted(maps.Keys(p.unused))))
	}
	if len(p.report.Problems) > 0 {
		return
	}
	if p.isFlat() {
		p.note(0, "there is no parent or path column, so every folder goes at the top")
	}
	if p.options.Separator != "" && !p.paths.separated && p.report.Rows > 0 {
		p.note(0, fmt.Sprintf("no path holds the separator %s", fault.Quote(p.options.Separator)))
	}
	const all = "; export from Directus with limit=-1 to get them all"
	switch rows := p.report.Rows + p.kinds.leftOut; {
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
	s := &p.sample
	missing := p.layout.missingTitle(p.titles)
	switch {
	case missing != "" && (s.rows > 0 || p.report.Rows > 0) && len(p.report.Problems) < maxProblems:
		return newFlaw(0, "no row has the key %s; correct the flag that names it, to one of %s", fault.Quote(missing), quoteAll(p.titles))
	case len(s.titles) > 0 && !p.seen.givesName() && len(p.report.Problems) > 0 && p.kinds.problem == nil && len(p.options.Levels) == 0:
		advice := anyColumns
		if flags := p.suggest(s); flags != "" {
			advice = "add " + flags
		}
		return newFlaw(s.firstLine, "no folder has a name or a path, since the keys are %s; %s", quoteAll(s.titles), advice)
	case p.isFlat() && !p.layout.dropped.has(parentColumn):
		if flaw := p.checkFlat(); flaw != nil {
			return flaw
		}
	}
	if p.layout.strip != nil && len(p.paths.first) == 0 && s.rows > 0 && p.report.Rows > 0 && len(p.report.Problems) == 0 {
		return newFlaw(0, "--strip shortens paths, and no path column is in use; leave it out, or say which column that is with --column path=TITLE")
	}
	if p.options.Verbatim {
		return nil
	}
	return p.checkPrefix(p.paths.first)
}

// checkFlat refuses to put every folder at the top if some column seems to say where they go.
func (p *parser) checkFlat() *flaw {
	const orFlat = ", or if all folders belong at the top, add --column parent="
	s := &p.sample
	name := p.titleOf(s, nameColumn)
	if key, parent := s.link(); key != "" && !p.meaning(parent).used() {
		return newFlaw(s.firstLine, "the column %s seems to hold each folder's parent; add %s", fault.Quote(parent), p.linkFlags(s, key, parent))
	}
	for _, title := range p.titles {
		if m := p.meaning(title); strings.Contains(m.key, "parent") && !m.used() {
			return newFlaw(s.firstLine, "the column %s is not understood; if it holds the parents' ids or names add %s"+orFlat, fault.Quote(title), columnFlag(parentColumn, title))
		}
	}
	if name == "" {
		return nil
	}
	if path := s.pathTitle(p.options.Separator); path != "" && path != name && s.endsIn(path, name) {
		return newFlaw(s.firstLine, "the column %s seems to hold each folder's path; add %s", fault.Quote(path), columnFlag(pathColumn, path))
	}
	if p.pathLikeName.line > 0 {
		advice := "if they are paths add " + columnFlag(pathColumn, name)
		if !hasAncestor(s.column(name), p.separatorIn(p.pathLikeName.text)) && p.options.Separator == "" {
			advice += orFlat
		}
		return newFlaw(p.pathLikeName.line, "the name column could hold names or whole paths, such as %s; %s", fault.Quote(p.pathLikeName.text), advice)
	}
	if levels := s.numberedTitles(); levels != nil && !p.meaning(levels[0]).used() {
		return newFlaw(s.firstLine, "the columns %s seem to be levels; if the names are below them add %s"+orFlat, quoteAll(levels), levelsFlag(append(levels, name)))
	}
	return nil
}

// endsIn reports whether each value of one column ends in that of another.
func (s *sample) endsIn(title, suffixTitle string) bool {
	return slices.EqualFunc(s.column(title), s.column(suffixTitle), func(text, suffix string) bool {
		return strings.HasSuffix(strings.TrimRight(text, `/\`), suffix)
	})
}
