package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/draft"
)

// pages calls visit with each page of the keys in a folder. It may leave out those up to the name after, unless that is empty.
// The entries are named by whole keys, and a folder's ends in the delimiter.
func (s *Storage) pages(ctx context.Context, dir, after string, delimiter *string, visit func([]storage.Entry) error) error {
	prefix := s.prefix(dir) // a directory bucket takes no prefix but a folder's
	// XML cannot hold every character that a key can.
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, Delimiter: delimiter, MaxKeys: s.pageSize, EncodingType: types.EncodingTypeUrl}
	if after != "" && !s.isDirectoryBucket() { // Such a bucket lists its keys in no order.
		in.StartAfter = new(prefix + after)
	}
	for {
		out, err := call(ctx, s, dir, 0, s.api.ListObjectsV2, in)
		if err != nil {
			return err
		}
		page := make([]storage.Entry, 0, len(out.Contents)+len(out.CommonPrefixes))
		for _, o := range out.Contents {
			page = append(page, storage.Entry{Name: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)})
		}
		for _, p := range out.CommonPrefixes {
			page = append(page, storage.Entry{Name: aws.ToString(p.Prefix), Dir: true})
		}
		for i := range page {
			if out.EncodingType == types.EncodingTypeUrl {
				page[i].Name, err = url.QueryUnescape(page[i].Name)
			}
			if err != nil || !strings.HasPrefix(page[i].Name, prefix) {
				return fmt.Errorf("%s: the listing has a key that was not asked for", s.URI(dir))
			}
		}
		if err := visit(page); err != nil || !aws.ToBool(out.IsTruncated) {
			return err
		}
		if next := aws.ToString(out.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return fmt.Errorf("%s: the listing is cut short, with no way to go on", s.URI(dir))
		}
		in.ContinuationToken = out.NextContinuationToken
	}
}

// List implements storage.Storage.
func (s *Storage) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	return s.list(ctx, dir, "", "")
}

// ListAfter implements storage.Storage.
func (s *Storage) ListAfter(ctx context.Context, dir, name string) ([]storage.Entry, error) {
	entries, err := s.list(ctx, dir, name, "")
	return storage.FilesAfter(entries, name), err
}

// ListInParts is for storage.ListInParts.
func (s *Storage) ListInParts(ctx context.Context, dir string, cuts []string) ([]storage.Entry, error) {
	if len(cuts) < 2 || s.isDirectoryBucket() {
		return s.List(ctx, dir)
	}
	starts := append([]string{""}, cuts...)
	parts := make([][]storage.Entry, len(starts))
	err := storage.Each(ctx, cuts, func(ctx context.Context, n int, cut string) (err error) {
		parts[n], err = s.list(ctx, dir, starts[n], cut)
		return err
	})
	if err == nil {
		parts[len(cuts)], err = s.list(ctx, dir, starts[len(cuts)], "")
	}
	return slices.Concat(parts...), err
}

// errPastEnd ends a listing that has all the keys which were asked for.
var errPastEnd = errors.New("past the end")

// list returns the entries whose keys sort after one name, and not after another. An empty name sets no limit.
func (s *Storage) list(ctx context.Context, dir, after, upTo string) ([]storage.Entry, error) {
	var entries []storage.Entry
	prefix, seen, delimiter := s.prefix(dir), map[string]bool{}, new("/")
	if dir == storage.TempFolder {
		// MinIO reports a common prefix that has no object after an aborted PUT, and in a versioned bucket
		// after any delete. Deleting does not remove it. So these few folders are found from their keys.
		delimiter = nil
	}
	err := s.pages(ctx, dir, after, delimiter, func(page []storage.Entry) (end error) {
		for _, e := range page {
			key := e.Name[len(prefix):]
			if upTo != "" && key > upTo {
				end = errPastEnd
				continue
			} else if key <= after {
				continue
			}
			if folder, _, below := strings.Cut(key, "/"); below {
				key, e = folder+"/", storage.Entry{Name: folder, Dir: true}
			} else {
				e.Name = key
			}
			// A folder comes once for each of its keys, and some stores repeat a common prefix on the next page.
			if !seen[key] && isName(e.Name) {
				seen[key], entries = true, append(entries, e)
			}
		}
		return end
	})
	if errors.Is(err, errPastEnd) {
		err = nil
	}
	return draft.Hide(entries), err
}

// isName leaves out the objects that Hadoop and EMR write to stand for folders, and
// the keys that no path leads to.
func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.HasSuffix(name, "_$folder$")
}
