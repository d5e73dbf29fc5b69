package metatable

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/hfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/format/logfile"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/view"
)

const (
	// maxHeld is about the most bytes of changes that a deltacommit gathers before it writes them as logs, and goes on.
	maxHeld = 32 << 20
	// changeOverhead is the memory that a change takes beside its key and value.
	changeOverhead = 48
	// logBlockSize is less than the size of a base file's blocks, because a merge holds a block of every log at once.
	logBlockSize = 64 << 10

	// These are the operation types of a deltacommit that updates indexes, and of one that builds them.
	operationUpdate = "UPSERT_PREPPED"
	operationBuild  = "BULK_INSERT"
)

// Deltacommit is one write to the metadata table. Its logs count for nothing until the caller has put its completed
// file on the metadata table's timeline. It is not safe for concurrent use.
type Deltacommit struct {
	table     *Table
	instant   timeline.Instant
	operation string
	codec     *codec
	// mayBeRepeated is set if the instant can be written again after a failure, as that of a compaction can.
	mayBeRepeated bool

	groups map[timeline.FileGroupID]*groupChanges
	// held is the bytes of the changes in groups, which are written as logs when they reach room.
	held, room int
	// written has the logs so far.
	written []timeline.WriteStat
}

// groupChanges is what a deltacommit does to one file group.
type groupChanges struct {
	slice view.Slice
	// changes are those that are not in a log yet, in the order in which they were made.
	changes []change
	// logs counts those that the deltacommit has written.
	logs int
}

// change gives a key an encoded record, or deletes it if that is nil.
type change struct {
	key   string
	value []byte
}

// Begin starts the deltacommit for the data table's instant with the given time.
func (t *Table) Begin(ctx context.Context, at string) (*Deltacommit, error) {
	c, err := t.codec()
	if err != nil {
		return nil, err
	}
	d := &Deltacommit{
		table: t, instant: t.own.Instant(at, timeline.DeltaCommit), operation: operationUpdate, codec: c,
		groups: map[timeline.FileGroupID]*groupChanges{}, room: maxHeld,
	}
	return d, storage.Together(
		func() error { return t.List(ctx, t.Indexes()) },
		func() error { return storage.PutIfAbsent(ctx, t.store, d.instant.Path(), nil) },
	)
}

// KeepWithin makes the deltacommit hold no more than one task of a budget may, the logs that it makes of its changes included. The budget may be nil.
func (d *Deltacommit) KeepWithin(b *budget.Budget) {
	if b != nil {
		d.room = int(min(b.Task()/2, maxHeld))
	}
}

func (d *Deltacommit) set(ctx context.Context, index, key string, r record) error {
	value, err := d.codec.encode(r)
	if err != nil {
		return err
	}
	return d.changeIn(ctx, index, key, value)
}

func (d *Deltacommit) remove(ctx context.Context, index, key string) error {
	return d.changeIn(ctx, index, key, nil)
}

func (d *Deltacommit) changeIn(ctx context.Context, index, key string, value []byte) error {
	groups, err := d.table.groups(ctx, index)
	if err != nil {
		return err
	}
	return d.change(ctx, groups[groupOf(key, len(groups))], key, value)
}

// change replaces any earlier change of the same key.
func (d *Deltacommit) change(ctx context.Context, slice view.Slice, key string, value []byte) error {
	g := d.groups[slice.FileGroup()]
	if g == nil {
		g = &groupChanges{slice: slice}
		d.groups[slice.FileGroup()] = g
	}
	g.changes = append(g.changes, change{key, value})
	if d.held += len(key) + len(value) + changeOverhead; d.held < d.room {
		return nil
	}
	return d.flush(ctx, nil)
}

// Finish writes the remaining logs. At the same time it passes the content of the completed file to stage.
func (d *Deltacommit) Finish(ctx context.Context, stage func(completed []byte) error) error {
	return d.flush(ctx, stage)
}

// flush writes a log for each file group that has changes, and the inflight file. That names the logs, because Spark
// rolls back a deltacommit of version 6 only in the file groups that it finds there.
func (d *Deltacommit) flush(ctx context.Context, stage func(completed []byte) error) error {
	var groups []*groupChanges
	for _, g := range d.groups {
		if len(g.changes) > 0 {
			groups = append(groups, g)
		}
	}
	slices.SortFunc(groups, func(a, b *groupChanges) int { return cmp.Compare(a.slice.FileID, b.slice.FileID) })
	logs, stats := make([][]byte, len(groups)), make([]timeline.WriteStat, len(groups))
	err := storage.Each(ctx, groups, func(_ context.Context, n int, g *groupChanges) (err error) {
		logs[n], stats[n], err = d.nextLog(g)
		return err
	})
	if err != nil {
		return err
	}
	d.written, d.held = append(d.written, stats...), 0

	store := d.table.store
	writeInflight := func() error {
		return d.withMetadata(nil, func(m []byte) error { return store.Put(ctx, d.instant.In(timeline.Inflight).Path(), m) })
	}
	calls := []func() error{func() error {
		return storage.Each(ctx, logs, func(ctx context.Context, n int, log []byte) error { return store.Put(ctx, stats[n].Path, log) })
	}}
	if stage != nil {
		calls = append(calls, func() error { return d.withMetadata(map[string]string{timeline.ExtraSchema: d.codec.text}, stage) })
	}
	if !d.mayBeRepeated { // A log that Spark overlooks is then harmless, since its instant never completes.
		calls = append(calls, writeInflight)
	} else if err := writeInflight(); err != nil {
		return err
	}
	return storage.Together(calls...)
}

func (d *Deltacommit) withMetadata(extra map[string]string, use func([]byte) error) error {
	content, err := d.table.own.EncodeMetadata(timeline.Edit{Operation: d.operation, Written: d.written, Extra: extra}.Metadata())
	if err != nil {
		return err
	}
	return use(content)
}

// nextLog turns a group's changes into a log.
func (d *Deltacommit) nextLog(g *groupChanges) ([]byte, timeline.WriteStat, error) {
	slices.SortStableFunc(g.changes, func(a, b change) int { return cmp.Compare(a.key, b.key) })
	var file bytes.Buffer
	var deleted []string
	records := hfile.NewWriter(&file, hfile.Options{BlockSize: logBlockSize})
	written := int64(0)
	for n, c := range g.changes {
		switch {
		case n+1 < len(g.changes) && g.changes[n+1].key == c.key:
		case c.value == nil:
			deleted = append(deleted, c.key)
		default:
			if err := records.Append([]byte(c.key), c.value); err != nil {
				return nil, timeline.WriteStat{}, err
			}
			written++
		}
	}

	var log []byte
	if written > 0 {
		if err := records.Finish(map[string][]byte{"schema": []byte(d.codec.text)}, nil); err != nil {
			return nil, timeline.WriteStat{}, err
		}
		headers := map[logfile.Header]string{logfile.InstantTime: d.instant.Time, logfile.Schema: d.codec.text}
		log = logfile.Block{Type: logfile.HFileData, Headers: headers, Content: file.Bytes()}.Append(log)
	}
	if len(deleted) > 0 {
		headers := map[logfile.Header]string{logfile.InstantTime: d.instant.Time}
		log = logfile.Block{Type: logfile.Deletes, Headers: headers, Content: logfile.DeletesContent(g.slice.Partition, deleted)}.Append(log)
	}

	name := d.table.view.NextLog(g.slice, d.instant.Time)
	name.Version += g.logs
	g.changes, g.logs = nil, g.logs+1
	stat := g.slice.LogStat(name, int64(len(log)))
	stat.NumWrites, stat.NumUpdateWrites, stat.NumDeletes = written, written, int64(len(deleted))
	return log, stat, nil
}

// CompletedFile returns the name, in the data table's storage, of the completed file of the deltacommit that goes with
// a completed instant of the data table. Every holder of the table lock comes to the same name.
//
// Where completion times are recorded, it is later than every other time in the metadata table. Otherwise readers could
// take its logs for part of a base file that a compaction made without them.
func (t *Table) CompletedFile(done timeline.Instant) (string, error) {
	own := t.own.Instant(done.Time, timeline.DeltaCommit).In(timeline.Completed)
	if !t.own.Properties.HasCompletionTimes() {
		return inDataTable(own.Path()), nil
	}
	after, err := t.own.Successor(max(t.newestTime(done.Time), done.Time))
	own.Completion = max(done.Completion, after)
	return inDataTable(own.Path()), err
}

// newestTime returns the latest time on the metadata table's timeline, leaving out one instant.
func (t *Table) newestTime(except string) (newest string) {
	for _, i := range t.own.Instants {
		if i.Time != except {
			newest = max(newest, i.Time, i.Completion)
		}
	}
	return newest
}
