package hms

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog/hivewire"
)

// Config says where the metastores are and how to talk to them.
type Config struct {
	// URIs are like thrift://host:9083. Each may hold several, between commas.
	URIs []string
	// Warehouse is a URI, or empty if unknown. The client itself does not use it.
	Warehouse string
	hivewire.Options
}

func parseURIs(uris []string) (addresses []string, err error) {
	if strings.ContainsAny(strings.Join(uris, ","), "@;?#") { // not quoted, as it may hold a password
		return nil, errors.New("a metastore URI is written like thrift://host:9083, and takes no user or password: set them in sasl")
	}
	for text := range strings.SplitSeq(strings.Join(uris, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "thrift://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
			return nil, fmt.Errorf("the metastore URI %q is not written like thrift://host:9083", text)
		}
		port := cmp.Or(u.Port(), "9083")
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, fmt.Errorf("the metastore URI %q has no valid port", text)
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), port))
	}
	if len(addresses) == 0 {
		return nil, errors.New("no metastore is named: set uris, or conf_dir")
	}
	return addresses, nil
}
