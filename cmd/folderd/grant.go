package main

import (
	"cmp"
	"context"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type grantCmd struct {
	Add    grantAddCmd    `cmd:"" help:"Allow actions on a folder and all below it."`
	List   grantListCmd   `cmd:"" help:"List grants."`
	Revoke grantRevokeCmd `cmd:"" help:"Remove a grant."`
}

func (grantCmd) Help() string {
	return "Example:\n\n\tfolderd grant add --role editors --actions read,create --folder /Marketing"
}

type subjectFlags struct {
	User string `xor:"subject" required:"" placeholder:"USER" help:"A user; \"oidc:\" and the subject for a JWT's."`
	Role string `xor:"subject" required:"" placeholder:"ROLE" help:"Everyone who has this role."`
}

func subject(user, role string) *folderv1.Subject {
	switch {
	case user != "":
		return &folderv1.Subject{Kind: &folderv1.Subject_User{User: user}}
	case role != "":
		return &folderv1.Subject{Kind: &folderv1.Subject_Role{Role: role}}
	}
	return nil
}

func subjectText(s *folderv1.Subject) string {
	if s.GetRole() != "" {
		return "role " + s.GetRole()
	}
	return "user " + s.GetUser()
}

type grantAddCmd struct {
	subjectFlags
	Actions []string `required:"" enum:"read,create,update,delete,share,review" placeholder:"ACTION" help:"Any of read, create, update, delete, share and review."`
	Folder  string   `required:"" placeholder:"PATH|ID" help:"The folder; / is the whole tree."`
	jsonFlag
	target `group:"Connection"`
}

func (grantAddCmd) Help() string {
	return `Examples:

	folderd grant add --role editors --actions read,create,update --folder /Marketing
	folderd grant add --user ana --actions read --folder /`
}

func (cmd *grantAddCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, create, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	request := &folderv1.CreateGrantRequest{Subject: subject(cmd.User, cmd.Role), Folder: cmd.Folder}
	for _, action := range cmd.Actions {
		request.Actions = append(request.Actions, enum.Parse[folderv1.Action](action))
	}
	reply, err := service.CreateGrant(ctx, request)
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	return printGrants(c, reply.GetGrant())
}

type grantListCmd struct {
	User   string `xor:"subject" placeholder:"USER" help:"Only this user's."`
	Role   string `xor:"subject" placeholder:"ROLE" help:"Only this role's."`
	Folder string `placeholder:"PATH|ID" help:"Only those on this folder."`
	jsonFlag
	target `group:"Connection"`
}

func (grantListCmd) Help() string { return "Example:\n\n\tfolderd grant list --role editors" }

func (cmd *grantListCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := allPages(func(page string) (*folderv1.ListGrantsResponse, error) {
		request := &folderv1.ListGrantsRequest{
			Subject:   subject(cmd.User, cmd.Role),
			Folder:    cmd.Folder,
			Limit:     pageSize,
			PageToken: page,
		}
		return service.ListGrants(ctx, request)
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	return printGrants(c, reply.GetGrants()...)
}

func printGrants(c *console, grants ...*folderv1.Grant) error {
	rows := [][]string{{"ID", "FOR", "ACTIONS", "FOLDER"}}
	for _, g := range grants {
		folder := cmp.Or(g.GetPath(), g.GetFolder())
		if g.GetDormant() {
			folder += " (deleted)"
		}
		rows = append(rows, []string{g.GetId(), subjectText(g.GetSubject()), commaList(g.GetActions()), folder})
	}
	return c.table(rows)
}

type grantRevokeCmd struct {
	ID     string `arg:"" help:"The grant's id, from \"grant list\"."`
	target `group:"Connection"`
}

func (grantRevokeCmd) Help() string {
	return "Example:\n\n\tfolderd grant revoke 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55"
}

func (cmd *grantRevokeCmd) runOn(ctx context.Context, c *console, service *connection) error {
	if _, err := service.RevokeGrant(ctx, &folderv1.RevokeGrantRequest{Id: cmd.ID}); err != nil {
		return err
	}
	c.printf("Revoked the grant %s.", cmd.ID)
	return nil
}
