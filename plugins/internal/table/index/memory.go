package index

import (
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
)

// A slice's cached rows are idle once this many batches of its table have not needed them, or after this long without
// use.
const (
	idleBatches = 3
	idleTime    = 15 * time.Minute
)

// Memory is the cache of rows that the indexes of several tables share, within one budget. When it is full, it evicts
// only idle rows. If it evicted the least recently used rows instead, a table that does not fit would be read again in
// full for every batch.
type Memory struct {
	*budget.Budget
	// Hash hashes a record key, alike in every process, since key lists are made of its results. Tests may replace it before first use, to force collisions.
	Hash func(key []byte) uint64

	mu   sync.Mutex
	held map[*group]*cacheEntry
	// refused is set if anything has failed to fit since the last eviction.
	refused bool
	// shortfall is the size of the largest set of hashes that has failed to fit since then.
	shortfall int64
	// forDeletes is the part of Indexed that is reserved for remembered deletes.
	forDeletes int64
}

// cacheEntry is the cached rows of one file slice.
type cacheEntry struct {
	rows *rows
	// size is all the memory that the rows take, and values is the part of it that their keys and precombine values
	// take.
	size, values int64
	owner        *Index
	// batch and time say when the rows were last used. batch is by the count of the owner.
	batch int
	time  time.Time
}

// NewMemory returns an empty cache that stays within the index share of a budget.
func NewMemory(b *budget.Budget) *Memory {
	return &Memory{Budget: b, Hash: xxhash.Sum64, held: map[*group]*cacheEntry{}}
}

// fits reports whether size more bytes fit in the budget, and records a refusal for nextBatch. Values may not use the
// last tenth, which is reserved for hashes because those save more reads for their size. The caller must hold mu.
func (m *Memory) fits(size int64, values bool) bool {
	limit := m.Index()
	if values {
		limit -= limit / 10
	}
	if m.Indexed.Load()+size <= limit {
		return true
	}
	m.refused = true
	if !values {
		m.shortfall = max(m.shortfall, size)
	}
	return false
}

// room is like fits, but takes the lock itself.
func (m *Memory) room(size int64, values bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fits(size, values)
}

// reserve counts size more bytes if they fit, and reports whether they do. The caller must subtract them from Indexed later.
func (m *Memory) reserve(size int64, values bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.fits(size, values) {
		return false
	}
	m.Indexed.Add(size)
	return true
}

// ReserveForDeletes takes room for what is cached of remembered deletes, and reports whether there was any.
// Those of all tables together get at most a quarter, so that they cannot crowd the stored keys out.
func (m *Memory) ReserveForDeletes(size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.forDeletes+size > m.Index()/4 || !m.fits(size, false) {
		return false
	}
	m.forDeletes += size
	m.Indexed.Add(size)
	return true
}

// ReleaseForDeletes gives back what ReserveForDeletes has taken.
func (m *Memory) ReleaseForDeletes(size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forDeletes -= size
	m.Indexed.Add(-size)
}

// rows returns a shallow copy of a file group's cached rows, or nil, and marks them as used. Only the index that owns
// the group may modify the data that the copy points to.
func (m *Memory) rows(g *group) *rows {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.held[g]
	if h == nil {
		return nil
	}
	h.batch = h.owner.batch
	h.time = time.Now()
	return new(*h.rows)
}

// keep replaces a file group's cached rows with r, which may be nil. If r does not fit, it caches only the hashes, and
// if those do not fit either, nothing.
func (m *Memory) keep(owner *Index, g *group, r *rows) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.drop(g)
	if r == nil {
		return
	}
	r = new(*r)
	if r.values != nil && !m.fits(r.size(), true) {
		r.values = nil
	}
	if m.fits(r.size(), false) {
		m.held[g] = &cacheEntry{rows: r, size: r.size(), values: r.values.size(), owner: owner, batch: owner.batch, time: time.Now()}
		m.Indexed.Add(r.size())
	}
}

// drop evicts a file group's rows. The caller must hold mu.
func (m *Memory) drop(g *group) {
	if h := m.held[g]; h != nil {
		m.Indexed.Add(-h.size)
		delete(m.held, g)
	}
}

// nextBatch counts a new batch for an index. If something has failed to fit, it evicts the idle rows, and then drops
// cached values until the refused hashes would fit.
func (m *Memory) nextBatch(x *Index) {
	m.mu.Lock()
	defer m.mu.Unlock()
	x.batch++
	if !m.refused {
		return
	}
	for g, h := range m.held {
		if h.owner.batch-h.batch > idleBatches || time.Since(h.time) > idleTime {
			m.drop(g)
		}
	}
	for _, h := range m.held {
		if h.rows.values != nil && m.Indexed.Load()+m.shortfall > m.Index() {
			h.rows.values = nil
			h.size -= h.values
			m.Indexed.Add(-h.values)
		}
	}
	m.refused = false
	m.shortfall = 0
}
