package gateway

import (
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
)

// redirect amends the repair of a built-in tool's refusal when the call belongs in another
// argument or tool. The service cannot say this, since it does not know the tools.
func redirect(failure *fault.Error, tool string, arguments map[string]any) {
	switch {
	case tool == "folders" && fault.InvalidPayload.Is(failure) && isRule(arguments):
		failure.Repair += `; rules belong in folder_plan, ` +
			`like {"steps": [{"action": "move", "from": "/A/*", "to": "/B/"}]}`
	case fault.NotFound.Is(failure) && strings.Contains(failure.Problem, "*") && hasWildcardKey(arguments):
		failure.Repair = `a key is not a pattern; to match several folders, ` +
			`use from in folder_plan, or the filter {"path": {"_glob": PATTERN}}`
	}
}

// withProposalCommands says how a person decides a proposal from a terminal.
func withProposalCommands(failure fault.Error, flags string) error {
	ask := askByCommand(failure.Detail.GetProposal(), failure.Detail.GetReviewUrl(), flags)
	return failure.WithRepair("stop, do not split it up, and %s", ask)
}

// askByCommand tells an agent, in a clause, which commands to give a person. The flags lead them to this tree.
func askByCommand(proposal, reviewURL, flags string) string {
	target := strings.TrimSpace(proposal + " " + flags)
	ask := "ask a person to read it with `folderd proposal show " + target +
		"` and to decide it, as with `folderd proposal approve " + target + "`"
	if reviewURL != "" {
		ask += ", or to open " + reviewURL
	}
	return ask
}

func isRule(arguments map[string]any) bool {
	action, _ := arguments["action"].(string)
	return arguments["from"] != nil || slices.Contains([]string{"move", "merge", "copy", "file"}, action)
}

// hasWildcardKey reports whether an argument that names one folder has a * in it.
func hasWildcardKey(arguments map[string]any) bool {
	keys, _ := arguments["keys"].([]any)
	steps, _ := arguments["steps"].([]any)
	candidates := slices.Concat(keys, steps, []any{arguments["root"], arguments["folder"], arguments["under"]})
	return slices.ContainsFunc(candidates, func(value any) bool {
		if step, ok := value.(map[string]any); ok {
			return hasWildcardKey(step)
		}
		key, _ := value.(string)
		return strings.Contains(key, "*")
	})
}
