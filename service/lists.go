package service

func mapped[A, B any](items []A, f func(A) B) []B {
	result := make([]B, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}

func filtered[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// distinct keeps the first of equal items.
func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return filtered(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}
