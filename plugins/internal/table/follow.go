package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

// ErrOvertaken means that cleaning passed a step while it was read, so a new one must take its place.
var ErrOvertaken = errors.New("the step is incomplete")

// Step is the rows that take a follower from its position to a later one.
type Step struct {
	// To is the position after the rows. If it is empty there is no later one yet, and nothing to read.
	To string
	// HeldBy is the pending write that keeps completed ones out of the step, if any.
	HeldBy string

	reader *Reader
}

// Read is Reader.Read, but tells ErrOvertaken from the errors that need a person.
func (s Step) Read(ctx context.Context, visit func(row []byte) error) error {
	err := s.reader.Read(ctx, visit)
	if !errors.Is(err, fs.ErrNotExist) && !fault.IsPermanent(err) {
		return err
	}
	switch cleaned := s.reader.checkNotOvertaken(ctx); {
	case fault.IsPermanent(cleaned):
		return fmt.Errorf("%w: %w", ErrOvertaken, cleaned)
	case cleaned != nil:
		return cleaned
	case !fault.IsPermanent(err): // a cleaner that keeps a number of versions does not say how far it went
		return fmt.Errorf("%w: %w", ErrOvertaken, err)
	}
	return err
}

// NextStep returns the rows that commits after since wrote, or all rows if that is
// empty. A table that does not exist yet is a passing error.
func NextStep(ctx context.Context, store storage.Storage, since string, meta bool) (Step, error) {
	t, err := readTimeline(ctx, store)
	if err != nil {
		return Step{}, err
	}
	if since, err = instantTime(since, t.Properties); err == nil && !t.Properties.Is(timeline.PropMetaFields, true) {
		err = errors.New("its rows do not record their commit")
	}
	if err != nil {
		return Step{}, fault.Permanentf("cannot follow the table at %s: %w", store.URI(""), err)
	}
	var step Step
	if step.To, step.HeldBy = settled(t); step.To <= since {
		return Step{HeldBy: step.HeldBy}, nil
	}

	q := Query{AsOf: step.To, Since: since, Meta: meta}
	if step.reader, err = NewReader(ctx, store, q); fault.IsPermanent(err) {
		// That version may be cleaned. The current one has its rows or newer ones, which will come twice.
		q.AsOf = ""
		step.reader, err = NewReader(ctx, store, q)
	}
	return step, err
}

// settled returns the newest completed write that is older than every pending one,
// and the pending write if that holds back a completed one. A compaction or clustering
// changes no row's commit time, so it is not waited for.
func settled(t *timeline.Timeline) (newest, heldBy string) {
	pending := ""
	for _, i := range t.Instants {
		switch {
		case !i.Writes() || i.Clusters():
		case i.State == timeline.Completed && pending != "":
			return newest, pending
		case i.State == timeline.Completed:
			newest = i.Time
		case pending == "":
			pending = i.Time
		}
	}
	return newest, ""
}
