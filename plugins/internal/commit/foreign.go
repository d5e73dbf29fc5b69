package commit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/timeline"
)

// foreignWritePatience is how long a write without a heartbeat may still be under way.
const foreignWritePatience = time.Hour

// CheckNoForeignWrite fails while a recent write is pending without a heartbeat. A Spark job that takes
// itself for the only writer keeps none, and the next holder of the lock would roll its write back.
func CheckNoForeignWrite(ctx context.Context, store storage.Storage, p timeline.Properties) error {
	t, err := timeline.Load(ctx, store, p)
	if err != nil || len(t.Pending()) == 0 {
		return err
	}
	heartbeats, err := store.List(ctx, heartbeatFolder)
	if err != nil {
		return err
	}
	for _, i := range t.Pending() {
		if !isUpsert(i) || time.Since(t.Modified(i)) > foreignWritePatience ||
			slices.ContainsFunc(heartbeats, func(e storage.Entry) bool { return e.Name == i.Time }) {
			continue
		}
		// Listed again, since a write of ours may have ended meanwhile.
		now, err := timeline.Load(ctx, store, p)
		if err != nil {
			return err
		}
		if still, found := now.Find(i.Time); found && still.State != timeline.Completed {
			return fmt.Errorf("%s %s is pending without a heartbeat, so Spark may be writing it; "+
				"try again when it has ended, or when it is an hour old and counts as dead", i.Action, i.Time)
		}
	}
	return nil
}
