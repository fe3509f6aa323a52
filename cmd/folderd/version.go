package main

import (
	"cmp"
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
	c.printf("folderd %s (%s %s/%s)", currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}
