package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A historyMoment is a point in history: a time, a length of time ago, a revision or a change's id.
type historyMoment struct {
	// moment is nil if the flag was not given.
	moment *folderv1.Moment
	// time is set if the text can be read as a time.
	time *timestamppb.Timestamp
	text string
}

func (m *historyMoment) UnmarshalText(text []byte) error {
	*m = historyMoment{moment: &folderv1.Moment{}, text: string(text)}
	var when moment
	if when.UnmarshalText(text) == nil {
		m.time = when.toward(past)
	}
	revision, revisionErr := strconv.ParseUint(m.text, 10, 63)
	change, changeErr := uuid.Parse(m.text)
	switch {
	case revisionErr == nil:
		m.moment.Kind = &folderv1.Moment_Revision{Revision: int64(revision)}
	case changeErr == nil:
		m.moment.Kind = &folderv1.Moment_Change{Change: change.String()}
	case m.time == nil:
		return fmt.Errorf("%q is not a moment; "+
			"write it like 2h, 2027-01-31 or 2027-01-31T09:00:00Z, or give a revision or a change's id", text)
	case when.at.IsZero(): // It stays a distance, so that the command is the same request when it is run again.
		m.moment.Kind = &folderv1.Moment_FromNow{FromNow: durationpb.New(-time.Duration(when.distance))}
	default:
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
