package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// exporter is a service.MetricsExporter. The names and labels that it is given may come from a
// user's `metric` processor or mapping, so none may panic or spoil a scrape.
type exporter struct {
	settings
	log         *service.Logger
	registry    *prometheus.Registry
	stopPushing func()
	closing     sync.Once

	mu      sync.Mutex
	kinds   map[string]string               // by name
	vectors map[string]prometheus.Collector // by name and labels
}

func newExporter(s settings, log *service.Logger) *exporter {
	e := &exporter{settings: s, log: log, registry: prometheus.NewRegistry(), kinds: map[string]string{}, vectors: map[string]prometheus.Collector{}}
	if s.process {
		e.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	if s.runtime {
		e.registry.MustRegister(collectors.NewGoCollector())
	}
	e.stopPushing = e.startPushing()
	return e
}

// unchecked hides a collector's description, so that one name can have several sets of labels.
type unchecked struct{ prometheus.Collector }

func (unchecked) Describe(chan<- *prometheus.Desc) {}

var illegal = regexp.MustCompile(`[^a-zA-Z0-9_]`)

// legal spells a name so that every Prometheus takes it.
func legal(name string) string {
	if name = illegal.ReplaceAllString(name, "_"); name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

type vector[M any] interface {
	prometheus.Collector
	With(prometheus.Labels) M
}

// series returns the way from label values to a metric. Callers with the same name and labels share it.
func series[M any](e *exporter, kind, name string, keys []string, create func(name, help string, keys []string) vector[M]) func([]string) M {
	name, keys = legal(name), slices.Clone(keys)
	for i, key := range keys {
		if keys[i] = legal(key); strings.HasPrefix(keys[i], "__") || kind == "timer" && (key == "le" || key == "quantile") {
			keys[i] = "label_" + keys[i] // Prometheus's own
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	id := fmt.Sprint(kind, " ", name, distinct)

	e.mu.Lock()
	defer e.mu.Unlock()
	v, known := e.vectors[id].(vector[M])
	if !known {
		v = create(name, "A "+kind+" of Benthos or a plugin.", distinct)
		e.vectors[id] = v
		if first := e.kinds[name]; first != "" && first != kind {
			e.log.Errorf("The %s %q is not exported, since a %s has that name", kind, name, first)
		} else {
			e.kinds[name] = kind
			e.registry.MustRegister(unchecked{v})
		}
	}
	return func(values []string) M {
		labels := make(prometheus.Labels, len(keys))
		for i, key := range keys {
			if labels[key] = ""; i < len(values) {
				labels[key] = strings.ToValidUTF8(values[i], "\uFFFD")
			}
		}
		return v.With(labels)
	}
}

type counter struct{ prometheus.Counter }

func (c counter) Incr(count int64) { c.IncrFloat64(float64(count)) }

func (c counter) IncrFloat64(count float64) {
	if count > 0 {
		c.Add(count)
	}
}

func (e *exporter) NewCounterCtor(name string, keys ...string) service.MetricsExporterCounterCtor {
	with := series(e, "counter", name, keys, func(name, help string, keys []string) vector[prometheus.Counter] {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, keys)
	})
	return func(values ...string) service.MetricsExporterCounter { return counter{with(values)} }
}

type gauge struct{ gauge prometheus.Gauge }

func (g gauge) Set(value int64)          { g.gauge.Set(float64(value)) }
func (g gauge) SetFloat64(value float64) { g.gauge.Set(value) }

func (e *exporter) NewGaugeCtor(name string, keys ...string) service.MetricsExporterGaugeCtor {
	with := series(e, "gauge", name, keys, func(name, help string, keys []string) vector[prometheus.Gauge] {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, keys)
	})
	return func(values ...string) service.MetricsExporterGauge { return gauge{with(values)} }
}

type timer struct {
	prometheus.Observer
	unit time.Duration
}

func (t timer) Timing(nanoseconds int64) { t.Observe(float64(nanoseconds) / float64(t.unit)) }

func (e *exporter) NewTimerCtor(name string, keys ...string) service.MetricsExporterTimerCtor {
	with := series(e, "timer", name, keys, func(name, help string, keys []string) vector[prometheus.Observer] {
		if e.histograms {
			return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: e.buckets}, keys)
		}
		return prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: name, Help: help, Objectives: e.objectives}, keys)
	})
	unit := time.Nanosecond
	if e.histograms {
		unit = time.Second
	}
	return func(values ...string) service.MetricsExporterTimer { return timer{with(values), unit} }
}

// HandlerFunc is what Benthos serves at /metrics and /stats.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: scrapeLog{e.log}}).ServeHTTP
}

type scrapeLog struct{ log *service.Logger }

func (l scrapeLog) Println(v ...any) { l.log.Warnf("A scrape is incomplete: %s", fmt.Sprint(v...)) }

// Close only logs a failure, which is none of the pipeline's.
func (e *exporter) Close(context.Context) error {
	e.closing.Do(func() {
		if e.stopPushing(); e.file == "" {
			return
		}
		if err := prometheus.WriteToTextfile(e.file, e.registry); err != nil {
			e.log.Errorf("Cannot write the metrics to %s: %v", e.file, err)
		}
	})
	return nil
}
