// Command generate writes the component reference into the folder that it is given.
// It reads the output of `hudi-connect list --format json-full`, and takes for ours
// each component that Benthos lacks or describes otherwise.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"
)

type component struct {
	Name, Type, Summary, Description string
	Examples                         []struct{ Title, Summary, Config string }
	Config                           field
}

type field struct {
	Name, Type, Kind, Description string
	Default                       json.RawMessage
	Examples                      []json.RawMessage
	Options                       []string
	AnnotatedOptions              [][2]string `json:"annotated_options"`
	Interpolated                  bool
	Optional                      bool `json:"is_optional"`
	Secret                        bool `json:"is_secret"`
	Children                      []field
}

func main() {
	if err := run(os.Stdin, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(listing io.Reader, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: hudi-connect list --format json-full | reference FOLDER")
	}
	ours, err := ourComponents(listing)
	if err != nil {
		return err
	}
	pages := map[string]string{"README.md": index(ours)}
	for _, c := range ours {
		pages[c.file()] = c.page()
	}
	return write(args[0], pages)
}

func ourComponents(listing io.Reader) ([]component, error) {
	text, err := io.ReadAll(listing)
	if err != nil {
		return nil, err
	}
	all, err := components(text)
	if err != nil {
		return nil, err
	}
	if text, err = service.GlobalEnvironment().FullConfigSchema("", "").MarshalJSONV0(); err != nil {
		return nil, err
	}
	benthos, err := components(text)
	return slices.DeleteFunc(all, func(c component) bool {
		return slices.ContainsFunc(benthos, func(b component) bool { return b.file() == c.file() && b.Summary == c.Summary })
	}), err
}

func components(listing []byte) ([]component, error) {
	var l struct {
		Inputs, Scanners, Buffers, Processors, Outputs, Caches, Metrics, Tracers []component

		RateLimits []component `json:"rate-limits"`
	}
	if err := json.Unmarshal(listing, &l); err != nil {
		return nil, fmt.Errorf("reading the list of components: %w", err)
	}
	return slices.Concat(l.Inputs, l.Scanners, l.Buffers, l.Processors, l.Outputs, l.Caches, l.RateLimits, l.Metrics, l.Tracers), nil
}

// write also removes the pages of components that are gone.
func write(folder string, pages map[string]string) error {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	old, err := filepath.Glob(filepath.Join(folder, "*.md"))
	for _, name := range old {
		if text, _ := os.ReadFile(name); strings.HasPrefix(string(text), notice) {
			err = errors.Join(err, os.Remove(name))
		}
	}
	for name, text := range pages {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(notice+text), 0o600))
	}
	return err
}
