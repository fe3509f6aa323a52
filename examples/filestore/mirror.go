package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/folderd/folderd/client"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// mirror is a copy of the tree: read once, then kept up to date by Watch.
type mirror struct {
	service *client.Client
	// revision is that of the last change applied, and nil while the tree has to be read.
	revision *int64

	mu      sync.RWMutex
	folders map[string]*folderv1.Folder
	// forwards leads from the id of each folder that was merged away to the one that has taken its place.
	forwards map[string]string
}

// follow runs until ctx ends or the service refuses the token.
func (m *mirror) follow(ctx context.Context) error {
	for {
		err := m.watch(ctx)
		switch reason := client.ReasonOf(err); {
		case err == nil, reason == folderv1.Reason_REASON_REVISION_EXPIRED: // the copy cannot be brought up to date
			m.revision = nil
		case reason == folderv1.Reason_REASON_UNAVAILABLE: // the tree could not be read; a running Watch resumes by itself
			slog.Info("waiting for folderd", "cause", err)
			time.Sleep(time.Second)
		default:
			return err
		}
	}
}

// watch applies changes to the copy. It returns nil if the tree has to be read again.
func (m *mirror) watch(ctx context.Context) error {
	if m.revision == nil {
		if err := m.load(ctx); err != nil {
			return err
		}
	}
	for message, err := range m.service.Watch(ctx, &folderv1.WatchRequest{AfterRevision: m.revision}) {
		if err != nil {
			return err
		}
		if m.changesForwards(message.GetChange()) {
			return nil // such changes are rare, so reading merged_ids again is simpler than following them
		}
		m.apply(message.GetChange().GetFolders())
		m.revision = new(message.GetRevision())
	}
	return nil
}

// load reads the tree from one snapshot, whose revision is where Watch takes over.
func (m *mirror) load(ctx context.Context) error {
	stream, err := m.service.Export(ctx, &folderv1.ExportRequest{})
	if err != nil {
		return err
	}
	defer stream.Close()
	folders := map[string]*folderv1.Folder{}
	var revision int64
	for {
		part, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for _, folder := range part.GetFolders() {
			folders[folder.GetId()] = folder
		}
		revision = part.GetRevision()
	}
	forwards, err := m.loadForwards(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.folders, m.forwards, m.revision = folders, forwards, &revision
	return nil
}

// loadForwards reads what an export lacks. If a merge happens in the meantime, Watch reports it.
func (m *mirror) loadForwards(ctx context.Context) (map[string]string, error) {
	forwards := map[string]string{}
	for folder, err := range m.service.AllFolders(ctx, &folderv1.ReadRequest{Fields: []string{"merged_ids"}, Limit: new(int32(10_000))}) {
		if err != nil {
			return nil, err
		}
		for _, id := range folder.GetMergedIds() {
			forwards[id] = folder.GetId()
		}
	}
	return forwards, nil
}

// changesForwards reports whether a change merges folders, or brings back one that was merged away.
func (m *mirror) changesForwards(change *folderv1.Change) bool {
	return change.GetCounts().GetMerged() > 0 || slices.ContainsFunc(change.GetFolders(), func(folder *folderv1.FolderChange) bool {
		return folder.GetAfter() != nil && m.forwards[folder.GetId()] != ""
	})
}

func (m *mirror) apply(changes []*folderv1.FolderChange) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range changes {
		if change.GetAfter() == nil {
			delete(m.folders, change.GetId())
		} else {
			m.folders[change.GetId()] = change.GetAfter()
		}
	}
}

// survivor returns the id under which a folder is in the tree. The caller holds mu.
func (m *mirror) survivor(id string) string { return cmp.Or(m.forwards[id], id) }

// aliases returns an id, and then every other id that merges have made a name for the same folder.
func (m *mirror) aliases(id string) []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	survivor := m.survivor(id)
	others := []string{survivor}
	for merged := range m.forwards {
		if m.survivor(merged) == survivor {
			others = append(others, merged)
		}
	}
	slices.Sort(others)
	return append([]string{id}, slices.DeleteFunc(others, func(other string) bool { return other == id })...)
}

// path returns where a folder, or the one that it was merged into, is now. If the copy does not
// have it yet, that is its id. It walks the parents, because a move is one change to one folder
// and does not list those carried along.
func (m *mirror) path(id string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	id = m.survivor(id)
	if m.folders[id] == nil {
		return id
	}
	path := ""
	for folder := m.folders[id]; folder != nil; folder = m.folders[folder.GetParent()] {
		path = "/" + folder.GetName() + path
	}
	return path
}
