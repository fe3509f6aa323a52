package main

import (
	"context"

	"github.com/folderd/folderd/internal/enum"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type hideCmd struct {
	Add    hideAddCmd    `cmd:"" help:"Keep a user or role from reading, searching and writing a field."`
	List   hideListCmd   `cmd:"" help:"List hidden fields."`
	Revoke hideRevokeCmd `cmd:"" help:"Show a hidden field again."`
}

func (hideCmd) Help() string { return hideAddCmd{}.Help() }

type hideAddCmd struct {
	subjectFlags
	Field string `required:"" enum:"description,tags,metadata,created_by,updated_by" placeholder:"FIELD" help:"description, tags, metadata, created_by or updated_by."`
	jsonFlag
	target `group:"Connection"`
}

func (hideAddCmd) Help() string {
	return "Example:\n\n\tfolderd hide add --role guests --field description"
}

func (cmd *hideAddCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, create, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	field := enum.Parse[folderv1.Field](cmd.Field)
	request := &folderv1.CreateHiddenFieldRequest{Subject: subject(cmd.User, cmd.Role), Field: field}
	reply, err := service.CreateHiddenField(ctx, request)
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	return printHidden(c, reply.GetHiddenField())
}

type hideListCmd struct {
	jsonFlag
	target `group:"Connection"`
}

func (hideListCmd) Help() string { return "Example:\n\n\tfolderd hide list --json" }

func (cmd *hideListCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := allPages(func(page string) (*folderv1.ListHiddenFieldsResponse, error) {
		return service.ListHiddenFields(ctx, &folderv1.ListHiddenFieldsRequest{Limit: pageSize, PageToken: page})
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	return printHidden(c, reply.GetHiddenFields()...)
}

func printHidden(c *console, hidden ...*folderv1.HiddenField) error {
	rows := [][]string{{"ID", "FROM", "FIELD"}}
	for _, h := range hidden {
		rows = append(rows, []string{h.GetId(), subjectText(h.GetSubject()), enum.Word(h.GetField())})
	}
	return c.table(rows)
}

type hideRevokeCmd struct {
	ID     string `arg:"" help:"The entry's id, from \"hide list\"."`
	target `group:"Connection"`
}

func (hideRevokeCmd) Help() string {
	return "Example:\n\n\tfolderd hide revoke 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55"
}

func (cmd *hideRevokeCmd) runOn(ctx context.Context, c *console, service *connection) error {
	if _, err := service.RevokeHiddenField(ctx, &folderv1.RevokeHiddenFieldRequest{Id: cmd.ID}); err != nil {
		return err
	}
	c.printf("Revoked the hidden field %s.", cmd.ID)
	return nil
}
