// Package budget shares an output's memory limit among its batches, its key index and its buffers.
package budget

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Default is the limit of an output that sets none. Least is the lowest limit allowed, which still has room for a Parquet row
// group.
const (
	Default = 1 << 30
	Least   = 128e6
)

// tasks is how many of the largest tasks would take the whole limit.
const tasks = 10

// Budget is one memory limit. It is safe for concurrent use.
type Budget struct {
	// Stated is whether the user set memory_limit. If so, it also caps microbatches whose byte_size the user has set higher.
	Stated bool

	// Indexed is how many bytes the key indexes take now.
	Indexed atomic.Int64

	limit   int64
	buffers *semaphore.Weighted
}

// New returns a budget of that many bytes.
func New(limit int64) *Budget {
	return &Budget{limit: limit, buffers: semaphore.NewWeighted(limit / 5)}
}

// Limit returns the limit in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// Batch returns how many bytes one batch of messages may take. Up to three batches' worth is in memory at once: the batch being
// gathered, the batch being written, and the columns decoded from that one.
func (b *Budget) Batch() int64 { return b.limit / 8 }

// Fetches returns how many bytes the records may take that an input has fetched and not yet gathered.
func (b *Budget) Fetches() int64 { return b.limit / 16 }

// Index returns how many bytes the key indexes of all tables may take together. The garbage of reading row groups does not
// shrink with the limit, so under a low one the indexes give up a part of their share.
func (b *Budget) Index() int64 {
	const leastRest = 96 << 20
	if b.limit < Least { // No output has so low a limit, and no share of it would leave that much.
		return b.limit * 2 / 5
	}
	return min(b.limit*2/5, max(b.limit*3/10, b.limit-leastRest))
}

// Task returns the most memory that Lend gives one task.
func (b *Budget) Task() int64 { return b.limit / tasks }

// Work is what a task reads and writes, in bytes as they are stored.
type Work struct {
	// Streamed bytes are processed one row group at a time. Held bytes are decoded all at once.
	Streamed, Held int64
}

// Borrow is Lend for a task whose loan need not grow.
func (b *Budget) Borrow(ctx context.Context, w Work) (giveBack func(), err error) {
	loan, err := b.Lend(ctx, w)
	if err != nil {
		return nil, err
	}
	return loan.Return, nil
}
