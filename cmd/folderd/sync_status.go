package main

import (
	"context"
	"errors"
	"strings"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

var errNoSync = errors.New("this tenant has never had a sync; " +
	"start one with: folderd serve --directus-url URL --directus-token-file FILE")

type syncStatusCmd struct {
	jsonFlag
	target `group:"Connection"`
}

func (syncStatusCmd) Help() string { return "Example:\n\n\tfolderd sync status" }

func (cmd *syncStatusCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := service.GetSync(ctx, &folderv1.GetSyncRequest{})
	switch {
	case err != nil:
		return err
	case cmd.JSON:
		return c.json(reply)
	case reply.GetSync() == nil:
		return errNoSync
	}
	sync, progress := reply.GetSync(), reply.GetSync().GetProgress()
	if sync.GetRunner() == "" {
		c.printf("The sync is not running.")
	} else {
		c.printf("The sync is running, in the process %s.", sync.GetRunner())
	}
	switch {
	case sync.GetLastPassAt() == nil:
		c.printf("No pass has ended yet.")
	case progress.GetFailure() != "":
		c.printf("It is stuck. The pass on %s failed: %s.", localTime(sync.GetLastPassAt()), progress.GetFailure())
	default:
		c.printf("The last pass ended on %s.", localTime(sync.GetLastPassAt()))
	}
	c.printf("It has got to revision %d of %d.", progress.GetReachedRevision(), reply.GetRevision())
	for _, remark := range progress.GetRemarks() {
		if remark.GetStuck() {
			c.printf("Revision %d is stuck. %s", remark.GetRevision(), remark.GetText())
		} else {
			c.printf("Revision %d: %s", remark.GetRevision(), remark.GetText())
		}
	}
	for _, text := range progress.GetSkipped() {
		c.printf("Skipped: %s", text)
	}
	if sync.GetResetRequested() {
		c.printf("The next pass is a first pass.")
	}
	return nil
}

type syncAcceptDeletesCmd struct {
	target `group:"Connection"`
}

func (syncAcceptDeletesCmd) Help() string {
	return `To list the deletes first, run "folderd sync directus" with --dry-run.

Example:

	folderd sync accept-deletes`
}

func (cmd *syncAcceptDeletesCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := service.AcceptSyncDeletes(ctx, &folderv1.AcceptSyncDeletesRequest{})
	if err != nil {
		return err
	}
	if reply.GetAccepted() == 0 {
		return errors.New("the sync has not stopped for any deletes; see: folderd sync status")
	}
	c.printf("The next pass may delete %d folders in folderd.", reply.GetAccepted())
	return nil
}

type syncResetCmd struct {
	target `group:"Connection"`
}

func (syncResetCmd) Help() string {
	return `Run this after Directus is restored from a backup, before the sync can reach it.

Example:

	folderd sync reset`
}

func (cmd *syncResetCmd) Run(ctx context.Context, c *console) error {
	service, err := cmd.connect(ctx, c, refuse, ruleFlags{})
	if err != nil {
		return err
	}
	defer service.close()
	reply, err := service.GetSync(ctx, &folderv1.GetSyncRequest{})
	if err != nil {
		return err
	}
	if reply.GetSync() == nil {
		return errNoSync
	}
	if _, err := service.ResetSync(ctx, &folderv1.ResetSyncRequest{}); err != nil {
		return err
	}
	c.printf("The next pass is a first pass, which deletes nothing.")
	return nil
}

// deliveryText says how far a change has come on its way to Directus, if there is a sync.
func deliveryText(delivery *folderv1.Delivery) string {
	sentence := map[folderv1.DeliveryState]string{
		folderv1.DeliveryState_DELIVERY_STATE_WAITING: "It is waiting to reach Directus.",
		folderv1.DeliveryState_DELIVERY_STATE_REACHED: "It has reached Directus.",
		folderv1.DeliveryState_DELIVERY_STATE_STUCK:   "It is stuck on its way to Directus.",
	}[delivery.GetState()]
	return strings.TrimSpace(sentence + " " + delivery.GetWhy())
}
