package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile gives path what write writes, or else leaves it as it was. It calls write only once
// it has somewhere to put the result.
func replaceFile(path string, mode fs.FileMode, write func(io.Writer) error) error {
	switch info, err := os.Stat(path); {
	case err != nil:
	case info.Mode().IsRegular():
		mode &= info.Mode().Perm() // A private file stays private.
	default:
		// A device or a pipe is written to, not replaced.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return fmt.Errorf("--output: %w", err)
		}
		return errors.Join(write(file), file.Close())
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	temporary := filepath.Join(filepath.Dir(path), ".folderd-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("--output: cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
