package directussync

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const stateFormat = 1

// A state is what one pass leaves for the next. It holds no secret.
type state struct {
	Format int `json:"format"`
	// Tenant, Revision and Project tie the state to one tree on each side. Against any other tree,
	// every folder in the state would look deleted.
	Tenant   string `json:"tenant"`
	Revision int64  `json:"revision"`
	Project  string `json:"directus_project,omitempty"`

	FirstPassDone bool `json:"first_pass_done"`
	// Folders has each folder as it was when the two sides last agreed on it.
	Folders tree `json:"folders"`
	// Merges says what was moved out of each merged folder, by that folder's id.
	Merges map[string]*movedFiles `json:"merges,omitempty"`
	// PendingLocal and PendingRemote are saved before they are carried out. They let the pass after
	// a killed one tell the sync's own writes from those of agents and editors.
	PendingLocal  []operation `json:"pending_in_folderd,omitempty"`
	PendingRemote []operation `json:"pending_in_directus,omitempty"`
}

// movedFiles is what a merge took out of one folder.
type movedFiles struct {
	Files      []string `json:"files,omitempty"`
	WasDefault bool     `json:"was_default_folder,omitempty"`
	// In has the folder to which the sync moved them. While it moves them on, it has both folders.
	In []string `json:"in"`
}

// checkOrigin refuses trees other than those that the state was made with.
func (s *state) checkOrigin(tenant string, local localView, remote remoteView) error {
	var problem string
	switch {
	case s.Tenant != "" && s.Tenant != tenant:
		problem = fmt.Sprintf("the state file belongs to the tenant %q, not %q", s.Tenant, tenant)
	case s.Project != "" && s.Project != remote.project:
		problem = "the state file belongs to another Directus project"
	case s.Revision > local.revision:
		problem = fmt.Sprintf("the state file has seen revision %d, but folderd is at %d, so its database is another one or was restored", s.Revision, local.revision)
	default:
		s.Tenant, s.Project, s.Revision = tenant, remote.project, local.revision
		return nil
	}
	return stopf("%s; check the addresses and tokens, or give a new --state file to start with a first pass, which deletes nothing", problem)
}

// observe brings the state up to date with what both sides have now.
func (s *state) observe(local, remote tree) {
	s.recover(s.PendingLocal, local)
	s.recover(s.PendingRemote, remote)
	s.PendingLocal, s.PendingRemote = nil, nil

	maps.DeleteFunc(s.Folders, func(id string, _ folder) bool { return !local.has(id) && !remote.has(id) })
	for id, here := range local {
		there, onBothSides := remote[id]
		base, known := s.Folders[id]
		if !onBothSides || !known && here != there {
			continue
		}
		if here.Name == there.Name {
			base.Name = here.Name
		}
		if here.Parent == there.Parent {
			base.Parent = here.Parent
		}
		s.Folders[id] = base
	}
	// Files cannot come back from a folder that Directus no longer has.
	maps.DeleteFunc(s.Merges, func(_ string, m *movedFiles) bool { return !slices.ContainsFunc(m.In, remote.has) })
}

// adopt gives a base to the folders that both sides have in different forms, once the difference is
// reported. It takes folderd's form, so that what Directus has stays the change to bring over.
func (s *state) adopt(local, remote tree) {
	for id, f := range local {
		if remote.has(id) && !s.Folders.has(id) {
			s.Folders[id] = f
		}
	}
}

// recover records those of the pending operations that took effect on their side.
func (s *state) recover(pending []operation, side tree) {
	for _, op := range pending {
		now, exists := side[op.ID]
		if exists == (op.kind() == deleting) {
			continue
		}
		if op.kind() == updating {
			op = op.only(now.Name == op.After.Name, now.Parent == op.After.Parent)
		}
		s.record(op)
	}
}

// only narrows an update to its rename, its move, both or neither.
func (op operation) only(rename, move bool) operation {
	after := *op.Before
	if rename {
		after.Name = op.After.Name
	}
	if move {
		after.Parent = op.After.Parent
	}
	op.After = &after
	return op
}

// record notes that an operation has been carried out.
func (s *state) record(op operation) {
	base, known := s.Folders[op.ID]
	switch {
	case op.kind() == creating:
		s.Folders[op.ID] = *op.After
	case op.kind() == deleting:
		delete(s.Folders, op.ID)
	case known:
		if op.renames() {
			base.Name = op.After.Name
		}
		if op.moves() {
			base.Parent = op.After.Parent
		}
		s.Folders[op.ID] = base
	}
}

// A stateFile reads and writes the state at one path.
type stateFile struct {
	path   string
	stored []byte
}

// load returns the stored state, or that of a first pass if there is none.
func (f *stateFile) load() (*state, error) {
	var err error
	f.stored, err = os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, stopf("--state: %w", err)
	}
	s := &state{}
	if len(f.stored) > 0 {
		err := json.Unmarshal(f.stored, s)
		if s.Format > stateFormat {
			return nil, stopf("a later release of folderd wrote the state file %s; use that release", f.path)
		}
		if err != nil || s.Format != stateFormat || s.Folders == nil || slices.Contains(slices.Collect(maps.Values(s.Merges)), nil) {
			return nil, stopf("%s is not a state file of this sync, or is damaged; restore it, or give a new --state file to start with a first pass, which deletes nothing", f.path)
		}
	} else {
		s.Format, s.Folders = stateFormat, tree{}
	}
	if s.Merges == nil {
		s.Merges = map[string]*movedFiles{}
	}
	return s, nil
}

// save replaces the file in one step, so that a crash leaves the old state or the new one.
func (f *stateFile) save(s *state) error {
	content, err := json.Marshal(s)
	if err != nil || bytes.Equal(content, f.stored) {
		return err
	}
	if err := replaceFile(f.path, content); err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	f.stored = content
	return nil
}

func replaceFile(path string, content []byte) error {
	// Only the holder of the state's lock writes, so one name will do, and a killed pass leaves no litter.
	draft, err := os.OpenFile(path+".tmp", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer directory.Close()
	_ = directory.Sync() // Windows and some network file systems cannot sync a directory.
	return nil
}
