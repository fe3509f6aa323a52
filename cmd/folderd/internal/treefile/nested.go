package treefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folderpath"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// enclosing is the folder in whose "children" a JSON object stands.
type enclosing struct {
	line int
	id   string
	// path is empty if the folder hangs from a parent that the file gives by id.
	path string
	// leftOut is set if the folder is not imported.
	leftOut bool
}

// addOutermost takes an object that is in no list. If it has no name, it only wraps its children.
func (j *jsonParser) addOutermost(object jsonValue) error {
	if j.isNamed(object) {
		return j.addFolder(object, nil)
	}
	wraps := false
	for _, member := range j.members(object) {
		if !j.meaning(member.key).columns.has(childrenColumn) {
			continue
		}
		wraps = true
		var err error
		if member.kind == jsonObject {
			err = j.addOutermost(member)
		} else {
			err = j.addChildren(member, nil, 0)
		}
		if err != nil {
			return err
		}
	}
	if wraps {
		j.readPaging(object)
		return nil
	}
	if key := wrappedKey(object); key != "" {
		return j.flawNested(int(object.line), key)
	}
	return j.addFolder(object, nil)
}

// wrappedKey returns the key of the member that leads to a list of objects, or "" unless exactly one does.
func wrappedKey(object jsonValue) string {
	var keys []string
	for _, member := range object.items {
		if member.listsObjects() || (member.kind == jsonObject && wrappedKey(member) != "") {
			keys = append(keys, member.key)
		}
	}
	if len(keys) != 1 {
		return ""
	}
	return keys[0]
}

// addFolder takes an object and all that is nested in it. parent is nil for one that is not nested.
func (j *jsonParser) addFolder(object jsonValue, parent *enclosing) error {
	line, members := int(object.line), j.members(object)
	r := j.row(line, members)
	self := &enclosing{line: line, leftOut: true}
	var entry *folderv1.ImportEntry
	var has columnSet
	if r != nil {
		has = r.has
		if err := j.checkOtherLists(r, members); err != nil {
			return err
		}
		entry, self = j.nestedEntry(r, parent)
	}
	if err := j.add(line, entry); err != nil {
		return err
	}
	for _, member := range members {
		if j.meaning(member.key).columns.has(childrenColumn) {
			if err := j.addChildren(member, self, has); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChildren passes over a value that only counts the children, or says whether there are any.
func (j *jsonParser) addChildren(list jsonValue, parent *enclosing, has columnSet) error {
	notObject := func(item jsonValue) bool { return item.kind != jsonObject }
	if (list.kind == jsonObject && len(list.items) > 0) || slices.ContainsFunc(list.items, notObject) || !noChildren.MatchString(list.text) {
		j.refuseChildren(int(list.line), list.key, has)
		return nil
	}
	for _, child := range list.items {
		if err := j.addFolder(child, parent); err != nil {
			return err
		}
	}
	return nil
}

// nestedEntry places a row in the folder that encloses it. Ids are used as far as the file has them,
// since paths cannot tell same-named siblings apart.
func (j *jsonParser) nestedEntry(r *row, parent *enclosing) (*folderv1.ImportEntry, *enclosing) {
	self := &enclosing{line: r.line, leftOut: true}
	r.nested = parent != nil || j.seen.has(childrenColumn)
	if parent == nil && r.has.has(childrenColumn) && r.values[nameColumn] == "." && !r.has.has(pathColumn) {
		return nil, &enclosing{line: r.line, path: folderpath.Top} // as tree -J calls the top
	}
	entry := j.entry(r)
	if entry == nil {
		if strings.Trim(r.values[pathColumn], "./") == "" && r.has.has(pathColumn) {
			self = &enclosing{line: r.line, path: folderpath.Top}
		}
		return nil, self
	}
	self = &enclosing{line: r.line, id: entry.GetId(), path: entry.GetPath()}
	if parent == nil {
		if self.path == "" && entry.GetParent() == "" {
			self.path = folderpath.Child("", entry.GetName())
		}
		return entry, self
	}
	j.nests = true
	if self.path == "" && parent.path != "" {
		self.path = folderpath.Child(parent.path, entry.GetName())
	}
	switch {
	case parent.leftOut:
		if len(j.report.Problems) == 0 {
			j.problem(r.line, "this folder is inside the one on line %d, which --where leaves out; keep that one too, by repeating the flag with its value", parent.line)
		}
	case entry.GetPath() != "":
		if parent.path != "" && !strings.HasPrefix(entry.GetPath(), strings.TrimSuffix(parent.path, "/")+"/") {
			j.problem(r.line, "the path %s is not below that of the folder around it; correct it, or to go by the nesting add --column path=", fault.Quote(entry.GetPath()))
		}
	case parent.id != "" && cmp.Or(entry.GetParent(), parent.id) != parent.id:
		j.problem(r.line, "the parent %s is not the folder around this one; correct it, or to go by the nesting add --column parent=", fault.Quote(entry.GetParent()))
	case parent.id != "":
		entry.Parent = parent.id
	case self.path == "":
		j.problem(r.line, "the folder around this one, on line %d, has a parent but no id; give it an id", parent.line)
	case blank(entry.GetName()):
		j.problem(r.line, "the name is empty; fill it in")
	default:
		entry.Path, entry.Name, entry.Parent = self.path, "", ""
	}
	return entry, self
}

var childrenTitles = anyOf(`subfolders|folders|contents|items|nodes`)

// checkOtherLists refuses a row that seems to have its children under a key that is not used.
func (j *jsonParser) checkOtherLists(r *row, members []jsonValue) error {
	if j.layout.dropped.has(childrenColumn) {
		return nil
	}
	for _, member := range members {
		m := j.meaning(member.key)
		switch {
		case len(member.items) == 0 || m.used():
		case childrenTitles.MatchString(m.key):
			return j.flawNested(r.line, member.key)
		case member.listsObjects() && !r.has.givesPlace() && m.key != "files" && j.isNamed(member.items[0]):
			return flawf(r.line, "%s lists things that have names; if they are this folder's children add %s, or if not add --column children=",
				fault.Quote(member.key), columnFlag(childrenColumn, member.key))
		}
	}
	return nil
}

func (j *jsonParser) flawNested(line int, key string) error {
	return flawf(line, "the folders inside %s would be lost; to read them, add %s", fault.Quote(key), columnFlag(childrenColumn, key))
}

// refuseChildren is for children that are given in some other way than as a list of objects.
func (p *parser) refuseChildren(line int, title string, others columnSet) {
	repair := "list them as JSON objects, or give each a row with its parent's id or its path"
	if others.givesPlace() {
		repair = "if each has a row of its own too, add --column children="
	}
	p.problem(line, "the folders inside %s would be lost; %s", fault.Quote(title), repair)
}
