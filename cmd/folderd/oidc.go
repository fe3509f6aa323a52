package main

import (
	"strings"

	"github.com/folderd/folderd/server"
)

type oidcFlags struct {
	Issuer         string   `placeholder:"URL" help:"Also accept the JWTs of this issuer."`
	Audience       []string `placeholder:"NAME" sep:"none" help:"The audience that a JWT must have. Give several between commas, or repeat the flag."`
	Scopes         string   `placeholder:"SCOPES" help:"Tell MCP clients to ask the issuer for these scopes, between commas or spaces."`
	Tenant         string   `placeholder:"NAME" help:"Put the user of every JWT in this tenant, and read no claim for it."`
	TenantClaim    string   `default:"tenant" help:"The claim that holds the tenant. A dot steps into an object, or is part of a key."`
	RolesClaim     string   `default:"roles" help:"The claim that holds the roles."`
	AdminRole      string   `placeholder:"ROLE" help:"Holders of this role are admins (default: no one)."`
	AgentRole      string   `placeholder:"ROLE" help:"Holders of this role are agents, even in a trusted client (default: no one)."`
	TrustedClients []string `placeholder:"ID" help:"The clients that no model drives. The JWT of any other client is an agent's."`
	ClientID       string   `name:"client-id" placeholder:"ID" help:"Have the review pages sign people in at the issuer, as this public client."`
}

func (f oidcFlags) config() server.OIDC {
	return server.OIDC{
		Issuer:         f.Issuer,
		Audience:       strings.Join(f.Audience, ","),
		Scopes:         f.Scopes,
		Tenant:         f.Tenant,
		TenantClaim:    f.TenantClaim,
		RolesClaim:     f.RolesClaim,
		AdminRole:      f.AdminRole,
		AgentRole:      f.AgentRole,
		TrustedClients: strings.Join(f.TrustedClients, ","),
		ClientID:       f.ClientID,
	}
}
