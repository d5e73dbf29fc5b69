package kafka

import (
	"hash/maphash"
	"slices"
)

// patientPolls is how many polls a refused batch keeps its place without coming again. Its partition may have been revoked.
const patientPolls = 256

var batchSeed = maphash.MakeSeed()

// fetchQueue gives room to refused batches in the order in which they were first refused. Without it, the partitions that come
// last in a response, or from the slowest broker, could be refused for as long as the others have a backlog.
// The client does not say whose batch it decompresses, so a batch is known by its bytes. The queue is not safe for concurrent use.
type fetchQueue struct {
	waiting []refusedBatch
	polls   int
	// overdrawn is set if a batch has been admitted without room since the last poll.
	overdrawn bool
}

type refusedBatch struct {
	hash uint64
	// polls is the queue's count when the batch last came.
	polls int
}

// admits reports whether a batch may be decompressed while so many bytes of the limit are held. Half of the limit is kept for
// the first in the queue. Larger batches can take that too, so once between two polls the first needs no room.
func (q *fetchQueue) admits(batch []byte, held, limit int64) bool {
	if len(q.waiting) == 0 && held < limit {
		return true
	}
	hash := maphash.Bytes(batchSeed, batch)
	place := slices.IndexFunc(q.waiting, func(b refusedBatch) bool { return b.hash == hash })
	hasRoom := held < limit/2 || place == 0 && held < limit
	switch {
	case place < 0:
		if !hasRoom {
			q.waiting = append(q.waiting, refusedBatch{hash: hash, polls: q.polls})
		}
		return hasRoom
	case hasRoom || place == 0 && !q.overdrawn:
		q.waiting, q.overdrawn = slices.Delete(q.waiting, place, place+1), q.overdrawn || !hasRoom
		return true
	default:
		q.waiting[place].polls = q.polls
		return false
	}
}

// polled must be called after each poll.
func (q *fetchQueue) polled() {
	q.polls, q.overdrawn = q.polls+1, false
	q.waiting = slices.DeleteFunc(q.waiting, func(b refusedBatch) bool { return q.polls-b.polls > patientPolls })
}
