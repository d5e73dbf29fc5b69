package view

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/schema"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// State is a table at one point of its timeline: its properties, instants, schema and file groups.
// It never changes, and is safe for concurrent use. Next and Apply give the states that follow it,
// and carry over whatever is still true, so that a commit costs by its batch and not by the table.
type State struct {
	// Timeline also has the table's properties.
	Timeline *timeline.Timeline
	// Schema is the table's columns without the meta columns, and Avro is how its last commit spelled them.
	// Both are empty for a table that has no schema yet.
	Schema schema.Schema
	Avro   string
	// View has an inventory, so it refuses a partition that has lost a file.
	View *View

	listings *listings
	index    Index
}

// Load returns the state of the table that has the given timeline.
func Load(ctx context.Context, t *timeline.Timeline, now time.Time) (*State, error) {
	inventory, err := LoadInventory(ctx, t, InventoryOptions{})
	if err != nil {
		return nil, err
	}
	v, err := New(ctx, t, Options{Inventory: inventory})
	if err != nil {
		return nil, err
	}
	return newState(ctx, v, newListings(now))
}

func newState(ctx context.Context, v *View, l *listings) (*State, error) {
	avro, columns, err := v.timeline.Schema(ctx, "")
	if err != nil {
		return nil, err
	}
	return &State{Timeline: v.timeline, Schema: columns, Avro: avro, View: v, listings: l}, nil
}

// Next returns the state for a later listing of the timeline. It reads only the commits that are new,
// and forgets at most the partitions that they name.
func (s *State) Next(ctx context.Context, t *timeline.Timeline, now time.Time) (*State, error) {
	if !s.View.Inventory.leadsTo(t) || s.mayHaveGap(t) || s.mayMissPassedWrite(t) || t.WasFilledSince(s.Timeline) || t.RestoredSince(s.Timeline) {
		return Load(ctx, t, now)
	}
	inventory, written, err := s.View.Inventory.next(ctx, t)
	if err != nil {
		return nil, err
	}
	v, err := newView(ctx, t, Options{Inventory: inventory}, s.View)
	if err != nil {
		return nil, err
	}
	if now.Sub(s.listings.since) > listingLife || !onlyWritesBetween(s.Timeline, t) {
		return newState(ctx, v, newListings(now))
	}
	listings, err := s.listingsAt(ctx, t, written, now)
	if err != nil {
		return nil, err
	}
	return newState(ctx, v, listings.without(plannedOnlyIn(s.View, v)).sortedAgain(ctx, v, plannedOnlyIn(v, s.View), nil))
}

// listingsAt returns the listings for a later timeline, whose new writes have changed the given partitions. If those writes
// are all concurrent commits of ours, their slices are worked out from their metadata, since each replica would otherwise list after each peer.
func (s *State) listingsAt(ctx context.Context, later *timeline.Timeline, written []string, now time.Time) (*listings, error) {
	next, newest := s.listings, s.Timeline.NewestWrite().Time
	for _, i := range later.NotIn(s.Timeline) {
		if !i.HasWritten() {
			continue
		}
		if i.Time < newest || !later.HasPrefetched(i) {
			return s.listings.without(written), nil
		}
		m, err := later.Metadata(ctx, i)
		if err != nil {
			return nil, err
		}
		if m.Extra[timeline.ExtraKeys] == "" {
			return s.listings.without(written), nil
		}
		next = next.with(i.Time, timeline.EditOf(i, m).Written, now)
	}
	return next, nil
}

// mayHaveGap reports whether s may have been listed while another engine was archiving, which it does without our lock just after its
// own commit. Such a listing can lack a commit, and once that commit is in the archive no later timeline would show it.
func (s *State) mayHaveGap(later *timeline.Timeline) bool {
	newest := s.View.Inventory.read.find(s.Timeline.NewestWrite().Time)
	byAnotherEngine := newest != nil && newest.previous == "" && !newest.service
	return byAnotherEngine && later.First() != s.Timeline.First()
}

// mayMissPassedWrite reports whether a write that was pending in s may have completed and been archived since. One that
// many commits have passed is old enough for that as soon as it completes.
func (s *State) mayMissPassedWrite(later *timeline.Timeline) bool {
	return later.Unbroken() != s.Timeline.Unbroken() &&
		slices.ContainsFunc(s.Timeline.Pending(), func(i timeline.Instant) bool { return i.Writes() && i.Time < later.Unbroken() })
}

// Apply returns the state after one of our own edits, which completed as the given instant.
// It works out the new slices from the edit, so the next commit need not list their partitions.
func (s *State) Apply(ctx context.Context, done timeline.Instant, m *timeline.CommitMetadata, now time.Time) (*State, error) {
	t := s.Timeline.With(done, m, now)
	inventory, written, err := s.View.Inventory.next(ctx, t)
	if err != nil {
		return nil, err
	}
	v := s.View.With(Options{Inventory: inventory})
	v.timeline = t
	v.compacting = maps.Clone(v.compacting)
	maps.DeleteFunc(v.compacting, func(_ timeline.FileGroupID, time string) bool { return time == done.Time })

	edit := timeline.EditOf(done, m)
	if len(edit.Replaced) > 0 {
		v.replaced = maps.Clone(v.replaced)
	}
	for _, group := range edit.Replaced {
		v.replaced[group] = done.Time
	}
	if done.Upserts() && !m.IsService() && m.Extra[timeline.ExtraAccepted] == "" {
		return newState(ctx, v, s.listings.with(done.Time, edit.Written, now))
	}
	changed := append(written, plannedOnlyIn(s.View, v)...)
	if m.Operation == timeline.OperationCompact && m.Extra[timeline.ExtraAccepted] == "" {
		return newState(ctx, v, s.listings.sortedAgain(ctx, v, changed, edit.Written))
	}
	return newState(ctx, v, s.listings.without(changed))
}

// SchemaAfter returns the table's columns once a write has made an edit.
func (s *State) SchemaAfter(edit timeline.Edit) (schema.Schema, error) {
	text := edit.Extra[timeline.ExtraSchema]
	rearranges := edit.Operation == timeline.OperationCompact || edit.Operation == timeline.OperationCluster // It may record older columns.
	if text == s.Avro || text == "" || rearranges {
		return s.Schema, nil
	}
	next, err := schema.FromAvro(text)
	return next.WithoutMeta().Stored(), err
}

// WithIndex returns the same state, but one that finds all its partitions through an index. The states that follow it do not.
func (s *State) WithIndex(index Index) *State {
	indexed := *s
	indexed.index = index
	return &indexed
}

// WithoutListings returns the same state, but one that lists each partition again when it is asked for.
func (s *State) WithoutListings(now time.Time) *State {
	fresh := *s
	fresh.listings = newListings(now)
	return &fresh
}

// onlyWritesBetween reports whether all that happened between two listings of a timeline
// is work that says which partitions it changed, or that changes no current file slice.
func onlyWritesBetween(before, after *timeline.Timeline) bool {
	if !maps.Equal(before.Properties, after.Properties) {
		return false
	}
	harmless := func(i timeline.Instant) bool {
		return i.Upserts() || i.Action == timeline.Clean || i.Action == timeline.Compaction
	}
	for _, i := range after.NotIn(before) {
		_, known := before.Find(i.Time)
		newlyCompletedWrite := !known && i.HasWritten()
		if !harmless(i) && !newlyCompletedWrite {
			return false
		}
	}
	for _, was := range before.Pending() {
		if _, still := after.Find(was.Time); !still && !harmless(was) {
			return false
		}
	}
	return true
}

// plannedOnlyIn returns the partitions of the file groups that are in a compaction plan of v's, and not in that plan of the other view's.
func plannedOnlyIn(v, other *View) (partitions []string) {
	for group, time := range v.compacting {
		if other.compacting[group] != time {
			partitions = append(partitions, group.Partition)
		}
	}
	return partitions
}
