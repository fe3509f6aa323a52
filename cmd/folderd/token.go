package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/textfile"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type tokenCmd struct {
	Create tokenCreateCmd `cmd:"" help:"Make a token, and print only that."`
	List   tokenListCmd   `cmd:"" help:"List tokens, without their secrets."`
	Revoke tokenRevokeCmd `cmd:"" help:"End a token, everywhere within 5 seconds."`
}

func (tokenCmd) Help() string { return "Example:\n\n\tfolderd token create --user ana --role editors" }

type tokenCreateCmd struct {
	User       string   `required:"" placeholder:"USER" help:"Whose it is; for a delegate, a label."`
	Role       []string `placeholder:"ROLE" help:"A role of that user; may be repeated."`
	Admin      bool     `help:"May do anything in the tenant."`
	Agent      bool     `help:"For a model: a write past its allowance waits for a person's approval."`
	Allowance  *uint32  `placeholder:"N" env:"FOLDERD_AGENT_ALLOWANCE" help:"With --agent: the folders that it may change in an hour without approval (default: 100)."`
	Delegate   bool     `help:"For a gateway: no rights of its own, but speaks for users."`
	AllTenants bool     `help:"A delegate for every tenant. Needs --database."`
	Expires    timeFlag `placeholder:"WHEN" help:"End it after a time or on a date: 30d, 2027-01-31 (default: never)."`
	Output     string   `placeholder:"FILE" help:"Write it to this file (mode 0600), unless that holds a token that still works."`
	target     `group:"Connection"`
}

func (tokenCreateCmd) Help() string {
	return `Only a hash is stored, so the token cannot be shown again. One that is not an admin's may do nothing until its user or a role has a grant.

Examples:

	folderd token create --user admin --admin
	folderd token create --user ana --role editors --expires 30d
	folderd token create --user agent --admin --agent --allowance 20
	folderd token create --user gateway --delegate --all-tenants --output gateway.token`
}

func (cmd *tokenCreateCmd) Validate() error {
	if cmd.Allowance != nil && !cmd.Agent {
		return errors.New("only an agent token has an allowance; add --agent")
	}
	return nil
}

func (cmd *tokenCreateCmd) request() *folderv1.CreateTokenRequest {
	request := &folderv1.CreateTokenRequest{
		User:       cmd.User,
		Roles:      cmd.Role,
		Admin:      cmd.Admin,
		Agent:      cmd.Agent,
		Delegate:   cmd.Delegate,
		AllTenants: cmd.AllTenants,
		ExpiresAt:  cmd.Expires.toward(future),
	}
	if cmd.Allowance != nil {
		request.Allowance = new(int64(*cmd.Allowance))
	}
	return request
}

func (cmd *tokenCreateCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, create, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	me, err := service.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if err != nil {
		return err
	}
	write := func(w io.Writer) error {
		made, err := service.CreateToken(ctx, cmd.request())
		if err != nil {
			return err
		}
		// The environment can set any of these, unseen.
		c.notef("Made a token for %s in the tenant %s. Its kind is %s.",
			made.GetToken().GetUser(), me.GetAccountability().GetTenant(), tokenKind(made.GetToken()))
		_, err = fmt.Fprintln(w, made.GetSecret())
		return err
	}
	if cmd.Output == "" {
		return write(c.out)
	}
	if works, err := holdsToken(ctx, service, cmd.Output); err != nil {
		return err
	} else if works {
		c.notef("%s already holds a token that works, so none was made. Remove the file to get a new one.", cmd.Output)
		return nil
	}
	return replaceFile(cmd.Output, 0o600, write)
}

var tokenShape = regexp.MustCompile(`^[\w.~+/=-]{1,512}$`)

// holdsToken reports whether the service accepts the token in a file. A file that holds something
// else is an error, since it would be overwritten.
func holdsToken(ctx context.Context, service *connection, path string) (bool, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.Mode().IsRegular()) {
		return false, nil
	}
	content, err := textfile.Read(path)
	if err != nil {
		return false, fmt.Errorf("--output: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return false, nil
	}
	if !tokenShape.MatchString(token) {
		return false, fmt.Errorf("%s holds something other than a token; remove it, or give --output another file",
			path)
	}
	holder, err := service.as(token)
	if err != nil {
		return false, err
	}
	_, err = holder.WhoAmI(ctx, &folderv1.WhoAmIRequest{})
	if fault.Unauthenticated.Is(err) {
		return false, nil
	}
	return err == nil, err
}

type tokenListCmd struct {
	jsonFlag
	target `group:"Connection"`
}

func (tokenListCmd) Help() string { return "Example:\n\n\tfolderd token list --tenant acme" }

func (cmd *tokenListCmd) runOn(ctx context.Context, c *console, service *connection) error {
	reply, err := allPages(func(page string) (*folderv1.ListTokensResponse, error) {
		return service.ListTokens(ctx, &folderv1.ListTokensRequest{Limit: pageSize, PageToken: page})
	})
	if err != nil {
		return err
	}
	if cmd.JSON {
		return c.json(reply)
	}
	rows := [][]string{{"ID", "USER", "KIND", "ROLES", "CREATED", "STATE"}}
	for _, t := range reply.GetTokens() {
		roles := strings.Join(t.GetRoles(), ",")
		made := localTime(t.GetCreatedAt())
		rows = append(rows, []string{t.GetId(), t.GetUser(), tokenKind(t), roles, made, tokenState(t)})
	}
	return c.table(rows)
}

func tokenKind(t *folderv1.Token) string {
	switch {
	case t.GetAllTenants():
		return "delegate (all tenants)"
	case t.GetDelegate():
		return "delegate"
	case t.GetAgent() && t.GetAdmin():
		return fmt.Sprintf("admin agent (allowance %d)", t.GetAllowance())
	case t.GetAgent():
		return fmt.Sprintf("agent (allowance %d)", t.GetAllowance())
	case t.GetAdmin():
		return "admin"
	}
	return "user"
}

func tokenState(t *folderv1.Token) string {
	switch {
	case t.GetRevokedAt() != nil:
		return "revoked"
	case t.GetExpiresAt() == nil:
		return "active"
	case t.GetExpiresAt().AsTime().Before(time.Now()):
		return "expired"
	}
	return "active until " + localTime(t.GetExpiresAt())
}

type tokenRevokeCmd struct {
	ID     string `arg:"" help:"The token's id, from \"token list\"."`
	target `group:"Connection"`
}

func (tokenRevokeCmd) Help() string {
	return "Example:\n\n\tfolderd token revoke 019b56d2-7c1e-7a40-9f0b-3d6a1c2e8b55"
}

func (cmd *tokenRevokeCmd) runOn(ctx context.Context, c *console, service *connection) error {
	if _, err := service.RevokeToken(ctx, &folderv1.RevokeTokenRequest{Id: cmd.ID}); err != nil {
		return err
	}
	c.printf("Revoked the token %s.", cmd.ID)
	return nil
}
