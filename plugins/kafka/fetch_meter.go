package kafka

import (
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hudiconnect/hudi-connect/plugins/internal/host"
)

const (
	// fetchedRecordSize is about what the client takes for a record beside its bytes.
	fetchedRecordSize = 200
	// firstFetchSize is the most that is asked of a broker before anything is known of its records, if the user has set memory_limit.
	firstFetchSize = 1 << 20
)

var errFetchesFull = errors.New("the fetched records fill their share of memory")

// fetchMeter keeps the records that the client has fetched, and that are not polled yet, within a budget. The client decompresses
// a whole response as it arrives, and the sizes in a request are of compressed data. So the meter does two things:
//
//  1. It asks for as many bytes as, going by the last records, will fill half of the budget.
//  2. If they fill all of it, it refuses to decompress more. The client then keeps what it has, and fetches the rest again.
//
// It is safe for concurrent use.
type fetchMeter struct {
	settings     fetchSettings
	budgets      *host.Memory
	decompressor kgo.Decompressor
	zstd         *zstdDecompressor

	mu sync.Mutex
	// held is what was buffered after the last poll, and what has been decoded since.
	held int64
	// stored and decoded are the sizes of the batches that have come since expansion was last set.
	stored, decoded int64
	// expansion is the memory that a fetched byte is expected to take.
	expansion float64
	brokers   map[int32]bool
	refused   fetchQueue
}

func newFetchMeter(settings fetchSettings, budgets *host.Memory) *fetchMeter {
	return &fetchMeter{settings: settings, budgets: budgets, decompressor: kgo.DefaultDecompressor(), zstd: newZstdDecompressor(), brokers: map[int32]bool{}}
}

func (m *fetchMeter) options() []kgo.Opt {
	first := int64(m.settings.maxBytes)
	if m.budgets.Least().Stated {
		first = firstFetchSize
	}
	whole, partition := m.sizes(first)
	return []kgo.Opt{kgo.WithHooks(m), kgo.WithDecompressor(m), kgo.FetchMaxBytes(whole), kgo.FetchMaxPartitionBytes(partition)}
}

// sizes returns the sizes of a request that should bring so many bytes, within the settings.
func (m *fetchMeter) sizes(bytes int64) (whole, partition int32) {
	whole = int32(min(max(bytes, int64(m.settings.minBytes), 1), int64(m.settings.maxBytes)))
	return whole, min(whole, m.settings.maxPartitionBytes)
}

// Decompress implements kgo.Decompressor. The refusal, or the records before it, end a poll, so held is always counted anew.
func (m *fetchMeter) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	limit := m.budgets.Least().Fetches()
	m.mu.Lock()
	full := !m.refused.admits(src, m.held, limit)
	m.mu.Unlock()
	if full {
		return nil, errFetchesFull
	} else if codec == kgo.CodecZstd {
		return m.zstd.decompress(src)
	}
	return m.decompressor.Decompress(src, codec)
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (m *fetchMeter) OnFetchBatchRead(broker kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 { // It may have been refused.
		return
	}
	size := int64(batch.UncompressedBytes + fetchedRecordSize*batch.NumRecords)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held += size
	m.stored, m.decoded = m.stored+int64(batch.CompressedBytes), m.decoded+size
	m.brokers[broker.NodeID] = true
}

// polled must be called after each poll.
func (m *fetchMeter) polled(client *kgo.Client) {
	limit := m.budgets.Least().Fetches()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held = client.BufferedFetchBytes() + fetchedRecordSize*client.BufferedFetchRecords()
	m.refused.polled()
	if m.stored == 0 {
		return
	}
	// Requests shrink at once, and grow by steps.
	m.expansion = max(float64(m.decoded)/float64(m.stored), m.expansion/2)
	m.stored, m.decoded = 0, 0
	responses := min(len(m.brokers), maxConcurrentFetches)
	client.UpdateFetchMaxBytes(m.sizes(int64(float64(limit/2) / float64(responses) / m.expansion)))
}
