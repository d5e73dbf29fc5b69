package storagetest

import (
	"context"
	"slices"
	"sync"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// Watched answers storage.ListChanges with only what has changed, as a local disk does. It finds that by listing the storage beneath.
type Watched struct {
	storage.Storage

	mu sync.Mutex
	// listings has the listing of each mark, by the mark's number less one.
	listings []map[string]storage.Entry
	partial  int
}

// ListChanges is for storage.ListChanges.
func (w *Watched) ListChanges(ctx context.Context, dir string, since storage.Mark) (storage.Changes, error) {
	entries, err := w.List(ctx, dir)
	if err != nil {
		return storage.Changes{}, err
	}
	now := map[string]storage.Entry{}
	for _, e := range entries {
		now[e.Name] = e
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listings = append(w.listings, now)
	changes := storage.Changes{Entries: entries, Whole: since == storage.Mark{}, Mark: storage.Mark{Watch: 1, Changes: uint64(len(w.listings))}}
	if changes.Whole {
		return changes, nil
	}
	w.partial++
	before := w.listings[since.Changes-1]
	changes.Entries = slices.DeleteFunc(entries, func(e storage.Entry) bool { return before[e.Name] == e })
	for name := range before {
		if _, still := now[name]; !still {
			changes.Removed = append(changes.Removed, name)
		}
	}
	return changes, nil
}

// Partial counts the answers that had only changes.
func (w *Watched) Partial() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.partial
}
