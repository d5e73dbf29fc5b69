package prometheus

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, yaml string) (settings, error) {
	conf, err := spec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	return readSettings(conf)
}

func start(t *testing.T, yaml string) *exporter {
	s, err := parse(t, yaml)
	require.NoError(t, err)
	return newExporter(s, service.MockResources().Logger())
}

func (e *exporter) scrape() string {
	answer := httptest.NewRecorder()
	e.HandlerFunc()(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func TestTheSameNameAndLabelsShareASeries(t *testing.T) {
	e := start(t, "{}")
	e.NewCounterCtor("sent", "a", "b")("1", "2").Incr(3)
	e.NewCounterCtor("sent", "b", "a")("2", "1").Incr(4)
	e.NewCounterCtor("sent", "c")("1").Incr(5)
	require.Contains(t, e.scrape(), "sent{a=\"1\",b=\"2\"} 7\n")
	require.Contains(t, e.scrape(), "sent{c=\"1\"} 5\n")
}

func TestNoNameOrLabelSpoilsAScrape(t *testing.T) {
	e := start(t, "{}")
	e.NewGaugeCtor("1.odd-name", "a b", "a b", "__name__")("lost", "\"é\"\n\\\xff", "x").Set(1)
	e.NewTimerCtor("took", "quantile")("x").Timing(1)
	e.NewCounterCtor("twice")().Incr(-1)
	e.NewGaugeCtor("twice")().Set(9)
	text := e.scrape()
	require.Contains(t, text, `_1_odd_name{a_b="\"é\"\n\\�",label___name__="x"} 1`)
	require.Contains(t, text, `took_count{label_quantile="x"} 1`)
	require.Contains(t, text, "\ntwice 0\n")
}

func TestFields(t *testing.T) {
	for yaml, want := range map[string]string{
		"{}": `took_ns{quantile="0.99"} 2e+09`,
		"summary_quantiles_objectives: [ { quantile: 0.75, error: 0.01 } ]": `took_ns{quantile="0.75"} 2e+09`,
		"use_histogram_timing: true":                                        `took_ns_bucket{le="2.5"} 1`,
		"{ use_histogram_timing: true, histogram_buckets: [ 1, 30 ] }":      `took_ns_bucket{le="30"} 1`,
		"add_go_metrics: true":                                              "go_goroutines",
		"add_process_metrics: true":                                         "process_cpu_seconds_total",
	} {
		e := start(t, yaml)
		e.NewTimerCtor("took_ns")().Timing(int64(2 * time.Second))
		require.Contains(t, e.scrape(), want)
	}
	for yaml, want := range map[string]string{
		"histogram_buckets: [ 2, 1 ]":                         "must rise",
		"summary_quantiles_objectives: [ { quantile: 99 } ]":  "from 0 to 1",
		"push_url: 'ftp://localhost'":                         "push_url must",
		"{ push_url: 'http://localhost', push_interval: 0s }": "above zero",
	} {
		_, err := parse(t, yaml)
		require.ErrorContains(t, err, want)
	}
}

func TestAShortRunLeavesItsMetrics(t *testing.T) {
	pushed := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		pushed <- user + " " + password + " " + r.URL.Path + " " + string(body)
	}))
	defer gateway.Close()
	file := t.TempDir() + "/run.prom"
	e := start(t, "push_job_name: daily\npush_basic_auth: { username: u, password: p }\npush_url: "+gateway.URL+"\nfile_output_path: "+file)
	e.NewCounterCtor("sent")().Incr(2)
	require.NoError(t, e.Close(t.Context()))
	require.Regexp(t, "(?s)^u p /metrics/job/daily .*sent", <-pushed)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), "\nsent 2\n")
}
