package change

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/store"
)

// A Digest is the hash of effects that a confirm stands for. It is the same for two runs of a write if they
// do the same, although the server chooses other ids for the new folders of each.
type Digest struct {
	hash hash.Hash
	// generated numbers the ids that the server chose, and lastNode is the newest node from before the write.
	generated map[string]int
	lastNode  folder.Node
	line      []byte
}

// NewDigest returns the digest of no effects, for a write that starts in a transaction.
func NewDigest(tx *store.Tx) *Digest {
	return &Digest{hash: sha256.New(), generated: map[string]int{}, lastNode: tx.LastNode()}
}

// Add adds checked effects.
func (d *Digest) Add(effects []*Effect) {
	for _, e := range effects {
		if e.Generated {
			d.generated[e.ID] = len(d.generated) + 1
		}
	}
	for _, e := range effects {
		d.line = d.line[:0]
		for _, side := range []*folder.Folder{e.Before, e.After} {
			if side != nil {
				d.addPlace(side)
				d.addContent(e, side)
			}
			d.line = append(d.line, '\n')
		}
		d.addID(e.ForwardBefore)
		d.addID(e.ForwardAfter)
		d.hash.Write(d.line)
	}
}

// String returns the value of confirm.
func (d *Digest) String() string { return hex.EncodeToString(d.hash.Sum(nil)[:12]) }

func (d *Digest) addID(id string) {
	if n := d.generated[id]; n > 0 {
		id = strconv.Itoa(n)
	}
	d.addText(id)
}

// addText ends a text with a NUL, which no text of a folder holds.
func (d *Digest) addText(text string) { d.line = append(append(d.line, text...), 0) }

func (d *Digest) addPlace(f *folder.Folder) {
	d.addID(f.ID)
	d.addID(f.Parent)
	d.addText(f.Name)
	// A parent that has moved is another place, with other grants.
	for ancestor := range f.Ancestry.Upward() {
		if ancestor.Node() <= d.lastNode {
			d.line = append(d.line, ancestor.Node()...)
		}
	}
}

// addContent adds only the content that the effect sets. The rest may change without making confirm stale.
func (d *Digest) addContent(e *Effect, side *folder.Folder) {
	if e.After == nil || folder.Differences(cmp.Or(e.Before, folder.Empty), e.After)&^folder.PlaceFields == 0 {
		return
	}
	if e.Before != nil {
		side = folder.ChangedValues(side, e.Before, e.After)
	}
	d.line = fmt.Appendf(d.line, " %q %q %q", side.Description, side.Tags, side.Metadata)
}
