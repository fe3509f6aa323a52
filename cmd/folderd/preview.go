package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/folderd/folderd/internal/enum"
	"github.com/folderd/folderd/internal/phrase"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A printer writes one line. A console's printf makes it a result, and its notef a note.
type printer func(format string, args ...any)

// printPreview shows a list of effects: those of a dry run, a draft, a proposal or a stretch of history.
func printPreview(printf printer, preview *folderv1.Preview) {
	if len(preview.GetSteps()) > 1 {
		for i, counts := range preview.GetSteps() {
			printf("  steps[%d]: %s", i, countsText(counts))
		}
	}
	printEffects(printf, preview)
	for _, fact := range []struct {
		n              int64
		noun, sentence string
	}{
		{preview.GetCarried(), "more folder", "The moves carry %s along."},
		{preview.GetFiles(), "file", "The moves and merges concern %s."},
		{preview.GetCopied(), "folder", "This copies %s."},
		{preview.GetForwarded(), "id", "This forwards %s to another folder."},
		{preview.GetDroppingContent(), "merge", "A description or metadata is dropped in %s."},
		{preview.GetSameNamed(), "folder", "This puts %s beside a sibling of the same name."},
		{preview.GetLookAlike(), "folder", "This gives %s a name that looks like a sibling's, in another script."},
	} {
		if fact.n > 0 {
			printf(fact.sentence, phrase.Count(fact.n, fact.noun))
		}
	}
	printAccess(printf, preview)
	for _, note := range preview.GetNotes() {
		printf("Note: %s", note)
	}
}

// printLeftOutEffects shows the effects that are blocked or left out, if there are any, each with its cause.
func printLeftOutEffects(printf printer, heading string, dropped *folderv1.Preview) {
	if wire.EffectCount(dropped) > 0 {
		printf("%s", heading)
		printEffects(printf, dropped)
	}
}

func printEffects(printf printer, preview *folderv1.Preview) {
	for _, effect := range preview.GetEffects() {
		printf("  %s", effectText(effect))
		for _, line := range effectDetails(effect) {
			printf("      %s", line)
		}
	}
	unlisted := wire.EffectCount(preview) - int64(len(preview.GetEffects()))
	if preview.GetTruncated() && unlisted > 0 {
		printf("  and %s more", phrase.Number(unlisted))
	}
}

// printAccess sums up the access shifts for each user, role or hold.
func printAccess(printf printer, preview *folderv1.Preview) {
	for _, group := range preview.GetAccessGroups() {
		where := cmp.Or(group.GetExample(), "a folder")
		if others := group.GetCount() - 1; others > 0 && group.GetFiles() > 0 { // The others may be files.
			where += " and " + phrase.Count(others, "other")
		} else if others > 0 {
			where += " and " + phrase.Count(others, "other folder")
		}
		if group.GetCarried() > 0 {
			where += ", with " + phrase.Count(group.GetCarried(), "folder") + " below"
		}
		if group.GetFiles() > 0 {
			where += ", with " + phrase.Count(group.GetFiles(), "file")
		}
		if hold := group.GetHold(); hold != nil {
			printf("Access elsewhere may change for %s: this %s.", where, holdShiftText(hold))
		} else {
			printf("The %s %s on %s.",
				subjectText(group.GetSubject()), shiftText(group.GetGained(), group.GetLost()), where)
		}
	}
	if unlisted := preview.GetAccessGroupCount() - int64(len(preview.GetAccessGroups())); unlisted > 0 {
		printf("Not listed: %s of access.", phrase.Count(unlisted, "more change"))
	}
}

// shiftText writes "gains read and loses update,delete".
func shiftText(gained, lost []folderv1.Action) string {
	var parts []string
	if len(gained) > 0 {
		parts = append(parts, "gains "+commaList(gained))
	}
	if len(lost) > 0 {
		parts = append(parts, "loses "+commaList(lost))
	}
	return strings.Join(parts, " and ")
}

var crossingVerbs = map[folderv1.Crossing]string{
	folderv1.Crossing_CROSSING_ENTERS:        "enters",
	folderv1.Crossing_CROSSING_LEAVES:        "leaves",
	folderv1.Crossing_CROSSING_CHANGES_DEPTH: "changes its depth within",
}

// holdShiftText writes `enters the reach of the hold of "cms" ("Public")`.
func holdShiftText(hold *folderv1.HoldShift) string {
	verb := cmp.Or(crossingVerbs[hold.GetCrossing()], "may enter or leave")
	text := fmt.Sprintf("%s the reach of the hold of %q", verb, hold.GetHolder())
	if hold.GetNote() != "" {
		text += fmt.Sprintf(" (%q)", hold.GetNote())
	}
	return text
}

func fileText(file *folderv1.FileRef) string {
	return fmt.Sprintf("the file %q of %q", file.GetId(), file.GetHolder())
}

// effectText writes one effect on one line.
func effectText(effect *folderv1.Effect) string {
	var text string
	var remarks []string
	survivor := cmp.Or(effect.GetMergedIntoPath(), "a folder that you may not read")
	switch before, after := effect.GetBefore(), effect.GetAfter(); {
	case effect.GetKind() == folderv1.EffectKind_EFFECT_KIND_MERGED:
		text = fmt.Sprintf("> %s merged into %s", before, survivor)
	case effect.GetKind() == folderv1.EffectKind_EFFECT_KIND_FORWARDED:
		text = fmt.Sprintf("> the id %s forwards to %s", cmp.Or(effect.GetId(), "of a passing folder"), survivor)
	case before == "":
		text = "+ " + after
	case after == "":
		text = "- " + before
	case before != after:
		text = fmt.Sprintf("~ %s -> %s", before, after)
	default:
		text = "~ " + after
		if len(effect.GetFields()) > 0 {
			remarks = append(remarks, commaList(effect.GetFields()))
		}
	}
	remarks = append(remarks, effectRemarks(effect)...)
	if len(remarks) > 0 {
		text += " (" + strings.Join(remarks, "; ") + ")"
	}
	return text
}

// effectRemarks says what an effect's paths do not.
func effectRemarks(effect *folderv1.Effect) (remarks []string) {
	if file := effect.GetFile(); file != nil {
		return []string{fileText(file)}
	}
	if effect.GetRestored() {
		remarks = append(remarks, "restored")
	}
	if source := effect.GetCopiedFrom(); source != "" && effect.GetRestored() {
		remarks = append(remarks, "takes content from inside "+source)
	} else if source != "" && effect.GetBefore() == "" {
		remarks = append(remarks, "a copy of "+source)
	} else if source != "" {
		remarks = append(remarks, "takes content from "+source)
	}
	if effect.GetCarried() > 0 {
		remarks = append(remarks, "carries "+phrase.Count(effect.GetCarried(), "folder"))
	}
	if effect.GetFiles() > 0 {
		remarks = append(remarks, phrase.Count(effect.GetFiles(), "file"))
	}
	if effect.GetSameNamed() {
		remarks = append(remarks, "beside a sibling of the same name")
	}
	if name := effect.GetLooksLike(); name != "" {
		remarks = append(remarks, fmt.Sprintf("looks like %q, in another script", name))
	}
	return remarks
}

// effectDetails writes the lines below an effect. No value is cut, since a person may approve it.
func effectDetails(effect *folderv1.Effect) (lines []string) {
	for _, v := range changedValues(effect.GetOldValues(), effect.GetNewValues()) {
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", v.field, v.before, v.after))
	}
	for _, v := range changedValues(effect.GetDroppedValues(), nil) {
		lines = append(lines, fmt.Sprintf("drops %s: %s", v.field, v.before))
	}
	for _, shift := range effect.GetAccess() {
		if hold := shift.GetHold(); hold != nil {
			lines = append(lines, holdShiftText(hold))
		} else {
			lines = append(lines, subjectText(shift.GetSubject())+" "+shiftText(shift.GetGained(), shift.GetLost()))
		}
	}
	if effect.GetCause() != folderv1.LeftOutCause_LEFT_OUT_CAUSE_UNSPECIFIED {
		lines = append(lines, "why: "+cmp.Or(effect.GetWhy(), enum.Word(effect.GetCause())))
	}
	return lines
}

// A changedValue is a field with the text of its old and its new value.
type changedValue struct{ field, before, after string }

// changedValues lists the description, the tags and each metadata key, where they differ.
func changedValues(before, after *folderv1.Folder) (values []changedValue) {
	if was, is := before.GetDescription(), after.GetDescription(); was != is {
		values = append(values, changedValue{"description", valueText(was), valueText(is)})
	}
	if was, is := before.GetTags(), after.GetTags(); !slices.Equal(was, is) {
		values = append(values, changedValue{"tags", fmt.Sprintf("%q", was), fmt.Sprintf("%q", is)})
	}
	keys := map[string]string{}
	maps.Copy(keys, before.GetMetadata())
	maps.Copy(keys, after.GetMetadata())
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if was, is := before.GetMetadata()[key], after.GetMetadata()[key]; was != is {
			values = append(values, changedValue{"metadata." + key, valueText(was), valueText(is)})
		}
	}
	return values
}

func valueText(value string) string {
	if value == "" {
		return "none"
	}
	return strconv.Quote(value)
}

// commaList writes "read,update", as the flags take it.
func commaList[V enum.Value](values []V) string { return strings.Join(enum.Words(values), ",") }
