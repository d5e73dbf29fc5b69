package commit

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

func (r *recovery) resumeRollback(ctx context.Context, rollback timeline.Instant) error {
	target, err := r.RollbackTarget(ctx, rollback)
	if errors.Is(err, fs.ErrNotExist) || err == nil && target.Time == "" { // a stalled writer's, after archival
		return deleteInstant(ctx, r.Store, rollback)
	} else if err != nil {
		return err
	}
	if i, _ := r.Find(target.Time); i.State == timeline.Completed || !isUpsert(target) {
		return fault.Permanentf("the table has a pending rollback (%s) of %s %s; let Spark finish it", rollback.Time, target.Action, target.Time)
	}
	return r.rollBack(ctx, rollback.Time, target)
}

// rollBack takes Hudi's steps in Hudi's order. Each can be repeated.
func (r *recovery) rollBack(ctx context.Context, at string, dead timeline.Instant) error {
	start := time.Now()
	files, err := markedFiles(ctx, r.Store, dead.Time)
	if err == nil && len(files) == 0 && dead.State == timeline.Inflight {
		files, err = searchFiles(ctx, r.Store, dead.Time) // the markers may have been lost
	}
	if err != nil {
		return err
	}
	logs, err := r.foreignLogs(ctx, dead)
	if err != nil {
		return err
	}
	files = slices.Compact(slices.Sorted(slices.Values(append(files, logs...))))
	undo := timeline.Undo{Time: at, Target: dead, Files: map[string][]string{}}
	for _, file := range files {
		undo.Files[partitionOf(file)] = append(undo.Files[partitionOf(file)], r.Store.URI(file))
	}
	record := func(state timeline.State, content []byte, err error) error {
		if err != nil {
			return err
		}
		return r.Record(ctx, r.Instant(at, timeline.Rollback).In(state), content)
	}

	plan, err := undo.Plan()
	if err := record(timeline.Requested, plan, err); err != nil {
		return err
	}
	if err := record(timeline.Inflight, nil, nil); err != nil {
		return err
	}
	if err := r.deleteWritten(ctx, dead.Time, files...); err != nil {
		return err
	}
	if err := deleteInstant(ctx, r.Store, dead); err != nil {
		return err
	}
	result, err := undo.Result(time.Since(start))
	if err := record(timeline.Completed, result, err); err != nil {
		return err
	}
	r.RolledBack = append(r.RolledBack, dead.Time)
	return nil
}

// SweepLateFiles deletes what writers added, unmarked, after they were rolled back.
// Readers would take such a file for committed once archival had passed its instant.
func (h *Held) SweepLateFiles(ctx context.Context) error {
	for _, i := range h.Instants {
		if i.Action != timeline.Rollback || i.State != timeline.Completed {
			continue
		}
		times, partitions, err := h.Timeline.RolledBack(ctx, i)
		// Spark may have tried again under the same time. What archival has passed was swept before that.
		times = slices.DeleteFunc(times, func(time string) bool {
			_, reused := h.Find(time)
			passed, failure := h.Passed(ctx, time)
			err = errors.Join(err, failure)
			return reused || passed
		})
		for n := 0; n < len(partitions) && len(times) > 0 && err == nil; n++ {
			var entries []storage.Entry
			entries, err = h.Store.List(ctx, partitions[n])
			for _, e := range entries {
				if at := slices.IndexFunc(times, func(time string) bool { return writtenAt(e.Name, time) }); err == nil && at >= 0 {
					err = h.deleteWritten(ctx, times[at], path.Join(partitions[n], e.Name))
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteInstant takes a pending instant off the timeline.
func deleteInstant(ctx context.Context, store storage.Storage, i timeline.Instant) error {
	if err := store.Delete(ctx, i.In(timeline.Inflight).Path()); err != nil {
		return err
	}
	return store.Delete(ctx, i.In(timeline.Requested).Path())
}
