package fields

import (
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// SamplePeriod is how often the gauges that time alone changes are set. Benthos has no gauge that is read at a scrape.
const SamplePeriod = time.Second

// TableLabel is the label with a table's path. Benthos has taken `path`.
const TableLabel = "table"

// CatalogLag returns the gauge for catalog.Sync.Lag.
func CatalogLag(res *service.Resources) *service.MetricGauge {
	return res.Metrics().NewGauge("hudi_catalog_lag_seconds", TableLabel)
}

// Every calls work once a period, and a last time when it is stopped.
func Every(period time.Duration, work func()) (stop func()) {
	var running sync.WaitGroup
	stopped, ticker := make(chan struct{}), time.NewTicker(period)
	running.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				work()
			case <-stopped:
				work()
				return
			}
		}
	})
	return sync.OnceFunc(func() { close(stopped); running.Wait() })
}
