package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hudiconnect/hudi-connect/plugins/internal/budget"
	"github.com/hudiconnect/hudi-connect/plugins/internal/hadoopconf"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/kerberos"
)

// Config says how to reach any cluster that a path may name. All of it is optional.
type Config struct {
	Files *hadoopconf.Conf
	User  string
	// Kerberos is used if it or ServicePrincipal is set, or if Files ask for it.
	Kerberos kerberos.Credentials
	// ServicePrincipal may have _HOST for a name node's host name.
	ServicePrincipal string
	// Timeout is how long one step may take. Zero means 30 s.
	Timeout time.Duration
	// Transfers bounds what open files read ahead. It may be nil.
	Transfers *budget.Transfers
}

// settings are a Config worked out for one cluster.
type settings struct {
	nameNodes []string
	user      string
	timeout   time.Duration
	umask     fs.FileMode
	// servicePrincipal is empty without Kerberos.
	servicePrincipal string
	credentials      kerberos.Credentials

	protection         string
	encrypt            bool
	dataNodeByHostName bool
}

// site reads many properties and keeps the first error.
type site struct {
	files *hadoopconf.Conf
	err   error
}

func (s *site) get(name string) string {
	p, err := s.files.Get(name)
	s.err = cmp.Or(s.err, err)
	return p.Value
}

func (s *site) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(s.get(name), ",", " "))
}

func (s *site) is(name, value string) bool { return strings.EqualFold(s.get(name), value) }

func (s *site) nameNodes(authority string) ([]string, error) {
	const address = "dfs.namenode.rpc-address."
	var nodes []string
	for _, id := range s.list("dfs.ha.namenodes." + authority) {
		node := s.get(address + authority + "." + id)
		if node == "" {
			return nil, cmp.Or(s.err, fmt.Errorf("%s%s.%s is not set in %s", address, authority, id, s.files.Dir))
		}
		nodes = append(nodes, node)
	}
	if nodes == nil {
		nodes = []string{cmp.Or(s.get(address+authority), authority)}
	}
	for i, node := range nodes {
		if _, _, err := net.SplitHostPort(node); err != nil {
			nodes[i] = net.JoinHostPort(strings.Trim(node, "[]"), "8020")
		}
	}
	return nodes, nil
}

func (c Config) settings(authority string) (s settings, err error) {
	files := &site{files: c.Files}
	s = settings{
		user: cmp.Or(c.User, os.Getenv("HADOOP_USER_NAME")), timeout: cmp.Or(c.Timeout, 30*time.Second), credentials: c.Kerberos,
		encrypt: files.is("dfs.encrypt.data.transfer", "true"), dataNodeByHostName: files.is("dfs.client.use.datanode.hostname", "true"),
	}
	if s.nameNodes, err = files.nameNodes(authority); err != nil {
		return s, err
	}
	umask, err := strconv.ParseUint(cmp.Or(files.get("fs.permissions.umask-mode"), "022"), 8, 9)
	if s.umask = fs.FileMode(umask); err != nil {
		return s, errors.New("fs.permissions.umask-mode must be in octal, like 022")
	}
	for _, level := range files.list("dfs.data.transfer.protection") {
		if level = strings.ToLower(level); !slices.Contains([]string{"authentication", "integrity", "privacy"}, level) {
			return s, fmt.Errorf("dfs.data.transfer.protection has %q, which is not authentication, integrity or privacy", level)
		}
		s.protection = max(s.protection, level) // the alphabet has them in order of strength
	}
	if s.encrypt {
		s.protection = "privacy"
	}

	if c.Kerberos != (kerberos.Credentials{}) || c.ServicePrincipal != "" || files.is("hadoop.security.authentication", "kerberos") {
		const principal = "dfs.namenode.kerberos.principal"
		if s.servicePrincipal = cmp.Or(c.ServicePrincipal, files.get(principal+"."+authority), files.get(principal)); s.servicePrincipal == "" {
			return s, cmp.Or(files.err, errors.New("for Kerberos, set kerberos.service_principal, or "+principal+" in hdfs-site.xml"))
		}
	} else if s.user == "" {
		current, err := user.Current()
		if err != nil {
			return s, fmt.Errorf("set user, or HADOOP_USER_NAME: %w", err)
		}
		s.user = current.Username
	}
	return s, files.err
}
