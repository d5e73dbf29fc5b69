// Package timeline reads and writes a table's .hoodie folder: its properties, its instants and
// their metadata. Everything that differs between table versions belongs here.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// Timeline is a table's active instants at one moment.
type Timeline struct {
	Properties Properties
	// Instants has each instant once, in its furthest state, oldest first.
	Instants []Instant

	// Savepoints has the times of the commits that have a savepoint.
	Savepoints []string

	store storage.Storage
	// files is the listing that the timeline was made from. mark, unless zero, lets a later one be made of what has changed since.
	files folderFiles
	mark  storage.Mark
	// first and unbroken are what First and Unbroken return.
	first, unbroken string
	// offset is how far from UTC the clock is that instant times are spelled in. See zone.go.
	offset time.Duration
	// shared is whether another engine may be choosing an instant time at any moment.
	shared bool
	// decided is whether the timeline leaves out what a pending restore undoes. See AsDecided.
	decided bool
	// clustered has, for each file group in the plan of a pending clustering, the time of that clustering.
	clustered map[FileGroupID]string
	// metadata is the timeline of the table's metadata table, or nil.
	metadata *Timeline
	memo     *memo
}

// LoadUnlocked is Load for a caller that does not hold the table lock. A listing made while instants are added or archived
// can have gaps, which make commits look failed. So it lists until a second listing confirms the first.
func LoadUnlocked(ctx context.Context, store storage.Storage, p Properties) (*Timeline, error) {
	return (&Timeline{store: store}).RelistUnlocked(ctx, p)
}

// RelistUnlocked is to LoadUnlocked what Relist is to Load.
func (t *Timeline) RelistUnlocked(ctx context.Context, p Properties) (*Timeline, error) {
	t, err := t.Relist(ctx, p)
	for err == nil {
		var again *Timeline
		if again, err = t.Relist(ctx, p); err == nil && again.Extends(t) {
			return t, nil
		}
		t = again
	}
	return nil, err
}

// Extends reports whether t has all the completed writes of an earlier listing, and any new ones come after those.
func (t *Timeline) Extends(earlier *Timeline) bool {
	newest := earlier.NewestWrite().Time
	return t.first == earlier.first && !slices.ContainsFunc(earlier.NotIn(t), Instant.HasWritten) &&
		!slices.ContainsFunc(t.NotIn(earlier), func(i Instant) bool { return i.HasWritten() && i.Time < newest })
}

// NotIn returns the instants that another listing lacks, or has in another state, oldest first. That listing may be nil.
func (t *Timeline) NotIn(other *Timeline) (instants []Instant) {
	var rest []Instant
	if other != nil {
		rest = other.Instants
	}
	for n := range t.Instants {
		i := &t.Instants[n]
		for len(rest) > 0 && rest[0].Time != i.Time && rest[0].Time < i.Time {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == *i {
			rest = rest[1:]
		} else {
			instants = append(instants, *i)
		}
	}
	return instants
}

// Load lists the timeline of the table with the given properties. It lists again if a pending plan is withdrawn meanwhile.
func Load(ctx context.Context, store storage.Storage, p Properties) (*Timeline, error) {
	return (&Timeline{store: store}).Relist(ctx, p)
}

// longTimeline is the number of instants from which a listing is made of the changes since the one before.
const longTimeline = 64

// Relist gives what Load would. Where the storage knows what has changed since t was listed, it looks only at that.
func (t *Timeline) Relist(ctx context.Context, p Properties) (*Timeline, error) {
	for range 10 {
		changes, err := t.listChanges(ctx, p.timelineFolder())
		if err != nil {
			return nil, err
		}
		now, err := fromFiles(ctx, t.store, p, t.files.after(p.timelineFolder(), changes))
		if err != nil {
			return nil, err
		}
		now.mark = changes.Mark
		if withdrawn, err := now.readClusterings(ctx); err != nil || !withdrawn {
			return now, err
		}
	}
	return nil, fmt.Errorf("%s lists a plan that cannot be opened", t.store.URI(p.timelineFolder()))
}

func (t *Timeline) listChanges(ctx context.Context, folder string) (storage.Changes, error) {
	if len(t.files) >= longTimeline {
		return storage.ListChanges(ctx, t.store, folder, t.mark, t.files.pageCuts()...)
	}
	entries, err := t.store.List(ctx, folder)
	return storage.Changes{Entries: entries, Whole: true}, err
}

func fromFiles(ctx context.Context, store storage.Storage, p Properties, files folderFiles) (*Timeline, error) {
	t := &Timeline{Properties: p, store: store, files: files, memo: newMemo()}
	if !p.InUTC() {
		t.offset = westmost
	}
	t.Instants = slices.Grow(t.Instants, len(files))
	for _, at := range files {
		if len(at.savepoint) > 0 {
			t.Savepoints = append(t.Savepoints, at.time)
		}
		if len(at.files) > 0 {
			t.Instants = append(t.Instants, at.furthest)
		}
	}
	if err := t.findStart(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// findStart sets the times that First and Unbroken return.
func (t *Timeline) findStart(ctx context.Context) error {
	first := slices.IndexFunc(t.Instants, Instant.HasWritten)
	if first < 0 {
		return nil
	}
	t.first = t.Instants[first].Time
	t.unbroken = t.first
	unsaved := slices.IndexFunc(t.Instants, func(i Instant) bool { return i.HasWritten() && !slices.Contains(t.Savepoints, i.Time) })
	if unsaved <= first {
		return nil
	}
	archived, err := t.Archived(ctx)
	if archived {
		t.unbroken = t.Instants[unsaved].Time
	}
	return err
}

// Instant returns an instant of this table in the requested state. It need not be on the timeline.
func (t *Timeline) Instant(time string, action Action) Instant {
	return Instant{Time: time, Action: action, folder: t.Properties.timelineFolder()}
}

// Requested reports whether the instant with the given time has a requested file.
func (t *Timeline) Requested(time string) bool {
	i, _ := t.Find(time)
	_, listed := t.files.of(i.In(Requested))
	return listed
}

// Modified returns when an instant reached its state.
func (t *Timeline) Modified(i Instant) time.Time {
	f, _ := t.files.of(i)
	return f.modified
}

// Began returns when the first file of the instant with the given time was written.
func (t *Timeline) Began(at string) (began time.Time) {
	for n, f := range t.files.at(at).files {
		if n == 0 || f.modified.Before(began) {
			began = f.modified
		}
	}
	return began
}

// DatesInOrder reports whether a completed instant's file is no older than its requested and inflight files. If
// it is older, the table has probably been copied, and the dates of its files mean nothing.
func (t *Timeline) DatesInOrder(i Instant) bool {
	return !slices.ContainsFunc(t.files.at(i.Time).files, func(f file) bool { return f.State != Completed && f.modified.After(t.Modified(i)) })
}

// First is the time of the oldest completed write, or empty.
func (t *Timeline) First() string { return t.first }

// WriteBefore returns the time of the newest completed write before a time, or empty.
func (t *Timeline) WriteBefore(time string) string {
	for i := range t.NewestWrites() {
		if i.Time < time {
			return i.Time
		}
	}
	return ""
}

// Unbroken is the time from which the timeline has every write. It is later than First only if Spark has been
// told to archive around savepoints, which leaves the saved commits behind on their own.
func (t *Timeline) Unbroken() string { return t.unbroken }

// Find returns the instant with the given time.
func (t *Timeline) Find(time string) (Instant, bool) {
	at, ok := slices.BinarySearchFunc(t.Instants, time, compareTime)
	if !ok {
		return Instant{}, false
	}
	return t.Instants[at], true
}

// Writes returns the completed instants that wrote data, oldest first.
func (t *Timeline) Writes() []Instant {
	writes := slices.Grow([]Instant(nil), len(t.Instants))
	for _, i := range t.Instants {
		if i.HasWritten() {
			writes = append(writes, i)
		}
	}
	if len(writes) == 0 {
		return nil
	}
	return writes
}

// NewestWrites yields the same instants as Writes, newest first, and costs only by those that are taken.
func (t *Timeline) NewestWrites() iter.Seq[Instant] {
	return func(yield func(Instant) bool) {
		for _, i := range slices.Backward(t.Instants) {
			if i.HasWritten() && !yield(i) {
				return
			}
		}
	}
}

// Pending returns the instants that have not completed, oldest first.
func (t *Timeline) Pending() (pending []Instant) {
	for n := range t.Instants {
		if t.Instants[n].State != Completed {
			pending = append(pending, t.Instants[n])
		}
	}
	return pending
}

func (t *Timeline) filter(keep func(Instant) bool) (kept []Instant) {
	for _, i := range t.Instants {
		if keep(i) {
			kept = append(kept, i)
		}
	}
	return kept
}

// Committed is Hudi's rule for whether files with the given time count: the
// instant completed, or it is older than the timeline and so was archived.
func (t *Timeline) Committed(time string) bool {
	if i, ok := t.Find(time); ok {
		return i.Writes() && i.State == Completed
	}
	return time < t.unbroken
}

// NextTime returns the time for a new instant. That is now, unless the timeline already
// has a later time, as it does after a clock has stepped back.
func (t *Timeline) NextTime(now time.Time) (string, error) { return t.NextTimeAfter("", now) }

// NextTimeAfter is NextTime, for an instant that must also be later than the given time.
func (t *Timeline) NextTimeAfter(newest string, now time.Time) (string, error) {
	next, err := t.TimeAfter(newest, now)
	for t.metadata != nil && err == nil {
		if _, taken := t.metadata.Find(next); !taken {
			break
		}
		next, err = t.Successor(next)
	}
	return next, err
}

// ShareTimesWith keeps NextTime from giving a time that an instant of the table's metadata table has.
func (t *Timeline) ShareTimesWith(metadata *Timeline) { t.metadata = metadata }

// TimeAfter returns now, or else the first time that is later than the given one and than all on the timeline.
func (t *Timeline) TimeAfter(newest string, now time.Time) (string, error) {
	for _, i := range t.Instants {
		newest = max(newest, i.Time, i.Completion)
	}
	if next := t.Clock(now); next > newest {
		return next, nil
	}
	return t.Successor(newest)
}

// Successor returns the time that is a millisecond after another. It ignores the suffix that a metadata table adds to some times.
func (t *Timeline) Successor(newest string) (string, error) {
	// The arithmetic is done in UTC, where daylight saving cannot move the digits.
	last, err := ParseTime(newest[:min(len(newest), timeDigits)], time.UTC)
	if err != nil {
		return "", fault.Permanentf("the instant %s in %s is not a time: %w", newest, t.store.URI(t.Properties.timelineFolder()), err)
	}
	return FormatTime(last.Add(time.Millisecond)), nil
}

// Completing returns the state that a pending instant has if it completes now.
func (t *Timeline) Completing(i Instant, now time.Time) (done Instant, err error) {
	done, _ = i.CompletedAs(i.Time)
	if t.Properties.HasCompletionTimes() {
		done.Completion, err = t.TimeAfter(i.Time, now)
	}
	return done, err
}

func compareTime(i Instant, time string) int { return cmp.Compare(i.Time, time) }

// DeletePending takes a pending instant off the timeline.
func (t *Timeline) DeletePending(ctx context.Context, i Instant) error {
	if err := t.store.Delete(ctx, i.In(Inflight).Path()); err != nil {
		return err
	}
	return t.store.Delete(ctx, i.In(Requested).Path())
}

// Store returns the storage that holds the table.
func (t *Timeline) Store() storage.Storage { return t.store }

// CleanedPast reports whether a clean that retains the table from cleanedTo on may have deleted files that a reader of t
// needs as of the given time. A write that was pending in t counts too, such as a compaction: if it has since completed,
// as the later timeline shows, the files that it replaced may be gone. So may those of a write that a restore has undone.
func (t *Timeline) CleanedPast(asOf string, later *Timeline, cleanedTo string) bool {
	undone := func(i Instant) bool {
		now, _ := later.Find(i.Time)
		return (asOf == "" || i.Time <= asOf) && i.Time >= later.first && now != i
	}
	if later.RestoredSince(t) && slices.ContainsFunc(t.Writes(), undone) {
		return true
	}
	return cleanedTo > cmp.Or(asOf, t.NewestWrite().Time) ||
		slices.ContainsFunc(t.Pending(), func(i Instant) bool { return i.Action != Clean && i.Time <= cleanedTo && later.Committed(i.Time) })
}

// NewestWrite returns the completed write with the latest time, or the zero Instant if there is none.
func (t *Timeline) NewestWrite() Instant {
	for i := range t.NewestWrites() {
		return i
	}
	return Instant{}
}

// Reload lists the timeline again, and keeps the zone that FindZone has found.
func (t *Timeline) Reload(ctx context.Context) (*Timeline, error) {
	now, err := t.Relist(ctx, t.Properties)
	if err != nil {
		return nil, err
	}
	now.offset, now.shared = t.offset, t.shared
	if t.decided {
		return now.AsDecided(ctx)
	}
	return now, nil
}
