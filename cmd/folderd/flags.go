package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/types/known/timestamppb"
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
	content, err := os.ReadFile(file)
	if err == nil {
		// Windows editors and shells save text with a byte order mark, often as UTF-16.
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	value = strings.TrimSpace(string(content))
	if value == "" {
		return "", fmt.Errorf("%s: %s is empty", flag, file)
	}
	return value, nil
}

// zeroIsOff turns a flag's 0 into the negative number that means "off" in a config.
func zeroIsOff(n uint32) int {
	if n == 0 {
		return -1
	}
	return int(n)
}

// span is a duration that may begin with days: 90d, 1d12h, 30m.
type span time.Duration

func (s *span) UnmarshalText(text []byte) error {
	const day = 24 * time.Hour
	invalid := fmt.Errorf("%q is not a length of time; write it like 90d, 12h or 30s", text)
	days, rest, hasDays := strings.Cut(string(text), "d")
	if !hasDays {
		rest = days
		days = "0"
	} else if rest == "" {
		rest = "0"
	}
	n, daysErr := strconv.ParseUint(days, 10, 16)
	d, restErr := time.ParseDuration(rest)
	if errors.Join(daysErr, restErr) != nil || d < 0 || d > math.MaxInt64-time.Duration(n)*day {
		return invalid
	}
	*s = span(time.Duration(n)*day + d)
	return nil
}

// moment is a time, written as such or as a distance from now.
type moment struct {
	at       time.Time
	distance span
	given    bool
}

func (m *moment) UnmarshalText(text []byte) error {
	*m = moment{given: true}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, string(text), time.Local); err == nil {
			m.at = at
			return nil
		}
	}
	if m.distance.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a time; write it like 30d, 12h, 2027-01-31 or 2027-01-31T09:00:00Z", text)
	}
	return nil
}

const (
	past   = -1
	future = 1
)

// toward reads a distance as lying in the past or the future. A flag that was not given is nil.
func (m moment) toward(direction time.Duration) *timestamppb.Timestamp {
	switch {
	case !m.given:
		return nil
	case m.at.IsZero():
		return timestamppb.New(time.Now().Add(direction * time.Duration(m.distance)))
	}
	return timestamppb.New(m.at)
}

func parseProxies(texts []string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if addr, err := netip.ParseAddr(text); err == nil {
			prefixes = append(prefixes, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix)
		} else {
			return nil, fmt.Errorf("--trusted-proxies: %q is not an address or a range; "+
				"write it like 10.0.0.7 or 10.0.0.0/8", text)
		}
	}
	return prefixes, nil
}
