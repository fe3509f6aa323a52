package main

import (
	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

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

// gatherEffects fetches pages of effects up to a limit, where 0 is all, and returns the first reply with them all.
func gatherEffects[R interface{ GetPreview() *folderv1.Preview }](limit uint32, fetch func(*folderv1.EffectQuery) (R, error)) (R, error) {
	nextSize := func(have int) uint32 {
		if limit == 0 {
			return pageSize
		}
		return min(pageSize, limit-uint32(have))
	}
	first, err := fetch(&folderv1.EffectQuery{Limit: nextSize(0)})
	for all := first.GetPreview(); err == nil && all.GetNextPageToken() != "" && nextSize(len(all.GetEffects())) > 0; {
		var next R
		next, err = fetch(&folderv1.EffectQuery{Limit: nextSize(len(all.GetEffects())), PageToken: all.GetNextPageToken()})
		page := next.GetPreview()
		all.Effects, all.NextPageToken, all.Truncated = append(all.Effects, page.GetEffects()...), page.GetNextPageToken(), page.GetNextPageToken() != ""
	}
	return first, err
}
