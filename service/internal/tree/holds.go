package tree

import (
	"cmp"
	"slices"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/store"
)

// HoldsByHolder sums a folder's holds, sorted by holder, with those on the ids that forward to it.
func HoldsByHolder(holds []store.Hold) (sums []*folderv1.Hold) {
	for _, h := range holds {
		if len(sums) == 0 || sums[len(sums)-1].GetHolder() != h.Holder {
			sums = append(sums, &folderv1.Hold{Holder: h.Holder, FollowsMerges: true})
		}
		sum := sums[len(sums)-1]
		sum.Count += h.Count
		sum.FollowsMerges = sum.GetFollowsMerges() && h.FollowsMerges
		sum.Note = cmp.Or(sum.GetNote(), h.Note)
		if h.Reach > 0 {
			sum.DecidesAccess = new(max(sum.GetDecidesAccess(), uint32(h.Reach-1)))
		}
	}
	return sums
}

// SumHolds returns the sum of the counts of some holds.
func SumHolds(holds []store.Hold) (sum int64) {
	for _, h := range holds {
		sum += h.Count
	}
	return sum
}

// ForbidsMerging reports whether some holds keep their folder from being merged away.
func ForbidsMerging(holds []store.Hold) bool {
	return slices.ContainsFunc(holds, func(h store.Hold) bool { return !h.FollowsMerges })
}

// CountFiles is SumHolds without the holds that only keep their folder.
func CountFiles(holds []store.Hold) (files int64) {
	for _, h := range holds {
		if h.CountsFiles() {
			files += h.Count
		}
	}
	return files
}
