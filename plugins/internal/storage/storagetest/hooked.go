package storagetest

import (
	"context"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

var background = context.Background()

// Hooked passes every call of a storage through Hook, which may count it, delay
// it, fail it instead of calling run, or fail it after calling run.
type Hooked struct {
	storage.Storage
	Hook func(op, name string, run func() error) error
}

// Read implements storage.Storage.
func (h Hooked) Read(ctx context.Context, name string) (data []byte, v storage.Version, err error) {
	err = h.Hook("Read", name, func() error { data, v, err = h.Storage.Read(ctx, name); return err })
	return data, v, err
}

// Open implements storage.Storage.
func (h Hooked) Open(ctx context.Context, name string) (f storage.File, err error) {
	err = h.Hook("Open", name, func() error { f, err = h.Storage.Open(ctx, name); return err })
	return f, err
}

// List implements storage.Storage.
func (h Hooked) List(ctx context.Context, dir string) (entries []storage.Entry, err error) {
	err = h.Hook("List", dir, func() error { entries, err = h.Storage.List(ctx, dir); return err })
	return entries, err
}

// ListAfter implements storage.Storage.
func (h Hooked) ListAfter(ctx context.Context, dir, name string) (entries []storage.Entry, err error) {
	err = h.Hook("ListAfter", dir, func() error { entries, err = h.Storage.ListAfter(ctx, dir, name); return err })
	return entries, err
}

// ListChanges is for storage.ListChanges. To the hook it is a List.
func (h Hooked) ListChanges(ctx context.Context, dir string, since storage.Mark) (changes storage.Changes, err error) {
	err = h.Hook("List", dir, func() error { changes, err = storage.ListChanges(ctx, h.Storage, dir, since); return err })
	return changes, err
}

type hookedWriter struct {
	storage.Writer
	close func() error
}

func (w hookedWriter) Close() error { return w.close() }

// Create implements storage.Storage. The file's Close is a call of its own.
func (h Hooked) Create(ctx context.Context, name string) (storage.Writer, error) {
	var w storage.Writer
	err := h.Hook("Create", name, func() (err error) { w, err = h.Storage.Create(ctx, name); return err })
	return hookedWriter{w, func() error { return h.Hook("Close", name, w.Close) }}, err
}

// Put implements storage.Storage.
func (h Hooked) Put(ctx context.Context, name string, data []byte) error {
	return h.Hook("Put", name, func() error { return h.Storage.Put(ctx, name, data) })
}

// PutNew implements storage.Storage.
func (h Hooked) PutNew(ctx context.Context, name string, data []byte) error {
	return h.Hook("PutNew", name, func() error { return h.Storage.PutNew(ctx, name, data) })
}

// Swap implements storage.Storage.
func (h Hooked) Swap(ctx context.Context, name string, old storage.Version, data []byte) (v storage.Version, err error) {
	err = h.Hook("Swap", name, func() error { v, err = h.Storage.Swap(ctx, name, old, data); return err })
	return v, err
}

// Move implements storage.Storage.
func (h Hooked) Move(ctx context.Context, from, to string) error {
	return h.Hook("Move", to, func() error { return h.Storage.Move(ctx, from, to) })
}

// Delete implements storage.Storage.
func (h Hooked) Delete(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	return h.Hook("Delete", names[0], func() error { return h.Storage.Delete(ctx, names...) })
}

// DeleteAll implements storage.Storage.
func (h Hooked) DeleteAll(ctx context.Context, dir string) error {
	return h.Hook("DeleteAll", dir, func() error { return h.Storage.DeleteAll(ctx, dir) })
}

// Expire implements storage.Storage.
func (h Hooked) Expire(ctx context.Context, before time.Time) error {
	return h.Hook("Expire", "", func() error { return h.Storage.Expire(ctx, before) })
}
