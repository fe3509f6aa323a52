package preview

import (
	"cmp"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Summary returns a preview with all but its page. Its access groups start at an offset.
func (s *Seen) Summary(accessOffset int) *folderv1.Preview {
	counts := s.counts()
	preview := &folderv1.Preview{
		Counts:    counts.Counts(),
		Forwarded: counts[folderv1.EffectKind_EFFECT_KIND_FORWARDED],
		Notes:     s.list.Notes,
	}
	for _, step := range s.list.Steps[:min(len(s.list.Steps), maxSummarised)] {
		preview.Steps = append(preview.Steps, step.Counts())
	}
	for _, e := range s.effects {
		preview.Carried += e.Carried
		preview.Files += e.Files
		preview.SameNamed += oneIf(e.SameNamed)
		preview.LookAlike += oneIf(e.LooksLike != "")
		preview.DroppingContent += oneIf(s.droppedFields(e) != 0)
		preview.Copied += oneIf(e.Sources != nil && e.Kind == folderv1.EffectKind_EFFECT_KIND_CREATED && !e.Restored)
	}
	if s.viewer.SeesAccess {
		s.summariseAccess(preview, accessOffset)
	}
	return preview
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (s *Seen) summariseAccess(preview *folderv1.Preview, offset int) {
	var groups []*folderv1.AccessGroup
	byShift := map[Shift]*folderv1.AccessGroup{}
	for _, e := range s.effects {
		for _, shift := range e.Access {
			preview.AccessCount++
			if len(preview.GetAccess()) < maxSummarised {
				preview.Access = append(preview.Access, shift.toProto(e.ID))
			}
			group := byShift[shift]
			if group == nil {
				m := shift.toProto(e.ID)
				group = &folderv1.AccessGroup{
					Subject: m.GetSubject(),
					Gained:  m.GetGained(),
					Lost:    m.GetLost(),
					Hold:    m.GetHold(),
					Example: cmp.Or(e.before, e.place()).path(),
				}
				byShift[shift] = group
				groups = append(groups, group)
			}
			group.Count++
			group.Carried += e.Carried
			group.Files += e.Files
		}
	}
	preview.AccessGroupCount = int64(len(groups))
	groups = groups[min(offset, len(groups)):]
	preview.AccessGroups = groups[:min(len(groups), maxSummarised)]
}
