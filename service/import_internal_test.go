package service

import "testing"

// SetImportChunk makes imports work in smaller chunks until the test ends. The test must not be parallel.
func SetImportChunk(t testing.TB, entries int) {
	usual := importChunk
	importChunk = entries
	t.Cleanup(func() { importChunk = usual })
}
