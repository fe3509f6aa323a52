package service

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

func (s syncService) GetSync(ctx context.Context, _ *folderv1.GetSyncRequest) (*folderv1.GetSyncResponse, error) {
	if err := callerOf(ctx).mayManageSync(); err != nil {
		return nil, err
	}
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.GetSyncResponse, error) {
		sync, err := loadSync(v)
		return &folderv1.GetSyncResponse{Sync: sync, Revision: v.Tx.Revision}, err
	})
}

func (s syncService) AcceptSyncDeletes(
	ctx context.Context, _ *folderv1.AcceptSyncDeletesRequest,
) (*folderv1.AcceptSyncDeletesResponse, error) {
	response := &folderv1.AcceptSyncDeletesResponse{}
	err := s.changeSync(ctx, func(tx store.RecordTx, record *store.Sync) error {
		sync, err := syncMessage(record, s.now())
		record.AcceptedDeletes = sync.GetProgress().GetHeldDeletes()
		response.Accepted, response.Revision = record.AcceptedDeletes, tx.Revision
		return err
	})
	return response, err
}

func (s syncService) ResetSync(ctx context.Context, _ *folderv1.ResetSyncRequest) (*folderv1.ResetSyncResponse, error) {
	response := &folderv1.ResetSyncResponse{}
	err := s.changeSync(ctx, func(tx store.RecordTx, record *store.Sync) error {
		// The new version makes a pass that is under way fail at its next save.
		record.ResetRequested, record.StateVersion = true, rand.Text()
		response.Revision = tx.Revision
		return nil
	})
	return response, err
}

func (s syncService) LeaseSync(
	ctx context.Context, request *folderv1.LeaseSyncRequest,
) (*folderv1.LeaseSyncResponse, error) {
	response := &folderv1.LeaseSyncResponse{}
	err := s.changeSync(ctx, func(tx store.RecordTx, record *store.Sync) (err error) {
		now, own := s.now(), record.Runner == request.GetRunner()
		switch {
		case request.GetRelease() && own:
			record.LeaseEndsAt = 0
		case !request.GetRelease() && (own || record.LeaseEndsAt <= now.UnixMicro()):
			record.Runner, record.LeaseEndsAt = request.GetRunner(), now.Add(wire.SyncLease).UnixMicro()
		}
		response.Revision = tx.Revision
		response.Sync, err = syncMessage(record, now)
		return err
	})
	return response, err
}

func (s syncService) ReadSyncState(
	ctx context.Context, request *folderv1.ReadSyncStateRequest,
) (*folderv1.ReadSyncStateResponse, error) {
	if err := callerOf(ctx).mayManageSync(); err != nil {
		return nil, err
	}
	return inView(ctx, s.Service, func(v *tree.View) (*folderv1.ReadSyncStateResponse, error) {
		entries, err := v.Tx.SyncEntries(request.GetPageToken(), wire.MaxItems)
		response := &folderv1.ReadSyncStateResponse{Revision: v.Tx.Revision}
		for _, entry := range entries {
			response.Entries = append(response.Entries, &folderv1.SyncEntry{Key: entry.Name, Value: entry.Value})
		}
		if len(entries) == wire.MaxItems {
			response.NextPageToken = entries[len(entries)-1].Name
		}
		return response, err
	})
}

func (s syncService) SaveSyncState(
	ctx context.Context, request *folderv1.SaveSyncStateRequest,
) (*folderv1.SaveSyncStateResponse, error) {
	values := map[string]string{}
	for _, entry := range request.GetEntries() {
		values[entry.GetKey()] = entry.GetValue()
	}
	response := &folderv1.SaveSyncStateResponse{}
	err := s.changeSync(ctx, func(tx store.RecordTx, record *store.Sync) error {
		switch {
		case record.Runner != request.GetRunner():
			return fault.Conflict.Errorf("another process has taken the sync over").WithRepair("take the lease again")
		case record.StateVersion != request.GetVersion() && record.StateVersion != request.GetNewVersion():
			return fault.Conflict.Errorf("the sync's state was reset or restored meanwhile").WithRepair("read it again")
		}
		record.StateVersion = request.GetNewVersion()
		record.ResetRequested = record.ResetRequested && !request.GetResetDone()
		if progress := request.GetProgress(); progress != nil {
			encoded, err := protojson.Marshal(progress)
			if err != nil {
				return err
			}
			record.Progress, record.LastPassAt = string(encoded), s.now().UnixMicro()
			record.AcceptedDeletes = min(record.AcceptedDeletes, progress.GetHeldDeletes())
		}
		response.Revision = tx.Revision
		return tx.SaveSyncEntries(values)
	})
	return response, err
}

func (c *caller) mayManageSync() error {
	if c.agent {
		return fault.Forbidden.Errorf("an agent cannot manage the sync").
			WithRepair("read a change or a proposal to see whether it has reached Directus")
	}
	return c.mustBeAdmin("the sync")
}

// changeSync lets edit change the record of the caller's sync. The calls on one sync take turns, and do not
// wait for the tenant's lock.
func (s syncService) changeSync(ctx context.Context, edit func(store.RecordTx, *store.Sync) error) error {
	const turn = "" // This is no user's name.
	c := callerOf(ctx)
	if err := c.mayManageSync(); err != nil {
		return err
	}
	return s.store.WriteRecords(withoutClaim(ctx), c.GetTenant(), turn, func(tx store.RecordTx) error {
		record, err := tx.Sync()
		if err != nil {
			return err
		}
		if record == nil {
			record = &store.Sync{Tenant: c.GetTenant()}
		}
		if err := edit(tx, record); err != nil || record.Runner == "" { // Only a lease gives a tenant a sync.
			return err
		}
		return tx.SaveSync(record)
	})
}

// loadSync returns the tenant's sync, or nil if it has never had one.
func loadSync(v *tree.View) (*folderv1.Sync, error) {
	record, err := v.Tx.Sync()
	if record == nil || err != nil {
		return nil, err
	}
	return syncMessage(record, v.Now)
}

func syncMessage(record *store.Sync, now time.Time) (*folderv1.Sync, error) {
	sync := &folderv1.Sync{
		Progress:        &folderv1.SyncProgress{},
		AcceptedDeletes: record.AcceptedDeletes,
		ResetRequested:  record.ResetRequested,
		StateVersion:    record.StateVersion,
	}
	if record.LeaseEndsAt > now.UnixMicro() {
		sync.Runner = record.Runner
	}
	if record.Progress == "" {
		return sync, nil
	}
	sync.LastPassAt = timestamppb.New(time.UnixMicro(record.LastPassAt))
	return sync, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(record.Progress), sync.Progress)
}
