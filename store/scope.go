package store

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/folderd/folderd/internal/folder"
	"github.com/folderd/folderd/internal/lists"
)

// Scope is the part of a tree that a query sees: all of it, or some subtrees.
type Scope struct {
	All bool
	// Roots do not overlap. To the query they have no parent.
	Roots []*folder.Folder
	// size is counted when first needed, and kept. It only chooses plans, so it may be stale.
	size *atomic.Pointer[scopeSize]
}

type scopeSize struct{ inside, tenant int64 }

// Subtrees returns the scope of some folders, none below another, and all that is below them.
func Subtrees(roots []*folder.Folder) Scope {
	return Scope{Roots: roots, size: new(atomic.Pointer[scopeSize])}
}

// scope tests that f is within the scope. narrow says that few rows will need the test.
func (c *compiler) scope(narrow bool) string {
	roots := lists.Map(c.query.Scope.Roots, func(f *folder.Folder) folder.Ancestry { return f.Ancestry })
	return c.withinAny(roots, narrow)
}

// withinAny tests that f is at or below one of some folders.
func (c *compiler) withinAny(roots []folder.Ancestry, narrow bool) string {
	if len(roots) == 0 {
		return never
	}
	var tests []string
	// Ranges can use the index but are slow to plan. They are not worth it for a few rows.
	if !narrow && len(roots) <= 200 {
		for _, root := range roots {
			tests = append(tests, c.within("f.ancestry", root))
		}
		return joined("OR", tests)
	}
	byLength := map[int][]string{}
	for _, root := range roots {
		byLength[len(root)] = append(byLength[len(root)], string(root))
	}
	for _, length := range slices.Sorted(maps.Keys(byLength)) {
		tests = append(tests, in(c.builder, fmt.Sprintf("substr(f.ancestry, 1, %d)", length), "text", byLength[length]))
	}
	return joined("OR", tests)
}

// prefersIDScan reports whether reading the tenant in order of id finds so many of a scope's folders sooner
// than sorting all of those would.
func (tx *Tx) prefersIDScan(scope Scope, wanted int64) (bool, error) {
	if len(scope.Roots) == 0 {
		return false, nil
	}
	size := scope.size.Load()
	if size == nil {
		size = &scopeSize{}
		b := tx.builder()
		roots := texts("ancestry", scope.Roots, func(f *folder.Folder) string { return string(f.Ancestry) })
		below := b.lookupJoin(b.table(roots), "1 AS one", "folders", belowAncestry)
		sql := "SELECT count(*), (SELECT last_node FROM tenants WHERE tenant = $1) FROM (" + below + " LIMIT 50000) s"
		err := tx.query(b.prepared(sql, into(&size.inside, &size.tenant)))
		if err != nil {
			return false, err
		}
		scope.size.Store(size)
	}
	return size.inside*size.inside/max(size.tenant, 1) > wanted, nil
}
