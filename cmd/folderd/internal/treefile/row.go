package treefile

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// cell is a CSV cell or a JSON member, as text.
type cell struct {
	title, text string
	meaning     *meaning
}

// row is a CSV record or a JSON object, with its cells sorted by what they mean.
type row struct {
	line     int
	columns  columnSet
	values   [columnCount]string
	levels   []string
	metadata map[string]string
	// nested is set if the row's place is given by the JSON object that it stands in.
	nested bool
	// inReply is set if the row is from a saved reply to a read. Such a reply may show only some metadata keys,
	// and has null for a parent that its reader may not see or that its query left out.
	inReply bool
}

// newRow returns nil if the cells have a problem.
func (p *parser) newRow(line int, cells []cell) *row {
	r := &row{line: line, levels: make([]string, len(p.options.Levels))}
	problems := len(p.report.Problems)
	var titles [columnCount]string
	for _, cell := range cells {
		for c := range columnCount {
			if !cell.meaning.columns.has(c) {
				continue
			}
			if r.columns.has(c) && r.values[c] != cell.text {
				p.problem(line, "%s disagrees with %s, which means the same; %s",
					fault.Quote(titles[c]), fault.Quote(cell.title), chooseOne(c, titles[c], cell.title))
			}
			r.columns.add(c)
			r.values[c], titles[c] = cell.text, cell.title
		}
		if cell.meaning.level > 0 {
			r.levels[cell.meaning.level-1] = cell.text
		}
		for _, key := range cell.meaning.metadataKeys {
			if r.metadata == nil {
				r.metadata = map[string]string{}
			}
			r.metadata[key] = cell.text
		}
	}
	p.seen |= r.columns
	for _, cell := range cells {
		if !cell.meaning.used() && !blank(cell.title) {
			p.noteUnused(strings.TrimSpace(cell.title))
		}
	}
	if len(p.report.Problems) > problems {
		return nil
	}
	return r
}

// entry returns the row's folder, or nil if it has none or has a problem.
func (p *parser) entry(r *row) *folderv1.ImportEntry {
	if r == nil {
		return nil
	}
	entry := &folderv1.ImportEntry{Id: strings.TrimSpace(r.values[idColumn]), Metadata: p.metadata(r)}
	if keys := len(entry.GetMetadata().GetValues()); keys > wire.MaxItems {
		p.problem(r.line, "the metadata has %d keys, far more than a folder can have; remove some", keys)
		return nil
	}
	if r.columns.has(descriptionColumn) {
		entry.Description = new(r.values[descriptionColumn])
	}
	if r.columns.has(tagsColumn) {
		entry.Tags = p.tags(r.line, r.values[tagsColumn])
		if entry.Tags == nil {
			return nil
		}
	}
	if !p.place(r, entry) {
		return nil
	}
	return entry
}

// metadata joins the metadata column, which is a JSON object of all keys, with the columns for single keys.
func (p *parser) metadata(r *row) *folderv1.ImportMetadata {
	var all map[string]json.RawMessage
	text, whole := r.values[metadataColumn], r.columns.has(metadataColumn)
	if !blank(text) && json.Unmarshal([]byte(text), &all) != nil {
		p.problem(r.line, `the metadata %s is not an object such as {"colour":"red"}; `+
			"correct it, or to leave that column out use --column metadata=", fault.Quote(text))
	}
	if !whole && r.metadata == nil {
		return nil
	}
	metadata := &folderv1.ImportMetadata{Whole: whole, Values: map[string]string{}}
	if r.inReply && !p.layout.chosen.has(metadataColumn) {
		metadata.Whole = false
	}
	for key, raw := range all {
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw) // a number, a list or an object is kept as it is written
		}
		metadata.Values[key] = value
	}
	maps.Copy(metadata.Values, r.metadata)
	return metadata
}

// tags reads a JSON list, or words between commas, which PostgreSQL puts in braces.
func (p *parser) tags(line int, text string) *folderv1.ImportTags {
	tags := &folderv1.ImportTags{}
	words := strings.TrimSpace(text)
	braced := strings.HasPrefix(words, "{") && strings.HasSuffix(words, "}")
	if braced {
		words = words[1 : len(words)-1]
	}
	if strings.HasPrefix(words, "[") || (braced && strings.Contains(words, `"`)) {
		if json.Unmarshal([]byte(text), &tags.Values) != nil {
			p.problem(line, `the tags %s are not a list of texts; write them like ["red","blue"] or red, blue`,
				fault.Quote(text))
			return nil
		}
	} else {
		if strings.ContainsAny(words, ";|") {
			p.note(line, `a ";" or "|" is taken as part of a tag; to separate tags, use commas`)
		}
		for tag := range strings.SplitSeq(words, ",") {
			if tag = strings.TrimSpace(tag); tag != "" {
				tags.Values = append(tags.Values, tag)
			}
		}
	}
	if len(tags.Values) > wire.MaxItems {
		p.problem(line, "there are %d tags, far more than a folder can have; remove some", len(tags.Values))
		return nil
	}
	return tags
}
