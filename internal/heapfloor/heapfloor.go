// Package heapfloor keeps the garbage collector from running all the time on a small heap.
//
// A server's live heap is a few MiB, and the MCP SDK allocates a few hundred KiB a call, so by default
// there is a collection every few dozen calls, and that sets the server's speed.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const floor = 96 << 20

// Set lets the heap grow to the floor before a collection. A larger heap is collected as
// usual, GOMEMLIMIT still holds, and setting GOGC turns this off.
func Set() {
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
}

func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallest = 4 << 20 // the runtime scales its own least heap, which is this, by the percentage
	debug.SetGCPercent(max(100, int(floor*100/max(live[0].Value.Uint64(), smallest))-100))
	runtime.AddCleanup(new(*byte), retune, struct{}{}) // runs after the next collection
}
