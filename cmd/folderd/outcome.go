package main

import (
	"strings"

	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/internal/wire"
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
	}{
		{counts.GetCreated(), "created"},
		{counts.GetUpdated(), "updated"},
		{counts.GetMoved(), "moved"},
		{counts.GetFiled(), "filed"},
		{counts.GetMerged(), "merged"},
		{wire.DeletedOutright(counts), "deleted"},
	} {
		if part.n > 0 {
			parts = append(parts, phrase.Number(part.n)+" "+part.verb)
		}
	}
	if len(parts) == 0 {
		return "nothing changed"
	}
	return strings.Join(parts, ", ")
}

// printOutcome tells what a write did or would do, under a headline.
func (f writeFlags) printOutcome(c *console, headline string, outcome *folderv1.Outcome) {
	if f.DryRun {
		headline = "Dry run, nothing stored. " + headline
	} else if outcome.GetDraft() != nil {
		headline = "Only in the draft. " + headline
	}
	c.printf("%s", headline)
	printPreview(c.printf, outcome.GetPreview())
	printNote(c, outcome.GetNote())
	if outcome.GetDraft() != nil {
		printDraft(c, outcome.GetDraft())
	}
	if outcome.GetReplayed() && f.RequestID != "" {
		c.printf("That was done by an earlier call with this --request-id.")
	}
	if f.DryRun && wire.Total(outcome.GetCounts()) > 0 {
		c.printf("For exactly these effects, replace --dry-run with --confirm %s", outcome.GetConfirm())
	}
	if outcome.GetChange() != "" {
		c.printf("To reverse it: folderd undo %s", outcome.GetChange())
	}
}

func printNote(c *console, note string) {
	if note != "" {
		c.printf("Note: %s", note)
	}
}

// printRefusal shows what a write that was held back would do, and where its proposal waits.
func printRefusal(c *console, detail *folderv1.ErrorDetail) {
	if preview := detail.GetPreview(); preview != nil {
		c.notef("Not stored: %s.", countsText(preview.GetCounts()))
		printPreview(c.notef, preview)
	}
	if id := detail.GetProposal(); id != "" && detail.GetReason() == folderv1.Reason_REASON_APPROVAL_REQUIRED {
		printWhereItWaits(c.notef, id, detail.GetReviewUrl())
	} else if detail.GetConfirm() != "" {
		c.notef("For exactly these effects, add --confirm %s", detail.GetConfirm())
	}
}

func printWhereItWaits(printf printer, proposal, reviewURL string) {
	printf("It waits as proposal %s. A reviewer decides with: folderd proposal show %[1]s", proposal)
	if reviewURL != "" {
		printf("Or in a browser: %s", reviewURL)
	}
}
