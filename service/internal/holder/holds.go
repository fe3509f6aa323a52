// Package holder takes the reports of the systems that keep things in folders: their counts, and their files.
// Reports are not history.
package holder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// SetHolds stores the holds of a request.
func SetHolds(tx *store.WriteTx, v *tree.View, request *folderv1.SetHoldsRequest) (*folderv1.SetHoldsResponse, error) {
	holds, skipped, err := readHolds(v, request)
	if err != nil {
		return nil, err
	}
	if err := checkNotListed(v, holds); err != nil {
		return nil, err
	}
	if request.GetReplace() {
		if err := releaseOthers(v, request, holds); err != nil {
			return nil, err
		}
	}
	response := &folderv1.SetHoldsResponse{Skipped: skipped, Revision: tx.Revision}
	return response, tx.SetHolds(slices.Collect(maps.Values(holds)))
}

// checkNotListed refuses a count on a folder in which the same holder has listed files.
func checkNotListed(v *tree.View, holds map[store.HoldKey]store.Hold) error {
	var homes []string
	for _, h := range holds {
		if h.Count > 0 && h.CountsFiles() {
			homes = append(homes, h.Home)
		}
	}
	if err := v.Load(homes...); err != nil {
		return err
	}
	stored, err := v.Holds(lists.Distinct(homes))
	for _, list := range stored {
		for _, h := range list {
			given := holds[store.HoldKey{Folder: h.Folder, Holder: h.Holder}]
			if h.Listed && given.Count > 0 && given.CountsFiles() {
				return fault.InvalidPayload.
					Errorf("%s lists its files in %s, so its count there follows from them",
						fault.Quote(h.Holder), v.Rights.Label(v.Folder(h.Home))).
					WithRepair("report them with PutFiles, or count other things under another holder")
			}
		}
	}
	return err
}

// readHolds checks a request's holds. Where it names one twice, the last counts.
func readHolds(
	v *tree.View, request *folderv1.SetHoldsRequest,
) (holds map[store.HoldKey]store.Hold, skipped []string, err error) {
	given := request.GetHolds()
	refs := lists.Map(given, (*folderv1.FolderHold).GetFolder)
	folders, walks, err := v.Locate(refs)
	if err != nil {
		return nil, nil, err
	}
	ids := make([]string, len(refs))
	for i, ref := range refs {
		ids[i], _ = folder.ParseID(ref)
	}
	survivorOf, err := v.Survivors(ids)
	if err != nil {
		return nil, nil, err
	}
	nearest, err := v.NearestLive(ids)
	if err != nil {
		return nil, nil, err
	}
	holds = map[store.HoldKey]store.Hold{}
	for i, h := range given {
		home, tombstone := cmp.Or(folders[i], survivorOf(ids[i])), v.Tombstone(ids[i])
		forwarded := tombstone != nil && tombstone.MergedInto != ""
		var err error
		switch {
		case home == nil && forwarded && h.GetCount() == 0 && v.Rights.At(nearest(ids[i]).Ancestry).Has(access.Update):
			continue // The survivor is deleted, so nothing is held there.
		case home == folder.Top && h.DecidesAccess == nil && h.GetCount() > 0:
			err = tree.TopIsNoFolder()
		case home == folder.Top:
			err = v.Rights.Need(access.Update, home.Ancestry, "holding the top needs update there", nil)
		case home == nil || v.Rights.At(home.Ancestry) == 0:
			if request.GetSkipMissing() && (walks[i] == nil || len(walks[i].Tie) == 0) {
				skipped = append(skipped, refs[i])
				continue
			}
			err = v.Missing(refs[i], walks[i])
		case forwarded && h.GetCount() > 0 && !h.GetFollowsMerges():
			err = v.Missing(refs[i], nil)
			if failure := fault.Refusal(err); failure != nil && failure.Detail.GetMergedInto() != "" {
				failure.Repair = "hold that folder, or set follows_merges to keep this id"
			}
		default:
			err = v.Rights.Need(access.Update, home.Ancestry, "holding %s needs update on it", home)
		}
		if err != nil {
			return nil, nil, fault.InItem(i, len(given), err)
		}
		hold := store.Hold{
			Folder:        cmp.Or(ids[i], home.ID),
			Holder:        h.GetHolder(),
			Count:         h.GetCount(),
			FollowsMerges: h.GetFollowsMerges(),
			Home:          home.ID,
			Note:          h.GetNote(),
		}
		if h.DecidesAccess != nil {
			hold.Reach = int64(h.GetDecidesAccess()) + 1
		}
		holds[hold.Key()] = hold
	}
	return holds, skipped, nil
}

// releaseOthers adds to holds a release of each other hold that the request's holder has.
func releaseOthers(v *tree.View, request *folderv1.SetHoldsRequest, holds map[store.HoldKey]store.Hold) error {
	holders := append(lists.Map(request.GetHolds(), (*folderv1.FolderHold).GetHolder), request.GetHolder())
	holders = lists.Filter(lists.Distinct(holders), func(holder string) bool { return holder != "" })
	if len(holders) != 1 {
		return fault.InvalidPayload.
			Errorf("replace works on one holder's holds, and the request names %d holders", len(holders)).
			WithRepair("send one call for each holder, and set holder if the list is empty")
	}
	stored, err := v.Tx.HoldsOf(holders[0])
	if err != nil {
		return err
	}
	others := lists.Filter(stored, func(h store.Hold) bool {
		_, given := holds[h.Key()]
		return !given
	})
	if err := v.Load(lists.Map(others, func(h store.Hold) string { return h.Home })...); err != nil {
		return err
	}
	for _, h := range others {
		if !v.Rights.At(cmp.Or(v.Folder(h.Home), folder.Top).Ancestry).Has(access.Update) {
			return fault.Forbidden.Errorf("replace would release a hold on a folder that you may not update").
				WithRepair("release your own by giving each a count of 0, or ask an admin for update there")
		}
		h.Count = 0
		holds[h.Key()] = h
	}
	return nil
}
