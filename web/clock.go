package web

import (
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/phrase"
)

// A clock words times for one visitor.
type clock struct {
	now  time.Time
	zone *time.Location
}

// A moment is a time in words.
type moment struct{ Exact, Day, Time, Relative string }

func (c clock) moment(stamp *timestamppb.Timestamp) moment {
	at := stamp.AsTime().In(c.zone)
	m := moment{
		Exact: at.Format("2 Jan 2006, 15:04 MST"),
		Day:   at.Format("Monday, 2 January 2006"),
		Time:  at.Format("15:04 MST"),
	}
	const day = 24 * time.Hour
	switch distance := c.now.Sub(at).Abs(); {
	case distance < time.Minute:
		m.Relative = "a moment"
	case distance < time.Hour:
		m.Relative = phrase.Count(int64(distance/time.Minute), "minute")
	case distance < 2*day:
		m.Relative = phrase.Count(int64(distance.Round(time.Hour)/time.Hour), "hour")
	default:
		m.Relative = phrase.Count(int64(distance.Round(day)/day), "day")
	}
	if at.Sub(c.now) > time.Minute { // Less may be a difference between the clocks of two replicas.
		m.Relative = "in " + m.Relative
	} else {
		m.Relative += " ago"
	}
	return m
}

// startOfDay reads a date, and returns the start of the day so many days later. It returns nil for no date.
func (c clock) startOfDay(date string, daysLater int) (*timestamppb.Timestamp, error) {
	if date == "" {
		return nil, nil
	}
	at, err := time.ParseInLocation(time.DateOnly, date, c.zone)
	if err != nil {
		return nil, fault.InvalidPayload.Errorf("%s is not a date", fault.Quote(date)).
			WithRepair("write it like 2026-03-01")
	}
	return timestamppb.New(at.AddDate(0, 0, daysLater)), nil
}

// zoneOf returns the time zone that the page's script has noted, or else UTC.
func zoneOf(r *http.Request) *time.Location {
	if cookie, err := r.Cookie("folderd_zone"); err == nil {
		if zone, err := time.LoadLocation(cookie.Value); err == nil {
			return zone
		}
	}
	return time.UTC
}
