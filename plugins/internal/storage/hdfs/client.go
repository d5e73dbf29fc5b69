// Package hdfs keeps tables on HDFS.
package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/hadoopconf"
)

// Client opens storages that share connections.
type Client struct {
	config Config

	mu       sync.Mutex
	clusters map[string]*cluster
}

// NewClient makes no network call.
func NewClient(config Config) *Client {
	config.Files = cmp.Or(config.Files, &hadoopconf.Conf{})
	return &Client{config: config, clusters: map[string]*cluster{}}
}

// Storage is a folder on a cluster.
type Storage struct {
	cluster         *cluster
	authority, root string
	transfers       *budget.Transfers
}

// Open returns the storage at hdfs://host:port/folder, hdfs://nameservice/folder or,
// on the cluster of fs.defaultFS, hdfs:///folder. It makes no network call.
func (c *Client) Open(location string) (*Storage, error) {
	_, rest, _ := strings.Cut(location, ":")
	qualified, err := c.config.Files.Qualify("hdfs:" + rest)
	if err != nil {
		return nil, err
	}
	authority, root, _ := strings.Cut(strings.TrimPrefix(qualified, "hdfs://"), "/")
	if strings.Contains(authority, "@") {
		// The path is not quoted, since it may hold a password.
		return nil, errors.New("an HDFS path names no user: set hdfs.user")
	} else if authority == "" {
		return nil, fmt.Errorf("path %q names no cluster, and fs.defaultFS is not HDFS: write hdfs://host:port/folder, or set hdfs.conf_dir or HADOOP_CONF_DIR", location)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clusters[authority] == nil {
		settings, err := c.config.settings(authority)
		if err != nil {
			return nil, fmt.Errorf("hdfs://%s: %w", authority, err)
		}
		c.clusters[authority] = &cluster{settings: settings}
	}
	return &Storage{cluster: c.clusters[authority], authority: authority, root: root, transfers: c.config.Transfers}, nil
}

func (s *Storage) path(name string) string { return path.Join("/", s.root, name) }

// URI implements storage.Storage.
func (s *Storage) URI(name string) string { return "hdfs://" + s.authority + s.path(name) }
