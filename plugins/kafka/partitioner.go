package kafka

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitionFNV1a       = "fnv1a_hash"
	partitionMurmur2     = "murmur2_hash"
	partitionRandom      = "random"
	partitionRoundRobin  = "round_robin"
	partitionManual      = "manual"
	partitionLeastBackup = "least_backup"
)

// newPartitioner must keep each key in the partition that Benthos's other Kafka
// outputs give it, or a switch to this one would reorder the key's messages.
func newPartitioner(name string) (kgo.Partitioner, error) {
	switch name {
	case partitionFNV1a:
		return kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(fnv1a)), nil
	case partitionMurmur2:
		return kgo.StickyKeyPartitioner(nil), nil
	case partitionRandom:
		return kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
			return func(_ *kgo.Record, partitions int) int { return rand.IntN(partitions) }
		}), nil
	case partitionRoundRobin:
		return kgo.RoundRobinPartitioner(), nil
	case partitionLeastBackup:
		return kgo.LeastBackupPartitioner(), nil
	case partitionManual:
		return kgo.ManualPartitioner(), nil
	default:
		return nil, fmt.Errorf("unknown partitioner %q", name)
	}
}

func fnv1a(key []byte) uint32 {
	h := fnv.New32a()
	_, _ = h.Write(key) // a hash never fails
	return h.Sum32()
}
