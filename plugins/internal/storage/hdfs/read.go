package hdfs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/colinmarc/hdfs/v2"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/draft"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/readahead"
)

var errReplaced = errors.New("the file was replaced while it was read")

func fileID(info fs.FileInfo) uint64 { return info.Sys().(*hdfs.FileStatus).GetFileId() }

// checkReplicated refuses an erasure-coded file. The library would take its stripes for copies of one block.
func checkReplicated(info fs.FileInfo) error {
	if info.Sys().(*hdfs.FileStatus).GetEcPolicy() != nil {
		return fault.Permanentf("erasure-coded files are not supported; keep the table in a folder that has had `hdfs ec -setPolicy -replicate`")
	}
	return nil
}

// Read implements storage.Storage. A file's version is its content.
func (s *Storage) Read(ctx context.Context, name string) ([]byte, storage.Version, error) {
	for {
		f, err := s.Open(ctx, name)
		if err != nil {
			return nil, "", err
		}
		data := make([]byte, f.Size())
		_, err = f.ReadAt(data, 0)
		if _ = f.Close(); err == nil {
			return data, storage.Version(data), nil
		} else if !errors.Is(err, errReplaced) {
			return nil, "", err
		}
	}
}

// Open implements storage.Storage. An open file holds no connection.
func (s *Storage) Open(ctx context.Context, name string) (storage.File, error) {
	var info fs.FileInfo
	if err := s.do(ctx, name, repeatable, func(c *session) (err error) {
		if info, err = c.Stat(s.path(name)); err != nil {
			return err
		}
		return checkReplicated(info)
	}); err != nil {
		return nil, err
	}
	return readahead.New(info.Size(), nil, s.transfers, func(p []byte, offset int64) error {
		replaced := false
		err := s.do(ctx, name, repeatable, func(c *session) error {
			f, err := c.Open(s.path(name))
			if err != nil {
				return err
			}
			defer f.Close()
			_, failure := f.ReadAt(p, offset)
			// The library asks for the length and for the blocks apart, both by path, and
			// so may mix two files. Only the ID afterwards shows that it did not.
			now, err := c.Stat(s.path(name))
			if replaced = err == nil && fileID(now) != fileID(info); err != nil || replaced {
				return err
			}
			return failure
		})
		if replaced {
			return s.about(name, errReplaced)
		}
		return err
	}), nil
}

// List implements storage.Storage.
func (s *Storage) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	entries, err := drafts{s}.Entries(ctx, dir)
	return draft.Hide(entries), err
}

// ListAfter implements storage.Storage.
func (s *Storage) ListAfter(ctx context.Context, dir, name string) ([]storage.Entry, error) {
	entries, err := s.List(ctx, dir)
	return storage.FilesAfter(entries, name), err
}
