package pattern

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/folderpath"
)

// maxEntryPatterns bounds the patterns in one list, since each may be tried on every folder.
const maxEntryPatterns = 100

// An Entry is one item of a list that spares folders, such as except or leave_out. It never stands for
// less than one of its readings names, since sparing too much is the lesser harm.
type Entry struct {
	Text string
	// ID is set if the text is an id.
	ID string
	// Paths has the names of each reading as a plain path. A pattern has one too, in case a folder has
	// that very path.
	Paths [][]string
	// Pattern is set if the text has a wildcard.
	Pattern *Pattern
}

// ParseEntries parses ids, paths and patterns. list is the name of the argument that has them.
func ParseEntries(list string, texts []string) ([]Entry, error) {
	entries := make([]Entry, len(texts))
	patterns := 0
	for i, text := range texts {
		var err error
		if entries[i], err = parseEntry(text); err != nil {
			return nil, fault.InItem(i, len(texts), err)
		}
		if entries[i].Pattern != nil {
			patterns++
		}
	}
	if patterns > maxEntryPatterns {
		return nil, fault.LimitExceeded.Errorf("%s has more than %d patterns", list, maxEntryPatterns).
			WithRepair("put alternatives into one, as in {x:a|b}")
	}
	return entries, nil
}

func parseEntry(text string) (Entry, error) {
	entry := Entry{Text: text}
	if id, isID := folder.ParseID(text); isID {
		entry.ID = id
		return entry, nil
	}
	if names, err := folderpath.Split(text); err == nil {
		entry.Paths = append(entry.Paths, names)
	}
	p, err := Parse(text)
	if err != nil {
		if entry.Paths != nil {
			return entry, nil
		}
		return entry, err
	}
	if names, isPlain := p.Names(); isPlain {
		entry.Paths = append(entry.Paths, names)
	} else {
		entry.Pattern = p
	}
	return entry, nil
}
