package main

import "google.golang.org/protobuf/proto"

type jsonFlag struct {
	JSON bool `help:"Print the service's reply as JSON."`
}

// pageSize is the largest page that the list RPCs allow.
const pageSize = 1000

type page interface {
	proto.Message
	GetNextPageToken() string
}

// allPages joins the pages of a list into one reply for --json, which also shows the revision.
// The client's iterators yield only the items.
func allPages[P page](list func(pageToken string) (P, error)) (P, error) {
	all, err := list("")
	for err == nil && all.GetNextPageToken() != "" {
		var next P
		if next, err = list(all.GetNextPageToken()); err == nil {
			all.ProtoReflect().Clear(all.ProtoReflect().Descriptor().Fields().ByName("next_page_token"))
			proto.Merge(all, next)
		}
	}
	return all, err
}
