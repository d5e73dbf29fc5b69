// Package s3 keeps tables on Amazon S3, or on a store that has its conditional writes.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
)

// Config says how to reach a store.
type Config struct {
	AWS       aws.Config
	PathStyle bool
	// Encryption is a value of the header x-amz-server-side-encryption, or empty.
	Encryption, KMSKey string
	// Timeout is how long a small request may take with its retries. Zero means 30 s.
	Timeout time.Duration
	// Transfers bounds what open files hold. It may be nil.
	Transfers *budget.Transfers
}

// Client opens storages that share connections and credentials.
type Client struct {
	api        *s3.Client
	encryption types.ServerSideEncryption
	kmsKey     *string
	timeout    time.Duration
	transfers  *budget.Transfers
	// pageSize is nil for the store's own.
	pageSize *int32
	// probed holds the buckets that are known to honour conditional writes.
	probed sync.Map
}

// NewClient makes no network call.
func NewClient(config Config) *Client {
	c := &Client{encryption: types.ServerSideEncryption(config.Encryption), timeout: cmp.Or(config.Timeout, 30*time.Second), transfers: config.Transfers}
	if config.KMSKey != "" {
		c.encryption, c.kmsKey = cmp.Or(c.encryption, types.ServerSideEncryptionAwsKms), &config.KMSKey
	}
	c.api = s3.NewFromConfig(config.AWS, func(o *s3.Options) {
		o.UsePathStyle = config.PathStyle
		// Not every store takes the SDK's own checksums, so uploads carry Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return c
}

// Storage is the keys under one prefix of a bucket.
type Storage struct {
	*Client
	scheme, bucket, root string
}

var uri = regexp.MustCompile(`(?is)^(s3a?)://([a-z0-9._-]+)(/.*)?$`)

// Open returns the storage at s3://bucket/prefix or s3a://bucket/prefix. As in Hadoop,
// nothing in the prefix is escaped.
func (c *Client) Open(location string) (*Storage, error) {
	m := uri.FindStringSubmatch(location)
	if m == nil {
		// The path is not quoted, since old Hadoop took s3a://id:secret@bucket.
		return nil, errors.New("an S3 path is written s3://bucket/folder or s3a://bucket/folder, without a port or credentials")
	}
	return &Storage{Client: c, scheme: strings.ToLower(m[1]), bucket: m[2], root: path.Clean("/" + m[3])[1:]}, nil
}

func (s *Storage) key(name string) string { return path.Join("/", s.root, name)[1:] }

// prefix starts the keys of all that a folder holds.
func (s *Storage) prefix(dir string) string { return strings.TrimPrefix(s.key(dir)+"/", "/") }

// URI implements storage.Storage.
func (s *Storage) URI(name string) string { return s.scheme + "://" + s.bucket + "/" + s.key(name) }

// slowestLink, in bytes a second, sets the time that a body adds to a request's deadline.
const slowestLink = 128 << 10

// request runs one request, with its retries and the reading of its answer, under a
// deadline, and sorts its error. Calling allow restarts the deadline for a body.
func (s *Storage) request(ctx context.Context, name string, send func(ctx context.Context, allow func(bytes int64)) error) error {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	limit := s.timeout
	timer := time.AfterFunc(limit, cancel)
	defer timer.Stop()
	err := send(limited, func(bytes int64) {
		limit = s.timeout + time.Duration(bytes/slowestLink)*time.Second
		timer.Reset(limit)
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case limited.Err() != nil:
		// Not context.Canceled, which callers take for their own doing.
		err = fmt.Errorf("no answer in %s: %w", limit, os.ErrDeadlineExceeded)
	default:
		err = classify(err)
	}
	return fmt.Errorf("%s: %w", s.URI(name), err)
}

// call is request for an operation whose body, sent or worked on by the store, has a known size.
func call[In, Out any](ctx context.Context, s *Storage, name string, bytes int,
	operation func(context.Context, In, ...func(*s3.Options)) (Out, error), in In, options ...func(*s3.Options),
) (out Out, err error) {
	err = s.request(ctx, name, func(ctx context.Context, allow func(int64)) (err error) {
		allow(int64(bytes))
		out, err = operation(ctx, in, options...)
		return err
	})
	return out, err
}
