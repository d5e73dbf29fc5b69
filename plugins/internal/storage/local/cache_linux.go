package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush sets the disk to work on what f has so far, without waiting. Only Sync makes it durable, and reports a failure.
func startFlush(f *os.File) { _ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) }

// dropCache takes f out of the page cache. The next write then gets memory that is at hand, and need not have the kernel reclaim any,
// or a virtual machine's host supply it.
func dropCache(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
