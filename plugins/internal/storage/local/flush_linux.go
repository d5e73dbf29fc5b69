package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush sets the disk to work on what f has so far, without waiting. Only Sync makes it durable, and reports a failure.
func startFlush(f *os.File) { _ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
