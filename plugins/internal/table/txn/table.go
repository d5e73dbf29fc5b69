package txn

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/clock"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/compat"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// Options are the settings of a Table.
type Options struct {
	// Lease is how long the table lock lasts without renewal.
	Lease time.Duration
	Clock clock.Clock
	// Dead, unless empty, is the time of a pending write without a heartbeat that the user knows to be dead.
	Dead string
	// AllowDamage lets transactions run on a table that has lost a commit. It is for accepting that loss.
	AllowDamage bool
	// Restores lets transactions run on a table that has a misdirected commit, since a restore is what undoes that.
	Restores bool
	// Shared says that another engine writes the table at the same time, under Hudi's optimistic concurrency control.
	Shared bool
	// Provider is that engine's lock. It is nil if that is the storage lock, which is the table lock itself.
	Provider lock.Provider
	// Budget, unless nil, bounds what a write holds for the metadata table.
	Budget *budget.Budget
}

// Table is a table that can be changed. It is safe for concurrent use, so a writer and the table services can share one.
type Table struct {
	Options
	store storage.Storage
	gate  *compat.Gate

	mu sync.Mutex
	// latest is the newest state that has been seen, or nil. Each new state is made from it.
	latest *view.State
	// checked is whether latest has passed the checks of loadState.
	checked bool
	// failed is whether the last transaction failed. The cause may be a file that has gone, which only a listing of storage shows.
	failed atomic.Bool
	// listedWhole is when listToBegin last listed all of the timeline, in Unix milliseconds.
	listedWhole atomic.Int64
	// last is the last transaction that took the lock to begin, or nil.
	last atomic.Pointer[span]
	// streak is nil unless the last holder of the lock in this process has committed an exclusive write.
	streak atomic.Pointer[streak]
	// foreignSeen is when another engine was last found at work on a shared table, in Unix milliseconds.
	foreignSeen atomic.Int64
	// storedGlobalKeys is whether the table's properties are known to say that its keys are global.
	storedGlobalKeys atomic.Bool
}

// NewTable returns the table behind a gate. It does not touch storage.
func NewTable(gate *compat.Gate, options Options) *Table {
	return &Table{Options: options, store: gate.Store, gate: gate}
}

// Store returns the storage that holds the table.
func (t *Table) Store() storage.Storage { return t.store }

// ReadTimeline lists the timeline without the lock, provided that the table's properties allow changing it.
func (t *Table) ReadTimeline(ctx context.Context) (listed *timeline.Timeline, exists bool, err error) {
	p, exists, err := t.gate.Properties(ctx)
	if err != nil {
		return nil, false, err
	}
	if latest, _ := t.known(); latest != nil {
		listed, err = latest.Timeline.RelistUnlocked(ctx, p)
	} else {
		listed, err = timeline.LoadUnlocked(ctx, t.store, p)
	}
	return listed, exists, err
}

// Preload reads a table's commits before the first transaction, which would otherwise read them all under the lock.
// It is only a head start, so any error is left for that transaction to meet.
func (t *Table) Preload(ctx context.Context, listed *timeline.Timeline) {
	if latest, _ := t.known(); latest != nil {
		return
	}
	state, err := view.Load(ctx, listed, t.Clock.Now())
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && t.latest == nil {
		t.latest = state
	}
}

// loadState returns the state for a listing of the timeline that has no gaps, unless the table must not be changed.
// It reads the writes that are newer than those of prefetchAfter all at once. If that is nil, it so reads those that are new to it.
func (t *Table) loadState(ctx context.Context, listed, prefetchAfter *timeline.Timeline) (state *view.State, err error) {
	if t.Shared {
		listed.Share()
	}
	latest, checked := t.known()
	var since *timeline.Timeline
	if latest != nil {
		listed.Inherit(latest.Timeline)
	}
	if checked {
		since = latest.Timeline
		listed.Prefetch(ctx, cmp.Or(prefetchAfter, since).NewestWrite().Time, since)
	}
	if err := compat.CheckChanges(ctx, since, listed); err != nil {
		return nil, err
	}
	if err := listed.FindZone(ctx); err != nil {
		return nil, err
	}
	if latest == nil {
		state, err = view.Load(ctx, listed, t.Clock.Now())
	} else {
		state, err = latest.Next(ctx, listed, t.Clock.Now())
	}
	if err == nil && !t.AllowDamage {
		err = checkUndamaged(ctx, since, state)
	}
	if err == nil && !t.AllowDamage && !t.Restores {
		err = checkPreppedWrites(ctx, since, state)
	}
	if err != nil {
		return nil, err
	}
	t.remember(state)
	return state, nil
}

func (t *Table) known() (latest *view.State, checked bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest, t.checked
}

// StateAt returns the newest state that this process has seen, if that lacks nothing of a listing but pending upserts,
// and has nothing more but upserts. Otherwise it returns nil.
func (t *Table) StateAt(listed *timeline.Timeline) *view.State {
	latest, checked := t.known()
	if !checked {
		return nil
	}
	isOther := func(i timeline.Instant) bool { return !i.Upserts() }
	matters := func(i timeline.Instant) bool { return isOther(i) || i.State == timeline.Completed }
	if slices.ContainsFunc(listed.NotIn(latest.Timeline), matters) || slices.ContainsFunc(latest.Timeline.NotIn(listed), isOther) {
		return nil
	}
	return latest
}

func (t *Table) remember(state *view.State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest, t.checked = state, true
}

// trustsIndex reports whether files may be listed through the metadata table.
func (t *Table) trustsIndex() bool { return !t.failed.Load() }

func (t *Table) forgetListings() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest != nil {
		t.latest = t.latest.WithoutListings(t.Clock.Now())
	}
}

// tidyContext is for clearing up, which should go on for a little while even if the caller's context has ended.
func tidyContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
