package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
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
}

// follow runs until ctx ends or the service refuses the token.
func (m *mirror) follow(ctx context.Context) error {
	for {
		switch err := m.watch(ctx); client.ReasonOf(err) {
		case folderv1.Reason_REASON_REVISION_EXPIRED: // history no longer reaches back to the copy
			m.revision = nil
		case folderv1.Reason_REASON_UNAVAILABLE: // the tree could not be read; a running Watch resumes by itself
			slog.Info("waiting for folderd", "cause", err)
			time.Sleep(time.Second)
		default:
			return err
		}
	}
}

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
	m.mu.Lock()
	defer m.mu.Unlock()
	m.folders, m.revision = folders, &revision
	return nil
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

// path returns where a folder is now, or its id if the copy does not have it yet. It walks the
// parents, because a move is one change to one folder and does not list those carried along.
func (m *mirror) path(id string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.folders[id] == nil {
		return id
	}
	path := ""
	for folder := m.folders[id]; folder != nil; folder = m.folders[folder.GetParent()] {
		path = "/" + folder.GetName() + path
	}
	return path
}
