package directussync

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// maxListedCreates keeps a first pass from printing the whole tree. Every other operation is listed.
const maxListedCreates = 20

// A report prints what one pass does, as it happens, and sums it up at the end.
type report struct {
	print                 func(string)
	dryRun                bool
	inFolderd, inDirectus tally
	// said has the conflicts and skips of this pass, so that several rounds say each once.
	said map[string]bool
	// saidBefore has those of the pass before, in a sync that keeps running. It is nil in any other.
	saidBefore                map[string]bool
	conflicts, skipped, stuck int
	printed                   bool
}

// A tally counts what was done on one side.
type tally struct {
	side                                                      string
	created, renamed, moved, merged, deleted, files, reported int
}

func newReport(config Config, previous *report) *report {
	r := &report{
		print: config.Print, dryRun: config.DryRun, said: map[string]bool{},
		inFolderd: tally{side: "folderd"}, inDirectus: tally{side: "Directus"},
	}
	if previous != nil {
		r.saidBefore = previous.said
	}
	return r
}

func (r *report) notice(line string) {
	r.printed = true
	r.print(line)
}

func (r *report) decided(p *plan) {
	for _, text := range p.conflicts {
		r.conflict(text)
	}
	if p.whyTakenBack != "" {
		r.sayOnce(p.whyTakenBack, &r.conflicts)
	}
	for _, text := range p.skipped {
		r.sayOnce("Skipped: "+text+".", &r.skipped)
	}
}

func (r *report) conflict(text string) { r.sayOnce("Conflict: "+text+".", &r.conflicts) }

func (r *report) obstacle(text string) { r.sayOnce("Stuck: "+text+".", &r.stuck) }

func (r *report) sayOnce(line string, count *int) {
	if r.said[line] {
		return
	}
	r.said[line] = true
	*count++
	if !r.saidBefore[line] {
		r.notice(line)
	}
}

// operation reports one operation. survivor is set if it deletes a folder that was merged.
func (r *report) operation(t *tally, op operation, before, after tree, survivor string) {
	var text string
	switch {
	case op.kind() == creating:
		t.created++
		if t.created > maxListedCreates {
			return
		}
		text = "created " + after.path(op.ID)
	case op.moves():
		t.moved++
		text = "moved " + before.path(op.ID) + " to " + after.path(op.ID)
	case op.renames():
		t.renamed++
		text = "renamed " + before.path(op.ID) + " to " + after.path(op.ID)
	case survivor != "":
		t.merged++
		text = "merged " + before.path(op.ID) + " into " + after.path(survivor)
	default:
		t.deleted++
		text = "deleted " + before.path(op.ID)
	}
	r.notice("In " + t.side + ": " + text)
}

// filesMoved reports how many files were moved to each folder in Directus.
func (r *report) filesMoved(arrived map[string]int, t tree) {
	for _, id := range slices.Sorted(maps.Keys(arrived)) {
		r.inDirectus.files += arrived[id]
		r.notice(fmt.Sprintf("In Directus: moved %s to %s", counted(arrived[id], "file", "files"), t.path(id)))
	}
}

// finish prints the totals. A pass that failed or is one of many prints them only if it did something.
func (r *report) finish(succeeded bool) {
	if !r.printed && (!succeeded || r.saidBefore != nil) {
		return
	}
	line := fmt.Sprintf("In folderd: %s. In Directus: %s.", r.inFolderd.summary(), r.inDirectus.summary())
	if r.conflicts+r.skipped > 0 {
		line += fmt.Sprintf(" %s, %d skipped.", counted(r.conflicts, "conflict", "conflicts"), r.skipped)
	}
	if r.stuck > 0 {
		line += fmt.Sprintf(" %d stuck.", r.stuck)
	}
	switch {
	case !succeeded:
		line = "Pass not finished. " + line
	case r.dryRun:
		line = "Dry run, nothing stored. " + line
	default:
		line = "Pass done. " + line
	}
	r.print(line)
}

func (t tally) summary() string {
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	add(t.created, fmt.Sprint(t.created, " created"))
	add(t.renamed, fmt.Sprint(t.renamed, " renamed"))
	add(t.moved, fmt.Sprint(t.moved, " moved"))
	add(t.merged, fmt.Sprint(t.merged, " merged"))
	add(t.deleted, fmt.Sprint(t.deleted, " deleted"))
	add(t.files, counted(t.files, "file", "files")+" moved")
	add(t.reported, counted(t.reported, "file", "files")+" listed")
	if parts == nil {
		return "nothing changed"
	}
	return strings.Join(parts, ", ")
}

func counted(n int, one, many string) string {
	return fmt.Sprint(n, " ", fault.Plural(int64(n), one, many))
}
