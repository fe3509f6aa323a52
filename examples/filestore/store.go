package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// holder is how folderd names this program when it refuses to delete a folder.
const holder = "filestore"

// store keeps each file at DIR/FOLDER-ID/NAME, so renames and moves in the tree touch nothing here.
// Nor do merges: files and holds stay under the id of a folder that was merged away, so undoing the
// merge gives each folder its own files back.
//
// A hold goes up before a file is written and comes down after one is removed. A crash in between
// leaves a folder held for too much, never a file in a folder that can be deleted.
type store struct {
	dir     string
	service *client.Client
	mu      sync.Mutex // a hold is a total, so counting and setting must not interleave
}

// openStore also corrects the holds that a crash left too high.
func openStore(ctx context.Context, dir string, service *client.Client) (*store, error) {
	s := &store{dir: dir, service: service}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	all, err := s.list()
	for folder, names := range all {
		err = errors.Join(err, s.settle(ctx, folder, len(names)))
	}
	return s, err
}

var (
	folderID   = regexp.MustCompile(`^[0-9a-f-]{36}$`)
	errAddress = errors.New("a file's address is a folder id in lower case, then a plain file name")
)

func (s *store) locate(folder, name string) (string, error) {
	if !folderID.MatchString(folder) || !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return "", errAddress
	}
	return filepath.Join(s.dir, folder, name), nil
}

// find returns the first of these folders that has a file of this name, or else the first of them.
func (s *store) find(folders []string, name string) string {
	for _, folder := range folders {
		path, err := s.locate(folder, name)
		if err != nil {
			break
		}
		if _, err := os.Stat(path); err == nil {
			return folder
		}
	}
	return folders[0]
}

func (s *store) get(folder, name string) ([]byte, error) {
	path, err := s.locate(folder, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (s *store) put(ctx context.Context, folder, name string, body io.Reader) error {
	path, err := s.locate(folder, name)
	if err != nil {
		return err
	}
	content, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	names, err := s.names(folder)
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		names = append(names, name)
	}
	// This is also the check that the folder exists, and from here on it cannot go away.
	if err := s.hold(ctx, folder, len(names)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o640)
}

func (s *store) remove(ctx context.Context, folder, name string) error {
	path, err := s.locate(folder, name)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(path); err != nil {
		return err
	}
	names, err := s.names(folder)
	if err != nil {
		return err
	}
	return s.settle(ctx, folder, len(names))
}

// settle sets a hold to what is on disk. An empty directory stays until its hold is released, as
// the reminder to do that.
func (s *store) settle(ctx context.Context, folder string, count int) error {
	err := s.hold(ctx, folder, count)
	if count == 0 && (err == nil || client.ReasonOf(err) == folderv1.Reason_REASON_NOT_FOUND) {
		return os.Remove(filepath.Join(s.dir, folder))
	}
	return err
}

func (s *store) hold(ctx context.Context, folder string, count int) error {
	hold := &folderv1.FolderHold{Folder: folder, Holder: holder, Count: int64(count), FollowsMerges: true}
	if _, err := s.service.SetHolds(ctx, &folderv1.SetHoldsRequest{Holds: []*folderv1.FolderHold{hold}}); err != nil {
		return fmt.Errorf("holding the folder %s: %w", folder, err)
	}
	return nil
}

// list returns the names of the files by folder id.
func (s *store) list() (map[string][]string, error) {
	folders, err := s.names(".")
	if err != nil {
		return nil, err
	}
	all := map[string][]string{}
	for _, folder := range slices.DeleteFunc(folders, func(name string) bool { return !folderID.MatchString(name) }) {
		if all[folder], err = s.names(folder); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *store) names(folder string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(s.dir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
