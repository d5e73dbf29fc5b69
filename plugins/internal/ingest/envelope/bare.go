package envelope

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/hudiconnect/hudi-connect/plugins/internal/ingest/position"
)

// Metadata takes more memory than a small record does. So where mappings must see the messages and none mentions metadata,
// they travel bare; see host.Pipeline.BareMessages. An output that needs a message's metadata can still get it.

// reference is the context of a bare message.
type reference struct {
	position.Carrier
	batch Batch
	index int
	// parsed is the object that Parse has given the message, if nothing can change that.
	parsed map[string]any
}

type referenceKey struct{}

func (r *reference) Value(k any) any {
	if k == (referenceKey{}) {
		return r
	}
	return r.Carrier.Value(k)
}

// Bare returns a message for each record of b, with its value and its position. Only a tombstone has its metadata, where its key is.
func Bare(b Batch) service.MessageBatch {
	batch, references := make(service.MessageBatch, b.Len()), make([]reference, b.Len())
	for i := range batch {
		value, at := b.Record(i)
		if at.Tombstone {
			batch[i] = b.Message(i)
			continue
		}
		references[i] = reference{Carrier: position.Carrier{Context: context.Background(), Position: at}, batch: b, index: i}
		batch[i] = service.NewMessage(value).WithContext(&references[i])
	}
	return batch
}

// WithMetadata returns m, or if that was sent bare, the message that its record would have been otherwise.
func WithMetadata(m *service.Message) *service.Message {
	if r, bare := m.Context().Value(referenceKey{}).(*reference); bare {
		return r.batch.Message(r.index)
	}
	return m
}
