package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"connectrpc.com/connect/v2"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
)

// mirror is a copy of the tree: read once, then kept up to date by Watch.
type mirror struct {
	service folderv1connect.FolderServiceClient
	// revision is that of the last change applied, and nil while the tree has to be read.
	revision *int64

	mu      sync.RWMutex
	folders map[string]*folderv1.Folder
}

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
	// silence is several heartbeats long. A connection that is quiet for longer is dead.
	silence = time.Minute
)

// follow runs until ctx ends or the service refuses the token.
func (m *mirror) follow(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := m.watch(ctx)
		switch connect.CodeOf(err) {
		case connect.CodeUnauthenticated, connect.CodePermissionDenied:
			return err
		case connect.CodeOutOfRange: // REVISION_EXPIRED: history no longer reaches back to the copy
			m.revision = nil
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			slog.Info("reconnecting to folderd", "cause", err)
		}
	}
}

func (m *mirror) watch(ctx context.Context) error {
	if m.revision == nil {
		if err := m.load(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	stream, err := m.service.Watch(ctx, &folderv1.WatchRequest{AfterRevision: m.revision})
	if err != nil {
		return err
	}
	defer stream.Close()
	// A big change comes in parts. Half of one is not a tree, so they wait here for the last.
	var parts []*folderv1.FolderChange
	for {
		message, err := stream.Receive()
		if err != nil {
			return err
		}
		watchdog.Reset(silence)
		parts = append(parts, message.GetChange().GetFolders()...)
		if message.GetChange() != nil && !message.GetMore() {
			m.apply(parts)
			m.revision, parts = new(message.GetRevision()), nil
		}
	}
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
