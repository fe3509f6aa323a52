package treefile

import (
	"cmp"
	"fmt"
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

// addOutermost takes an object that is in no list. If it has no name, it may only wrap the folders.
func (j *jsonParser) addOutermost(object jsonValue) error {
	leadsToFolders := func(member jsonValue) bool {
		return j.layout.meaningOf(member.key).columns.has(childrenColumn) || member.holds(jsonValue.listsObjects)
	}
	if !j.isNamed(object) && slices.ContainsFunc(j.members(object), leadsToFolders) {
		return j.addWrapped(object)
	}
	return j.addFolder(object, nil)
}

// addWrapped takes the children of an object that is not a folder itself. Any other list in it may
// hold folders too, and so is refused.
func (j *jsonParser) addWrapped(wrapper jsonValue) error {
	for _, member := range j.members(wrapper) {
		switch m := j.meaning(member.key); {
		case !m.columns.has(childrenColumn):
			if !m.ignored && !j.namesInside(member.key) && member.holds(j.mayBeFolders) {
				j.refuseUnread(member, j.keysToFolders(member))
			}
		case member.kind == jsonObject:
			if err := j.addOutermost(member); err != nil {
				return err
			}
		case !noChildren.MatchString(member.text):
			j.refuseChildren(int(member.line), member.key)
		default:
			for _, item := range member.items {
				if err := j.addItem(item); err != nil {
					return err
				}
			}
		}
	}
	j.readPaging(wrapper)
	return j.add(int(wrapper.line), nil)
}

func (j *jsonParser) mayBeFolders(v jsonValue) bool {
	return (v.kind == jsonList && len(v.items) > 0) || j.isNamed(v)
}

// keysToFolders returns the keys that must stand for children if a wrapper's member is to be read.
// It returns none if no few keys would do.
func (j *jsonParser) keysToFolders(member jsonValue) []string {
	const mostKeys = 5
	if j.isNamed(member) || j.listsFolders(member, true) {
		return []string{member.key}
	}
	keys := []string{member.key}
	for _, inner := range j.members(member) {
		if inner.holds(j.mayBeFolders) {
			keys = append(keys, j.keysToFolders(inner)...)
		}
	}
	if len(keys) == 1 || len(keys) > mostKeys {
		return nil
	}
	return keys
}

// listsFolders reports whether a value is a list whose every item can be read as a folder. Until a
// name has been seen, any object can, since a flag may yet say which key holds the names.
func (j *jsonParser) listsFolders(list jsonValue, allowPaths bool) bool {
	for _, item := range list.items {
		isFolder := j.isNamed(item) || (item.kind == jsonObject && !j.seen.givesName())
		if !isFolder && (item.kind != jsonString || !allowPaths) {
			return false
		}
	}
	return list.kind == jsonList
}

// addFolder takes an object and all that is nested in it. parent is nil for one that is not nested.
func (j *jsonParser) addFolder(object jsonValue, parent *enclosing) error {
	line, members := int(object.line), j.members(object)
	r := j.row(line, members)
	self := &enclosing{line: line, leftOut: true}
	var entry *folderv1.ImportEntry
	if r != nil {
		j.checkUnread(members)
		entry, self = j.nestedEntry(r, parent)
	}
	if err := j.add(line, entry); err != nil {
		return err
	}
	for _, member := range members {
		if j.meaning(member.key).columns.has(childrenColumn) {
			if err := j.addChildren(member, self); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChildren passes over a value that only counts the children, or says whether there are any.
func (j *jsonParser) addChildren(list jsonValue, parent *enclosing) error {
	notObject := func(item jsonValue) bool { return item.kind != jsonObject }
	isMap := list.kind == jsonObject && len(list.items) > 0
	if isMap || slices.ContainsFunc(list.items, notObject) || !noChildren.MatchString(list.text) {
		j.refuseChildren(int(list.line), list.key)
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
	if parent == nil && r.columns.has(childrenColumn) && r.values[nameColumn] == "." && !r.columns.has(pathColumn) {
		return nil, &enclosing{line: r.line, path: folderpath.Top} // as tree -J calls the top
	}
	entry := j.entry(r)
	if entry == nil {
		if strings.Trim(r.values[pathColumn], "./") == "" && r.columns.has(pathColumn) {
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
			j.problem(r.line, "this folder is inside the one on line %d, which --where leaves out; "+
				"keep that one too, by repeating the flag with its value", parent.line)
		}
	case entry.GetPath() != "":
		if parent.path != "" && !strings.HasPrefix(entry.GetPath(), strings.TrimSuffix(parent.path, "/")+"/") {
			j.problem(r.line, "the path %s is not below that of the folder around it; "+
				"correct it, or to go by the nesting use --column path=", fault.Quote(entry.GetPath()))
		}
	case parent.id != "" && cmp.Or(entry.GetParent(), parent.id) != parent.id:
		j.problem(r.line, "the parent %s is not the folder around this one; "+
			"correct it, or to go by the nesting use --column parent=", fault.Quote(entry.GetParent()))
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

// checkUnread refuses a folder that may have its children under a key that is not read.
func (j *jsonParser) checkUnread(members []jsonValue) {
	holdsNamed := func(v jsonValue) bool { return v.holds(j.isNamed) }
	for _, member := range members {
		m := j.meaning(member.key)
		if len(member.items) == 0 || m.used() || j.namesInside(member.key) {
			continue
		}
		switch {
		case !childrenTitles.MatchString(m.key) && !slices.ContainsFunc(member.items, holdsNamed):
		case j.listsFolders(member, false):
			j.refuseUnread(member, []string{member.key})
		default:
			j.refuseUnread(member, nil)
		}
	}
}

// refuseUnread refuses a member that may hold folders, unless its key or the options say that it does not.
func (j *jsonParser) refuseUnread(member jsonValue, childrenKeys []string) {
	filesBesideFolders := titleKey(member.key) == "files" && j.seen.givesName()
	if filesBesideFolders || j.layout.dropped.has(childrenColumn) {
		j.noteUnused(member.key)
		return
	}
	j.problemOnce("unread "+member.key, int(member.line), "%s", lostFolders(member.key, childrenKeys))
}

// lostFolders is the problem of a key that is not read. childrenKeys are those that --column would
// have to name, or none if that would not help.
func lostFolders(key string, childrenKeys []string) string {
	repair := "write them as a list of objects with names"
	if len(childrenKeys) > 0 {
		repair = "add"
		for _, key := range childrenKeys {
			repair += " " + columnFlag(childrenColumn, key)
		}
	}
	return fmt.Sprintf("any folders inside %s would be lost; to read them, %s, or if it holds none, add %s",
		fault.Quote(key), repair, flag("ignore", key))
}

// refuseChildren is for children that are given in some other way than as a list of objects.
func (p *parser) refuseChildren(line int, title string) {
	p.problem(line, "the folders inside %s would be lost; list them as JSON objects, or if each has a row of its own, "+
		"use %s", fault.Quote(title), flag("ignore", strings.TrimSpace(title)))
}
