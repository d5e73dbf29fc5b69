package view

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// listingLife is how long listings are carried from state to state. It bounds how many partitions are
// remembered, and how long a change that no instant records, such as a deleted file, goes unseen.
const listingLife = 5 * time.Minute

// listings are the partitions of one state that have been listed so far.
type listings struct {
	// since is when the oldest of them may have been made.
	since time.Time

	mu sync.Mutex
	// byPath has nil for a partition that is known to have been written, and has not been listed since.
	byPath map[string]*Listing
	// complete is whether byPath names every partition of the table.
	complete bool
}

func newListings(now time.Time) *listings {
	return &listings{since: now, byPath: map[string]*Listing{}}
}

func (l *listings) clone() *listings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &listings{since: l.since, byPath: maps.Clone(l.byPath), complete: l.complete}
}

// without returns the listings of a state in which the given partitions have changed.
func (l *listings) without(changed []string) *listings {
	next := l.clone()
	for _, path := range changed {
		next.byPath[path] = nil
	}
	return next
}

// with returns the listings of the state after a commit that wrote the given files.
func (l *listings) with(instant string, written []timeline.WriteStat, now time.Time) *listings {
	next := l.clone()
	copied := map[string]bool{}
	for _, stat := range written {
		listing := next.byPath[stat.Partition]
		if listing != nil && !copied[stat.Partition] {
			listing = &Listing{Marked: listing.Marked, Slices: slices.Clone(listing.Slices)}
			copied[stat.Partition] = true
		}
		next.byPath[stat.Partition] = listing
		if listing == nil {
			continue
		}
		listing.Marked = listing.Marked || stat.NumInserts > 0
		at := slices.IndexFunc(listing.Slices, func(s Slice) bool { return s.FileID == stat.FileID })
		if at < 0 {
			at = len(listing.Slices)
			listing.Slices = append(listing.Slices, Slice{Partition: stat.Partition, FileID: stat.FileID})
		}
		listing.Slices[at] = listing.Slices[at].After(instant, stat, now)
	}
	return next
}

// Partition returns a partition's current file slices, which the caller must not change.
func (s *State) Partition(ctx context.Context, path string) (Listing, error) {
	l := s.listings
	l.mu.Lock()
	known := l.byPath[path]
	l.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	p, err := s.View.Partition(ctx, path)
	if err != nil {
		return Listing{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byPath[path] = new(p.Listing)
	return p.Listing, nil
}

// Remembered returns a partition's current file slices if the state has them from a listing of storage. The caller must not change them.
func (s *State) Remembered(path string) ([]Slice, bool) {
	s.listings.mu.Lock()
	defer s.listings.mu.Unlock()
	if known := s.listings.byPath[path]; known != nil && !known.fromIndex {
		return known.Slices, true
	}
	return nil, false
}

// CheckStored refuses a partition that has lost a file. It lists storage only if the state has the partition from an index.
func (s *State) CheckStored(ctx context.Context, path string) error {
	listing, err := s.Partition(ctx, path)
	if err == nil && listing.fromIndex {
		_, err = s.View.Partition(ctx, path)
	}
	return err
}

// Partitions returns the paths of all the table's partitions, in no set order.
func (s *State) Partitions(ctx context.Context) ([]string, error) {
	known := s.listings.clone()
	if !known.complete {
		all, err := s.View.listAll(ctx, s.index)
		if err != nil {
			return nil, err
		}
		s.listings.mu.Lock()
		s.listings.byPath = all
		s.listings.complete = true
		s.listings.mu.Unlock()
		known = s.listings.clone()
	}

	var paths, unlisted []string
	for path, listing := range known.byPath {
		if listing == nil {
			unlisted = append(unlisted, path)
		} else if listing.Marked {
			paths = append(paths, path)
		}
	}
	var mu sync.Mutex
	err := storage.Each(ctx, unlisted, func(ctx context.Context, _ int, path string) error {
		listing, err := s.Partition(ctx, path)
		if listing.Marked {
			mu.Lock()
			defer mu.Unlock()
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
