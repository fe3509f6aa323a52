package main

import (
	"context"
	"strings"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// addNames puts the person's name, if it is known, before each user that is about to be printed.
func (c *connection) addNames(ctx context.Context, users ...*string) {
	for _, user := range users {
		if !strings.HasPrefix(*user, wire.JWTUserPrefix) {
			continue
		}
		reply, _ := c.GetNames(ctx, &folderv1.GetNamesRequest{Users: []string{*user}}) // The user's id will do.
		if name := reply.GetNames()[*user]; name != "" {
			*user = name + " <" + *user + ">"
		}
	}
}
