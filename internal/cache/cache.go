// Package cache is a bounded cache in memory, whose loads are shared by all who wait for one.
//
// It keeps the generic types of the library underneath out of its own. Go compiles those again in
// every package that can see them, which takes several seconds each time.
package cache

import (
	"context"
	"math"
	"time"

	"github.com/maypok86/otter/v2"
)

// A Cache holds values by key. It is safe for concurrent use.
type Cache[V any] struct{ entries entries }

// entries is the part of the library's cache that is in use.
type entries interface {
	GetIfPresent(key string) (any, bool)
	Set(key string, value any) (any, bool)
	SetIfAbsent(key string, value any) (any, bool)
	InvalidateAll()
	load(ctx context.Context, key string, load func(context.Context) (any, error)) (any, error)
}

// New returns a cache of at most size values, each kept for maxAge after it was set. With a maxAge of
// 0, a value stays until its room is needed.
func New[V any](size int, maxAge time.Duration) Cache[V] {
	return Cache[V]{newCounted(size, maxAge)}
}

// NewWeighted returns a cache of at most maxBytes, whose values are kept for maxIdle after their last use.
func NewWeighted[V any](maxBytes uint64, maxIdle time.Duration, bytes func(V) int) Cache[V] {
	return Cache[V]{newWeighted(maxBytes, maxIdle, func(value any) int { return bytes(value.(V)) })}
}

// Get returns the value of a key, if the cache has it.
func (c Cache[V]) Get(key string) (V, bool) {
	value, found := c.entries.GetIfPresent(key)
	typed, _ := value.(V)
	return typed, found
}

// Set gives a key a value.
func (c Cache[V]) Set(key string, value V) { c.entries.Set(key, value) }

// SetIfAbsent gives a key a value unless it has one, and returns the value that it then has.
func (c Cache[V]) SetIfAbsent(key string, value V) V {
	kept, _ := c.entries.SetIfAbsent(key, value)
	return kept.(V)
}

// Clear forgets every value.
func (c Cache[V]) Clear() { c.entries.InvalidateAll() }

// Load returns the value of a key, or loads it once for all who ask meanwhile. The load has its own
// timeout, so that the caller who started it does not fail the others by giving up.
func (c Cache[V]) Load(
	ctx context.Context, key string, timeout time.Duration, load func(context.Context) (V, error),
) (V, error) {
	value, err := c.entries.load(ctx, key, func(ctx context.Context) (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return load(ctx)
	})
	typed, _ := value.(V)
	return typed, err
}

type otterEntries struct{ *otter.Cache[string, any] }

func (e otterEntries) load(ctx context.Context, key string, load func(context.Context) (any, error)) (any, error) {
	return e.Get(ctx, key, otter.LoaderFunc[string, any](func(ctx context.Context, _ string) (any, error) {
		return load(ctx)
	}))
}

//go:noinline
func newCounted(size int, maxAge time.Duration) entries {
	options := &otter.Options[string, any]{MaximumSize: size}
	if maxAge > 0 {
		options.ExpiryCalculator = otter.ExpiryWriting[string, any](maxAge)
	}
	return otterEntries{otter.Must(options)}
}

//go:noinline
func newWeighted(maxBytes uint64, maxIdle time.Duration, bytes func(any) int) entries {
	return otterEntries{otter.Must(&otter.Options[string, any]{
		MaximumWeight:    maxBytes,
		Weigher:          func(_ string, value any) uint32 { return uint32(min(bytes(value), math.MaxInt32)) },
		ExpiryCalculator: otter.ExpiryAccessing[string, any](maxIdle),
	})}
}
