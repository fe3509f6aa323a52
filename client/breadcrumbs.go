package client

import (
	"context"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// Breadcrumbs returns the ancestors of a folder from the top down, and then the folder itself. Each
// has its id, name and parent. The list starts at the highest ancestor that the caller may read.
//
// The folder is named by id or by path. It takes one call for every 11 levels.
func (c *Client) Breadcrumbs(ctx context.Context, folder string) ([]*folderv1.Folder, error) {
	var fields []string
	for hops := range wire.MaxParentHops + 1 {
		fields = append(fields, strings.Repeat("parent.", hops)+"name", strings.Repeat("parent.", hops)+"parent")
	}
	var crumbs []*folderv1.Folder
	for next := folder; ; {
		reply, err := c.Read(ctx, &folderv1.ReadRequest{Keys: &folderv1.Keys{Values: []string{next}}, Fields: fields})
		if err != nil {
			return nil, err
		}
		if len(reply.GetFolders()) == 0 {
			return nil, fault.NotFound.Errorf("there is no folder %s that you may read", fault.Quote(next)).
				WithRepair("check its id").Connect()
		}
		for f := reply.GetFolders()[0]; f != nil; f = f.GetParentFolder() {
			crumbs = append(crumbs, &folderv1.Folder{Id: f.GetId(), Name: f.GetName(), Parent: f.GetParent()})
			next = f.GetParent()
		}
		if next == "" {
			slices.Reverse(crumbs)
			return crumbs, nil
		}
	}
}
