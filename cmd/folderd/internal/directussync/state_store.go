package directussync

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// saveWith stores what has changed in the state. The last request takes the last of that along.
func (p *pass) saveWith(ctx context.Context, last *folderv1.SaveSyncStateRequest) error {
	entries := make(map[string]string, len(p.memory.stored))
	for name, section := range p.state.sections() {
		section.encode(name, entries)
	}
	var changed []*folderv1.SyncEntry
	for key, value := range entries {
		if p.memory.stored[key] != value {
			changed = append(changed, &folderv1.SyncEntry{Key: key, Value: value})
		}
	}
	for key := range p.memory.stored {
		if entries[key] == "" {
			changed = append(changed, &folderv1.SyncEntry{Key: key})
		}
	}
	slices.SortFunc(changed, func(a, b *folderv1.SyncEntry) int { return cmp.Compare(a.GetKey(), b.GetKey()) })
	batches := inRequests(changed)
	for i, batch := range batches {
		if i == len(batches)-1 {
			last.Entries = batch
		} else if err := p.store(ctx, &folderv1.SaveSyncStateRequest{Entries: batch}); err != nil {
			return err
		}
	}
	p.memory.stored = entries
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
