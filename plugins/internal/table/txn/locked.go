package txn

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// Lock is a table under its lock, with no dead writer's work left pending.
type Lock struct {
	State *view.State
	// Metadata is the table's metadata table, or nil if it has no live one.
	Metadata *metatable.Table

	table *Table
	lease *lock.Lease
	// hudiLock is nil unless the table has a provider, and its lock is held.
	hudiLock lock.Held
	// aside, unless nil, ends what putAsideHudiLock began. It returns Hudi's lock if that has not been released yet.
	aside func() lock.Held
	// held is a context that ends if the lock is lost.
	held context.Context
	purpose
	// open is whether concurrent writes may begin while the lock is held. The holder may then only begin or commit one itself.
	open bool
	// exists is false for a table that its first commit is yet to create.
	exists bool
	// concurrent has the times of the concurrent writes that are under way, oldest first.
	concurrent []string
	// foreign has the pending instants at which another engine is at work on a shared table, leaving out table services.
	foreign []timeline.Instant
	// exclusiveWanted is whether someone is waiting for those to end.
	exclusiveWanted bool
	// rolledBack has the times of the dead writes that were rolled back when the lock was taken.
	rolledBack []string
	// published is the time of the write that this holder has completed, if any.
	published string
	// markers has all the markers of that write, or is nil if those are not known.
	markers []string
	// settled is set once the holder has changed anything that earlier writers left.
	settled bool
	// before, unless nil, is what the write before has handed on, until the first survey has used it. reserved, unless nil, comes of that.
	before   *streak
	reserved *reservation
	// confirmed is the listing that has confirmed the published write.
	confirmed *timeline.Timeline
}

// WithLock calls work under the table lock, with a context that ends if the lock is lost.
// In Exclusive mode it first waits until no concurrent write is under way.
func (t *Table) WithLock(ctx context.Context, mode Mode, work func(context.Context, *Lock) error) (err error) {
	var l *Lock
	if mode == Exclusive {
		l, err = t.lockAlone(ctx, purpose{}, nil)
	} else {
		l, err = t.lock(ctx, purpose{})
	}
	if err != nil {
		return err
	}
	return l.release(work(l.held, l))
}

// purpose says what the lock is taken for. It is zero for anything but a write.
type purpose struct {
	// since is the timeline after which the write needs to read every other.
	since *timeline.Timeline
	// committing is the write's time, or empty if it is yet to begin.
	committing string
	// readAhead, unless nil, is a result of Table.readAhead.
	readAhead func() *timeline.Timeline
	// headStart is that of an exclusive write's Request.
	headStart HeadStart
	// exclusive is set if the write has asked to be that.
	exclusive bool
}

// lock takes the table lock, and settles what dead writers left.
func (t *Table) lock(ctx context.Context, p purpose) (_ *Lock, err error) {
	l := &Lock{table: t, purpose: p}
	l.open = p.since != nil && t.takesShortCuts(p.since.Properties)
	request := lock.Request{Term: t.Lease, Clock: t.Clock, Committing: p.committing, Open: l.open}
	if p.committing == "" { // Taking the lock writes a file, and a table that we refuse must be left untouched.
		request.Allowed = func(ctx context.Context) error { _, _, err := t.gate.Properties(ctx); return err }
	}
	if before := t.streak.Swap(nil); before != nil && p.exclusive {
		l.before, request.After = before, before.parting
	}
	var seen *recovery
	if !t.needsHudiLock() { // Otherwise the table may be judged only under Hudi's lock.
		request.Alongside = func(ctx context.Context) (err error) { seen, err = l.listTraces(ctx); return err }
	}
	if l.lease, l.held, err = lock.Acquire(ctx, t.store, request); err != nil {
		return nil, err
	}
	if err = l.takeHudiLock(l.held); err == nil {
		err = l.recoverWithHeadStart(l.held, seen)
	}
	if err != nil {
		return nil, l.release(l.unlessLost(l.held, err))
	}
	return l, nil
}

// recoverWithHeadStart is recover, and makes the reads of the write's HeadStart beside it.
func (l *Lock) recoverWithHeadStart(ctx context.Context, traces *recovery) error {
	if l.headStart == nil {
		return l.recover(ctx, traces)
	}
	var keep func(*timeline.Timeline)
	var reading sync.WaitGroup
	reading.Go(func() { keep = l.headStart(ctx) })
	err := l.recover(ctx, traces)
	reading.Wait()
	if err == nil && !l.settled && len(l.concurrent) == 0 {
		keep(l.State.Timeline)
	}
	return err
}

// close keeps concurrent writes from beginning while the lock is held. What the holder has seen of the table is then out of date.
func (l *Lock) close(ctx context.Context) error {
	l.open = false
	return l.lease.Close(ctx)
}

// release gives up the lock. It returns err, or in place of a bare cancellation the reason for that.
func (l *Lock) release(err error) error {
	if errors.Is(err, context.Canceled) && l.held.Err() != nil {
		err = context.Cause(l.held)
	}
	var tidying sync.WaitGroup
	if l.published != "" {
		tidying.Go(func() {
			ctx, cancel := tidyContext(l.held)
			defer cancel()
			if l.open { // While the heartbeat is there, the next holder leaves the markers to us.
				_ = deleteMarkers(ctx, l.table.store, l.published, l.markers)
				_ = l.table.store.Delete(ctx, stagedFile(l.published), heartbeatFile(l.published))
			} else {
				_ = deleteTemporary(ctx, l.table.store, l.published, l.markers) // A later holder sweeps what this misses.
			}
		})
	}
	l.dropReservation()
	l.releaseHudiLock()
	if err == nil && l.published != "" && l.exclusive && !l.table.needsHudiLock() {
		l.table.streak.Store(&streak{parting: l.lease.Part(l.held), confirmed: l.confirmed})
	} else {
		l.lease.Release(l.held)
	}
	tidying.Wait()
	return err
}

// unlessLost returns the error, unless it is permanent and the lock has been lost. What looked like damage may then be the new holder's work.
func (l *Lock) unlessLost(ctx context.Context, err error) error {
	if fault.IsPermanent(err) {
		return cmp.Or(l.confirm(ctx), err)
	}
	return err
}

// putFenced writes a file only if the lock is still ours. From a writer that has lost the lock, a plan could have the time of
// its successor's commit or leave out its logs, and the file of an archived instant would hide the files of later archived ones.
// The file is first written under another name, which the next holder of the lock deletes before it does anything else.
func (l *Lock) putFenced(ctx context.Context, name string, content []byte) error {
	first := tempFolder + "/" + rand.Text() + fencedSuffix
	if err := l.table.store.Put(ctx, first, content); err != nil {
		return err
	}
	if err := l.confirm(ctx); err != nil {
		return err
	}
	return l.table.store.Move(ctx, first, name)
}

// deleteFenced deletes files that have just been listed, provided that the lock was still ours then. No later holder may use their names again.
func (l *Lock) deleteFenced(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := l.confirm(ctx); err != nil {
		return err
	}
	return l.table.store.Delete(ctx, names...)
}

// HasForeignWrites reports whether another engine is at work on a shared table.
func (l *Lock) HasForeignWrites() bool { return len(l.foreign) > 0 }

// admitsConcurrent reports whether a concurrent write may begin. None may while someone waits for
// the table, or before its first commit, since readers take any file that is older than that for committed.
func (l *Lock) admitsConcurrent() bool {
	return !l.exclusiveWanted && l.State.Timeline.First() != ""
}

// Archive moves completed instants, oldest first, off the active timeline.
func (l *Lock) Archive(ctx context.Context, instants []timeline.Instant) error {
	if err := l.deleteLateFiles(ctx); err != nil {
		return err
	}
	if err := l.deleteObsoleteHistories(ctx); err != nil {
		return err
	}
	if err := l.confirm(ctx); err != nil {
		return err
	}
	return l.State.Timeline.Archive(ctx, instants)
}
