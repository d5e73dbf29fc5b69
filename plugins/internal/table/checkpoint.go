package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/position"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
)

// Checkpoint is Hudi Streamer's record of how far a table has read a Kafka topic.
type Checkpoint struct {
	Topic string
	// Next is the offset to read next, by partition.
	Next map[int32]int64
}

// ReadCheckpoint returns a table's newest checkpoint.
func ReadCheckpoint(ctx context.Context, store storage.Storage) (Checkpoint, error) {
	t, err := readTimeline(ctx, store)
	if err != nil {
		return Checkpoint{}, fault.PermanentIf(err, ErrNoTable)
	}
	text, err := t.Extra(ctx, "", extraCheckpointNew, extraCheckpoint)
	if err != nil {
		return Checkpoint{}, err
	} else if text == "" {
		return Checkpoint{}, fault.Permanentf("the table at %s has no Hudi Streamer checkpoint in its active commits", store.URI(""))
	}
	c, ok := parseCheckpoint(text)
	if !ok {
		return c, fault.Permanentf("the checkpoint of the table at %s is %q, and not Kafka offsets such as rides,0:120,1:98", store.URI(""), text)
	}
	return c, nil
}

// inherit returns a stream's checkpoint, with the partitions that only those before it have read.
func (s *shape) inherit(ledger *position.Ledger, stream string) string {
	ours := ledger.Checkpoint(stream)
	earlier, ok := parseCheckpoint(s.checkpoint)
	c, _ := parseCheckpoint(ours)
	if !ok || c.Topic != earlier.Topic {
		return ours
	}
	known := topicIDs(s.ledger, c.Topic)
	if len(known) > 0 && slices.ContainsFunc(topicIDs(ledger, c.Topic), func(id string) bool { return !slices.Contains(known, id) }) {
		return ours // the topic has been recreated
	}
	maps.Copy(earlier.Next, c.Next)
	text := c.Topic
	for _, partition := range slices.Sorted(maps.Keys(earlier.Next)) {
		text += fmt.Sprintf(",%d:%d", partition, earlier.Next[partition])
	}
	return text
}

func topicIDs(ledger *position.Ledger, topic string) (ids []string) {
	for _, source := range ledger.Sources {
		if source.Topic == topic {
			ids = append(ids, source.TopicID)
		}
	}
	return ids
}

// parseCheckpoint reads `topic,0:120,1:98`.
func parseCheckpoint(text string) (c Checkpoint, ok bool) {
	topic, offsets, _ := strings.Cut(text, ",")
	c = Checkpoint{Topic: topic, Next: map[int32]int64{}}
	for item := range strings.SplitSeq(offsets, ",") {
		left, right, _ := strings.Cut(item, ":")
		partition, partitionErr := strconv.ParseUint(left, 10, 31)
		next, nextErr := strconv.ParseUint(right, 10, 63)
		if _, twice := c.Next[int32(partition)]; twice || partitionErr != nil || nextErr != nil {
			return Checkpoint{}, false
		}
		c.Next[int32(partition)] = int64(next)
	}
	return c, topic != ""
}
