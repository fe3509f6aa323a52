package importer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"regexp"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/change"
	"github.com/folderd/folderd/service/internal/tree"
)

const maxImportBytes = 512 << 20

// A File holds the entries of an import, checked as far as that can be done without the tree.
type File struct {
	Options           *folderv1.ImportOptions
	Digest            []byte
	bytes             int // of the messages received
	entries           []*entry
	problems, repairs remarks
	// mendable counts the problems that the repair option would mend.
	mendable int64

	// byKey has the entries that have an id, whether or not it is a UUID.
	byKey map[string]*entry
	// byPath has the others, and those with a path, while the file is being received.
	byPath map[pathStep]*entry
}

// A pathStep is a name under a parent, as the file gives them.
type pathStep struct {
	parent         *entry
	parentID, name string
}

// Receive reads an import to its end.
func Receive(stream folderv1connect.FolderServiceImportServerStream) (*File, error) {
	file := &File{Options: &folderv1.ImportOptions{}, byKey: map[string]*entry{}, byPath: map[pathStep]*entry{}}
	digest := sha256.New()
	for first := true; ; first = false {
		request, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if request.GetOptions() != nil {
			if !first {
				return nil, fault.InvalidPayload.Errorf("options came after the first message").
					WithRepair("send them first, and once")
			}
			file.Options = request.GetOptions()
		}
		for _, given := range request.GetEntries() {
			if file.Options.GetRequestId() != "" {
				encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(given)
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(digest, "%d %s", len(encoded), encoded)
			}
			file.add(given)
			file.bytes += proto.Size(given)
			if len(file.entries) > wire.MaxImport || file.bytes > maxImportBytes {
				return nil, fault.LimitExceeded.Errorf("an import takes at most %d folders and %d MiB",
					wire.MaxImport, maxImportBytes>>20).
					WithRepair("split the file, parents first")
			}
		}
	}
	file.Digest, file.byPath = digest.Sum(nil), nil
	file.linkParents()
	file.order(nil)
	return file, nil
}

// Footprint is about how much memory the import takes. A dry run keeps every folder until its end.
func (file *File) Footprint() int {
	const perEntry = 250
	if file.Options.GetDryRun() {
		return 2*file.bytes + len(file.entries)*(perEntry+change.EffectOverhead)
	}
	return file.bytes + len(file.entries)*perEntry
}

// Len is the number of the file's entries.
func (file *File) Len() int { return len(file.entries) }

func (file *File) add(given *folderv1.ImportEntry) {
	e := file.newEntry(given)
	switch {
	case given.GetPath() != "":
		file.addPath(e, given)
	case e.key() == "":
		file.entryAt(e)
	default:
		file.checkName(e)
		if file.register(e) {
			file.entries = append(file.entries, e)
		}
	}
}

func (file *File) newEntry(given *folderv1.ImportEntry) *entry {
	e := &entry{line: given.GetLine(), name: given.GetName()}
	e.parentID, _ = file.parseKey(e.line, "parent", given.GetParent())
	c := content{
		given: folder.FieldIf(given.Description != nil, folder.FieldDescription) |
			folder.FieldIf(given.Tags != nil, folder.FieldTags) |
			folder.FieldIf(given.Metadata != nil, folder.FieldMetadata),
		description: given.GetDescription(), tags: given.GetTags().GetValues(),
		metadata: given.GetMetadata().GetValues(), wholeMetadata: given.GetMetadata().GetWhole(),
	}
	if key, isUUID := file.parseKey(e.line, "id", given.GetId()); isUUID {
		e.id, e.hasUUID = key, true
		if given.GetParent() == "" && given.GetPath() == "" {
			e.keepsParent, e.parentMayBeHidden = given.GetKeepParent(), given.GetParentMayBeHidden()
		}
	} else {
		c.sourceID = key
	}
	if c.given != 0 || c.sourceID != "" {
		e.content = new(c)
		f, _ := e.folder(nil)
		f.Name = "checked apart"
		if err := folder.CheckContent(f); err != nil {
			file.problems.add(e.line, "%v", err)
		}
	}
	return e
}

// damagedUUID matches a UUID in which a few characters are wrong, missing or added.
var damagedUUID = regexp.MustCompile(`^[[:xdigit:]]{6}\w{0,3}(-\w{3,5}){3}-\w{0,14}$`)

// parseKey returns a UUID in its usual form, and any other id as it is.
func (file *File) parseKey(line int64, what, text string) (key string, isUUID bool) {
	if id, ok := folder.ParseID(text); ok {
		return id, true
	}
	if damagedUUID.MatchString(text) {
		file.problems.add(line, "the %s %s is not a UUID, but so like one that it seems damaged; correct it",
			what, fault.Quote(text))
		return "", false
	}
	return text, false
}

func (file *File) addPath(e *entry, given *folderv1.ImportEntry) {
	w, err := tree.NewWalk(given.GetPath())
	switch {
	case err != nil:
		file.problems.add(e.line, "%v", err)
	case given.GetName() != "" || given.GetParent() != "":
		file.problems.add(e.line, "it has both a path and a name or parent; give one or the other")
	case len(w.Names) > 0:
		for _, name := range w.Names[:len(w.Names)-1] {
			e.parent = file.entryAt(&entry{line: e.line, name: name, parent: e.parent, fromPath: true})
		}
		e.name, e.fromPath = w.Names[len(w.Names)-1], true
		file.entryAt(e)
	}
}

// entryAt returns the one entry for a name under a parent, with what e adds to it.
func (file *File) entryAt(e *entry) *entry {
	step := pathStep{e.parent, e.parentID, e.name}
	known := file.byPath[step]
	if known == nil {
		file.checkName(e)
		if e.key() == "" || file.register(e) {
			file.entries = append(file.entries, e)
		}
		file.byPath[step] = e
		return e
	}
	if e.key() != "" && known.key() != "" && e.key() != known.key() {
		file.problems.add(e.line, "line %d has this path with another id; "+
			"give such folders a name and a parent's id in place of a path", known.line)
		return known
	}
	gainsKey := known.key() == "" && e.key() != ""
	file.combine(known, e)
	if gainsKey {
		known.id = e.id
		known.hasUUID = e.hasUUID
		known.line = e.line
		file.register(known)
	}
	return known
}

// combine gives an entry the content of another that stands for the same folder.
func (file *File) combine(kept, other *entry) {
	if other.content == nil {
		return
	}
	had, has := cmp.Or(kept.content, noContent), other.content
	if had.given != 0 && has.given != 0 && !had.agrees(has) {
		file.problems.add(max(kept.line, other.line), "line %d has this folder too, "+
			"with another description, other tags or other metadata; remove one of the two", min(kept.line, other.line))
		return
	}
	combined := *had
	if has.given != 0 {
		combined, kept.line = *has, other.line
		combined.given |= had.given
	}
	combined.sourceID = cmp.Or(had.sourceID, has.sourceID)
	kept.content = &combined
}

func (file *File) checkName(e *entry) {
	err := folder.CheckLabel("name", e.name, folder.MaxName)
	if err == nil && file.Options.GetRepair() {
		// Without repair this waits until the name is stored, since a folder may have it already.
		err = e.checkNewName()
	}
	if err == nil {
		return
	}
	e.name = folder.RepairName(e.name)
	if e.checkNewName() != nil {
		e.name = folder.RepairName("")
	}
	file.mend(e.line, err.Error(), fault.From(err).Problem+", so it is now "+fault.Quote(e.name))
}

// register notes an entry's id, unless another has it. An exact repeat, as from pages that overlap,
// is no problem.
func (file *File) register(e *entry) bool {
	other := file.byKey[e.key()]
	if other == nil {
		file.byKey[e.key()] = e
		return true
	}
	samePlace := e.name == other.name && e.parent == other.parent && e.parentID == other.parentID
	if !samePlace || !cmp.Or(e.content, noContent).agrees(cmp.Or(other.content, noContent)) {
		file.problems.add(e.line, "line %d has the id %s too, for a different folder; "+
			"remove one, or give it another id", other.line, keyText(e.key()))
	}
	return false
}

// keyText writes an id for a message.
func keyText(key string) string {
	if _, isUUID := folder.ParseID(key); isUUID {
		return key
	}
	return fault.Quote(key)
}
