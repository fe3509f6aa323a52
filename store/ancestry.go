package store

import (
	"iter"
	"strings"
)

// Ancestry says where a folder is: it holds the node of each folder from the top down to itself. So a
// subtree is a range of ancestries. The top's ancestry is empty.
type Ancestry string

// Node is a folder's own part of an ancestry: its number in the tenant, in base 62. A move keeps it.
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
func (a Ancestry) Depth() int { return len(a) / nodeWidth }

// Node returns the folder's own node.
func (a Ancestry) Node() Node { return Node(a[len(a)-nodeWidth:]) }

// Parent returns the parent's ancestry.
func (a Ancestry) Parent() Ancestry { return a[:len(a)-nodeWidth] }

// Child returns the ancestry of a child.
func (a Ancestry) Child(node Node) Ancestry { return a + Ancestry(node) }

// Contains reports whether other is this folder or below it.
func (a Ancestry) Contains(other Ancestry) bool { return strings.HasPrefix(string(other), string(a)) }

// Upward yields the folder's ancestry, then its parent's, and so on, without the top's.
func (a Ancestry) Upward() iter.Seq[Ancestry] {
	return func(yield func(Ancestry) bool) {
		for at := a; at != "" && yield(at); {
			at = at.Parent()
		}
	}
}

// below tests that expr is the ancestry of a descendant; within also takes the folder itself.
func (b *builder) below(expr string, a Ancestry) string { return b.ancestryRange(expr, ">", a) }

func (b *builder) within(expr string, a Ancestry) string { return b.ancestryRange(expr, ">=", a) }

func (b *builder) ancestryRange(expr, from string, a Ancestry) string {
	return "(" + expr + " " + from + " " + b.arg(string(a)) + " AND " + expr + " < " + b.arg(string(a)+pastDigits) + ")"
}
