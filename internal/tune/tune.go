// Package tune fits Go's garbage collector to folderd's work.
package tune

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const leastHeadroom = 64 << 20

// Collector lets the heap grow by two fifths between collections, and by at least 64 MiB. GOMEMLIMIT still holds,
// and setting GOGC turns this off.
//
// By default the heap doubles. A server's live heap is a few MiB, so there would be a collection every few
// hundred calls, and reads of 100 to 1,000 folders would take a fifth to a quarter more processor time. A
// large change would take a third more memory.
func Collector() {
	if os.Getenv("GOGC") == "" {
		retune(leastHeadroom)
	}
}

func retune(headroom uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const smallest = 4 << 20 // The runtime scales its own least heap, which is this, by the percentage.
	debug.SetGCPercent(max(40, int(headroom*100/max(live[0].Value.Uint64(), smallest))))
	runtime.AddCleanup(new(*byte), retune, headroom) // This runs after the next collection.
}
