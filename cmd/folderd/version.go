package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is stamped by scripts/release.
var version string

func currentVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return cmp.Or(version, "unknown")
}

type versionCmd struct{}

func (versionCmd) Help() string { return "Example:\n\n\tfolderd version" }

func (versionCmd) Run(c *console) error {
	_, err := fmt.Fprintf(c.out, "folderd %s (%s %s/%s)\n", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
