package store

import (
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// Hold counts memory toward the claim of the call that is running. An error must end the transaction.
func (tx *Tx) Hold(bytes int) error { return tx.claim.Hold(bytes) }

// keep counts folders that a statement has read and that stay in memory. A nil Tx stands for a batch
// of lookups, which are small.
func (tx *Tx) keep(bytes int) error {
	if tx == nil {
		return nil
	}
	tx.keptBytes += bytes
	if tx.keptBytes > wire.MaxChangeBytes {
		return fault.LimitExceeded.Errorf("the call needs more than %d MiB of folders at once, which is the limit",
			wire.MaxChangeBytes>>20).
			WithRepair("do it in parts, a subtree at a time")
	}
	return tx.Hold(bytes)
}
