package txn

import (
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/metatable"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// This file keeps the metadata table in step with each write, rollback and clean. See invariant 11.

// listTimelines lists the table's timeline, and loads its metadata table if it has a live one.
// It lists only the end if it is given a whole listing from a moment ago.
func (t *Table) listTimelines(ctx context.Context, p timeline.Properties, whole *timeline.Timeline) (listed *timeline.Timeline, metadata *metatable.Table, err error) {
	list := func() (_ *timeline.Timeline, err error) {
		if whole != nil {
			listed, err = whole.Refresh(ctx)
		} else if latest, _ := t.known(); latest != nil {
			listed, err = latest.Timeline.Relist(ctx, p)
		} else {
			listed, err = timeline.Load(ctx, t.store, p)
		}
		return listed, err
	}
	if !metatable.IsLive(p) {
		_, err = list()
		return listed, nil, err
	}
	metadata, err = metatable.Load(ctx, t.store, p, list)
	if err == nil {
		listed.ShareTimesWith(metadata.Timeline())
	} else if listed != nil && fault.IsPermanent(err) && t.gate.MetadataTable.Mode == metatable.Disable {
		return listed, nil, nil // Switching it off is the remedy for its damage.
	}
	return listed, metadata, err
}

// Metadata returns the table's metadata table as it was when the transaction last took the lock, or nil if it has no live one.
func (tx *Txn) Metadata() *metatable.Table { return tx.metadata }

// Describe tells the transaction what the metadata table must know of a file that it has written.
func (tx *Txn) Describe(name string, file metatable.File) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.described == nil {
		tx.described = map[string]metatable.File{}
	}
	file.AwaitStored = func() error { return tx.awaitStored(name) }
	tx.described[name] = file
}

// stageIndexes writes the edit's deltacommit in the metadata table, all but the last step that makes it count.
func (tx *Txn) stageIndexes(ctx context.Context, edit timeline.Edit) error {
	l, at := tx.lock, tx.Instant()
	if l.Metadata == nil {
		return nil
	}
	if !tx.resumed() && !maps.Equal(l.State.Timeline.Properties, tx.base.Timeline.Properties) {
		return errPropertiesChanged // The files have not been described for an index that is new.
	}
	if tx.resumed() {
		left, err := l.Metadata.LeftOfEarlierRun(ctx, at)
		if err == nil {
			err = l.deleteFenced(ctx, left)
		}
		if err != nil {
			return err
		}
	}
	tx.indexed = true
	d, err := l.Metadata.Begin(ctx, at)
	if err == nil {
		d.KeepWithin(l.table.Budget)
		err = d.RecordWrite(ctx, l.State, edit, tx.described)
	}
	if err == nil {
		err = d.Finish(ctx, func(completed []byte) error { return l.table.store.Put(ctx, stagedIndexes(at), completed) })
	}
	return l.unlessLost(ctx, err)
}

// publishIndexes completes the deltacommit of a decided write. If its staged file is gone, it has been published
// already, or else the write has been rolled back and cannot be published either.
func (l *Lock) publishIndexes(ctx context.Context, done timeline.Instant) error {
	if l.Metadata == nil {
		return nil
	}
	name, err := l.Metadata.CompletedFile(done)
	if err == nil {
		err = l.table.store.Move(ctx, stagedIndexes(done.Time), name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// followUpIndexes does what can be done only once a write has completed. The write stands whatever happens here:
// a column that is left out of the index's definition only costs queries time, and the next holder of the lock builds what is missing.
func (l *Lock) followUpIndexes(ctx context.Context, edit timeline.Edit) {
	if l.Metadata == nil {
		if l.table.LacksIndexes(l.State.Timeline.Properties) {
			_ = l.recover(ctx, nil)
		}
	} else if after, err := l.State.SchemaAfter(edit); err == nil {
		_ = l.Metadata.DefineNewColumns(ctx, l.State.Schema, after)
	}
}

// rollBackIndexes removes the deltacommit of a write whose own staged file is gone. The metadata table may be nil.
func rollBackIndexes(ctx context.Context, store storage.Storage, metadata *metatable.Table, instant string) error {
	if metadata == nil {
		return nil
	}
	if err := store.Delete(ctx, stagedIndexes(instant)); err != nil {
		return err
	}
	return metadata.RollBack(ctx, instant)
}

// recordClean takes the files of a pending clean out of the metadata table, unless someone has.
func (l *Lock) recordClean(ctx context.Context, at string, c timeline.Cleaning) error {
	clean, found := l.State.Timeline.Find(at)
	if l.Metadata == nil || !found || clean.State == timeline.Completed || !l.State.Timeline.Requested(at) {
		return nil
	}
	if own, _ := l.Metadata.Timeline().Find(at); own.State == timeline.Completed {
		return nil
	}
	clean, err := l.State.Timeline.Completing(clean, l.table.Clock.Now())
	if err != nil {
		return err
	}
	var completed metatable.Put
	if completed.Name, err = l.Metadata.CompletedFile(clean); err != nil {
		return err
	}
	d, err := l.Metadata.Begin(ctx, at)
	if err == nil {
		err = d.RecordClean(ctx, l.State.Schema, c)
	}
	if err == nil {
		err = d.Finish(ctx, func(content []byte) error { completed.Content = content; return nil })
	}
	if err != nil {
		return l.unlessLost(ctx, err)
	}
	return l.putFenced(ctx, completed.Name, completed.Content)
}
