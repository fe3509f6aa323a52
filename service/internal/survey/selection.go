package survey

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// maxListed bounds the ids, names and paths in one step, which a model has to send back.
const maxListed = 1000

const partlyMended = " The steps mend a part, so survey again after them."

// A selection narrows a broad step to the folders that it is meant for.
type selection struct {
	except []string
	tests  []*folderv1.Filter
	// listed is how many ids and names it has.
	listed int
	// isPartial says that it leaves out some of those folders, since there are too many to list.
	isPartial bool
}

// A reach is what a broad step would change, beside what it should.
type reach struct {
	wanted, unwanted []*node
	// mayExcept, if set, reports whether except can name a folder. It cannot if the step would carry that along.
	mayExcept func(*node) bool
}

// narrow returns the shortest selection that has all that is wanted and nothing that is not.
func (s *subtree) narrow(r reach) selection {
	if len(r.unwanted) == 0 {
		return selection{}
	}
	options := []selection{r.byWantedIDs(), r.byWantedNames(), r.byUnwantedNames()}
	if r.mayExcept != nil {
		options = append(options, r.byBranches(s.root))
	}
	options = lists.Filter(options, func(option selection) bool { return option.listed <= maxListed })
	if options == nil {
		part := reach{wanted: r.wanted[:maxListed]}.byWantedIDs()
		part.isPartial = true
		return part
	}
	return slices.MinFunc(options, func(a, b selection) int { return a.size() - b.size() })
}

func (sel selection) size() int {
	return proto.Size(&folderv1.Step{Except: sel.except}) + proto.Size(&folderv1.Filters{Filters: sel.tests})
}

// with adds a test that a field is among some texts, or with negate that it is not.
func (sel selection) with(field folderv1.Field, negate bool, texts []string) selection {
	if len(texts) > 0 || !negate {
		sel.tests = append(sel.tests, filterOf(&folderv1.Condition{
			Field: field, Operator: folderv1.Operator_OPERATOR_IN, Negate: negate, Texts: texts,
		}))
		sel.listed += len(texts)
	}
	return sel
}

func (sel selection) without(folders []*node) selection {
	return sel.with(folderv1.Field_FIELD_ID, true, lists.Map(folders, idOf))
}

func (r reach) byWantedIDs() selection {
	return selection{}.with(folderv1.Field_FIELD_ID, false, lists.Map(r.wanted, idOf))
}

func (r reach) byWantedNames() selection {
	namesakes, _ := r.splitUnwanted()
	return selection{}.with(folderv1.Field_FIELD_NAME, false, distinctNames(r.wanted)).without(namesakes)
}

func (r reach) byUnwantedNames() selection {
	namesakes, others := r.splitUnwanted()
	return selection{}.with(folderv1.Field_FIELD_NAME, true, distinctNames(others)).without(namesakes)
}

func distinctNames(folders []*node) []string { return lists.Distinct(lists.Map(folders, nameOf)) }

// splitUnwanted tells the unwanted folders that have the name of a wanted one from the others.
func (r reach) splitUnwanted() (namesakes, others []*node) {
	isWanted := map[string]bool{}
	for _, n := range r.wanted {
		isWanted[n.name] = true
	}
	for _, n := range r.unwanted {
		if isWanted[n.name] {
			namesakes = append(namesakes, n)
		} else {
			others = append(others, n)
		}
	}
	return namesakes, others
}

// byBranches puts into except the highest branches in which nothing is wanted.
func (r reach) byBranches(root *node) selection {
	leadsToWanted := map[*node]bool{root: true}
	for _, n := range r.wanted {
		for ; !leadsToWanted[n]; n = n.parent {
			leadsToWanted[n] = true
		}
	}
	var branches []string
	var others []*node
	for _, n := range r.unwanted {
		branch := n
		for !leadsToWanted[branch] && !leadsToWanted[branch.parent] {
			branch = branch.parent
		}
		if !leadsToWanted[branch] && branch.readable && r.mayExcept(branch) {
			branches = append(branches, branch.id)
		} else {
			others = append(others, n)
		}
	}
	branches = lists.Distinct(branches)
	return selection{except: branches, listed: len(branches)}.without(others)
}

// query returns the query of a step that has this selection and some tests of its own, or nil if it needs none.
func (s *subtree) query(sel selection, tests ...*folderv1.Filter) *folderv1.Query {
	tests = append(tests, sel.tests...)
	if s.rootHasTwin {
		tests = append(tests, under(s.root))
	}
	switch len(tests) {
	case 0:
		return nil
	case 1:
		return &folderv1.Query{Filter: tests[0]}
	}
	return &folderv1.Query{Filter: &folderv1.Filter{Kind: &folderv1.Filter_All{All: &folderv1.Filters{Filters: tests}}}}
}

func filterOf(condition *folderv1.Condition) *folderv1.Filter {
	return &folderv1.Filter{Kind: &folderv1.Filter_Condition{Condition: condition}}
}

// numberIs tests a number of the folder, or of its ancestor so many levels up.
func numberIs(field folderv1.Field, hops uint32, number int64) *folderv1.Filter {
	return filterOf(&folderv1.Condition{
		Field: field, ParentHops: hops, Operator: folderv1.Operator_OPERATOR_IN, Numbers: []int64{number},
	})
}

// add gives a finding a step that a selection narrows. The step is optional, so that it can be sent twice,
// or after the steps of another finding.
func (f *finding) add(step *folderv1.Step, sel selection) {
	step.Except = sel.except
	step.Optional = true
	f.steps = append(f.steps, step)
	if sel.isPartial {
		f.notePartial()
	}
}

func (f *finding) notePartial() {
	if !strings.HasSuffix(f.summary, partlyMended) {
		f.summary += partlyMended
	}
}

func moveStep(rule *folderv1.RuleStep) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Move{Move: rule}}
}

func mergeStep(rule *folderv1.RuleStep) *folderv1.Step {
	return &folderv1.Step{Kind: &folderv1.Step_Merge{Merge: rule}}
}

// below returns the test that keeps a pattern below one folder, if that folder's path also matches a twin's.
func below(ancestor *node) []*folderv1.Filter {
	for n := ancestor; n != nil; n = n.parent {
		if n.hasTwin {
			return []*folderv1.Filter{under(ancestor)}
		}
	}
	return nil
}

func under(ancestor *node) *folderv1.Filter {
	return filterOf(&folderv1.Condition{
		Field: folderv1.Field_FIELD_ID, Operator: folderv1.Operator_OPERATOR_UNDER, Texts: []string{ancestor.id},
	})
}

// maxSingleSteps bounds the steps of a finding that needs one for each folder.
const maxSingleSteps = 100
