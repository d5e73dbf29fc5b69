package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// recover settles what earlier writers left, until the only pending writes are live concurrent ones.
// It takes one step at a time and then looks at the table afresh, so a crash between two steps is no special case.
// The first look goes on from traces, unless that is nil.
func (l *Lock) recover(ctx context.Context, traces *recovery) error {
	var last *recovery
	mayLookAgain := !l.table.Shared
	for idle := 0; ; traces = nil {
		r, err := l.survey(ctx, traces)
		if err != nil {
			return err
		}
		step, err := r.nextStep(ctx)
		if l.open && (step != nil || isWaiting(err)) {
			// An open lock is for a table with nothing to settle, and what looks unsettled may only have been caught half-way.
			if err := l.close(ctx); err != nil {
				return err
			}
			continue
		}
		if traces != nil && (step != nil || isWaiting(err)) { // Nothing is settled by what was listed while the lock was being taken.
			l.dropReservation()
			continue
		}
		if isWaiting(err) && mayLookAgain { // A peer's instant that was withdrawn during the survey looks like one of Spark's.
			mayLookAgain = false
			continue
		}
		if err != nil {
			return err
		}
		if step == nil {
			return cmp.Or(l.checkLastDecided(ctx), r.checkNoneOvertaken(ctx))
		}
		if idle++; last == nil || !r.looksLike(last) {
			idle = 0
		} else if idle == maxIdleSteps {
			return fmt.Errorf("what an earlier writer left in %s is still listed after it was settled", l.table.store.URI(timeline.MetaFolder))
		}
		last = r
		// If the lock had been lost before the listing, what looks dead could be a successor's live write.
		if err := l.confirm(ctx); err != nil {
			return err
		}
		l.settled = true
		if err := step(ctx); err != nil {
			return err
		}
	}
}

// maxIdleSteps is how many steps in a row may change nothing. To go on would keep the lock from every writer, and say nothing.
const maxIdleSteps = 3

// looksLike reports whether two surveys found the same properties, instants, temporary files and heartbeats.
func (r *recovery) looksLike(other *recovery) bool {
	sameInstant := func(a, b timeline.Instant) bool { return a.Path() == b.Path() }
	return slices.EqualFunc(r.timeline.Instants, other.timeline.Instants, sameInstant) && maps.Equal(r.heartbeats, other.heartbeats) &&
		maps.Equal(r.timeline.Properties, other.timeline.Properties) &&
		slices.EqualFunc(r.temporary, other.temporary, func(a, b storage.Entry) bool { return a.Name == b.Name })
}

// step is one change that recovery makes.
type step func(context.Context) error

// nextStep returns the most urgent thing to settle, or nil if there is none.
func (r *recovery) nextStep(ctx context.Context) (step, error) {
	if at := slices.IndexFunc(r.temporary, func(e storage.Entry) bool { return strings.HasSuffix(e.Name, fencedSuffix) }); at >= 0 {
		return func(ctx context.Context) error { return r.table.store.Delete(ctx, tempFolder+"/"+r.temporary[at].Name) }, nil
	}
	// A restore goes before any write, since the commits that it has undone so far look like dead ones.
	if plan, err := r.timeline.PendingRestore(ctx); err != nil {
		return nil, err
	} else if plan != nil {
		return r.restoreStep(*plan)
	}
	// A write that is never taken for dead, or not yet, may still have been decided by a writer that then lost the lock.
	for _, i := range r.timeline.Pending() {
		done, decided := i.CompletedAs(r.decided())
		switch {
		case !r.isStaged(i.Time) || !isService(i) && !slices.Contains(r.concurrent, i.Time):
		case decided:
			return func(ctx context.Context) error { return r.publishLate(ctx, done) }, nil
		case r.table.Shared: // There is no record of decisions, so its writer may be about to publish it.
			return func(ctx context.Context) error { return r.table.store.Delete(ctx, stagedFile(i.Time)) }, nil
		}
	}
	dead, err := r.deadInstants(ctx)
	if err != nil {
		return nil, err
	}
	// A rollback that has begun goes first, because its target may have lost files already.
	if at := slices.IndexFunc(dead, func(i timeline.Instant) bool { return i.Action == timeline.Rollback }); at >= 0 {
		return func(ctx context.Context) error { return r.resumeRollback(ctx, dead[at]) }, nil
	}
	if len(dead) > 0 {
		return func(ctx context.Context) error { return r.finishOrRollBack(ctx, dead[len(dead)-1]) }, nil
	}
	if instant, err := r.leftOver(ctx); err != nil {
		return nil, err
	} else if _, listed := r.timeline.Find(instant); !listed && r.mayNeedHeartbeat(instant) {
		// Its writer has ended, but may have put its instant on the timeline since the listing. The next survey will show that.
		return func(ctx context.Context) error { return r.table.markIfEnded(ctx, instant) }, nil
	} else if instant != "" {
		return func(ctx context.Context) error { return r.sweep(ctx, instant) }, nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.heartbeats)) {
		if strings.HasPrefix(name, exclusivePrefix) && !r.heartbeats.worksUnlocked(name) {
			return func(ctx context.Context) error { return r.table.store.Delete(ctx, heartbeatFile(name)) }, nil
		}
	}
	return r.nextIndexStep()
}

// deadInstants returns the pending instants that must be settled before a commit. It fails if one may be alive, or is not ours to settle.
func (r *recovery) deadInstants(ctx context.Context) (dead []timeline.Instant, err error) {
	for _, i := range r.timeline.Pending() {
		if isService(i) || slices.Contains(r.concurrent, i.Time) || slices.Contains(r.foreign, i) {
			continue
		}
		if part, err := r.isPartOfClustering(ctx, i); err != nil {
			return nil, err
		} else if part {
			continue
		}
		if err := r.checkDead(ctx, i); err != nil {
			return nil, err
		}
		if !r.heartbeats.canSettle(i) {
			return nil, WaitFor(i, "%v", onlySparkSettles(i))
		}
		dead = append(dead, i)
	}
	return dead, nil
}

// isPartOfClustering reports whether an instant is the rollback with which Spark clears a failed try at a pending clustering.
func (r *recovery) isPartOfClustering(ctx context.Context, i timeline.Instant) (bool, error) {
	if i.Action != timeline.Rollback || !slices.ContainsFunc(r.timeline.Instants, timeline.Instant.Clusters) {
		return false, nil
	}
	target, err := r.timeline.RollbackTarget(ctx, i)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	undone, _ := r.timeline.Find(target.Time)
	return undone.Clusters(), nil
}

func (r *recovery) isStaged(instant string) bool {
	return slices.ContainsFunc(r.temporary, func(e storage.Entry) bool { return e.Name == instant+stagedSuffix })
}

// finishOrRollBack publishes a dead writer's commit if it was decided, and otherwise rolls it back.
func (r *recovery) finishOrRollBack(ctx context.Context, dead timeline.Instant) error {
	if done, decided := dead.CompletedAs(r.decided()); decided {
		if err := r.publishLate(ctx, done); !errors.Is(err, errRolledBack) {
			return err
		}
	}
	at, err := r.table.timeForPlan(r.timeline)
	if err != nil {
		return err
	}
	return r.rollBack(ctx, at, dead)
}

// publishLate publishes another writer's decided commit, unless that is being rolled back. It first writes the staged file again, because
// a move keeps a file's date, and retention must count from when readers could first see the commit.
func (r *recovery) publishLate(ctx context.Context, done timeline.Instant) error {
	store := r.table.store
	if doomed, err := anyRollsBack(ctx, r.timeline, r.timeline.Pending(), done.Time); err != nil {
		return err
	} else if doomed { // Spark has taken it for dead, and may have deleted files already.
		return store.Delete(ctx, stagedFile(done.Time))
	}
	content, version, err := store.Read(ctx, stagedFile(done.Time))
	if err == nil {
		_, err = store.Swap(ctx, stagedFile(done.Time), version, content)
	}
	if err == nil {
		err = r.confirm(ctx)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, storage.ErrConflict) { // Its writer may be publishing it too.
		return err
	}
	return r.publish(ctx, done, func() {})
}

// decided returns the last decision in the lock file. It is empty for a writer that only looks, and so publishes nothing.
func (r *recovery) decided() string {
	if r.lease == nil {
		return ""
	}
	return r.lease.Decided()
}
