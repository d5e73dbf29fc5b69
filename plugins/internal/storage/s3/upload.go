package s3

import (
	"bytes"
	"context"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

const (
	// partSize allows files of 80 GB, in S3's 10,000 parts.
	partSize = 8 << 20
	// partsInFlight are sent while one more fills, if the share for transfers has room for them.
	partsInFlight = 2
	// abortTimeout keeps a shutdown prompt. Expire takes what an abort misses.
	abortTimeout = 5 * time.Second
)

// upload is a single PUT until it outgrows one part.
type upload struct {
	s      *Storage
	name   string
	ctx    context.Context
	cancel context.CancelCauseFunc
	// buffer is counted in the share for transfers by its capacity.
	buffer []byte
	closed bool

	id      *string
	parts   []*types.CompletedPart
	sending errgroup.Group
}

// Create implements storage.Storage. The file appears on Close.
func (s *Storage) Create(ctx context.Context, name string) (storage.Writer, error) {
	u := &upload{s: s, name: name}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	u.sending.SetLimit(partsInFlight)
	return u, nil
}

func (u *upload) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if len(u.buffer) == partSize {
			u.nextPart()
		}
		if err := context.Cause(u.ctx); err != nil {
			u.Abort()
			return n, err
		}
		more := min(len(p)-n, partSize-len(u.buffer))
		u.grow(more)
		u.buffer, n = append(u.buffer, p[n:n+more]...), n+more
	}
	return n, nil
}

// nextPart sends the full buffer. If the share has no room for another, it waits and then fills the same one again.
func (u *upload) nextPart() {
	sent := u.buffer
	u.sendPart()
	if u.s.transfers.TryTake(partSize) {
		u.buffer = make([]byte, 0, partSize)
		return
	}
	_ = u.sending.Wait() // A failure is the cause of u.ctx, after which nothing is written to the buffer.
	u.s.transfers.Take(partSize)
	u.buffer = sent[:0]
}

// grow makes room for more bytes in the first part.
func (u *upload) grow(more int) {
	if needed := len(u.buffer) + more; needed > cap(u.buffer) {
		size := min(max(needed, 2*cap(u.buffer)), partSize)
		u.s.transfers.Take(int64(size - cap(u.buffer)))
		u.buffer = append(make([]byte, 0, size), u.buffer...)
	}
}

// sendPart gives away the buffer. A failure becomes the cause of u.ctx.
func (u *upload) sendPart() {
	s, key := u.s, new(u.s.key(u.name))
	data := u.buffer
	u.buffer = nil
	if u.id == nil {
		out, err := call(u.ctx, s, u.name, 0, s.api.CreateMultipartUpload, &s3.CreateMultipartUploadInput{
			Bucket: &s.bucket, Key: key, ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey,
		})
		if err != nil {
			s.transfers.Release(int64(cap(data)))
			u.cancel(err)
			return
		}
		u.id = out.UploadId
	}
	part := &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error {
		defer s.transfers.Release(int64(cap(data)))
		out, err := call(u.ctx, s, u.name, len(data), s.api.UploadPart, &s3.UploadPartInput{
			Bucket: &s.bucket, Key: key, UploadId: u.id, PartNumber: part.PartNumber, Body: bytes.NewReader(data), ContentMD5: s.contentMD5(data),
		})
		if err != nil {
			u.cancel(err)
			return err
		}
		part.ETag = out.ETag
		return nil
	})
}

func (u *upload) Close() error {
	defer u.Abort()
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	if u.id == nil {
		return u.s.Put(u.ctx, u.name, u.buffer)
	}
	u.sendPart()
	if u.sending.Wait() != nil {
		return context.Cause(u.ctx)
	}
	whole := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		whole.Parts = append(whole.Parts, *part)
	}
	_, err := call(u.ctx, u.s, u.name, storeWork, u.s.api.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
		Bucket: &u.s.bucket, Key: new(u.s.key(u.name)), UploadId: u.id, MultipartUpload: whole,
	})
	if err == nil {
		u.id = nil
	}
	return err
}

func (u *upload) Abort() {
	if u.closed {
		return
	}
	u.s.transfers.Release(int64(cap(u.buffer)))
	u.closed, u.buffer = true, nil
	u.cancel(fs.ErrClosed)
	_ = u.sending.Wait()
	if u.id != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
		defer cancel()
		_ = u.s.abort(ctx, u.name, u.id)
	}
}
