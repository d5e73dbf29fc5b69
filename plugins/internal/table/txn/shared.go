package txn

import (
	"context"
	"fmt"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

// On a shared table, another engine commits under one of Hudi's locks. Whoever holds the table lock takes that one too,
// and need not hold it while it writes data files. This file has the handling of Hudi's lock; see invariants 12 and 13.

// hudiLockTimeout is how long one try waits for Hudi's lock. It turns a lock that nobody releases into an error that the user sees.
const hudiLockTimeout = 30 * time.Second

// needsHudiLock reports whether another engine may be at work under a lock that we must hold too.
func (t *Table) needsHudiLock() bool { return t.Shared || t.Provider != nil }

// takeHudiLock does nothing if the table has no provider.
func (l *Lock) takeHudiLock(ctx context.Context) error {
	if l.table.Provider == nil {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, hudiLockTimeout)
	defer cancel()
	held, err := l.table.Provider.Acquire(limited)
	if err == nil {
		l.hudiLock = held
	} else if limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the lock that the table at %s shares with other engines was not free within %s", l.table.store.URI(""), hudiLockTimeout)
	}
	return err
}

func (l *Lock) releaseHudiLock() {
	l.takeBackHudiLock()
	if l.hudiLock != nil {
		l.giveUp(l.hudiLock)
		l.hudiLock = nil
	}
}

func (l *Lock) giveUp(hudiLock lock.Held) {
	ctx, cancel := tidyContext(l.held)
	defer cancel()
	hudiLock.Release(ctx)
}

// These bound the time for which a write keeps Hudi's lock without needing it.
const shortestKeep, longestKeep = time.Second, 10 * time.Second

// putAsideHudiLock is for an exclusive write that is about to plan and to write its files, for which it does not need Hudi's lock.
//
// Hudi 0.x plans a clustering under that lock, and fails it if an earlier write is still pending a moment later. So where such a
// Spark may be at work, the lock is kept for as long again as nobody has committed. A long write of a backlog thus soon lets it go.
func (l *Lock) putAsideHudiLock() {
	hudiLock := l.hudiLock
	if hudiLock == nil || !l.State.Timeline.Properties.PendingWriteFailsClustering() {
		l.releaseHudiLock()
		return
	}
	released := make(chan struct{})
	idle := l.table.Clock.Since(l.State.Timeline.Modified(l.State.Timeline.NewestWrite()))
	timer := time.AfterFunc(min(max(idle, shortestKeep), longestKeep), func() {
		defer close(released)
		l.giveUp(hudiLock)
	})
	l.hudiLock, l.aside = nil, func() lock.Held {
		if timer.Stop() {
			return hudiLock
		}
		<-released
		return nil
	}
}

// takeBackHudiLock ends what putAsideHudiLock began, if anything.
func (l *Lock) takeBackHudiLock() {
	if l.aside != nil {
		l.hudiLock, l.aside = l.aside(), nil
	}
}

// confirm proves that nobody else has held the table lock since it was taken, nor Hudi's lock if that is held.
func (l *Lock) confirm(ctx context.Context) error {
	if err := l.lease.Confirm(ctx); err != nil {
		return err
	}
	if l.hudiLock == nil {
		return nil
	}
	return l.hudiLock.Confirm(ctx)
}

// rejoin takes Hudi's lock again for an exclusive write, and looks at what the other engine has done meanwhile.
func (tx *Txn) rejoin() error {
	l := tx.lock
	if tx.table.Provider == nil || l.hudiLock != nil {
		return nil
	}
	if l.takeBackHudiLock(); l.hudiLock == nil {
		if err := l.takeHudiLock(l.held); err != nil {
			return err
		}
	}
	_, err := l.survey(l.held, nil)
	tx.metadata = l.Metadata
	return err
}
