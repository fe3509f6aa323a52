package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

const (
	// holder is how folderd knows this program.
	holder = "filestore"
	// top stands for the top of the tree, which has no id.
	top = "top"
)

var (
	// storedPath is FOLDER-ID/FILE-ID.MOVED-FOR.NAME. So one rename moves a file and records the wish that it follows.
	storedPath = regexp.MustCompile(`^(?:top|([0-9a-f-]{36}))/(\w+)\.(\d+)\.([^/\\\pC]{1,200})$`)
	errAddress = errors.New(`upload to a folder id in lower case, or to "top", and then a plain file name`)
)

// store keeps files under the ids of their folders, so renames, moves and merges in the tree touch nothing here.
//
// A file is reported before it is written, and forgotten after it is removed. A crash in between leaves a folder
// held for too much, never a file in a folder that can be deleted.
type store struct {
	dir     string
	service *client.Client

	mu    sync.Mutex // Reports go out under it, and so in order. Otherwise they would need seen_at.
	files map[string]*folderv1.FileReport
}

// openStore reads the directory, and brings folderd's list up to date with it.
func openStore(ctx context.Context, dir string, service *client.Client) (*store, error) {
	s := &store{dir: dir, service: service, files: map[string]*folderv1.FileReport{}}
	paths, err := fs.Glob(os.DirFS(dir), "*/*")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if f := parsePath(path); f != nil {
			s.files[f.GetId()] = f
		}
	}
	// A known file whose folder has been deleted becomes pending, and movePending puts it back.
	if _, err := service.ReportFiles(ctx, holder, slices.Collect(maps.Values(s.files))...); err != nil {
		return nil, err
	}
	var gone []string
	for f, err := range service.AllFiles(ctx, &folderv1.ListFilesRequest{Holder: holder}) {
		if err != nil {
			return nil, err
		}
		if s.files[f.GetId()] == nil {
			gone = append(gone, f.GetId())
		}
	}
	return s, service.ForgetFiles(ctx, holder, time.Time{}, gone...)
}

// parsePath returns nil for a path that is not a stored file's.
func parsePath(path string) *folderv1.FileReport {
	parts := storedPath.FindStringSubmatch(path)
	if parts == nil {
		return nil
	}
	movedFor, _ := strconv.ParseInt(parts[3], 10, 64)
	return &folderv1.FileReport{Folder: parts[1], Id: parts[2], MovedFor: movedFor, Name: parts[4]}
}

func (s *store) path(f *folderv1.FileReport) string {
	return filepath.Join(s.dir, cmp.Or(f.GetFolder(), top), fmt.Sprintf("%s.%d.%s", f.GetId(), f.GetMovedFor(), f.GetName()))
}

func (s *store) add(ctx context.Context, folder, name string, content []byte) (id string, err error) {
	id = rand.Text()
	f := parsePath(folder + "/" + id + ".0." + name)
	if f == nil {
		return "", errAddress
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// This is also the check that the folder exists, and from here on it cannot go away.
	missing, err := s.service.ReportFiles(ctx, holder, f)
	if err != nil {
		return "", err
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("the folder %s: %w", folder, fs.ErrNotExist)
	}
	path := s.path(f)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, content, 0o640)); err != nil {
		return "", errors.Join(err, s.service.ForgetFiles(ctx, holder, time.Time{}, id))
	}
	s.files[id] = f
	return id, nil
}

func (s *store) read(id string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[id] == nil {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(s.path(s.files[id]))
}

func (s *store) remove(ctx context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[id] == nil {
		return fs.ErrNotExist
	}
	if err := os.Remove(s.path(s.files[id])); err != nil {
		return err
	}
	delete(s.files, id)
	return s.service.ForgetFiles(ctx, holder, time.Time{}, id)
}

// movePending moves each file to the folder in which it is wanted, and reports that.
func (s *store) movePending(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var moved []*folderv1.FileReport
	var failure error
	for wish, err := range s.service.PendingFiles(ctx, holder) {
		if old := s.files[wish.GetId()]; err == nil && old != nil {
			f := &folderv1.FileReport{Id: old.GetId(), Name: old.GetName(), Folder: wish.GetFolder(), MovedFor: wish.GetVersion()}
			err = cmp.Or(os.MkdirAll(filepath.Dir(s.path(f)), 0o750), os.Rename(s.path(old), s.path(f)))
			if err == nil {
				s.files[f.GetId()] = f
				moved = append(moved, f)
			}
		}
		failure = cmp.Or(failure, err)
	}
	_, err := s.service.ReportFiles(ctx, holder, moved...)
	return cmp.Or(failure, err)
}
