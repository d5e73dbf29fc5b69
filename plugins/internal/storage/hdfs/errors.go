package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

// classify sorts an error of the library. A full quota and safe mode pass, as a full disk does.
func classify(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err // callers name the path
	}
	var remote hdfs.Error
	if errors.As(err, &remote) {
		class := remote.Exception()[strings.LastIndex(remote.Exception(), ".")+1:]
		reason, _, _ := strings.Cut(remote.Message(), "\n") // the rest is a stack trace
		switch err = fmt.Errorf("%s: %s", class, reason); class {
		case "FileNotFoundException":
			return fs.ErrNotExist
		case "AccessControlException", "AuthorizationException", "InvalidPathException", "ParentNotDirectoryException", "PathComponentTooLongException":
			return fault.Permanent(err)
		}
	}
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrInvalid):
		return fault.Permanent(err)
	case errors.Is(err, io.EOF), errors.Is(err, context.Canceled):
		// Not wrapped: callers would take these for the end of a file, or for their own doing.
		return fmt.Errorf("the connection broke: %s", err.Error())
	}
	return err
}

// isStandby goes by the text, which is all that the library keeps.
func isStandby(err error) bool { return strings.Contains(err.Error(), "ipc.StandbyException") }

func isNotReplicatedYet(err error) bool {
	var remote hdfs.Error
	return errors.As(err, &remote) && strings.HasSuffix(remote.Exception(), ".NotReplicatedYetException")
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
