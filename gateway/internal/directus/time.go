package directus

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Moment reads the argument of this name as a point in history: a time as a filter takes it, a
// change id, or a revision. An empty one gives nil.
func Moment(argument, text string) (*folderv1.Moment, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	if distance, ok := parseFromNow(text); ok {
		return &folderv1.Moment{Kind: &folderv1.Moment_FromNow{FromNow: durationpb.New(distance)}}, nil
	}
	if t, ok := parseTime(text); ok {
		return &folderv1.Moment{Kind: &folderv1.Moment_Time{Time: timestamppb.New(t)}}, nil
	}
	if revision, err := strconv.ParseUint(text, 10, 63); err == nil {
		return &folderv1.Moment{Kind: &folderv1.Moment_Revision{Revision: int64(revision)}}, nil
	}
	if change, err := uuid.Parse(text); err == nil {
		return &folderv1.Moment{Kind: &folderv1.Moment_Change{Change: change.String()}}, nil
	}
	return nil, fault.InvalidPayload.Errorf("`%s` cannot be %s", argument, fault.Quote(text)).
		WithRepair("send a time like 2026-01-31T09:00:00Z, a date, $NOW(-2 hours), a change id or a revision")
}

// parseTime reads a time, in UTC unless it names a zone.
func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, timestamppb.New(t).IsValid()
		}
	}
	return time.Time{}, false
}

const (
	day  = 24 * time.Hour
	year = 365*day + day/4
)

var (
	relativeTime = regexp.MustCompile(`^\$NOW\(\s*([+-]?)\s*(\d+)\s*([a-z]+)\s*\)$`)
	timeUnits    = map[string]time.Duration{
		"s": time.Second, "second": time.Second, "m": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": day, "day": day,
		"w": 7 * day, "week": 7 * day, "month": year / 12, "y": year, "year": year,
	}
)

// parseFromNow reads $NOW or $NOW(-7 days). It stays a distance, so that a retry is the same request.
func parseFromNow(text string) (time.Duration, bool) {
	match := relativeTime.FindStringSubmatch(text)
	if match == nil {
		return 0, text == "$NOW"
	}
	n, err := strconv.ParseInt(match[2], 10, 64)
	unit := timeUnits[match[3]]
	if len(match[3]) > 2 {
		unit = timeUnits[strings.TrimSuffix(match[3], "s")]
	}
	if err != nil || unit == 0 || n > math.MaxInt64/int64(unit) {
		return 0, false
	}
	if match[1] == "-" {
		n = -n
	}
	return time.Duration(n) * unit, true
}
