package main

import (
	"fmt"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// writeFlags are shared by the commands that change the tree.
type writeFlags struct {
	DryRun    bool   `help:"Check everything and show the effects, but store nothing."`
	Confirm   string `placeholder:"VALUE" help:"The value from a dry run: refuse if the effects would now differ."`
	RequestID string `placeholder:"ID" help:"Makes a retry safe: for 24 hours, the same request with this id is applied once."`
	jsonFlag
}

// countsText writes "3 created, 1 moved".
func countsText(counts *folderv1.Counts) string {
	var parts []string
	for _, part := range []struct {
		n    int64
		verb string
	}{{counts.GetCreated(), "created"}, {counts.GetUpdated(), "updated"}, {counts.GetMoved(), "moved"}, {counts.GetDeleted(), "deleted"}} {
		if part.n > 0 {
			parts = append(parts, thousands(part.n)+" "+part.verb)
		}
	}
	if len(parts) == 0 {
		return "nothing changed"
	}
	return strings.Join(parts, ", ")
}

func total(counts *folderv1.Counts) int64 {
	return counts.GetCreated() + counts.GetUpdated() + counts.GetMoved() + counts.GetDeleted()
}

// printOutcome tells what a write did or would do, under a headline.
func (f writeFlags) printOutcome(c *console, headline string, outcome *folderv1.Outcome) {
	if f.DryRun {
		headline = "Dry run, nothing stored. " + headline
	}
	c.printf("%s", headline)
	preview := outcome.GetPreview()
	for _, effect := range preview.GetEffects() {
		c.printf("  %s", effectText(effect))
	}
	if more := total(preview.GetCounts()) - int64(len(preview.GetEffects())); preview.GetTruncated() && more > 0 {
		c.printf("  and %s more", thousands(more))
	}
	for _, shift := range preview.GetAccess() {
		for _, side := range []struct {
			verb    string
			actions []folderv1.Action
		}{{"gains", shift.GetGained()}, {"loses", shift.GetLost()}} {
			if len(side.actions) > 0 {
				c.printf("The %s %s %s on %s.", subjectText(shift.GetSubject()), side.verb, enumWords(side.actions, "ACTION_"), shift.GetFolder())
			}
		}
	}
	if outcome.GetNote() != "" {
		c.printf("Note: %s", outcome.GetNote())
	}
	if outcome.GetReplayed() && f.RequestID != "" {
		c.printf("That was done by an earlier call with this --request-id.")
	}
	if f.DryRun && total(outcome.GetCounts()) > 0 {
		c.printf("For exactly these effects, replace --dry-run with --confirm %s", outcome.GetConfirm())
	}
	if outcome.GetChange() != "" {
		c.printf("To reverse it: folderd undo %s", outcome.GetChange())
	}
}

func effectText(effect *folderv1.Effect) string {
	switch before, after := effect.GetBefore(), effect.GetAfter(); {
	case before == "":
		return "+ " + after
	case after == "":
		return "- " + before
	case before != after:
		return fmt.Sprintf("~ %s -> %s", before, after)
	default:
		return fmt.Sprintf("~ %s (%s)", after, enumWords(effect.GetFields(), "FIELD_"))
	}
}
