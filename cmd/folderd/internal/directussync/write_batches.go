package directussync

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
)

const (
	// maxSends is how often a pass asks for one folder or file before it takes Directus to be ignoring that.
	maxSends = 4
	// maxRetries bounds the requests that a round spends on narrowing down what an earlier pass found stuck.
	maxRetries = 200
)

// send calls write with batches of the ids. It halves a batch that Directus rejects until it has found the ones
// at fault, which it notes in refusedRemote, so that they hold up no other.
func (w *remoteWriter) send(ctx context.Context, ids []string, write func(batch []string) error) error {
	var fresh, suspects []string
	for _, id := range ids {
		switch {
		case w.refusedRemote[id] != "":
		case w.sent[id] == maxSends:
			w.refusedRemote[id] = "Directus takes the request, but leaves things as they are"
		case w.state.stuck[id] != nil:
			suspects = append(suspects, id)
		default:
			fresh = append(fresh, id)
		}
		w.sent[id]++
	}
	// There may be too many to try one by one, so each pass tries others first.
	rand.Shuffle(len(suspects), func(i, j int) { suspects[i], suspects[j] = suspects[j], suspects[i] })
	for _, rest := range [][]string{fresh, suspects} {
		for len(rest) > 0 {
			batch := rest[:min(len(rest), w.directus.batchSize)]
			if err := w.try(ctx, batch, write); err != nil {
				return err
			}
			rest = rest[len(batch):]
		}
	}
	return nil
}

func (w *remoteWriter) try(ctx context.Context, batch []string, write func([]string) error) error {
	w.config.Progress(fmt.Sprintf("Writing to Directus: %d folders and files so far", w.written))
	if err := w.checkLease(ctx); err != nil {
		return err
	}
	err := write(batch)
	rejected, isRejection := errors.AsType[*rejection](err)
	if !isRejection {
		w.written += len(batch)
		w.again = true
		return err
	}
	isSuspect := w.state.stuck[batch[0]] != nil && !rejected.tooMany
	if isSuspect {
		w.retries++
	}
	if len(batch) == 1 || isSuspect && w.retries > maxRetries {
		for _, id := range batch {
			w.refusedRemote[id] = rejected.problem
		}
		return nil
	}
	half := len(batch) / 2
	if rejected.tooMany {
		w.directus.batchSize = min(w.directus.batchSize, half)
	}
	if err := w.try(ctx, batch[:half], write); err != nil {
		return err
	}
	return w.try(ctx, batch[half:], write)
}

// group sorts items into groups by a key, in the order in which the keys first appear.
func group[Item any, Key comparable](items []Item, key func(Item) Key) (groups [][]Item) {
	positions := map[Key]int{}
	for _, item := range items {
		position, seen := positions[key(item)]
		if !seen {
			position = len(groups)
			positions[key(item)], groups = position, append(groups, nil)
		}
		groups[position] = append(groups[position], item)
	}
	return groups
}
