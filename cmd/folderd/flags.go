package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/folderd/folderd/internal/textfile"
)

// exclusiveFlags are the sets of flags of which only one may be given.
var exclusiveFlags = [][]string{
	{"database", "database-file", "url"},
	{"token", "token-file"},
	{"directus-token", "directus-token-file"},
	{"notify-secret", "notify-secret-file"},
}

// resolveExclusiveFlags keeps one flag of each exclusive set. A flag on the command line overrides
// one from the environment, and two from the same place are an error.
func resolveExclusiveFlags(parsed *kong.Context) error {
	typed := func(flag *kong.Flag) bool {
		return slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag == flag })
	}
	kept := map[string]*kong.Flag{}
	for _, names := range exclusiveFlags {
		var given []*kong.Flag
		for _, flag := range parsed.Flags() {
			if slices.Contains(names, flag.Name) && !flag.Target.IsZero() {
				given = append(given, flag)
			}
		}
		anyTyped := slices.ContainsFunc(given, typed)
		var left []string
		for _, flag := range given {
			switch {
			case !anyTyped:
				left = append(left, flag.Envs[0])
			case typed(flag):
				left = append(left, "--"+flag.Name)
			default:
				flag.Target.SetZero()
				continue
			}
			kept[flag.Name] = flag
		}
		if len(left) > 1 {
			return fmt.Errorf("%s cannot be used together; give one of them", strings.Join(left, " and "))
		}
	}
	for _, flag := range parsed.Flags() {
		if kept["url"] != nil && typed(flag) && slices.Contains(ruleFlagNames, flag.Name) {
			return fmt.Errorf("--%s does nothing with --url, since the server's own rules apply; "+
				"leave it out, or give it to serve", flag.Name)
		}
	}
	// Whoever gives a token expects its rights, and would get the operator's.
	token := cmp.Or(kept["token"], kept["token-file"])
	database := cmp.Or(kept["database"], kept["database-file"])
	if token != nil && kept["url"] == nil && (database == nil || (typed(token) && !typed(database))) {
		return errors.New("there is a token but no --url; add the address of the service")
	}
	return nil
}

// secret returns a flag's value, or else the content of the file that its -file variant names.
func secret(value, file, flag string) (string, error) {
	if file == "" {
		return value, nil
	}
	content, err := textfile.Read(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	value = strings.TrimSpace(string(content))
	if value == "" {
		return "", fmt.Errorf("%s: %s is empty", flag, file)
	}
	return value, nil
}
