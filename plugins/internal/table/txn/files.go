package txn

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// AddPartition marks a folder as a partition, unless someone has.
func (tx *Txn) AddPartition(ctx context.Context, partition string) error {
	if err := tx.checkInflight(); err != nil {
		return err
	}
	content := timeline.PartitionMarkerContent(partition, tx.Instant())
	return storage.PutIfAbsent(ctx, tx.table.store, path.Join(partition, timeline.PartitionMarker), content)
}

// Mark writes the marker by which a rollback finds a data file. WriteFile does that itself, so this is only for a caller that has something to read first.
func (tx *Txn) Mark(ctx context.Context, name string, kind FileKind) error {
	marker := markerFile(tx.Instant(), name, kind, tx.base.Timeline.Properties)
	tx.mu.Lock()
	marked := tx.markers[marker]
	tx.mu.Unlock()
	if marked || tx.resumed() {
		return nil
	}
	if err := tx.AwaitInstant(); err != nil { // Markers without an instant would look left over.
		return err
	}
	if err := tx.table.store.PutNew(ctx, marker, nil); err != nil {
		return err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.markers == nil {
		tx.markers = map[string]bool{}
	}
	tx.markers[marker] = true
	return nil
}

// checkInflight waits until the write is inflight. Spark rolls back one that is only requested without looking for files.
func (tx *Txn) checkInflight() error { return tx.inflight.await() }

// milestone is a step of a write for which others wait.
type milestone struct {
	passed chan struct{}
	err    error
}

func newMilestone() *milestone { return &milestone{passed: make(chan struct{})} }

// pass ends the step with an error or nil, which it returns.
func (m *milestone) pass(err error) error {
	m.err = err
	close(m.passed)
	return err
}

// await returns the step's error. A nil milestone has been passed.
func (m *milestone) await() error {
	if m == nil {
		return nil
	}
	<-m.passed
	return m.err
}

// WriteFile writes one of the transaction's data files, after its marker.
func (tx *Txn) WriteFile(ctx context.Context, name string, kind FileKind, content func(io.Writer) error) error {
	if tx.resumed() {
		return tx.writeWhole(ctx, name, markerFile(tx.Instant(), name, kind, tx.base.Timeline.Properties), content)
	}
	if err := tx.Mark(ctx, name, kind); err != nil {
		return err
	}
	if err := tx.checkInflight(); err != nil {
		return err
	}
	if err := tx.checkNotOverdue(ctx); err != nil {
		return err
	}
	stored := newMilestone()
	tx.mu.Lock()
	if tx.stored == nil {
		tx.stored = map[string]*milestone{}
	}
	tx.files, tx.stored[name] = append(tx.files, name), stored
	tx.mu.Unlock()
	return stored.pass(storage.Stream(ctx, tx.table.store, name, content))
}

// awaitStored returns once a file that WriteFile has begun is whole. StageEarly may be ahead of it.
func (tx *Txn) awaitStored(name string) error {
	tx.mu.Lock()
	stored := tx.stored[name]
	tx.mu.Unlock()
	return stored.await()
}

// checkNotOverdue fails if the writer has been away for so long that others may have rolled the write back.
func (tx *Txn) checkNotOverdue(ctx context.Context) error {
	if tx.Mode() == Exclusive {
		return tx.lock.lease.Check(ctx)
	}
	if tx.heartbeat.lapsed() {
		return fmt.Errorf("commit %s: its heartbeat lapsed", tx.Instant())
	}
	return nil
}
