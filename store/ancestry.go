package store

import "github.com/folderd/folderd/internal/folder"

// NewNode returns a node that the tenant has not used.
func (tx *WriteTx) NewNode() folder.Node {
	tx.nodes++
	return tx.LastNode()
}

// LastNode returns the tenant's newest node. Later ones sort after it.
func (tx *Tx) LastNode() folder.Node { return folder.NodeOf(tx.nodes) }

// below tests that expr is the ancestry of a descendant; within also takes the folder itself.
func (b *builder) below(expr string, a folder.Ancestry) string { return b.ancestryRange(expr, ">", a) }

func (b *builder) within(expr string, a folder.Ancestry) string {
	return b.ancestryRange(expr, ">=", a)
}

func (b *builder) ancestryRange(expr, from string, a folder.Ancestry) string {
	low, high := b.arg(string(a)), b.arg(string(a)+folder.PastDigits)
	return "(" + expr + " " + from + " " + low + " AND " + expr + " < " + high + ")"
}
