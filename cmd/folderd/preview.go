package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// printPreview shows a list of effects: those of a dry run, a proposal or a stretch of history.
// Pass a console's printf to make them a result, or its notef to make them a note.
func printPreview(printf func(string, ...any), preview *folderv1.Preview) {
	if len(preview.GetSteps()) > 1 {
		for i, counts := range preview.GetSteps() {
			printf("  steps[%d]: %s", i, countsText(counts))
		}
	}
	printEffects(printf, preview)
	if n := preview.GetCarried(); n > 0 {
		printf("The moves carry %s along.", count(n, "more folder"))
	}
	if n := preview.GetSameNamed(); n > 0 {
		printf("This puts %s beside a sibling of the same name.", count(n, "folder"))
	}
	printAccess(printf, preview)
}

func printEffects(printf func(string, ...any), preview *folderv1.Preview) {
	for _, effect := range preview.GetEffects() {
		printf("  %s", effectText(effect))
		for _, line := range valueLines(effect.GetOldValues(), effect.GetNewValues()) {
			printf("      %s", line)
		}
	}
	unlisted := total(preview.GetCounts()) - int64(len(preview.GetEffects()))
	if preview.GetTruncated() && unlisted > 0 {
		printf("  and %s more", thousands(unlisted))
	}
}

// printAccess prefers the groups, which cover every shift, to the list of the first few.
func printAccess(printf func(string, ...any), preview *folderv1.Preview) {
	printShift := func(subject *folderv1.Subject, gained, lost []folderv1.Action, where string) {
		if len(gained) > 0 {
			printf("The %s gains %s on %s.", subjectText(subject), enumWords(gained, "ACTION_"), where)
		}
		if len(lost) > 0 {
			printf("The %s loses %s on %s.", subjectText(subject), enumWords(lost, "ACTION_"), where)
		}
	}
	for _, group := range preview.GetAccessGroups() {
		where := cmp.Or(group.GetExample(), "a folder")
		if group.GetCount() > 1 {
			where += " and " + count(group.GetCount()-1, "other folder")
		}
		printShift(group.GetSubject(), group.GetGained(), group.GetLost(), where)
	}
	if len(preview.GetAccessGroups()) == 0 {
		for _, shift := range preview.GetAccess() {
			printShift(shift.GetSubject(), shift.GetGained(), shift.GetLost(), shift.GetFolder())
		}
	}
}

// effectText writes one effect on one line. It goes by the paths, since an older service sends no kind.
func effectText(effect *folderv1.Effect) string {
	var text string
	var remarks []string
	switch before, after := effect.GetBefore(), effect.GetAfter(); {
	case effect.GetKind() == folderv1.EffectKind_EFFECT_KIND_MERGED:
		text = fmt.Sprintf("> %s merged into %s", before, cmp.Or(effect.GetMergedIntoPath(), "a folder that you may not read"))
	case before == "":
		text = "+ " + after
	case after == "":
		text = "- " + before
	case before != after:
		text = fmt.Sprintf("~ %s -> %s", before, after)
	default:
		text = "~ " + after
		if len(effect.GetFields()) > 0 {
			remarks = append(remarks, enumWords(effect.GetFields(), "FIELD_"))
		}
	}
	if effect.GetCarried() > 0 {
		remarks = append(remarks, "carries "+count(effect.GetCarried(), "folder"))
	}
	if effect.GetSameNamed() {
		remarks = append(remarks, "beside a sibling of the same name")
	}
	if len(remarks) > 0 {
		text += " (" + strings.Join(remarks, "; ") + ")"
	}
	return text
}

// valueLines writes a line for the description, the tags and each metadata key, where they differ.
func valueLines(before, after *folderv1.Folder) (lines []string) {
	if before.GetDescription() != after.GetDescription() {
		lines = append(lines, fmt.Sprintf("description: %s -> %s", valueText(before.GetDescription()), valueText(after.GetDescription())))
	}
	if !slices.Equal(before.GetTags(), after.GetTags()) {
		lines = append(lines, fmt.Sprintf("tags: %q -> %q", before.GetTags(), after.GetTags()))
	}
	keys := map[string]string{}
	maps.Copy(keys, before.GetMetadata())
	maps.Copy(keys, after.GetMetadata())
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		was, is := before.GetMetadata()[key], after.GetMetadata()[key]
		if was != is {
			lines = append(lines, fmt.Sprintf("metadata.%s: %s -> %s", key, valueText(was), valueText(is)))
		}
	}
	return lines
}

// valueText quotes a value, and shows only the start of a long one. --json has all of it.
func valueText(value string) string {
	const most = 100
	switch {
	case value == "":
		return "none"
	case len([]rune(value)) > most:
		return fmt.Sprintf("%.*q...", most, value)
	}
	return fmt.Sprintf("%q", value)
}
