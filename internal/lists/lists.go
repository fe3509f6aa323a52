// Package lists has the operations on slices that package slices lacks.
package lists

// Map returns the result of f for each item.
func Map[A, B any](items []A, f func(A) B) []B {
	result := make([]B, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}

// Filter returns the items that keep accepts, or nil if there are none. It leaves its argument as it is.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Distinct keeps the first of equal items.
func Distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return Filter(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

// Set returns the items as a set.
func Set[T comparable](items []T) map[T]bool {
	members := make(map[T]bool, len(items))
	for _, item := range items {
		members[item] = true
	}
	return members
}

// GroupBy groups the items that have one key, in the order of each group's first.
func GroupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}
