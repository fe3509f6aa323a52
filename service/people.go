package service

import (
	"context"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// History knows the user of a JWT by its subject, which is often a UUID. Names are kept apart from history,
// so that a person has one name throughout it, and come only from what the issuer has signed.

func (s accessService) GetNames(
	ctx context.Context, request *folderv1.GetNamesRequest,
) (*folderv1.GetNamesResponse, error) {
	tenant := callerOf(ctx).GetTenant()
	people, err := s.store.People(ctx, tenant, request.GetUsers())
	if err != nil {
		return nil, err
	}
	response := &folderv1.GetNamesResponse{Names: map[string]string{}}
	for _, person := range people {
		response.Names[person.ID] = person.Name
	}
	response.Revision, err = s.store.Revision(ctx, tenant)
	return response, err
}

// learnFromIDToken stores the name in an ID token that came with the caller's JWT. Many issuers put no
// name in an access token.
func (s *Service) learnFromIDToken(ctx context.Context, c *caller, idToken string) {
	if idToken != "" && c.presented.id == wire.JWTCredential {
		name := s.config.OIDC.NameIn(ctx, idToken, c.GetUser())
		s.learnName(store.Person{Tenant: c.GetTenant(), ID: c.GetUser(), Name: name})
	}
}

// learnName stores a name that is new. A call neither fails for that, nor waits long.
func (s *Service) learnName(person store.Person) {
	const patience, timeout = 500 * time.Millisecond, 10 * time.Minute
	key := person.Tenant + "\n" + person.ID
	if known, _ := s.names.Get(key); person.Name == "" || person.Name == known {
		return
	}
	s.names.Set(key, person.Name)
	stored := make(chan struct{})
	go func() {
		defer close(stored)
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		people, err := s.store.People(ctx, person.Tenant, []string{person.ID})
		if err == nil && (len(people) == 0 || *people[0] != person) {
			err = s.store.SavePerson(ctx, &person)
		}
		if err != nil {
			s.names.Set(key, "")
			s.config.Logger.Warn("could not store a user's name", "user", person.ID, "cause", fault.From(err).Cause)
		}
	}()
	select {
	case <-stored:
	case <-time.After(patience):
	}
}
