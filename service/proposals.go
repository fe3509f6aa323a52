package service

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/cursor"
	"github.com/folderd/folderd/store"
)

// reviews reports whether the caller has the rights to see all of a proposal, and to decide it.
func (s *Service) reviews(ctx context.Context, v *view, p *store.Proposal) (bool, error) {
	switch r := v.rights; {
	case v.caller.agent || !r.Anywhere().Has(access.Read|access.Review):
		return false, nil
	case r.Top.Has(access.Read|access.Review) && r.Hidden == 0:
		return true, nil
	}
	effects, err := s.effectsOf(ctx, v.tx, p)
	return err == nil && effects.reviewableBy(v.rights), err
}

// involves reports whether the caller wrote or decided a proposal, and so may see what it can read of it.
func (c *caller) involves(p *store.Proposal) bool {
	return c.GetUser() == p.MadeBy || c.GetUser() == p.Detail.DecidedBy
}

func noProposal(id string) error {
	return fault.NotFound.Errorf("there is no proposal %s that you wrote or may review", id).
		WithRepair("take an id from the list of proposals, or ask an admin for read and review on all that it changes")
}

// A proposalCursor is a place in the list of proposals, which has the pending ones and then the closed ones.
type proposalCursor struct {
	Closed bool   `json:"closed,omitempty"`
	Before string `json:"before,omitempty"`
}

func (s reviewService) ListProposals(ctx context.Context, request *folderv1.ListProposalsRequest) (*folderv1.ListProposalsResponse, error) {
	wanted := request.GetState()
	anyState := wanted == folderv1.ProposalState_PROPOSAL_STATE_UNSPECIFIED
	position := proposalCursor{Closed: !anyState && wanted != statePending}
	if token := request.GetPageToken(); token != "" {
		decoded := cursor.Decode(token, &position)
		if _, isID := folder.ParseID(position.Before); !decoded || !isID {
			return nil, fault.InvalidQuery.Errorf("the page token is damaged").WithRepair("pass it as it came, or start again without it")
		}
	}
	limit := int(cmp.Or(request.GetLimit(), defaultLimit))

	return inView(ctx, s.Service, func(v *view) (*folderv1.ListProposalsResponse, error) {
		response := &folderv1.ListProposalsResponse{Revision: v.tx.Revision}
		q := store.ProposalQuery{Pending: !position.Closed, Before: position.Before, Now: v.now.UnixMicro(), Limit: limit + 1}
		if v.caller.agent || !v.rights.Anywhere().Has(access.Read|access.Review) {
			q.MadeBy = v.caller.GetUser()
		}
		for {
			batch, err := v.tx.Proposals(q)
			if err != nil {
				return nil, err
			}
			for _, p := range batch {
				q.Before = p.ID
				if !anyState && p.StateAt(q.Now) != wanted {
					continue
				}
				reviews, err := s.reviews(ctx, v, p)
				switch {
				case err != nil:
					return nil, err
				case !reviews && !v.caller.involves(p):
					continue
				case len(response.GetProposals()) == limit:
					response.NextPageToken = cursor.Encode(position)
					return response, nil
				}
				response.Proposals = append(response.Proposals, s.proposalMessage(v, p, reviews))
				position = proposalCursor{Closed: !q.Pending, Before: p.ID}
			}
			switch {
			case len(batch) == q.Limit:
			case q.Pending && anyState:
				q.Pending, q.Before = false, ""
			default:
				return response, nil
			}
		}
	})
}

// GetProposal reads the stored effects from a snapshot, so it never waits for the tenant's lock.
func (s reviewService) GetProposal(ctx context.Context, request *folderv1.GetProposalRequest) (*folderv1.GetProposalResponse, error) {
	return inView(ctx, s.Service, func(v *view) (*folderv1.GetProposalResponse, error) {
		p, err := v.findProposal(request.GetProposal())
		if err != nil {
			return nil, err
		}
		reviews, err := s.reviews(ctx, v, p)
		if err != nil {
			return nil, err
		}
		if !reviews && !v.caller.involves(p) {
			return nil, noProposal(p.ID)
		}
		effects, err := s.effectsOf(ctx, v.tx, p)
		if err != nil {
			return nil, err
		}
		response := &folderv1.GetProposalResponse{Proposal: s.proposalMessage(v, p, reviews), Revision: v.tx.Revision}
		response.CanDecide = reviews && v.caller.checkMayDecide() == nil && !v.caller.readOnly && p.StateAt(v.now.UnixMicro()) == statePending
		if response.GetCanDecide() {
			response.Confirm = p.Detail.Confirm
		}
		vw := &viewer{before: v.rights, after: v.rights, needs: access.Read, seesAccess: reviews || v.caller.GetAdmin()}
		return response, effects.page(vw, request.GetPreview(), response)
	})
}

func (v *view) findProposal(id string) (*store.Proposal, error) {
	p, err := v.tx.Proposal(strings.ToLower(id))
	if err == nil && p == nil {
		err = noProposal(id)
	}
	return p, err
}

// page fills in a page of each of the lists. A page token moves on the list that it came from, and the
// others show their first pages.
func (p *proposedEffects) page(vw *viewer, query *folderv1.EffectQuery, response *folderv1.GetProposalResponse) (err error) {
	if p.Added == nil {
		response.Preview, err = p.List.seenBy(vw).page(query)
		return err
	}
	var token effectToken
	cursor.Decode(query.GetPageToken(), &token) // The main list refuses a token that is damaged.
	firstPage := proto.CloneOf(cmp.Or(query, &folderv1.EffectQuery{}))
	firstPage.PageToken = ""
	listQuery, addedQuery, droppedQuery := firstPage, firstPage, firstPage
	switch token.List {
	case p.Added.Identity:
		addedQuery = query
	case p.Dropped.Identity:
		droppedQuery = query
	default:
		listQuery = query
	}
	if response.Preview, err = p.List.seenBy(vw).page(listQuery); err != nil {
		return err
	}
	if response.Added, err = p.Added.seenBy(vw).page(addedQuery); err != nil {
		return err
	}
	response.Dropped, err = p.Dropped.seenBy(vw).page(droppedQuery)
	return err
}

func (s *Service) proposalMessage(v *view, p *store.Proposal, reviews bool) *folderv1.Proposal {
	d := p.Detail
	m := &folderv1.Proposal{
		Id: p.ID, State: p.StateAt(v.now.UnixMicro()), Author: p.MadeBy, Reason: d.Reason, Kind: folderv1.ChangeKind(d.Kind),
		Counts: countsOf(&store.Change{Detail: d.Change}), Carried: d.CarriedSeen,
		CreatedAt: folder.Timestamp(p.MadeAt), ExpiresAt: folder.Timestamp(p.ExpiresAt), ReviewUrl: s.reviewURL(v.caller, p.ID),
		DecidedBy: d.DecidedBy, DecidedAt: folder.Timestamp(d.DecidedAt), Comment: d.Comment, Change: d.ChangeID,
		Stale: d.Replaced > 0, Obstacle: v.obstacle(p),
	}
	if reviews {
		m.Carried = d.Carried
	}
	return m
}

// obstacle says why a proposal's request last failed. The error was worded for its author and may name
// any folder, so one who reads only part of the tree is told just the kind of error.
func (v *view) obstacle(p *store.Proposal) string {
	if p.Detail.Obstacle == "" || v.caller.GetUser() == p.MadeBy || v.rights.Top.Has(access.Read) {
		return p.Detail.Obstacle
	}
	return "it fails with " + p.Detail.ObstacleCode + ", and its author or an admin can see why"
}
