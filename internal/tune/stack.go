package tune

import "runtime"

// GrowStack gives a new goroutine the stack that a call will need. Growing costs by the frame, so it
// is cheap now, and a tenth of a small call's time if left to the depths of validation.
//
//go:noinline
func GrowStack() {
	var room [20 << 10]byte
	runtime.KeepAlive(&room)
}
