package catalog

import (
	"context"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// SyncOnce compares a Hudi table with a catalog in full, and makes the catalog agree. It returns
// the names that the table has there, and whether a definition or a partition had to change.
func SyncOnce(ctx context.Context, target Target, store storage.Storage) (names []Name, changed bool, err error) {
	r := reconciler{Target: target, store: store}
	if changed, err = r.reconcile(ctx, true); err != nil {
		return nil, changed, err
	}
	for _, v := range views(r.Name, r.synced.MergeOnRead) {
		names = append(names, v.define(r.synced, store.URI("")).Name)
	}
	return names, changed, nil
}
