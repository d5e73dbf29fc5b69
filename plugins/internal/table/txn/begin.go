package txn

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

// Begin starts a transaction, which the caller must End. The context that it returns ends if the lock is lost.
// A request for a concurrent one may get an exclusive one; see Txn.Mode.
func (t *Table) Begin(ctx context.Context, r Request) (*Txn, context.Context, error) {
	if err := t.letSparkIn(ctx); err != nil {
		return nil, ctx, err
	}
	began := t.Clock.Now()
	var p purpose
	if r.Mode == Exclusive {
		p.headStart, p.exclusive = r.HeadStart, true
	}
	if latest, checked := t.known(); r.Mode == Concurrent && checked {
		p.since = latest.Timeline
		if tx := t.beginUnlocked(ctx, r, p.since); tx != nil {
			return tx, ctx, nil
		}
	}
	l, err := t.lockFor(ctx, p, r.Mode, r.Job)
	if err != nil {
		return nil, ctx, err
	}
	tx := &Txn{table: t, mode: r.Mode, job: r.Job, began: began, base: l.State, since: l.State.Timeline, lock: l, metadata: l.Metadata}
	if tx.claims, err = l.readClaims(l.held); err != nil {
		return nil, ctx, l.release(err)
	}
	if r.Mode == Exclusive || !l.admitsConcurrent() {
		tx.mode = Exclusive
		l.putAsideHudiLock()
		return tx, l.held, nil
	}
	tx.earlier = l.concurrent
	err = l.release(tx.takeInstant(l.held))
	tx.lock = nil
	if err != nil {
		return nil, ctx, err
	}
	return tx, ctx, nil
}

// takesShortCuts reports whether a concurrent write may begin without the lock, and let go of it before it is published.
// Another engine would not allow for either, and a metadata table can be read and changed only under the lock.
func (t *Table) takesShortCuts(p timeline.Properties) bool {
	return !t.Shared && !p.HasMetadataTable() && !t.LacksIndexes(p)
}

// beginUnlocked begins a concurrent write without the lock. It returns nil if anything is in the way, for the holder of the lock to judge.
//
// The write puts its instant on the timeline first, and then looks at the lock and the timeline. Whoever takes the lock after that look
// sees the instant, and the look shows what every earlier holder did. So if the lock is open, and any later instants are
// concurrent writes that have yet to take it, the result is as if it had been taken under the lock. Otherwise it is withdrawn before it has a file.
func (t *Table) beginUnlocked(ctx context.Context, r Request, since *timeline.Timeline) *Txn {
	if !t.takesShortCuts(since.Properties) {
		return nil
	}
	before := t.lookUnlocked(ctx, since, since, func(ctx context.Context) (*timeline.Timeline, error) { return t.listToBegin(ctx, since) })
	if before == nil {
		return nil
	}
	tx := &Txn{table: t, mode: r.Mode, job: r.Job, base: before.State, since: before.timeline}
	if tx.takeInstant(ctx) != nil {
		return nil
	}
	after := t.lookUnlocked(ctx, since, before.timeline, before.timeline.Refresh)
	if after == nil || !after.hasInOrder(tx.Instant()) {
		tx.heartbeat.rest()
		tx.abort(ctx)
		tx.heartbeat.stop()
		return nil
	}
	tx.base, tx.earlier = after.State, after.concurrent[:slices.Index(after.concurrent, tx.Instant())]
	return tx
}

// look is a survey that was made without the lock, and what the lock file showed just before the timeline was listed.
type look struct {
	*recovery
	status lock.Status
}

// hasInOrder reports whether a concurrent write is alive, and every later instant will wait for it.
func (l *look) hasInOrder(at string) bool {
	willNotWait := func(i timeline.Instant) bool { return i.Time > at && !slices.Contains(l.concurrent, i.Time) }
	return slices.Contains(l.concurrent, at) && l.status.Reached < at && !slices.ContainsFunc(l.timeline.Instants, willNotWait)
}

// lookUnlocked surveys the table without the lock. It returns nil unless a concurrent write may begin.
func (t *Table) lookUnlocked(ctx context.Context, since, earlier *timeline.Timeline, list func(context.Context) (*timeline.Timeline, error)) *look {
	var r *recovery
	var status lock.Status
	unheld := &Lock{table: t, open: true, purpose: purpose{since: since}}
	err := storage.Together(
		func() (err error) { r, err = unheld.listTraces(ctx); return err },
		func() (err error) { status, err = lock.Peek(ctx, t.store); return err },
	)
	if err != nil || !status.Open || !maps.Equal(r.properties, since.Properties) {
		return nil
	}
	r.timeline, err = list(ctx)
	if err == nil && !r.timeline.Extends(earlier) { // Instants may have been archived during the listing, which then has gaps.
		r.timeline, err = r.timeline.RelistUnlocked(ctx, r.properties)
	}
	if err != nil || r.interpret(ctx) != nil {
		return nil
	}
	if step, err := r.nextStep(ctx); step != nil || err != nil || !r.admitsConcurrent() {
		return nil
	}
	return &look{r, status}
}

// takeInstant creates the table if it is new, and puts the write on its timeline as requested.
func (tx *Txn) takeInstant(ctx context.Context) error {
	beat, err := tx.chooseInstant(ctx)
	if err != nil {
		return err
	}
	return tx.putRequested(ctx, beat)
}

// chooseInstant is the first half of takeInstant. It gives the write its time, and returns its heartbeat.
func (tx *Txn) chooseInstant(ctx context.Context) (*heartbeat, error) {
	t := tx.base.Timeline
	if tx.lock != nil && !tx.lock.exists {
		if err := t.Properties.Create(ctx, tx.table.store); err != nil {
			return nil, err
		}
	}
	at, beat, err := tx.reserveTime(ctx)
	if err == nil {
		tx.instant = t.Instant(at, cmp.Or(tx.action, t.Properties.WriteAction()))
	}
	return beat, err
}

// putRequested is the second half. After an error the write has no heartbeat, and so takes nothing off the timeline: the time may be someone else's.
func (tx *Txn) putRequested(ctx context.Context, beat *heartbeat) (err error) {
	if tx.lock != nil { // An instant of a writer that has lost the lock would only be in its successor's way.
		err = tx.lock.lease.Check(ctx)
	}
	if err == nil {
		err = tx.table.store.PutNew(ctx, tx.instant.Path(), tx.plan)
	}
	if err == nil && tx.Mode() == Concurrent && tx.lock != nil {
		// If the lock has been lost, its new holder has planned without knowing of this instant.
		err = tx.lock.lease.Check(ctx)
	}
	if errors.Is(err, fs.ErrExist) {
		tx.yieldTime(ctx, beat)
	}
	if err != nil {
		beat.stop()
		return err
	}
	tx.heartbeat = beat
	return nil
}

// yieldTime removes the heartbeat of a time that another writer turns out to have taken. With it, a live write of Spark's would look like a dead one of ours.
func (tx *Txn) yieldTime(ctx context.Context, beat *heartbeat) {
	tx.table.giveUpTime(ctx, tx.Instant(), beat, func(ctx context.Context) bool {
		return tx.Mode() == Concurrent && !beat.lapsed() || tx.Mode() == Exclusive && tx.lock.lease.Check(ctx) == nil
	})
}

// giveUpTime removes the heartbeat of a time at which we have no instant. It asks isOurs first, since
// after a freeze the heartbeat may be that of a successor. A later holder of the lock sweeps what this misses.
func (t *Table) giveUpTime(ctx context.Context, at string, beat *heartbeat, isOurs func(context.Context) bool) {
	beat.rest()
	ctx, cancel := tidyContext(ctx)
	defer cancel()
	if isOurs(ctx) {
		_ = t.store.Delete(ctx, heartbeatFile(at))
	}
}

// reserveTime starts the write's heartbeat under the next time that has none. So no two writes have one time, with or without the lock.
func (tx *Txn) reserveTime(ctx context.Context) (at string, beat *heartbeat, err error) {
	t := tx.table
	if tx.lock != nil {
		if at, beat := tx.lock.takeReservation(); beat != nil {
			return at, beat, nil
		}
	}
	for {
		if at, err = tx.base.Timeline.NextTimeAfter(at, t.Clock.Now()); err != nil {
			return "", nil, err
		}
		if tx.lock == nil && isForPlans(at) {
			continue
		}
		if beat, err = t.startHeartbeat(ctx, at, tx.Mode(), t.store.PutNew); !errors.Is(err, fs.ErrExist) {
			return at, beat, err
		}
	}
}

// timeForPlan returns the time for a new clean, rollback, compaction or scheduled clustering.
func (t *Table) timeForPlan(listed *timeline.Timeline) (at string, err error) {
	for {
		if at, err = listed.NextTimeAfter(at, t.Clock.Now()); err != nil || isForPlans(at) {
			return at, err
		}
	}
}

// isForPlans is true of the odd milliseconds. A plan has no heartbeat to reserve its time, so a write that begins without the lock keeps to the even ones.
func isForPlans(at string) bool { return at[len(at)-1]%2 == 1 }
