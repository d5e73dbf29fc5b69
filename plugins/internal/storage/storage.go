// Package storage is the one interface between a table and where it is kept.
package storage

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"time"
)

// TempFolder is where a Hudi table keeps the temporary files of pending writes. What it lists is taken for work left to settle.
const TempFolder = ".hoodie/.temp"

// Storage holds the files under one root. A name is relative to that root and
// separated by slashes; "" is the root itself. Folders come into being as files
// are written. Every change is durable when its call returns nil. When a call
// returns any error but those named here, the change may or may not have happened.
//
// Errors match fs.ErrNotExist and fs.ErrExist through errors.Is. Those that no
// retry can mend, such as a denied permission, are marked by package fault.
type Storage interface {
	// URI is the absolute address of a name, as Hadoop spells it.
	URI(name string) string

	// Read returns a whole file, or fs.ErrNotExist.
	Read(ctx context.Context, name string) ([]byte, Version, error)
	// Open opens a file for ranged reads, or returns fs.ErrNotExist. Its reads may
	// fail once ctx ends, or once the file is replaced or removed.
	Open(ctx context.Context, name string) (File, error)
	// List returns a folder's entries in no set order. A missing folder is empty.
	// An object store may go on listing a folder after DeleteAll, with no file in it, but not in TempFolder.
	List(ctx context.Context, dir string) ([]Entry, error)
	// ListAfter is List for the files whose names sort after the given one. An object store need not page through the others.
	ListAfter(ctx context.Context, dir, name string) ([]Entry, error)

	// Create streams a large file under a name that nobody else uses. The file
	// may be visible before it is complete. Its writes may fail once ctx ends.
	Create(ctx context.Context, name string) (Writer, error)
	// Put writes or replaces a file in one step.
	Put(ctx context.Context, name string, data []byte) error
	// PutNew writes a file in one step, or returns fs.ErrExist. Callers that race
	// for a name must all write it empty, or none of them.
	PutNew(ctx context.Context, name string, data []byte) error
	// Swap replaces a file in one step if it still has the given version, and
	// otherwise returns ErrConflict. It may also return ErrConflict when two
	// calls race, so callers read again before they conclude anything. A caller
	// that stalls inside Swap never holds up another.
	Swap(ctx context.Context, name string, old Version, data []byte) (Version, error)
	// Move makes from's content appear at to in one step, then removes from. Once
	// from is gone it returns fs.ErrNotExist and changes nothing.
	Move(ctx context.Context, from, to string) error

	// Delete removes files, and folders that are empty. A missing one is no error. It never removes what a folder holds.
	Delete(ctx context.Context, names ...string) error
	// DeleteAll removes a folder with all that it holds. A missing one is no error.
	DeleteAll(ctx context.Context, dir string) error
	// Expire removes what writes that began before a time left behind, and that no
	// listing shows. Such a write fails if it is still under way.
	Expire(ctx context.Context, before time.Time) error
}

// Opener returns the storage at a path or URI.
type Opener = func(location string) (Storage, error)

// ErrConflict means that a Swap changed nothing.
var ErrConflict = errors.New("the file was changed by someone else")

// Version stands for a file's content at one time.
type Version string

// Entry is a file or folder in a listing.
type Entry struct {
	Name     string // the last element only
	Dir      bool
	Size     int64
	Modified time.Time
}

// FilesAfter returns the files among the entries whose names sort after the given one.
func FilesAfter(entries []Entry, name string) []Entry {
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Dir || e.Name <= name })
}

// File is an open file. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Uncache says that an open file is unlikely to be read again, so that the memory in which the system has cached it can serve another.
func Uncache(f File) {
	if f, ok := f.(interface{ Uncache() }); ok {
		f.Uncache()
	}
}

// Writer is a file being written. Close makes it durable.
type Writer interface {
	io.WriteCloser
	// Abort frees the writer's resources and may leave a partial file. After
	// Close it does nothing.
	Abort()
}

// Walk calls visit with the name of each file below dir. It leaves out the
// folders whose entry skip accepts; skip may be nil.
func Walk(ctx context.Context, s Storage, dir string, skip func(Entry) bool, visit func(name string, e Entry)) error {
	entries, err := s.List(ctx, dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		if !e.Dir {
			visit(name, e)
		} else if skip == nil || !skip(e) {
			if err := Walk(ctx, s, name, skip, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// Probe finds out at once, and not at the first write, whether a store is fit to hold a table.
func Probe(ctx context.Context, s Storage) error {
	if s, ok := s.(interface{ Probe(context.Context) error }); ok {
		return s.Probe(ctx)
	}
	return nil
}
