package holder

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// removalLifetime is how long a removal keeps older reports from listing its file again.
const removalLifetime = 7 * 24 * time.Hour

// PutFiles applies a holder's reports, in their order.
func PutFiles(tx *store.WriteTx, v *tree.View, request *folderv1.PutFilesRequest) (*folderv1.PutFilesResponse, error) {
	holder, reports := request.GetHolder(), request.GetFiles()
	for i, report := range reports {
		if err := checkTimes(report.GetCreatedAt(), report.GetSeenAt(), v.Now); err != nil {
			return nil, fault.InItem(i, len(reports), err)
		}
	}
	keys := lists.Map(reports, func(r *folderv1.FileReport) string { return folder.FileKey(holder, r.GetId()) })
	homeOf, err := loadReported(v, keys, reports)
	if err != nil {
		return nil, err
	}
	var unknown []string
	for i, report := range reports {
		if v.File(keys[i]) == nil && report.GetSeenAt() != nil {
			unknown = append(unknown, keys[i])
		}
	}
	removedAt, err := tx.FileRemovals(unknown)
	if err != nil {
		return nil, err
	}
	response := &folderv1.PutFilesResponse{Revision: tx.Revision}
	latest := make(map[string]*store.File, len(keys))
	for i, report := range reports {
		if seenAt := microseconds(report.GetSeenAt()); seenAt > 0 && seenAt <= removedAt[keys[i]] {
			continue
		}
		old := cmp.Or(latest[keys[i]], v.File(keys[i]))
		f, missing, err := applyReport(v, homeOf, old, report)
		if err != nil {
			return nil, fault.InItem(i, len(reports), err)
		}
		if missing {
			response.MissingFolder = append(response.MissingFolder, report.GetId())
		}
		if f != nil {
			f.Key, f.Holder = keys[i], holder
			latest[f.Key] = f
		}
	}
	var changed []*store.File
	counts := tree.FileCounts{}
	for _, key := range lists.Distinct(keys) {
		old, f := v.File(key), latest[key]
		if f == nil || old != nil && *old == *f {
			continue
		}
		changed = append(changed, f)
		noteActivity(tx, v, homeOf, old, f)
		counts.Add(holder, f.Wanted, 1)
		if old != nil {
			counts.Add(holder, old.Wanted, -1)
		}
	}
	if err := recount(tx, v, counts); err != nil {
		return nil, err
	}
	return response, tx.PutFiles(changed)
}

// checkTimes refuses a time that could not be shown again, and a seen_at that would have later reports ignored.
func checkTimes(createdAt, seenAt *timestamppb.Timestamp, now time.Time) error {
	const repair = "check the clock, and that a timestamp counts seconds"
	if createdAt != nil && !createdAt.IsValid() {
		return fault.InvalidPayload.Errorf("created_at is not a time from the year 1 to 9999").WithRepair(repair)
	}
	if seenAt.GetSeconds() > now.Add(24*time.Hour).Unix() {
		return fault.InvalidPayload.Errorf("seen_at is more than a day in the future").WithRepair(repair)
	}
	return nil
}

// noteActivity keeps a folder from looking idle while its holder's users upload or move files. A new file counts
// from when it was made, so that the first report of an old one does not.
func noteActivity(tx *store.WriteTx, v *tree.View, homeOf tree.Lookup, old, f *store.File) {
	now := v.Now.UnixMicro()
	switch {
	case old == nil:
		tx.NoteActivity(homeOf(f.Wanted).ID, min(now, cmp.Or(f.CreatedAt, now)))
	case old.Wanted != f.Wanted:
		tx.NoteActivity(homeOf(old.Wanted).ID, now)
		tx.NoteActivity(homeOf(f.Wanted).ID, now)
	}
}

// loadReported loads the files that reports are about, and gives the home of each folder that either names.
func loadReported(v *tree.View, keys []string, reports []*folderv1.FileReport) (tree.Lookup, error) {
	if err := v.LoadFiles(keys...); err != nil {
		return nil, err
	}
	ids := lists.Map(reports, folderOf)
	for _, key := range keys {
		if f := v.File(key); f != nil {
			ids = append(ids, f.Wanted, f.Reported)
		}
	}
	return v.Homes(ids)
}

func folderOf(report *folderv1.FileReport) string { return strings.ToLower(report.GetFolder()) }

// applyReport returns a file's record after a report, or nil if the report changes nothing. old is nil for a new
// file. missing says that the report's folder is missing, or that it or the wanted one is out of the caller's reach.
func applyReport(
	v *tree.View, homeOf tree.Lookup, old *store.File, report *folderv1.FileReport,
) (f *store.File, missing bool, err error) {
	reported := folderOf(report)
	touched := []*folder.Folder{homeOf(reported)}
	f = &store.File{ID: report.GetId(), Wanted: reported, Reported: reported, Version: 1}
	if old != nil {
		*f = *old
		touched = append(touched, homeOf(old.Wanted))
	}
	missing = touched[0] == nil
	if missing {
		// A file that is in a deleted folder must be put back. Any other folder may be yet to come.
		if old == nil || v.Tombstone(reported) == nil {
			return nil, true, nil
		}
		touched = touched[1:]
	}
	for _, home := range touched {
		if home == nil || v.Rights.At(home.Ancestry) == 0 {
			return nil, true, nil
		}
		if err := mayReportOn(v, home); err != nil {
			return nil, false, err
		}
	}
	if seenAt := microseconds(report.GetSeenAt()); seenAt > 0 { // A zero time.Time lies before 1970, and says nothing.
		if seenAt < f.SeenAt {
			return nil, missing, nil
		}
		f.SeenAt = seenAt
	}
	isOwnMove := report.GetMovedFor() == 0 &&
		!homeOf.SameHome(reported, f.Reported) && !homeOf.SameHome(reported, f.Wanted)
	if isOwnMove && !missing {
		f.Wanted = reported
		f.Version++
	}
	f.Reported = reported
	f.Pending = homeOf.Pending(f)
	f.Name = strings.ReplaceAll(report.GetName(), "\x00", "\uFFFD") // PostgreSQL cannot store a NUL.
	f.Type = report.GetType()
	f.Size = report.GetSize()
	f.CreatedAt = microseconds(report.GetCreatedAt())
	return f, missing, nil
}

func mayReportOn(v *tree.View, home *folder.Folder) error {
	if home == folder.Top {
		return v.Rights.Need(access.Update, home.Ancestry, "reporting a file at the top needs update there", nil)
	}
	return v.Rights.Need(access.Update, home.Ancestry, "reporting a file in %s needs update on it", home)
}

// microseconds gives 0 for a time that is not set.
func microseconds(t *timestamppb.Timestamp) int64 { return t.AsTime().UnixMicro() }

// RemoveFiles forgets some of a holder's files. It skips those that are out of the caller's reach, or that were
// seen after the removal.
func RemoveFiles(
	tx *store.WriteTx, v *tree.View, request *folderv1.RemoveFilesRequest,
) (*folderv1.RemoveFilesResponse, error) {
	if err := checkTimes(nil, request.GetSeenAt(), v.Now); err != nil {
		return nil, err
	}
	seenAt := microseconds(request.GetSeenAt())
	keys := lists.Map(request.GetIds(), func(id string) string { return folder.FileKey(request.GetHolder(), id) })
	homeOf, err := loadReported(v, keys, nil)
	if err != nil {
		return nil, err
	}
	var removed []string
	counts := tree.FileCounts{}
	goneAt := map[string]int64{}
	for _, key := range lists.Distinct(keys) {
		f := v.File(key)
		if f == nil {
			if v.Rights.Anywhere().Has(access.Update) { // Its first report may still be on its way.
				goneAt[key] = seenAt
			}
			continue
		}
		home := cmp.Or(homeOf(f.Wanted), folder.Top)
		if v.Rights.At(home.Ancestry) == 0 {
			continue
		}
		if err := mayReportOn(v, home); err != nil {
			return nil, err
		}
		if seenAt > 0 && seenAt < f.SeenAt {
			continue
		}
		removed = append(removed, key)
		goneAt[key] = max(seenAt, f.SeenAt)
		tx.NoteActivity(home.ID, v.Now.UnixMicro())
		counts.Add(f.Holder, f.Wanted, -1)
	}
	if err := rememberRemovals(tx, goneAt, v.Now); err != nil {
		return nil, err
	}
	if err := recount(tx, v, counts); err != nil {
		return nil, err
	}
	return &folderv1.RemoveFilesResponse{Removed: int64(len(removed)), Revision: tx.Revision}, tx.RemoveFiles(removed)
}

// rememberRemovals stores when files were seen to be gone, unless that is unknown or a later time is stored.
func rememberRemovals(tx *store.WriteTx, goneAt map[string]int64, now time.Time) error {
	maps.DeleteFunc(goneAt, func(_ string, seenAt int64) bool { return seenAt <= 0 })
	stored, err := tx.FileRemovals(slices.Collect(maps.Keys(goneAt)))
	if err != nil {
		return err
	}
	maps.DeleteFunc(goneAt, func(key string, seenAt int64) bool { return seenAt <= stored[key] })
	return tx.PutFileRemovals(goneAt, now.Add(removalLifetime).UnixMicro())
}

// recount stores the counts of listed files. On a folder where a holder adds some, they replace the count that it
// has set.
func recount(tx *store.WriteTx, v *tree.View, counts tree.FileCounts) error {
	holds, neighbours, err := v.ListedHolds(counts)
	if err != nil {
		return err
	}
	for i, h := range holds {
		holds[i].Count += counts[h.Key()]
	}
	for _, h := range neighbours {
		listed := store.HoldKey{Folder: h.Folder, Holder: h.Holder, Listed: true}
		if !h.Listed && h.CountsFiles() && counts[listed] > 0 {
			h.Count = 0
			holds = append(holds, h)
		}
	}
	return tx.SetHolds(holds)
}
