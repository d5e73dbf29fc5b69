package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	ucli "github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/hudiconnect/hudi-connect/plugins/internal/position"
)

// readsOtherMessages is Bloblang that puts one message's content in another.
var readsOtherMessages = regexp.MustCompile(`\.from(_all)?\(`)

// readsFile is Bloblang that is continued in a file.
var readsFile = regexp.MustCompile(`(?m)^\s*(from|import)\s+"`)

// shapeOf looks through a config for what makes an offset say nothing of a message's content.
func shapeOf(conf *service.ParsedConfig) (shape position.Shape, err error) {
	config, err := conf.FieldAny()
	var visit func(key string, node any)
	visit = func(key string, node any) {
		obstacle := ""
		switch node := node.(type) {
		case map[string]any:
			_, none := node["none"]
			_, reads := node["topics"]
			switch {
			case (key == "kafka" || key == "kafka_franz") && reads:
				shape.Kafka = true
			case key == "buffer" && len(node) > 0 && !none:
				obstacle = "a buffer acks messages before they are written"
			case key == "archive", key == "sharded_join":
				obstacle = key + " merges messages"
			case key == "group_by_value":
				obstacle = key + " orders messages by where their batch starts"
			}
			for _, key := range slices.Sorted(maps.Keys(node)) {
				visit(key, node[key])
			}
		case *yaml.Node: // as Benthos leaves a component
			var plain any
			err = cmp.Or(err, node.Decode(&plain))
			visit(key, plain)
		case []any:
			for _, item := range node {
				visit(key, item)
			}
		case string:
			if key == "pattern" && (node == "round_robin" || node == "greedy") {
				obstacle = "a " + node + " broker sends a replayed message to another output"
			} else if readsOtherMessages.MatchString(node) {
				obstacle = "a mapping reads other messages with from() or from_all()"
			} else if readsFile.MatchString(node) {
				err = fmt.Errorf("%s is in a file", key)
			}
		case nil, bool, int, int64, uint64, float64, time.Time:
		default:
			err = fmt.Errorf("%s is a %T", key, node)
		}
		shape.Obstacle = cmp.Or(shape.Obstacle, obstacle)
	}
	visit("", config)
	shape.Direct = shape.Obstacle == "" && isDirect(config)
	return shape, err
}

// isDirect reports whether a config is a Kafka input and a `hudi` output, with nothing that looks at a message or waits for more.
func isDirect(config any) bool {
	type kafka struct {
		Batching          struct{ Processors []yaml.Node }
		ExtractTracingMap string `yaml:"extract_tracing_map"`
	}
	var c struct {
		Input struct {
			Processors []yaml.Node
			Kafka      *kafka
			Franz      *kafka `yaml:"kafka_franz"`
		}
		Pipeline struct{ Processors []yaml.Node }
		Output   struct {
			Processors []yaml.Node
			Hudi       *struct {
				Path, Table, Operation string
				OnBadRecord            string `yaml:"on_bad_record"`
				Batching               yaml.Node
			}
		}
	}
	text, err := yaml.Marshal(config)
	if err != nil || yaml.Unmarshal(text, &c) != nil {
		return false
	}
	in, out := cmp.Or(c.Input.Kafka, c.Input.Franz), c.Output.Hudi
	return in != nil && out != nil &&
		len(c.Input.Processors)+len(in.Batching.Processors)+len(c.Pipeline.Processors)+len(c.Output.Processors) == 0 &&
		in.ExtractTracingMap == "" && out.Batching.IsZero() && out.OnBadRecord != "reject" && !strings.Contains(out.Path+out.Table+out.Operation, "${!")
}

// seesWholeConfig reports whether the main file is all of the pipeline, for all of the run.
func seesWholeConfig(c *ucli.Context) bool {
	return c.Command.Name != "streams" && !slices.ContainsFunc(c.Lineage(), func(c *ucli.Context) bool {
		return c.IsSet("resources") || c.IsSet("templates") || c.IsSet("watcher")
	})
}
