// Package tree reads one state of a tenant's tree: the stored one, or one with changes laid over it. It
// follows paths and forwards as far as a caller may see them.
package tree

import (
	"time"

	"github.com/folderd/folderd/internal/folder"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// A Reader is one state of a tree. A transaction is one, and so is an Overlay on a Reader.
//
// Its methods work on batches, since each call may be a round trip. The parent "" is the top. A folder that
// a method has returned is loaded, and must not be modified.
type Reader interface {
	// Load makes the folders with these ids available to Folder.
	Load(ids ...string) error
	// Folder returns a loaded folder, or nil if there is none with this id.
	Folder(id string) *folder.Folder
	// LoadTombstones makes the tombstones of these ids available to Tombstone.
	LoadTombstones(ids ...string) error
	// Tombstone returns a loaded tombstone. A folder in the tree has none.
	Tombstone(id string) *store.Tombstone
	// MergedInto returns the tombstones that forward directly to any of the ids, by id.
	MergedInto(ids []string) ([]*store.Tombstone, error)

	// Children returns all children of the folders, by id.
	Children(parents []string) ([]*folder.Folder, error)
	// ChildCounts returns how many children each of the folders has. It leaves out those with none.
	ChildCounts(ids []string) (map[string]int64, error)
	// FoldersAt returns the folders at each of the places, by id.
	FoldersAt(places []folder.Place) (map[folder.Place][]*folder.Folder, error)
	// Occupancy counts the folders at each of the places. It may stop counting at 2.
	Occupancy(places []folder.Place) (map[folder.Place]int, error)
	// Holds returns the holds that count for each of the folders, by holder.
	Holds(ids []string) (map[string][]store.Hold, error)

	// LoadFiles makes the files with these keys available to File.
	LoadFiles(keys ...string) error
	// File returns a loaded file, or nil if there is none with this key.
	File(key string) *store.File
	// EachFile visits the files that are wanted in any of the folders, without following forwards. A file for
	// which visit returns true is loaded. visit must not use the Reader.
	EachFile(wanted []string, visit func(*store.File) (keep bool)) error

	// The remaining methods read whole subtrees, in no given order. Their roots may overlap, and their
	// visitors must not use the Reader.

	// EachBelow visits the folders below the roots. With a test, it may skip those that fail it. A folder
	// for which visit returns true is loaded.
	EachBelow(roots []*folder.Folder, test *store.RowTest, visit func(*folder.Folder) (keep bool)) error
	// EachAncestryBelow visits the ancestry of each folder below the roots.
	EachAncestryBelow(roots []*folder.Folder, visit func(folder.Ancestry)) error
	// EachChildName visits about so many of a folder's children.
	EachChildName(parent string, limit int64, visit func(name string, at folder.Ancestry)) error
	// EachCount visits numbers that add up to the children and the holds of each folder in the subtrees,
	// the roots included. It may also visit folders elsewhere.
	EachCount(roots []*folder.Folder, visit func(at folder.Ancestry, children, holds int64)) error
	// EachActivity visits times of which the newest in each folder's subtree is its last activity, the roots
	// included. It may also visit folders elsewhere. A removal or a move that is not stored yet happens now.
	EachActivity(roots []*folder.Folder, now int64, visit func(at folder.Ancestry, time int64)) error
	// DepthBound returns a depth that no folder below the roots exceeds.
	DepthBound(roots []*folder.Folder) (int, error)
}

// A View is a state of the tree as one caller sees it.
type View struct {
	Reader
	// Tx is the transaction beneath the Reader. It has all that is not the tree, such as history and grants.
	Tx *store.Tx
	// Rights are the caller's in this state of the tree.
	Rights *access.Rights
	Caller *folderv1.Accountability
	// Now is one moment for the whole transaction.
	Now time.Time
	// Reply counts the folders that the call will send.
	Reply *ReplyMeter
}

// NewView returns a view of the stored tree.
func NewView(tx *store.Tx, rights *access.Rights, caller *folderv1.Accountability, now time.Time) *View {
	return &View{Reader: tx, Tx: tx, Rights: rights, Caller: caller, Now: now, Reply: &ReplyMeter{Hold: tx.Hold}}
}

// Over returns the same caller's view of another state of the tree.
func (v *View) Over(reader Reader) (*View, error) {
	other := *v
	other.Reader = reader
	var err error
	other.Rights, err = v.Rights.In(reader)
	return &other, err
}

// Stored reports whether the view shows the tree as it is stored, so that SQL can answer any query.
func (v *View) Stored() bool {
	reader := v.Reader
	for {
		overlay, isOverlay := reader.(*Overlay)
		if !isOverlay || len(overlay.order)+len(overlay.files) > 0 {
			return !isOverlay
		}
		reader = overlay.base
	}
}
