package main

import (
	"context"
	"strings"
	"text/template"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

var welcomeText = template.Must(template.New("").Parse(`
This database had no token, so here is one for the user "admin". It is not shown again.

  {{.Admin}}
{{if .Pages}}
Sign in with it to see the tree, and to approve what an agent proposes:

  {{.URL}}/ui/
{{end}}
Make a folder:

  curl {{.URL}}/folder.v1.FolderService/Create \
    -H 'Authorization: Bearer {{.Admin}}' \
    -H 'Content-Type: application/json' \
    -d '{"folders": [{"path": "/Marketing/2026"}]}'

Give this to an MCP client. Its token is an agent's, which may change {{.Allowance}} folders an hour
and needs your approval for more.

  {"mcpServers": {"folderd": {"type": "http", "url": "{{.URL}}/mcp",
    "headers": {"Authorization": "Bearer {{.Agent}}"}}}}

`))

// welcome prints the first tokens of a new database. It does so only on a terminal, to keep the secrets out of logs.
func (cmd *serveCmd) welcome(ctx context.Context, c *console, s *server.Server, url string) error {
	if !c.outIsTerminal {
		return nil
	}
	if has, err := s.HasTokens(ctx); has || err != nil {
		return err
	}
	operator := client.From(s.Operator(defaultTenant))
	admin, err := operator.CreateToken(ctx, &folderv1.CreateTokenRequest{User: "admin", Admin: true})
	if err != nil {
		return err
	}
	agent, err := operator.CreateToken(ctx, &folderv1.CreateTokenRequest{User: "agent", Admin: true, Agent: true})
	if err != nil {
		return err
	}
	scheme, addr, _ := strings.Cut(url, "://")
	return welcomeText.Execute(c.out, map[string]any{
		"URL": scheme + "://" + reachable(addr), "Pages": !cmd.NoUI,
		"Admin": admin.GetSecret(), "Agent": agent.GetSecret(), "Allowance": agent.GetToken().GetAllowance(),
	})
}
