// Package commit is the commit protocol: markers, the fence, conflicts with
// other writers, and the rollback of dead ones.
package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

// Job is one change to a table. After a passing error, run the same Job again:
// it is applied once, even if the error hid a success.
type Job struct {
	Table
	// Plan works out the change against the table as it stands under the lock.
	// It returns nil if there is nothing to commit.
	Plan func(ctx context.Context, t *timeline.Timeline) (WriteFunc, error)

	// RolledBack lists the dead writes that the job has rolled back.
	RolledBack []string
	// attempt is the instant that an earlier run may have decided, and id tells
	// that commit from another writer's with the same time.
	attempt, id string
}

// WriteFunc writes a commit's data files, through d only, and describes them.
type WriteFunc func(ctx context.Context, d *Draft) (*timeline.CommitMetadata, error)

// Run commits the job and returns its instant time, or "" if there was nothing to commit.
func (j *Job) Run(ctx context.Context) (instant string, err error) {
	err = j.Hold(ctx, func(ctx context.Context, h *Held) error {
		j.RolledBack = append(j.RolledBack, h.RolledBack...)
		instant, err = j.run(ctx, h)
		return err
	})
	return instant, err
}

// run is the commit protocol.
func (j *Job) run(ctx context.Context, h *Held) (string, error) {
	if done, err := j.committed(ctx, h.Timeline); done || err != nil {
		return j.attempt, err
	}
	write, err := j.Plan(ctx, h.Timeline)
	if err != nil || write == nil {
		return "", err
	}
	if !h.exists {
		if err := h.Properties.Create(ctx, j.Store); err != nil {
			return "", err
		}
	}

	draft, err := begin(ctx, h)
	if err != nil {
		return "", err
	}
	defer draft.stopHeartbeat()
	if err = draft.stage(ctx, write, j.id); err == nil {
		err = j.checkConflicts(ctx, h.Timeline, draft.Instant())
	}
	var done timeline.Instant
	if err == nil {
		done, err = h.Completing(draft.instant, time.Now())
	}
	if err != nil {
		draft.abandon(ctx)
		return "", err
	}

	// From here the commit may stand, whatever error follows.
	j.attempt = draft.Instant()
	if err := h.lease.Decide(ctx, done.Times()); err != nil {
		draft.abandonIfFenced(ctx, done)
		return "", err
	}
	if err := publish(ctx, j.Store, done); err != nil {
		return "", err
	}
	draft.finish(ctx)
	return draft.Instant(), nil
}

// extraJob is the key in a commit's metadata of the job that made it.
const extraJob = "hudi.connect.job"

// committed reports whether an earlier run's commit stands.
func (j *Job) committed(ctx context.Context, t *timeline.Timeline) (bool, error) {
	if j.id == "" {
		j.id = rand.Text()
	}
	i, _ := t.Find(j.attempt)
	if i.State != timeline.Completed || !i.Writes() {
		return false, nil
	}
	m, err := t.Metadata(ctx, i)
	return err == nil && m.Extra[extraJob] == j.id, err
}

// publish makes a decided commit visible. Anyone may call it, any number of times.
func publish(ctx context.Context, store storage.Storage, i timeline.Instant) error {
	completed := i.In(timeline.Completed).Path()
	err := store.Move(ctx, stagedCommit(i.Time), completed)
	if errors.Is(err, fs.ErrNotExist) {
		if _, _, err = store.Read(ctx, completed); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("commit %s: %w", i.Time, errUndone)
		}
	}
	return err
}

var errUndone = errors.New("another writer rolled it back")

// checkConflicts looks for the work of a writer that does not take our lock.
func (j *Job) checkConflicts(ctx context.Context, before *timeline.Timeline, own string) error {
	var p timeline.Properties
	var now *timeline.Timeline
	if err := together(
		func() (err error) { p, _, err = j.Check(ctx); return err },
		func() (err error) { now, err = timeline.Load(ctx, j.Store, before.Properties); return err },
	); err != nil {
		return err
	}
	if !maps.Equal(p, before.Properties) {
		return errors.New("another writer changed the table's properties during the commit")
	}
	if now.First() != before.First() && before.First() != "" { // so before may have gaps
		return errors.New("another writer archived instants during the commit")
	}
	for _, i := range now.Instants {
		if was, _ := before.Find(i.Time); i != was && i.Time != own && i.Action != timeline.Clean && i.Action != timeline.Rollback {
			return fmt.Errorf("another writer began %s %s during the commit", i.Action, i.Time)
		}
	}
	if !slices.Contains(now.Instants, now.Instant(own, p.WriteAction()).In(timeline.Inflight)) {
		return fmt.Errorf("commit %s: %w", own, errUndone)
	}
	return nil
}
