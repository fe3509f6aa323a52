package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// A tree is the numbers from 0 up to it, as folders ten to a parent: 0 to 9 are at the top, 10 to 19
// in 0, and so on. Everything about a folder follows from its number, so any reply can be checked.
type tree int

const none = -1

func parentOf(i int) int { return i/10 - 1 }

func firstChild(i int) int { return (i + 1) * 10 }

// id scatters ids as those of Directus are, which is the hard case for an index.
func id(i int) string {
	if i == none {
		return ""
	}
	return fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(i)*2654435761)
}

// idInSQL is id for pgbench's variable i.
const idInSQL = `(lpad(to_hex(:i::bigint * 2654435761 % 4294967296), 8, '0') || '000040008000000000000000')::uuid`

// code is six letters that only this folder's name holds.
func code(i int) string {
	const letters, codes = "bcdfghjklmnpqrstvwxz", 20 * 20 * 20 * 20 * 20 * 20
	var text [6]byte
	n := i * 39_554_177 % codes // a factor prime to 20 maps numbers to codes one to one
	for at := range text {
		text[at], n = letters[n%20], n/20
	}
	return string(text[:])
}

var words = strings.Fields(`Archive Assets Campaign Clients Contracts Drafts Events
	Invoices Logos Photos Products Reports Videos`)

// name is a common word and a rare one: the number of an odd folder, and the code of an even one.
func name(i int) string {
	if i%2 == 1 {
		return words[i%len(words)] + " " + strconv.Itoa(i)
	}
	return words[i%len(words)] + " " + code(i)
}

// withCode returns the folder, or else a sibling, whose name has its code.
func withCode(i int) int { return i - i%2 }

func path(i int) string {
	if i == none {
		return ""
	}
	return path(parentOf(i)) + "/" + name(i)
}

func (t tree) any() int { return rand.N(int(t)) }

// anyLeaf returns a folder of the lowest levels. No other's number begins with its own.
func (t tree) anyLeaf() int { return int(t)/10 + rand.N(int(t)-int(t)/10) }

// anyParent returns a folder that has all ten children.
func (t tree) anyParent() int { return rand.N(int(t)/10 - 1) }

// leafUnder returns a folder without children, at or below i.
func (t tree) leafUnder(i int) int {
	for firstChild(i)+9 < int(t) {
		i = firstChild(i) + rand.N(10)
	}
	return i
}

// outsideKey is the metadata key under which a folder may have its code.
const outsideKey = "outside"

// writeCSV writes the folders from one number up to another, each under the parent that is given for it.
func writeCSV(file string, from, to int, parent func(int) int, outsideIDs bool) error {
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	defer f.Close()
	w := bufio.NewWriter(f)
	fmt.Fprint(w, "id,name,parent")
	if outsideIDs {
		fmt.Fprint(w, ",metadata."+outsideKey)
	}
	for i := from; i < to; i++ {
		fmt.Fprintf(w, "\n%s,%s,%s", id(i), name(i), id(parent(i)))
		if outsideIDs {
			fmt.Fprint(w, ","+code(i))
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}
