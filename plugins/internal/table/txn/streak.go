package txn

import (
	"context"
	"maps"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn/lock"
)

// A streak is a run of exclusive writes that follow each other at once, on slow storage, while nobody else takes the lock.
// A write in a streak has its heartbeat after two round trips instead of four:
//
//   - It takes the lock without reading it first. See lock.Parting.
//   - It lists only the end of the timeline, and joins that to the whole listing that confirmed the write before. An instant that
//     Spark has put further back since is like one that comes just after Begin: the whole listing that validates the write shows it.
//   - Beside that listing, it starts its heartbeat under the time that it expects to take. It keeps that time only if the
//     listing leads to the same one. Until then, and if it dies, this is only a heartbeat without an instant, as any write can leave.

// streak is what an exclusive write that has been committed hands on to the next.
type streak struct {
	parting lock.Parting
	// confirmed is the listing that confirmed the write.
	confirmed *timeline.Timeline
}

// reservationLife is how long a reserved time may be taken. A write of Spark's that completes under a later time makes ours conflict.
const reservationLife = time.Second

// reservation is a heartbeat that has been started for a write which has no instant yet.
type reservation struct {
	// at is the time, which was chosen at the given moment.
	at     string
	moment time.Time
	// ready is closed once beat has been set. That stays nil if the heartbeat could not be started.
	ready chan struct{}
	beat  *heartbeat
}

// continueStreak does nothing, and returns nil, unless it is called at the first survey of a write in a streak.
// It then begins to reserve a time, and returns the listing that has confirmed the write before.
func (l *Lock) continueStreak(ctx context.Context, p timeline.Properties) *timeline.Timeline {
	t, before := l.table, l.before
	l.before = nil
	if before == nil || !l.lease.Retaken() || !maps.Equal(before.confirmed.Properties, p) {
		return nil
	}
	moment := t.Clock.Now()
	at, err := before.confirmed.NextTime(moment)
	if err != nil {
		return nil
	}
	r := &reservation{at: at, moment: moment, ready: make(chan struct{})}
	l.reserved = r
	go func() {
		defer close(r.ready)
		r.beat, _ = t.startHeartbeat(ctx, at, Exclusive, t.store.PutNew) // After an error, the write reserves a time in the usual way.
	}()
	return before.confirmed
}

// takeReservation returns the reserved time and its heartbeat, if the timeline under the lock would have given that time. Otherwise the heartbeat is nil.
func (l *Lock) takeReservation() (string, *heartbeat) {
	r := l.reserved
	if r == nil {
		return "", nil
	}
	<-r.ready
	if at, _ := l.State.Timeline.NextTime(r.moment); at != r.at || l.table.Clock.Since(r.moment) > reservationLife {
		l.dropReservation()
		return "", nil
	}
	l.reserved = nil
	return r.at, r.beat
}

// dropReservation removes the heartbeat of a time that has not been taken.
func (l *Lock) dropReservation() {
	r := l.reserved
	if r == nil {
		return
	}
	l.reserved = nil
	if <-r.ready; r.beat == nil {
		return
	}
	defer r.beat.stop()
	l.table.giveUpTime(l.held, r.at, r.beat, func(ctx context.Context) bool { return l.lease.Check(ctx) == nil })
}
