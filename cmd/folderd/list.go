package main

import (
	"cmp"
	"errors"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/wire"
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

// A fetcher returns the reply that has one page of effects.
type fetcher[R any] = func(*folderv1.EffectQuery) (R, error)

// gatherEffects fetches effects up to a limit, where 0 is all, and returns the first reply with them all.
func gatherEffects[R interface{ GetPreview() *folderv1.Preview }](limit uint32, fetch fetcher[R]) (R, error) {
	first, err := fetch(firstPage(limit))
	if err != nil {
		return first, err
	}
	return first, addPages(first, R.GetPreview, limit, fetch)
}

// A draftReply has the effects that a draft or a proposal would make, and those that it would not.
type draftReply interface {
	GetPreview() *folderv1.Preview
	GetDropped() *folderv1.Preview
}

// gatherDraft is gatherEffects for both of those lists.
func gatherDraft[R draftReply](limit uint32, fetch fetcher[R]) (R, error) {
	first, err := gatherEffects(limit, fetch)
	if err != nil {
		return first, err
	}
	return first, addPages(first, R.GetDropped, limit, fetch)
}

func firstPage(limit uint32) *folderv1.EffectQuery {
	return &folderv1.EffectQuery{Limit: min(cmp.Or(limit, pageSize), pageSize)}
}

// addPages completes one list of a reply: its effects up to a limit, where 0 is all, and all its access groups.
func addPages[R any](first R, listOf func(R) *folderv1.Preview, limit uint32, fetch fetcher[R]) error {
	all := listOf(first)
	limit = cmp.Or(limit, math.MaxUint32)
	for all.GetNextPageToken() != "" && uint32(len(all.GetEffects())) < limit {
		size := min(pageSize, limit-uint32(len(all.GetEffects())))
		next, err := fetch(&folderv1.EffectQuery{Limit: size, PageToken: all.GetNextPageToken()})
		if err != nil {
			return err
		}
		all.Effects = append(all.Effects, listOf(next).GetEffects()...)
		all.NextPageToken = listOf(next).GetNextPageToken()
		all.Truncated = int64(len(all.GetEffects())) < wire.EffectCount(all)
	}
	for int64(len(all.GetAccessGroups())) < all.GetAccessGroupCount() {
		next, err := fetch(&folderv1.EffectQuery{Limit: 1, AccessOffset: uint32(len(all.GetAccessGroups()))})
		if err != nil {
			return err
		}
		if listOf(next).GetAccessGroupCount() != all.GetAccessGroupCount() {
			return errChangedMeanwhile
		}
		all.AccessGroups = append(all.AccessGroups, listOf(next).GetAccessGroups()...)
	}
	return nil
}

var errChangedMeanwhile = errors.New("the effects changed while they were being read; run the command again")
