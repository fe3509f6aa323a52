package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/folderd/folderd/gateway/internal/message"
	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// ServeStdio serves one client until in or ctx ends. The gateway's token is a delegate that speaks
// for as; or, if as is nil, it is the client's own. The client is an agent, unless Config.NoAllowance is set.
func (g *Gateway) ServeStdio(ctx context.Context, as *folderv1.Accountability, in io.Reader, out io.Writer) error {
	who := &identity{accountability: as, credential: "stdio"}
	if as == nil {
		asking, cancel := context.WithTimeout(ctx, reviewTimeout)
		defer cancel()
		me, err := g.self.WhoAmI(asking, &folderv1.WhoAmIRequest{})
		if err != nil {
			return fmt.Errorf("checking the token: %w", fault.From(err))
		}
		if me.GetDelegate() != "" {
			return errors.New("a delegate token has no rights of its own; " +
				"use a token from: folderd token create --user NAME")
		}
		who = &identity{accountability: me.GetAccountability(), credential: me.GetCredential(), ownsToken: true}
	}
	who.agent = !g.config.NoAllowance
	var gone context.CancelFunc
	who.present, gone = context.WithCancel(ctx)
	defer gone()
	err := g.mcp.server.Run(context.WithValue(ctx, identityKey{}, who), &message.Lines{In: in, Out: out, OnEnd: gone})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
