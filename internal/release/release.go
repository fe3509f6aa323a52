// Package release says which folderd this is.
package release

import (
	"cmp"
	"runtime/debug"
)

// stamp is set by scripts/release and the Dockerfile.
var stamp string

// Version returns the release's version, or else the main module's.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(stamp, build.Main.Version, "unknown")
	}
	return cmp.Or(stamp, "unknown")
}
