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
