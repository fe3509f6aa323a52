package store

import (
	"iter"
	"strings"
)

// Ancestry is a folder's ancestry: the node of each folder from the top down to itself. So a subtree is
// a range of keys. The top's key is empty.
type Ancestry string

// Node is a folder's own part of a key: its number in the tenant, in base 62. A move keeps it.
type Node string

const (
	nodeWidth  = 6
	nodeDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	pastDigits = "~" // sorts after every digit
)

// NewNode returns a node that the tenant has not used.
func (tx *Tx) NewNode() Node {
	tx.nodes++
	return tx.LastNode()
}

// LastNode returns the tenant's newest node. Later ones sort after it.
func (tx *Tx) LastNode() Node {
	var node [nodeWidth]byte
	for i, n := nodeWidth-1, tx.nodes; i >= 0; i, n = i-1, n/62 {
		node[i] = nodeDigits[n%62]
	}
	return Node(node[:])
}

// Depth is 1 for a folder at the top.
func (k Ancestry) Depth() int { return len(k) / nodeWidth }

// Node returns the folder's own node.
func (k Ancestry) Node() Node { return Node(k[len(k)-nodeWidth:]) }

// Parent returns the parent's key.
func (k Ancestry) Parent() Ancestry { return k[:len(k)-nodeWidth] }

// Child returns the key of a child.
func (k Ancestry) Child(node Node) Ancestry { return k + Ancestry(node) }

// Contains reports whether other is this folder or below it.
func (k Ancestry) Contains(other Ancestry) bool { return strings.HasPrefix(string(other), string(k)) }

// Upward yields the folder's key, then its parent's, and so on, without the top's.
func (k Ancestry) Upward() iter.Seq[Ancestry] {
	return func(yield func(Ancestry) bool) {
		for at := k; at != "" && yield(at); {
			at = at.Parent()
		}
	}
}

// below tests that expr is the key of a descendant; within also takes the folder itself.
func (b *builder) below(expr string, k Ancestry) string { return b.ancestryRange(expr, ">", k) }

func (b *builder) within(expr string, k Ancestry) string { return b.ancestryRange(expr, ">=", k) }

func (b *builder) ancestryRange(expr, from string, k Ancestry) string {
	return "(" + expr + " " + from + " " + b.arg(string(k)) + " AND " + expr + " < " + b.arg(string(k)+pastDigits) + ")"
}
