// Package write turns a batch of rows into the files of one commit, in two steps.
// Plan looks up the batch's keys and decides what goes in which file, and writes nothing. Execute writes those files.
package write

import (
	"cmp"
	"context"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/clock"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/deletes"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/basefile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/index"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/merge"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

// Options are the settings of a Writer.
type Options struct {
	// FileSize is the size at which a base file takes no more new rows.
	FileSize    int64
	Compression basefile.Compression
	// MergesFiles lets commits move rows from one small file group to another.
	MergesFiles bool
	// MergesEagerly is for tests, whose tables are too small to need a merge. With it, new rows always take a vacated or a new file group.
	MergesEagerly bool
	// A slice that has MaxLogs logs, or MaxLogSize bytes of them, is rewritten instead of being given another.
	MaxLogs    int
	MaxLogSize int64
	// DeleteRetention is how long a delete is remembered. Zero stands for the default. If it is negative, deletes are neither remembered nor looked up.
	DeleteRetention time.Duration
	Memory          *index.Memory
	Clock           clock.Clock
}

// Writer plans and writes the commits of one table, one at a time.
type Writer struct {
	Options
	index   *index.Index
	deletes *deletes.Index
	peers   *peerCommits
	// lastCommit is the time of this writer's last commit.
	lastCommit string
	// logDeletes has the keys that a log file deletes, by its path, for the logs that the last concurrent plan looked at.
	logDeletes map[string]map[string]bool
	// locateCost estimates the bytes that lookups have read of the record index.
	locateCost int64
}

// NewWriter returns a writer that knows nothing of its table yet.
func NewWriter(options Options) *Writer {
	options.DeleteRetention = cmp.Or(options.DeleteRetention, deletes.DefaultRetention)
	return &Writer{Options: options, index: index.New(options.Memory), deletes: deletes.NewIndex(options.Memory, options.Clock), peers: newPeerCommits()}
}

// Close frees the writer's share of memory.
func (w *Writer) Close() {
	w.index.Close()
	w.deletes.Close()
}

// Committed tells the writer that a plan has been committed as an edit, so that its key index need not read the new files.
func (w *Writer) Committed(plan Plan, instant string, edit timeline.Edit) {
	w.lastCommit = instant
	if plan.Lookup.Keys == nil || plan.WithoutLookup { // The index notices by the file names that these groups have changed.
		return
	}
	for _, vacated := range []bool{false, true} { // A vacated group's cached rows are needed until they have moved.
		_ = storage.Each(context.Background(), plan.Files, func(_ context.Context, n int, f FilePlan) error {
			if f.Vacated == vacated {
				w.index.Follow(f.change(plan.Lookup, f.Slice.After(instant, edit.Written[n], w.Clock.Now())))
			}
			return nil
		})
	}
}

// change tells the index what the plan does to a file group, whose slice is next afterwards.
func (f FilePlan) change(lookup Lookup, next view.Slice) index.Change {
	change := index.Change{
		Probe: index.Probe{Keys: lookup.Keys, OrderBy: lookup.OrderBy}, Order: lookup.Order,
		Old: f.Slice, Next: next, Edits: f.Edits, Inserts: f.Inserts,
	}
	if f.Vacated {
		change.Old, change.Edits = view.Slice{Partition: f.Slice.Partition, FileID: f.Slice.FileID}, nil
	}
	if f.Takes != nil {
		change.Moved = &index.Change{Old: f.Takes.Slice, Edits: f.Takes.Edits}
	}
	return change
}

// open returns a slice's rows, and checks that the batch's keys are where the index found them.
func (w *Writer) open(ctx context.Context, files *view.View, slice view.Slice, loan *budget.Loan, keys *index.Keys, matches []index.Match) (*basefile.File, error) {
	file, err := merge.Open(ctx, files, slice, loan)
	if err != nil || len(slice.Logs) == 0 {
		return file, err
	}
	if err := w.index.Confirm(slice, file, keys, matches); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
