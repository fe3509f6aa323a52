package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// AllFolders yields every folder that Read finds, and fetches each page when it is needed. The
// request's limit is the size of a page. Pages are read at different times, so use Export for a snapshot.
//
// Like all of this package's iterators, it ends after it has yielded an error.
func (c *Client) AllFolders(ctx context.Context, request *folderv1.ReadRequest) iter.Seq2[*folderv1.Folder, error] {
	return allItems(ctx, c.Read, request, (*folderv1.ReadResponse).GetFolders)
}

// AllChanges yields every change that ListChanges finds, page after page.
func (c *Client) AllChanges(
	ctx context.Context, request *folderv1.ListChangesRequest,
) iter.Seq2[*folderv1.Change, error] {
	return allItems(ctx, c.ListChanges, request, (*folderv1.ListChangesResponse).GetChanges)
}

// AllProposals yields every proposal that ListProposals finds, page after page.
func (c *Client) AllProposals(
	ctx context.Context, request *folderv1.ListProposalsRequest,
) iter.Seq2[*folderv1.Proposal, error] {
	return allItems(ctx, c.ListProposals, request, (*folderv1.ListProposalsResponse).GetProposals)
}

// AllTokens yields every token that ListTokens finds, page after page.
func (c *Client) AllTokens(ctx context.Context, request *folderv1.ListTokensRequest) iter.Seq2[*folderv1.Token, error] {
	return allItems(ctx, c.ListTokens, request, (*folderv1.ListTokensResponse).GetTokens)
}

// AllGrants yields every grant that ListGrants finds, page after page.
func (c *Client) AllGrants(ctx context.Context, request *folderv1.ListGrantsRequest) iter.Seq2[*folderv1.Grant, error] {
	return allItems(ctx, c.ListGrants, request, (*folderv1.ListGrantsResponse).GetGrants)
}

// AllHiddenFields yields every hidden field that ListHiddenFields finds, page after page.
func (c *Client) AllHiddenFields(
	ctx context.Context, request *folderv1.ListHiddenFieldsRequest,
) iter.Seq2[*folderv1.HiddenField, error] {
	return allItems(ctx, c.ListHiddenFields, request, (*folderv1.ListHiddenFieldsResponse).GetHiddenFields)
}

// AllDiffEffects yields every effect that Diff finds, page after page.
func (c *Client) AllDiffEffects(ctx context.Context, request *folderv1.DiffRequest) iter.Seq2[*folderv1.Effect, error] {
	fetch := func(ctx context.Context, query *folderv1.EffectQuery) (*folderv1.Preview, error) {
		page := &folderv1.DiffRequest{}
		proto.Merge(page, request)
		page.Preview = query
		reply, err := c.Diff(ctx, page)
		return reply.GetPreview(), err
	}
	return allItems(ctx, fetch, request.GetPreview(), (*folderv1.Preview).GetEffects)
}

// AllProposalEffects yields every effect of a proposal that the request does not leave out, page after page.
func (c *Client) AllProposalEffects(
	ctx context.Context, request *folderv1.GetProposalRequest,
) iter.Seq2[*folderv1.Effect, error] {
	fetch := func(ctx context.Context, query *folderv1.EffectQuery) (*folderv1.Preview, error) {
		page := &folderv1.GetProposalRequest{}
		proto.Merge(page, request)
		page.Preview = query
		reply, err := c.GetProposal(ctx, page)
		return reply.GetPreview(), err
	}
	return allItems(ctx, fetch, request.GetPreview(), (*folderv1.Preview).GetEffects)
}

// AllDraftEffects yields every effect of a draft that still applies, page after page.
func (c *Client) AllDraftEffects(
	ctx context.Context, request *folderv1.GetDraftRequest,
) iter.Seq2[*folderv1.Effect, error] {
	fetch := func(ctx context.Context, query *folderv1.EffectQuery) (*folderv1.Preview, error) {
		reply, err := c.GetDraft(ctx, &folderv1.GetDraftRequest{Draft: request.GetDraft(), Preview: query})
		return reply.GetPreview(), err
	}
	return allItems(ctx, fetch, request.GetPreview(), (*folderv1.Preview).GetEffects)
}

// allItems follows next_page_token from the request's own page_token to the end.
func allItems[Request proto.Message, Page interface{ GetNextPageToken() string }, Item any](
	ctx context.Context, fetch func(context.Context, Request) (Page, error), first Request, itemsOf func(Page) []*Item,
) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		for request := first; ; {
			page, err := fetch(ctx, request)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range itemsOf(page) {
				if !yield(item, nil) {
					return
				}
			}
			if page.GetNextPageToken() == "" {
				return
			}
			request = withField(first, "page_token", page.GetNextPageToken())
		}
	}
}
