package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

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

// A timeFlag is a time, written as such or as a distance from now.
type timeFlag struct {
	at       time.Time
	distance span
	given    bool
}

func (m *timeFlag) UnmarshalText(text []byte) error {
	*m = timeFlag{given: true}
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
func (m timeFlag) toward(direction time.Duration) *timestamppb.Timestamp {
	switch {
	case !m.given:
		return nil
	case m.at.IsZero():
		return timestamppb.New(time.Now().Add(direction * time.Duration(m.distance)))
	}
	return timestamppb.New(m.at)
}

// A historyMoment is a point in history: a time, a length of time ago, a revision or a change's id.
type historyMoment struct {
	// moment is nil if the flag was not given.
	moment *folderv1.Moment
	// time is nil for a revision and for a change.
	time *timestamppb.Timestamp
	text string
}

func (m *historyMoment) UnmarshalText(text []byte) error {
	*m = historyMoment{moment: &folderv1.Moment{}, text: string(text)}
	var when timeFlag
	timeErr := when.UnmarshalText(text)
	revision, revisionErr := strconv.ParseUint(m.text, 10, 63)
	change, changeErr := uuid.Parse(m.text)
	switch {
	case revisionErr == nil:
		m.moment.Kind = &folderv1.Moment_Revision{Revision: int64(revision)}
	case changeErr == nil:
		m.moment.Kind = &folderv1.Moment_Change{Change: change.String()}
	case timeErr != nil:
		return fmt.Errorf("%q is not a moment; "+
			"write it like 2h, 2027-01-31 or 2027-01-31T09:00:00Z, or give a revision or a change's id", text)
	case when.at.IsZero(): // It stays a distance, so that the command is the same request when it is run again.
		m.time = when.toward(past)
		m.moment.Kind = &folderv1.Moment_FromNow{FromNow: durationpb.New(-time.Duration(when.distance))}
	default:
		m.time = when.toward(past)
		m.moment.Kind = &folderv1.Moment_Time{Time: m.time}
	}
	return nil
}

// String names the moment in a sentence.
func (m historyMoment) String() string {
	switch m.moment.GetKind().(type) {
	case *folderv1.Moment_Revision:
		return "revision " + m.text
	case *folderv1.Moment_Change:
		return "just before " + m.text
	case *folderv1.Moment_FromNow:
		return m.text + " ago"
	}
	return m.text
}
