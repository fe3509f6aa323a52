package main

import (
	"fmt"
	"runtime"

	"github.com/folderd/folderd/internal/release"
)

type versionCmd struct{}

func (versionCmd) Help() string { return "Example:\n\n\tfolderd version" }

func (versionCmd) Run(c *console) error {
	_, err := fmt.Fprintf(c.out, "folderd %s (%s %s/%s)\n",
		release.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
