package service

import (
	"testing"

	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/service/internal/importer"
	"github.com/folderd/folderd/service/internal/review"
)

// MaxDraftEffects lets a test lower that limit. The test must not be parallel.
var MaxDraftEffects = &review.MaxDraftEffects

// SetImportChunk makes imports work in smaller chunks until the test ends. The test must not be parallel.
func SetImportChunk(t testing.TB, entries int) {
	usual := importer.Chunk
	importer.Chunk = entries
	t.Cleanup(func() { importer.Chunk = usual })
}

// UndoImportsInParts makes every import's undo work in parts until the test ends. The test must not be parallel.
func UndoImportsInParts(t testing.TB) {
	usual := wholeUndoBytes
	wholeUndoBytes = 0
	t.Cleanup(func() { wholeUndoBytes = usual })
}

// SetMemoryBudget gives the services that open before the test ends another budget. The test must not be parallel.
func SetMemoryBudget(t testing.TB, free, share, total int) {
	usual := newMemoryBudget
	newMemoryBudget = func() *limit.Budget { return limit.NewBudget(free, share, total) }
	t.Cleanup(func() { newMemoryBudget = usual })
}
