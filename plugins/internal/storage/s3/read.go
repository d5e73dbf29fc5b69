package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/readahead"
)

// get hands the answer to read while its body is open.
func (s *Storage) get(ctx context.Context, name string, in s3.GetObjectInput, read func(*s3.GetObjectOutput) error) error {
	in.Bucket, in.Key = &s.bucket, new(s.key(name))
	return s.request(ctx, name, func(ctx context.Context, allow func(int64)) error {
		out, err := s.api.GetObject(ctx, &in)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		allow(aws.ToInt64(out.ContentLength))
		return read(out)
	})
}

// object is a file, or a range of one, in memory.
type object struct {
	data         []byte
	etag         storage.Version
	contentRange string
	writeID      string
}

func (s *Storage) load(ctx context.Context, name string, byteRange *string) (o object, err error) {
	err = s.get(ctx, name, s3.GetObjectInput{Range: byteRange}, func(out *s3.GetObjectOutput) error {
		var body bytes.Buffer
		body.Grow(int(min(max(aws.ToInt64(out.ContentLength), 0), readahead.Window)) + bytes.MinRead)
		_, err := body.ReadFrom(out.Body)
		o = object{body.Bytes(), storage.Version(aws.ToString(out.ETag)), aws.ToString(out.ContentRange), out.Metadata[writeID]}
		return err
	})
	return o, err
}

// Read implements storage.Storage. A file's version is its ETag.
func (s *Storage) Read(ctx context.Context, name string) ([]byte, storage.Version, error) {
	o, err := s.load(ctx, name, nil)
	return o.data, o.etag, err
}

// Open implements storage.Storage. One request brings the size and the footer.
func (s *Storage) Open(ctx context.Context, name string) (storage.File, error) {
	tail, err := s.load(ctx, name, new(fmt.Sprintf("bytes=-%d", readahead.Window)))
	if code(err) == "InvalidRange" { // the file is empty, or on some stores just shorter
		tail, err = s.load(ctx, name, nil)
	}
	if err != nil {
		return nil, err
	}
	size := int64(len(tail.data))
	if tail.contentRange != "" && size > 0 {
		var first, last int64
		if _, err := fmt.Sscanf(tail.contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil || first+int64(len(tail.data)) != size {
			return nil, fmt.Errorf("%s: asked for the end, and got the range %q", s.URI(name), tail.contentRange)
		}
	}
	etag := string(tail.etag)
	return readahead.New(size, tail.data, s.transfers, func(p []byte, offset int64) error {
		span := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
		return s.get(ctx, name, s3.GetObjectInput{Range: new("bytes=" + span), IfMatch: &etag}, func(out *s3.GetObjectOutput) error {
			if got := aws.ToString(out.ContentRange); got != fmt.Sprintf("bytes %s/%d", span, size) || aws.ToString(out.ETag) != etag {
				return fmt.Errorf("asked for bytes %s, and got %q or another version", span, got)
			}
			if _, err := io.ReadFull(out.Body, p); err != nil {
				// Not wrapped: io.EOF would pass for the end of the file.
				return fmt.Errorf("the answer broke off: %s", err.Error())
			}
			return nil
		})
	}), nil
}
