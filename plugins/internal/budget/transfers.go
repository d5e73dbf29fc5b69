package budget

import "sync/atomic"

// Transfers counts the bytes that files on a remote store hold: what they have read ahead, and the parts that they are uploading.
// Nobody waits for it. A file takes the least that it can work with, and more only while there is room, so a full share costs only speed.
// It is safe for concurrent use. A nil Transfers always has room.
type Transfers struct {
	limit int64
	held  atomic.Int64
}

// NewTransfers returns the share of a memory limit that is for transfers.
func NewTransfers(memoryLimit int64) *Transfers { return &Transfers{limit: memoryLimit / 10} }

// Take counts bytes that a file cannot do without.
func (t *Transfers) Take(bytes int64) {
	if t != nil {
		t.held.Add(bytes)
	}
}

// TryTake counts bytes if there is room for them, and reports whether there was.
func (t *Transfers) TryTake(bytes int64) bool {
	if t != nil && t.held.Add(bytes) > t.limit {
		t.held.Add(-bytes)
		return false
	}
	return true
}

// Release undoes a Take or a successful TryTake.
func (t *Transfers) Release(bytes int64) { t.Take(-bytes) }

// Held returns the bytes that are counted now.
func (t *Transfers) Held() int64 { return t.held.Load() }
