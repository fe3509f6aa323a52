package folder

import (
	"iter"
	"slices"
	"strings"
)

// Ancestry says where a folder is: it holds the node of each folder from the top down to itself. So a
// subtree is a range of ancestries. The top's ancestry is empty.
type Ancestry string

// Node is a folder's own part of an ancestry: its number in the tenant, in base 62. A move keeps it.
type Node string

const (
	// NodeWidth is the length of every node.
	NodeWidth = 6
	// NodeDigits are the digits of a node, in their order.
	NodeDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	// PastDigits sorts after every digit.
	PastDigits = "~"

	// firstProvisional is the number of the first node that starts with the last digit.
	firstProvisional = 61 * 62 * 62 * 62 * 62 * 62
)

// NodeOf returns the node with a number. Nodes sort as their numbers do.
func NodeOf(number int64) Node {
	var node [NodeWidth]byte
	for i := NodeWidth - 1; i >= 0; i-- {
		node[i] = NodeDigits[number%62]
		number /= 62
	}
	return Node(node[:])
}

// ProvisionalNode returns the nth node for a folder that is not stored yet. It sorts after all stored ones.
func ProvisionalNode(n int64) Node { return NodeOf(firstProvisional + n) }

// IsProvisional reports whether the node comes from ProvisionalNode.
func (n Node) IsProvisional() bool { return n[0] == NodeDigits[61] }

// Depth is 1 for a folder at the top.
func (a Ancestry) Depth() int { return len(a) / NodeWidth }

// Node returns the folder's own node.
func (a Ancestry) Node() Node { return Node(a[len(a)-NodeWidth:]) }

// Parent returns the parent's ancestry.
func (a Ancestry) Parent() Ancestry { return a[:len(a)-NodeWidth] }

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

// Outermost sorts ancestries, and drops each one that lies within another.
func Outermost(ancestries []Ancestry) (outermost []Ancestry) {
	slices.Sort(ancestries)
	for _, ancestry := range ancestries {
		if len(outermost) == 0 || !outermost[len(outermost)-1].Contains(ancestry) {
			outermost = append(outermost, ancestry)
		}
	}
	return outermost
}
