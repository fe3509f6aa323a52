package service

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/store"
)

// proposedEffects is what a proposal would do. It is shared through a cache, so nothing may change it.
type proposedEffects struct {
	List *effectList `json:"list"`
	// Added and Dropped say how the list differs from the one that it replaced, if there was one.
	Added   *effectList `json:"added,omitempty"`
	Dropped *effectList `json:"dropped,omitempty"`

	jsonBytes int
}

// maxCachedEffects bounds the decoded effects that are kept, by the size of their JSON. A proposal of
// 100,000 moves has about 25 MB.
const maxCachedEffects = 128 << 20

func newEffectsCache() cache.Cache[*proposedEffects] {
	return cache.NewWeighted(maxCachedEffects, 30*time.Minute, func(effects *proposedEffects) int { return effects.jsonBytes })
}

// effectsKey differs for each version of a proposal's effects.
func effectsKey(p *store.Proposal) string {
	return fmt.Sprint(p.ID, " ", p.Detail.Confirm, " ", p.Detail.Replaced)
}

// encodeEffects returns effects as they are stored, and caches them for the reads that will follow.
func (s *Service) encodeEffects(p *store.Proposal, effects *proposedEffects) ([]byte, error) {
	text, err := json.Marshal(effects)
	if err != nil {
		return nil, err
	}
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // It refuses only an unknown level.
	_, err = writer.Write(text)
	if err := cmp.Or(err, writer.Close()); err != nil {
		return nil, err
	}
	effects.jsonBytes = len(text)
	s.effects.Set(effectsKey(p), effects)
	return compressed.Bytes(), nil
}

// effectsOf returns a proposal's stored effects.
func (s *Service) effectsOf(ctx context.Context, tx *store.Tx, p *store.Proposal) (*proposedEffects, error) {
	if effects, ok := s.effects.Get(effectsKey(p)); ok {
		return effects, nil
	}
	compressed, err := tx.Part(p.ID, store.PartEffects)
	if err != nil {
		return nil, err
	}
	// Those who ask at once share one decoding.
	return s.effects.Load(ctx, effectsKey(p), wire.CallTimeout, func(context.Context) (*proposedEffects, error) {
		reader, err := gzip.NewReader(bytes.NewReader(compressed))
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(reader)
		if err != nil {
			return nil, err
		}
		effects := &proposedEffects{jsonBytes: len(text)}
		return effects, json.Unmarshal(text, effects)
	})
}

// approvalDigest returns the value that an approval must present. The digest behind an ordinary confirm
// covers the edits and the forwards. This one adds all else that a reviewer is shown, such as paths and
// access shifts, and which folders are carried along.
func (w *writer) approvalDigest() string {
	digest := sha256.New()
	digest.Write(w.digest.Sum(nil))
	for _, key := range w.list.effectKeys() {
		digest.Write(key[:])
	}
	slices.Sort(w.carried)
	fmt.Fprint(digest, w.carried, slices.Sorted(slices.Values(lists.Map(w.dropped, func(g *store.Grant) string { return g.ID }))))
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

type effectKey = [sha256.Size]byte

// effectKeys returns a hash of each effect. Two effects have the same one if they look the same to an admin.
func (l *effectList) effectKeys() []effectKey {
	before, after := pathHasher(l.Before), pathHasher(l.After)
	var text bytes.Buffer
	return lists.Map(l.Effects, func(e *listedEffect) effectKey {
		text.Reset()
		if !e.Generated {
			text.WriteString(e.ID)
		}
		oldPath, newPath := before(e.ID), after(cmp.Or(e.MergedInto, e.ID))
		text.Write(oldPath[:])
		text.Write(newPath[:])
		fmt.Fprint(&text, int(e.Kind), int64(e.Fields), e.Carried, e.SameNamed)
		if e.New != nil || e.Access != nil {
			_ = json.NewEncoder(&text).Encode([]any{contentOnly(e.Old), contentOnly(e.New), e.Access}) // Plain structs always marshal.
		}
		return sha256.Sum256(text.Bytes())
	})
}

// contentOnly leaves out a folder's parent, whose id the server may choose anew in each run.
func contentOnly(values *folder.Folder) *folder.Folder {
	if values == nil {
		return nil
	}
	content := folder.Clone(values)
	content.Parent = ""
	return content
}

// pathHasher returns a function that hashes a folder's path, at a cost that does not grow with its depth.
func pathHasher(folders map[string]listedFolder) func(id string) effectKey {
	parents := map[string]effectKey{}
	var hash func(id string) effectKey
	hash = func(id string) effectKey {
		f, exists := folders[id]
		if !exists {
			return effectKey{}
		}
		parent, known := parents[f.Parent]
		if !known {
			parents[f.Parent] = effectKey{} // This ends the walk in a damaged tree that has a cycle.
			parent = hash(f.Parent)
			parents[f.Parent] = parent
		}
		return sha256.Sum256(append(parent[:], f.Name...))
	}
	return hash
}

// without returns the effects that another list does not have. name tells the result's page tokens from others.
func (l *effectList) without(other *effectList, name string) *effectList {
	others := map[effectKey]int{}
	for _, key := range other.effectKeys() {
		others[key]++
	}
	rest := newEffectList()
	rest.Identity = name + " " + l.Identity + " " + other.Identity
	for i, key := range l.effectKeys() {
		if others[key] > 0 {
			others[key]--
			continue
		}
		e := l.Effects[i]
		rest.Effects = append(rest.Effects, e)
		rest.Counts[e.Kind]++
		copyLineage(rest.Before, l.Before, e.ID)
		copyLineage(rest.After, l.After, cmp.Or(e.MergedInto, e.ID))
	}
	return rest
}

func copyLineage(to, from map[string]listedFolder, id string) {
	for {
		f, exists := from[id]
		_, copied := to[id]
		if copied || !exists {
			return
		}
		to[id], id = f, f.Parent
	}
}

// reviewableBy reports whether rights cover every effect: read and review at its old and its new place,
// and no hidden field among those that it sets.
func (p *proposedEffects) reviewableBy(r *access.Rights) bool {
	list := p.List
	if len(list.Effects) == 0 && p.Dropped != nil { // It would do nothing now, but is still for those who reviewed it.
		list = p.Dropped
	}
	setsHidden := func(e *listedEffect) bool {
		return e.New != nil && (folder.ContentFields(e.Old) | folder.ContentFields(e.New)).Intersects(r.Hidden)
	}
	switch {
	case r.Hidden != 0 && slices.ContainsFunc(list.Effects, setsHidden):
		return false
	case r.Top.Has(access.Read | access.Review):
		return true
	case len(list.Effects) == 0:
		return false
	}
	before, after := reviewTest(r, list.Before), reviewTest(r, list.After)
	return !slices.ContainsFunc(list.Effects, func(e *listedEffect) bool {
		switch e.Kind {
		case folderv1.EffectKind_EFFECT_KIND_CREATED:
			return !after(e.ID)
		case folderv1.EffectKind_EFFECT_KIND_MOVED:
			// A grant on the folder itself travels with it, and gives no say over where it may go.
			return !before(e.ID) || !after(list.After[e.ID].Parent)
		case folderv1.EffectKind_EFFECT_KIND_MERGED:
			_, survives := list.After[e.MergedInto]
			return !before(e.ID) || survives && !after(e.MergedInto)
		default: // If a move above it changes its place, that move is an effect too.
			return !before(e.ID)
		}
	})
}

// reviewTest returns a function that reports whether rights include read and review on one of the folders.
func reviewTest(r *access.Rights, folders map[string]listedFolder) func(id string) bool {
	parents := map[string]access.Actions{folder.Top.ID: r.Top}
	var heldOn func(id string) access.Actions
	heldOn = func(id string) access.Actions {
		parent := folders[id].Parent
		if _, known := parents[parent]; !known {
			parents[parent] = r.Top // This ends the walk in a damaged tree that has a cycle.
			parents[parent] = heldOn(parent)
		}
		return parents[parent] | r.ByID[id]
	}
	return func(id string) bool { return heldOn(id).Has(access.Read | access.Review) }
}

// holdsReviewSomewhere reports whether the caller has both read and review on at least one folder.
func (v *view) holdsReviewSomewhere() (bool, error) {
	r := v.rights
	if r.Top.Has(access.Read|access.Review) || !r.Anywhere().Has(access.Read|access.Review) {
		return r.Top.Has(access.Read | access.Review), nil
	}
	granted := slices.Collect(maps.Keys(r.ByID))
	err := v.tx.Load(granted...)
	return slices.ContainsFunc(lists.Map(granted, v.tx.Folder), func(f *folder.Folder) bool {
		return f != nil && r.At(f.Ancestry).Has(access.Read|access.Review)
	}), err
}
