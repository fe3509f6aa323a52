// Package tune fits the Go runtime to a server of many short calls.
package tune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const heapFloor = 64 << 20

// HeapFloor lets the heap grow to 64 MiB before a collection. A larger heap is collected as usual,
// GOMEMLIMIT still holds, and setting GOGC turns this off.
//
// A server's live heap is a few MiB, so by default there would be a collection every few hundred calls.
// Without this, reads of 100 to 1,000 folders take a fifth to a quarter more processor time.
func HeapFloor() {
	if os.Getenv("GOGC") == "" {
		retune(heapFloor)
	}
}

func retune(floor uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallest = 4 << 20 // the runtime scales its own least heap, which is this, by the percentage
	debug.SetGCPercent(max(100, int(floor*100/max(live[0].Value.Uint64(), smallest))-100))
	runtime.AddCleanup(new(*byte), retune, floor) // runs after the next collection
}
