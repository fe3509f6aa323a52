package survey

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// minPeers is how many siblings must have a child before it counts as expected of the others.
const minPeers = 3

// A gap is the children that most of some siblings have, and the siblings that lack any of them.
type gap struct {
	parent   *node
	expected []string
	lacking  []*node
	lacks    map[*node][]string
}

func findMissing(s *subtree) (finding, error) { //nolint:unparam // all finders have one type
	f := finding{summary: "Folders that lack a child which most of their siblings have. The steps make those."}
	period := remembering(isPeriod)
	var templates map[string]*node
	create := &folderv1.CreateStep{}
	for _, parent := range s.parents {
		g := s.gapIn(parent, period)
		if g.lacking == nil {
			continue
		}
		var folders []*folderv1.NewFolder
		for _, n := range g.lacking {
			f.places = append(f.places, place{n, "lacks " + quoteSome(g.lacks[n])})
			for _, name := range g.lacks[n] {
				folders = append(folders, &folderv1.NewFolder{Parent: n.id, Name: name})
			}
		}
		if templates == nil {
			templates = s.templates()
		}
		step, sel := s.copyInto(g, templates[templateKey(g.expected)])
		if step != nil && len(f.steps) < maxSingleSteps &&
			proto.Size(step) < proto.Size(&folderv1.CreateStep{Folders: folders}) {
			f.add(step, sel)
		} else {
			create.Folders = append(create.Folders, folders...)
		}
	}
	if len(create.GetFolders()) > maxListed {
		create.Folders = create.GetFolders()[:maxListed]
		f.notePartial()
	}
	if create.Folders != nil {
		f.steps = append(f.steps, &folderv1.Step{Kind: &folderv1.Step_Create{Create: create}})
	}
	f.harm = len(f.places)
	return f, nil
}

// gapIn compares the children of a folder. A name is expected if two thirds of them have it in some spelling.
func (s *subtree) gapIn(parent *node, isPeriod func(name string) bool) gap {
	g := gap{parent: parent}
	if len(parent.children) <= minPeers {
		return g
	}
	spellings := map[string][]string{}
	for _, n := range parent.children {
		for key, name := range s.childNames(n) {
			spellings[key] = append(spellings[key], name)
		}
	}
	for _, found := range spellings {
		if len(found) >= minPeers && 3*len(found) >= 2*len(parent.children) && !isPeriod(found[0]) {
			if name := commonest(found); folder.CheckNewName(name) == nil {
				g.expected = append(g.expected, name)
			}
		}
	}
	if g.expected == nil {
		return g
	}
	slices.Sort(g.expected)
	g.lacks = map[*node][]string{}
	for _, n := range parent.children {
		has := s.childNames(n)
		g.lacks[n] = lists.Filter(g.expected, func(name string) bool { return has[s.similarKey(name)] == "" })
		if g.lacks[n] != nil {
			g.lacking = append(g.lacking, n)
		}
	}
	return g
}

// childNames returns one spelling for each similar key among a folder's children.
func (s *subtree) childNames(n *node) map[string]string {
	if len(n.children) == 0 {
		return nil
	}
	byKey := make(map[string]string, len(n.children))
	for _, child := range n.children {
		byKey[s.similarKey(child.name)] = child.name
	}
	return byKey
}

func commonest(spellings []string) string {
	uses, best := map[string]int{}, spellings[0]
	for _, name := range spellings {
		if uses[name]++; uses[name] > uses[best] {
			best = name
		}
	}
	return best
}

// templates returns the folders whose children are bare names, with nothing in or on them, by those names.
// To copy such a folder's children spreads nothing else.
func (s *subtree) templates() map[string]*node {
	templates := map[string]*node{}
	for _, n := range s.parents {
		isBare := !slices.ContainsFunc(n.children, func(child *node) bool {
			return child.hasContent || child.children != nil
		})
		if isBare && n != s.root {
			key := templateKey(lists.Map(n.children, nameOf))
			templates[key] = cmp.Or(templates[key], n)
		}
	}
	return templates
}

func templateKey(names []string) string {
	return strings.Join(slices.Sorted(slices.Values(names)), "\x00")
}

// copyInto returns the step that fills a gap from a template, or nil if there is none that does just that.
func (s *subtree) copyInto(g gap, template *node) (*folderv1.Step, selection) {
	if template == nil {
		return nil, selection{}
	}
	// A copy compares names loosely, so it would put a twin beside a child that is only similar.
	receivers := reach{wanted: g.lacking}
	for _, n := range g.parent.children {
		has := map[string]bool{}
		for _, child := range n.children {
			has[child.loose] = true
		}
		copied := lists.Filter(template.children, func(child *node) bool { return !has[child.loose] })
		switch {
		case len(copied) == len(g.lacks[n]):
		case g.lacks[n] == nil:
			receivers.unwanted = append(receivers.unwanted, n)
		default:
			return nil, selection{}
		}
	}
	sel := s.narrow(receivers)
	query := s.query(sel, childOf(g.parent)...)
	rule := &folderv1.RuleStep{From: template.id, Into: g.parent.pattern() + "/{n}", Query: query}
	return &folderv1.Step{Kind: &folderv1.Step_Copy{Copy: rule}}, sel
}
