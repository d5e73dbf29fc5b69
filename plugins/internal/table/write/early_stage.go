package write

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/txn"
)

// earlyStage stages a commit as soon as all parts of its edit are known, which is before its last files have been stored.
type earlyStage struct {
	// unknown counts the parts that are yet to be filled in.
	unknown atomic.Int64
	stage   func() error
	staging sync.WaitGroup
	err     error
}

// newEarlyStage takes an edit whose statistics and extra metadata are filled in later. Each file is a part, and so are the plan's deletes.
func newEarlyStage(ctx context.Context, tx *txn.Txn, plan Plan, edit timeline.Edit) *earlyStage {
	e := &earlyStage{stage: func() error {
		if plan.Closing == nil {
			return nil
		}
		edit.Extra = maps.Clone(edit.Extra)
		maps.Copy(edit.Extra, plan.Closing)
		return tx.StageEarly(ctx, edit)
	}}
	e.unknown.Store(int64(len(plan.Files) + min(len(plan.Deletes), 1)))
	return e
}

// known says that a part has been filled in, and will not change.
func (e *earlyStage) known() {
	if e.unknown.Add(-1) == 0 {
		e.staging.Go(func() { e.err = e.stage() })
	}
}

// wait must follow the last call of known.
func (e *earlyStage) wait() error {
	e.staging.Wait()
	return e.err
}
