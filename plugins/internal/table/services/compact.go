package services

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/merge"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// maxOperations is the most file groups in one plan. A plan must not run long,
// since nothing after a pending compaction is cleaned.
const maxOperations = 200

// Compaction says when a file group's logs are merged into a new base file.
type Compaction struct {
	// ScheduleOnly leaves the plans for Spark to run.
	ScheduleOnly bool
	// A group is due at MaxLogs files or MaxLogSize bytes, or when its first log is MaxAge old.
	MaxLogs     int
	MaxLogSize  int64
	MaxAge      time.Duration
	Compression basefile.Compression

	// upTo, unless empty, leaves out the groups whose base file is newer than this instant time.
	upTo string
}

func (c Compaction) due(slice view.Slice, now time.Time) bool {
	return len(slice.Logs) > 0 && slice.Compaction == "" && slice.Clustering == "" && (c.upTo == "" || slice.Instant <= c.upTo) &&
		(len(slice.Logs) >= c.MaxLogs || slice.LogSize() >= c.MaxLogSize || now.Sub(slice.Logs[0].Modified) >= c.MaxAge)
}

// compact runs the pending plans, and then plans and runs what is due. It counts the file groups merged.
func (r *Runner) compact(ctx context.Context, t *timeline.Timeline) (int, error) {
	before, refusal, err := r.runPlans(ctx, t)
	r.Status.backlog.Add(-int64(before))
	if err != nil {
		return before, err
	}
	if before > 0 {
		if t, err = t.RelistUnlocked(ctx, t.Properties); err != nil {
			return before, err
		}
	}
	due, err := r.survey(ctx, t)
	if err != nil || len(due.partitions) == 0 {
		return before, cmp.Or(err, refusal, due.refusal)
	}
	if err := r.Table.WithLock(ctx, txn.Exclusive, func(ctx context.Context, l *txn.Lock) error { return r.schedule(ctx, l, &due) }); err != nil {
		return before, err
	}
	if t, err = t.RelistUnlocked(ctx, t.Properties); err != nil {
		return before, err
	}
	after, refusal, err := r.runPlans(ctx, t)
	r.Status.backlog.Add(-int64(after))
	return before + after, cmp.Or(err, refusal, due.refusal)
}

// backlog is the partitions that have file groups due for compaction.
type backlog struct {
	partitions []string
	// unreadable has the groups with a log that we cannot read, which no plan may include. refusal is the error of one of them.
	unreadable map[timeline.FileGroupID]bool
	refusal    error
}

// survey finds the backlog. The first time it lists the whole table, and later only
// the partitions that had logs or have been written since, unless the writer beside it has their slices.
func (r *Runner) survey(ctx context.Context, t *timeline.Timeline) (due backlog, err error) {
	due.unreadable = map[timeline.FileGroupID]bool{}
	remembered := func(string) ([]view.Slice, bool) { return nil, false }
	if state := r.Table.StateAt(t); state != nil {
		t, remembered = state.Timeline, state.Remembered
	}
	v, err := view.New(ctx, t, view.Options{})
	if err != nil || t.First() == "" {
		return due, err
	}
	logged := map[string]bool{}
	waiting := int64(0)
	visit := func(path string, current []view.Slice) error {
		if slices.ContainsFunc(current, func(slice view.Slice) bool { return len(slice.Logs) > 0 }) {
			logged[path] = true
		}
		found := false
		for _, slice := range current {
			if slice.Compaction != "" {
				waiting++
			}
			if !r.Compaction.due(slice, r.Table.Clock.Now()) {
				continue
			}
			waiting++
			switch err := r.checkLogs(ctx, v, slice); {
			case fault.IsPermanent(err):
				due.unreadable[slice.FileGroup()] = true
				due.refusal = err
			case err != nil:
				return err
			default:
				found = true
			}
		}
		if found {
			due.partitions = append(due.partitions, path)
		}
		return nil
	}
	latest := t.NewestWrite().Time
	for _, i := range t.Pending() {
		if i.Writes() && !i.Clusters() { // On a shared table, it may add logs after later commits.
			latest = min(latest, t.WriteBefore(i.Time))
		}
	}
	if _, active := t.Find(r.surveyedTo); !active { // It has been archived, or undone by a restore.
		err = v.Walk(ctx, func(path string, p view.Partition) error { return visit(path, p.Slices) })
	} else {
		err = eachWritten(ctx, t, r.surveyedTo, t.NewestWrite().Time, maps.Clone(r.logged), func(path string) error {
			if current, known := remembered(path); known {
				before := waiting
				if err := visit(path, current); !errors.Is(err, fs.ErrNotExist) { // Otherwise a log has gone since it was listed.
					return err
				}
				waiting = before
			}
			p, err := v.Partition(ctx, path)
			if err != nil {
				return err
			}
			return visit(path, p.Slices)
		})
	}
	if err == nil {
		r.logged, r.surveyedTo = logged, latest
		r.Status.backlog.Store(waiting)
	}
	return due, err
}

func (r *Runner) checkLogs(ctx context.Context, v *view.View, slice view.Slice) error {
	if r.Compaction.ScheduleOnly { // Spark will run the plan, and it can read every log.
		return nil
	}
	return merge.CheckLogs(ctx, v, slice, r.Budget)
}

// schedule puts a plan for the backlog on the timeline. It lists the partitions again,
// because commits may have added logs before the lock was taken.
func (r *Runner) schedule(ctx context.Context, l *txn.Lock, due *backlog) error {
	if l.HasForeignWrites() && r.Compaction.upTo == "" { // A later round plans it, which CompactNow does not have.
		return nil
	}
	v := l.State.View.With(view.Options{Inventory: l.State.View.Inventory, ListLosses: true})
	var operations []timeline.CompactionOperation
	for n := 0; n < len(due.partitions) && len(operations) < maxOperations; n++ {
		p, err := v.Partition(ctx, due.partitions[n])
		if err != nil {
			return err
		}
		for _, slice := range p.Slices {
			if !r.Compaction.due(slice, r.Table.Clock.Now()) || due.unreadable[slice.FileGroup()] {
				continue
			}
			if loss, lost := p.LossIn(slice.FileID); lost {
				due.refusal = v.Refusal(loss)
			} else if len(operations) < maxOperations {
				operations = append(operations, slice.Compacting())
			}
		}
	}
	if len(operations) == 0 {
		return nil
	}
	plan, err := timeline.CompactionPlan(operations)
	if err != nil {
		return err
	}
	return l.Schedule(ctx, timeline.Compaction, plan)
}
