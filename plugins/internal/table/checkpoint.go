package table

import (
	"context"
	"maps"
	"slices"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/position"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// ReadCheckpoint returns a table's newest checkpoint.
func ReadCheckpoint(ctx context.Context, store storage.Storage) (position.Checkpoint, error) {
	t, err := readTimeline(ctx, store)
	if err != nil {
		return position.Checkpoint{}, fault.PermanentIf(err, ErrNoTable)
	}
	text, err := t.Extra(ctx, "", extraCheckpointNew, extraCheckpoint)
	if err != nil {
		return position.Checkpoint{}, err
	} else if text == "" {
		return position.Checkpoint{}, fault.Permanentf("the table at %s has no Hudi Streamer checkpoint in its active commits", store.URI(""))
	}
	c, ok := position.ParseCheckpoint(text)
	if !ok {
		return c, fault.Permanentf("the checkpoint of the table at %s is %q, and not Kafka offsets such as rides,0:120,1:98", store.URI(""), text)
	}
	return c, nil
}

// inherit returns a stream's checkpoint, with the partitions that only those before it have read.
func (s *shape) inherit(ledger *position.Ledger, stream string) position.Checkpoint {
	ours := ledger.Checkpoint(stream)
	earlier, ok := position.ParseCheckpoint(s.checkpoint)
	if !ok || ours.Topic != earlier.Topic {
		return ours
	}
	known := topicIDs(s.ledger, ours.Topic)
	if len(known) > 0 && slices.ContainsFunc(topicIDs(ledger, ours.Topic), func(id string) bool { return !slices.Contains(known, id) }) {
		return ours // the topic has been recreated
	}
	maps.Copy(earlier.Next, ours.Next)
	return earlier
}

func topicIDs(ledger *position.Ledger, topic string) (ids []string) {
	for _, source := range ledger.Sources {
		if source.Topic == topic {
			ids = append(ids, source.TopicID)
		}
	}
	return ids
}
