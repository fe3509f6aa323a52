package directussync

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

// A section is a map in the state. Each of its values is stored as one entry.
type section interface {
	encode(name string, entries map[string]string)
	decode(key, value string) error
}

type sectionOf[V any] map[string]V

func (s sectionOf[V]) encode(name string, entries map[string]string) {
	for key, value := range s {
		encoded, _ := json.Marshal(value) // The state is plain data.
		entries[name+"/"+key] = string(encoded)
	}
}

func (s sectionOf[V]) decode(key, value string) error {
	var decoded V
	err := json.Unmarshal([]byte(value), &decoded)
	s[key] = decoded
	return err
}

// sections names the parts of the state. A large save takes several calls, in the order of these names. So a
// pending operation is dropped only once its folder is saved, and the site, which marks a state as whole, after both.
func (s *state) sections() map[string]section {
	return map[string]section{
		"binding":          sectionOf[uint32](s.binding),
		"folder":           sectionOf[folder](s.folders),
		"hold":             sectionOf[hold](s.holds),
		"move":             sectionOf[fileMove](s.moves),
		"pending-directus": sectionOf[operation](s.pendingRemote),
		"pending-folderd":  sectionOf[operation](s.pendingLocal),
		"site":             sectionOf[string](s.site),
		"stuck":            sectionOf[[]int64](s.stuck),
	}
}

// load reads the state and the files that folderd knows. revision is folderd's.
func (p *pass) load(ctx context.Context, revision int64) error {
	p.config.Progress("Reading the state")
	p.state = newState()
	stored, sections := map[string]string{}, p.state.sections()
	for request := (&folderv1.ReadSyncStateRequest{}); ; {
		page, err := p.folderd.ReadSyncState(ctx, request)
		if err != nil {
			return err
		}
		for _, entry := range page.GetEntries() {
			name, key, _ := strings.Cut(entry.GetKey(), "/")
			if sections[name] == nil || sections[name].decode(key, entry.GetValue()) != nil {
				return fmt.Errorf("a later release of folderd wrote the sync's state (%.100q); use that release",
					entry.GetKey())
			}
			stored[entry.GetKey()] = entry.GetValue()
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			break
		}
	}
	p.memory.stored, p.memory.reported = stored, map[string]file{}
	if len(p.state.site) == 0 {
		if err := p.takeOver(ctx, revision); err != nil {
			return err
		}
	}
	if p.sync.GetResetRequested() {
		holds := p.state.holds
		p.state = newState()
		p.state.holds, p.state.site[siteProject] = holds, ""
		if err := p.saveWith(ctx, &folderv1.SaveSyncStateRequest{ResetDone: true}); err != nil {
			return err
		}
	}
	_, err := p.folderd.eachFile(ctx, &folderv1.ListFilesRequest{}, func(f *folderv1.File) {
		p.memory.reported[f.GetId()] = lastReport(f)
	})
	p.memory.state = p.state
	return err
}

// save stores what has changed in the state.
func (p *pass) save(ctx context.Context) error {
	return p.saveWith(ctx, &folderv1.SaveSyncStateRequest{})
}

// saveWith stores what has changed in the state, and then sends the last request.
func (p *pass) saveWith(ctx context.Context, last *folderv1.SaveSyncStateRequest) error {
	entries := make(map[string]string, len(p.memory.stored))
	for name, section := range p.state.sections() {
		section.encode(name, entries)
	}
	changed := map[string]string{}
	for key, value := range entries {
		if p.memory.stored[key] != value {
			changed[key] = value
		}
	}
	for key := range p.memory.stored {
		if entries[key] == "" {
			changed[key] = ""
		}
	}
	request, size := &folderv1.SaveSyncStateRequest{}, 0
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		if len(request.Entries) == wire.MaxItems || size > wire.MaxRequestBytes/4 {
			if err := p.store(ctx, request); err != nil {
				return err
			}
			request, size = &folderv1.SaveSyncStateRequest{}, 0
		}
		request.Entries = append(request.Entries, &folderv1.SyncEntry{Key: key, Value: changed[key]})
		size += len(key) + len(changed[key])
	}
	last.Entries, p.memory.stored = request.Entries, entries
	return p.store(ctx, last)
}

func (p *pass) store(ctx context.Context, request *folderv1.SaveSyncStateRequest) error {
	if p.config.DryRun {
		return nil
	}
	request.Runner, request.Version, request.NewVersion = p.config.Runner, p.memory.version, rand.Text()
	_, err := p.folderd.SaveSyncState(ctx, request)
	if err == nil {
		p.memory.version = request.GetNewVersion()
	}
	return err
}
