// Command comments is an extension: an MCP server on stdio that keeps comments on folders in a
// database of its own. It asks folderd what the caller may do before each read or write.
//
// Name it in the file given to --extensions, as extensions.json does.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"connectrpc.com/connect/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	_ "modernc.org/sqlite"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

type comments struct {
	db      *sql.DB
	service *client.Client // with a delegate token
}

// permit says who calls and which folder is meant, if that caller holds the action on it.
func (c *comments) permit(
	ctx context.Context, meta mcp.Meta, folder string, action folderv1.Action,
) (tenant, user, id string, err error) {
	who, _ := meta["folderd/accountability"].(map[string]any)
	headers, _ := meta["folderd/headers"].(map[string]any)
	if who == nil {
		return "", "", "", errors.New("this server answers only through folderd")
	}
	ctx, info := connect.NewClientContext(ctx)
	for name, value := range headers {
		info.RequestHeader().Set(name, fmt.Sprint(value))
	}
	reply, err := c.service.CheckAccess(ctx, &folderv1.CheckAccessRequest{Folders: []string{folder}})
	if err != nil {
		return "", "", "", err
	}
	switch access := reply.GetAccess()[0]; {
	case len(access.GetActions()) == 0 || folder == "/":
		return "", "", "", refusal("NOT_FOUND", "there is no such folder; check its id or path")
	case !slices.Contains(access.GetActions(), action):
		return "", "", "", refusal("FORBIDDEN", "you lack "+action.String()+" on this folder; ask for a grant")
	default:
		return fmt.Sprint(who["tenant"]), fmt.Sprint(who["user"]), access.GetId(), nil
	}
}

// refusal has folderd's error shape, so that its code reaches the caller.
func refusal(code, message string) error {
	text, err := json.Marshal([]map[string]string{{"error": message, "code": code}})
	return errors.Join(errors.New(string(text)), err)
}

type listInput struct {
	Folder string `json:"folder" jsonschema:"The folder's id or path."`
}

type addInput struct {
	listInput
	Text string `json:"text"`
}

type comment struct {
	Author string `json:"author"`
	Text   string `json:"text"`
}

type thread struct {
	Comments []comment `json:"comments"`
}

func (c *comments) add(ctx context.Context, r *mcp.CallToolRequest, in addInput) (*mcp.CallToolResult, comment, error) {
	tenant, user, id, err := c.permit(ctx, r.Params.Meta, in.Folder, folderv1.Action_ACTION_UPDATE)
	if err == nil {
		_, err = c.db.ExecContext(ctx, `INSERT INTO comments VALUES (?, ?, ?, ?)`, tenant, id, user, in.Text)
	}
	return nil, comment{user, in.Text}, err
}

func (c *comments) list(
	ctx context.Context, r *mcp.CallToolRequest, in listInput,
) (_ *mcp.CallToolResult, out thread, _ error) {
	tenant, _, id, err := c.permit(ctx, r.Params.Meta, in.Folder, folderv1.Action_ACTION_READ)
	if err != nil {
		return nil, out, err
	}
	var rows []byte
	err = c.db.QueryRowContext(ctx, `SELECT json_group_array(json_object('author', author, 'text', text) ORDER BY rowid)
		FROM comments WHERE tenant = ? AND folder = ?`, tenant, id).Scan(&rows)
	if err == nil {
		err = json.Unmarshal(rows, &out.Comments)
	}
	return nil, out, err
}

func run() error {
	db, err := sql.Open("sqlite", os.Getenv("COMMENTS_DATABASE"))
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS comments (tenant TEXT, folder TEXT, author TEXT, text TEXT);
		CREATE INDEX IF NOT EXISTS by_folder ON comments (tenant, folder)`); err != nil {
		return err
	}
	// Few retries, because the gateway waits for this call's answer.
	service, err := client.New(os.Getenv("FOLDERD_URL"), os.Getenv("FOLDERD_TOKEN"), client.WithRetries(3))
	if err != nil {
		return err
	}
	c := &comments{db: db, service: service}

	server := mcp.NewServer(&mcp.Implementation{Name: "comments", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{
		Name: "comments_list", Description: "List a folder's comments, oldest first.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, c.list)
	mcp.AddTool(server, &mcp.Tool{
		Name: "comments_add", Description: "Comment on a folder that you may update.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
	}, c.add)
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
