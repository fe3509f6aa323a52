package service

import (
	"context"
	"maps"
	"slices"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// SetHolds takes the tenant's lock, so a hold and a delete of its folder cannot cross.
func (s folderService) SetHolds(ctx context.Context, request *folderv1.SetHoldsRequest) (*folderv1.SetHoldsResponse, error) {
	return underLock(ctx, s.Service, store.Write{}, func(v *view) (*folderv1.SetHoldsResponse, error) {
		given := request.GetHolds()
		folders, err := v.resolve(mapped(given, (*folderv1.FolderHold).GetFolder), false)
		if err != nil {
			return nil, err
		}
		holds := map[[2]string]store.Hold{} // the last word on each counts
		for i, f := range folders {
			if err := v.rights.need(update, f.Ancestry, "holding %s needs update on it", f); err != nil {
				return nil, inItem(i, len(given), err)
			}
			holds[[2]string{f.ID, given[i].GetHolder()}] = store.Hold{Folder: f.ID, Holder: given[i].GetHolder(), Count: given[i].GetCount()}
		}
		return &folderv1.SetHoldsResponse{Revision: v.tx.Revision}, v.tx.SetHolds(slices.Collect(maps.Values(holds)))
	})
}
