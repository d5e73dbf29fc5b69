package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// errRolledBack means that a write is no longer on the timeline, or is about to be taken off it.
var errRolledBack = errors.New("another writer rolled it back")

func rolledBack(instant string) error { return fmt.Errorf("commit %s: %w", instant, errRolledBack) }

// Lock makes a concurrent write wait until those before it have ended, and then takes the table lock for it. Commit does this
// itself, so it is only for a caller whose edit depends on the newest State. The context that it returns ends if the lock is lost.
func (tx *Txn) Lock(ctx context.Context) (context.Context, error) {
	if tx.lock != nil {
		return tx.lock.held, tx.rejoin()
	}
	if err := tx.table.awaitTurn(ctx, tx.earlier); err != nil {
		return ctx, err
	}
	var p purpose
	if !tx.resumed() {
		p = purpose{since: tx.since, committing: tx.Instant()}
	}
	if len(tx.earlier) > 0 && tx.table.takesShortCuts(tx.base.Timeline.Properties) {
		p.readAhead = tx.table.readAhead(ctx, tx.since)
		defer p.readAhead()
	}
	l, err := tx.table.lockWhenNext(ctx, p, tx.job, func(l *Lock) ([]string, error) {
		return l.concurrent[:max(slices.Index(l.concurrent, tx.Instant()), 0)], nil
	})
	if err != nil {
		return ctx, err
	}
	tx.lock, tx.metadata = l, l.Metadata
	return l.held, nil
}

// StageEarly stages the edit that an exclusive write will commit, while its last data files are still being stored. That is safe because
// a staged file counts for nothing until it is decided, and only Commit decides. Commit must be given the same edit.
func (tx *Txn) StageEarly(ctx context.Context, edit timeline.Edit) error {
	if tx.Mode() != Exclusive || tx.table.needsHudiLock() { // What is staged there depends on a look at the table that is yet to come.
		return nil
	}
	if ids, err := tx.base.Timeline.ColumnIDs(ctx); ids != nil || err != nil { // Commit adds those to the edit.
		return err
	}
	if _, decided := tx.instant.CompletedAs(tx.lock.lease.Decided()); decided { // An undone write has had the same time.
		return nil
	}
	edit.Action = tx.instant.Action
	_, err := tx.stageOnce(ctx, edit)
	return err
}

// stagedEdit is an edit whose completed file, and whose deltacommit in the metadata table, have been staged.
type stagedEdit struct {
	edit     timeline.Edit
	metadata *timeline.CommitMetadata
}

// stageOnce stages the write and its deltacommit, unless StageEarly has.
func (tx *Txn) stageOnce(ctx context.Context, edit timeline.Edit) (metadata *timeline.CommitMetadata, err error) {
	if tx.staged != nil {
		if !reflect.DeepEqual(edit, tx.staged.edit) {
			return nil, fault.Permanentf("commit %s has changed since it was staged, which is a defect of hudi-connect", tx.Instant())
		}
		return tx.staged.metadata, nil
	}
	err = storage.Together(
		func() (err error) { metadata, err = tx.stage(ctx, edit, tx.lock.State.Timeline); return err },
		func() error { return tx.stageIndexes(ctx, edit) },
	)
	if err == nil {
		tx.staged = &stagedEdit{edit, metadata}
	}
	return metadata, err
}

// stage writes the completed file beside the write's markers, where no reader looks.
func (tx *Txn) stage(ctx context.Context, edit timeline.Edit, now *timeline.Timeline) (*timeline.CommitMetadata, error) {
	t, m := tx.lock.State.Timeline, edit.Metadata()
	if job := tx.job; job != nil {
		m.Extra[timeline.ExtraJob] = job.id
		m.Extra[timeline.ExtraPrevious] = cmp.Or(now.WriteBefore(tx.Instant()), "0")
	}
	var passed []string
	for _, i := range tx.lock.foreign {
		passed = append(passed, i.Time)
	}
	if len(passed) > 0 {
		m.Extra[timeline.ExtraPassed] = strings.Join(passed, ",")
	}
	t.RecordZone(m)
	content, err := t.EncodeMetadata(m)
	if err != nil {
		return nil, err
	}
	return m, tx.table.store.Put(ctx, stagedFile(tx.Instant()), content)
}

// decide records in the lock file that the write is to be published, and under which completion time.
// On a shared table it only confirms the locks; see invariant 13.
func (tx *Txn) decide(ctx context.Context, now *timeline.Timeline) (timeline.Instant, error) {
	done, err := now.Completing(tx.instant, tx.table.Clock.Now())
	if err != nil {
		return done, err
	}
	if tx.table.Shared {
		if err := tx.lock.confirm(ctx); err != nil {
			return done, err
		}
	}
	tx.mayStand = true
	if job := tx.job; job != nil {
		job.decided = tx.Instant()
	}
	if tx.table.Shared {
		return done, nil
	}
	decide := tx.lock.lease.Decide
	if tx.lock.open { // All that is left to do, the next holder can do as well.
		decide = tx.lock.lease.DecideAndLetGo
	}
	err = decide(ctx, done.Times())
	if err != nil && !tx.resumed() && tx.lock.lease.Decided() != done.Times() {
		tx.mayStand = !tx.revoke(ctx, done)
	}
	return done, err
}

// revoke makes sure, after a failed decision, that nobody has published the write and that nobody can.
// It reports whether it has. If not, the next holder of the lock settles the write.
func (tx *Txn) revoke(ctx context.Context, done timeline.Instant) bool {
	ctx, cancel := tidyContext(ctx)
	defer cancel()
	store := tx.table.store
	// Without the staged file there is no telling, since the write may have been published and archived.
	if _, _, err := store.Read(ctx, stagedFile(done.Time)); err != nil {
		return false
	}
	if err := store.Delete(ctx, stagedFile(done.Time)); err != nil {
		return false
	}
	_, _, err := store.Read(ctx, done.Path())
	return errors.Is(err, fs.ErrNotExist)
}

// publish makes a decided write visible. Anyone may call it, any number of times. It is a move
// and not a write, so that a writer that wakes late cannot bring back an instant that has been archived.
// Unless it fails, it has called then while the write was visible.
func (l *Lock) publish(ctx context.Context, done timeline.Instant, then func()) error {
	if err := l.publishIndexes(ctx, done); err != nil {
		return err
	}
	store := l.table.store
	err := storage.MoveThen(ctx, store, stagedFile(done.Time), done.Path(), then)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, _, err = store.Read(ctx, done.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return rolledBack(done.Time)
	} else if err == nil {
		then()
	}
	return err
}

// publishAndConfirm publishes the transaction's own write, and lists the timeline as soon as the write is on it.
func (tx *Txn) publishAndConfirm(ctx context.Context, done timeline.Instant, m *timeline.CommitMetadata) error {
	l := tx.lock
	list := l.State.Timeline.Reload
	if l.open {
		list = l.State.Timeline.Refresh
	}
	var now *timeline.Timeline
	var listErr error
	err := l.publish(ctx, done, func() {
		tx.heartbeat.rest()
		now, listErr = list(ctx)
	})
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	if !tx.resumed() { // An earlier run of a plan may have left markers too.
		l.markers = slices.Sorted(maps.Keys(tx.markers))
	}
	return l.confirmPublished(ctx, now, done, m)
}

// confirmPublished takes back a write that has just been published if a listing since shows that Spark has begun to roll it back.
// Spark writes its plan before it deletes a file, so a write that passes had all its files at that moment.
func (l *Lock) confirmPublished(ctx context.Context, now *timeline.Timeline, done timeline.Instant, m *timeline.CommitMetadata) error {
	before := l.State.Timeline
	undone, err := anyRollsBack(ctx, now, now.Since(before), done.Time)
	if err != nil {
		return err
	}
	if undone {
		return l.withdraw(ctx, done)
	}
	l.published, l.confirmed = done.Time, now
	// If this fails, the next holder reads the commit from the timeline, as it would a peer's.
	if next, err := l.State.Apply(ctx, done, m, l.table.Clock.Now()); err == nil {
		l.table.remember(next)
	}
	return nil
}

func (l *Lock) withdraw(ctx context.Context, done timeline.Instant) error {
	// If the lock has been lost, its new holder may have built on the write.
	if err := l.confirm(ctx); err != nil {
		return err
	}
	if err := l.table.store.Delete(ctx, done.Path()); err != nil {
		return err
	}
	if err := rollBackIndexes(ctx, l.table.store, l.Metadata, done.Time); err != nil {
		return err
	}
	return rolledBack(done.Time)
}

// abort removes a write that was never decided. A writer that has lost the lock must still do this, because its successor
// cannot have seen files that came late. If a step fails, what is left is a dead write, which the next holder rolls back.
func (tx *Txn) abort(ctx context.Context) {
	ctx, cancel := tidyContext(ctx)
	defer cancel()
	store, at := tx.table.store, tx.Instant()
	if tx.mayBeIndexed(ctx) {
		_ = store.Delete(ctx, stagedFile(at))
		return
	}
	if store.Delete(ctx, append(tx.files, stagedFile(at))...) != nil {
		return
	}
	if tx.indexed && rollBackIndexes(ctx, store, tx.metadata, at) != nil {
		return
	}
	if store.DeleteAll(ctx, markerFolder(at)) != nil || tx.base.Timeline.DeletePending(ctx, tx.instant) != nil {
		return
	}
	// The heartbeat goes last, since an instant without one looks like a live write of Spark's.
	// A writer that has lost the lock leaves it, because its successor may have taken the same time by now.
	if tx.Mode() == Concurrent || tx.lock.lease.Check(ctx) == nil {
		_ = store.Delete(ctx, heartbeatFile(at))
	}
}
