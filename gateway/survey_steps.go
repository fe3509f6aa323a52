package gateway

import (
	"cmp"
	"maps"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// StepArguments returns the steps of a survey's finding in the form that folder_plan and ParsePlan take.
// It knows only the steps and filters that a survey writes.
func StepArguments(steps []*folderv1.Step) (arguments []map[string]any) {
	for _, step := range steps {
		rule := cmp.Or(step.GetMove(), step.GetMerge(), step.GetCopy())
		message := step.ProtoReflect()
		out := map[string]any{
			"action":   string(message.WhichOneof(message.Descriptor().Oneofs().ByName("kind")).Name()),
			"from":     cmp.Or(rule.GetFrom(), step.GetDelete().GetFrom()),
			"to":       rule.GetTo(),
			"into":     rule.GetInto(),
			"similar":  rule.GetSimilar(),
			"optional": step.GetOptional(),
		}
		maps.DeleteFunc(out, func(_ string, value any) bool { return value == "" || value == false })
		if len(step.GetExcept()) > 0 {
			out["except"] = step.GetExcept()
		}
		if query := cmp.Or(rule.GetQuery(), step.GetDelete().GetQuery()); query != nil {
			out["query"] = map[string]any{"filter": filterArgument(query.GetFilter())}
		}
		if step.GetCreate() != nil {
			var items []map[string]string
			for _, f := range step.GetCreate().GetFolders() {
				items = append(items, map[string]string{"parent": f.GetParent(), "name": f.GetName()})
			}
			out["data"] = items
		}
		arguments = append(arguments, out)
	}
	return arguments
}

func filterArgument(filter *folderv1.Filter) map[string]any {
	if all := filter.GetAll(); all != nil {
		var parts []map[string]any
		for _, part := range all.GetFilters() {
			parts = append(parts, filterArgument(part))
		}
		return map[string]any{"_and": parts}
	}
	condition := filter.GetCondition()
	var test map[string]any
	switch {
	case condition.GetOperator() == folderv1.Operator_OPERATOR_UNDER:
		test = map[string]any{"_under": condition.GetTexts()[0]}
	case len(condition.GetNumbers()) > 0:
		test = map[string]any{"_eq": condition.GetNumbers()[0]}
	case condition.GetNegate():
		test = map[string]any{"_nin": condition.GetTexts()}
	default:
		test = map[string]any{"_in": condition.GetTexts()}
	}
	test = map[string]any{enum.Word(condition.GetField()): test}
	for range condition.GetParentHops() {
		test = map[string]any{"parent": test}
	}
	return test
}
