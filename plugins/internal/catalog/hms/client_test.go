package hms

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	api "github.com/beltran/gohive/hive_metastore"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog/hivewire"
	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog/hivewire/wiretest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

// fake is a metastore with every database, and 700 partitions that it hands out 100 at most.
type fake struct {
	api.ThriftHiveMetastore
	// before runs in get_database, and in adding a single partition, and may fail them.
	before func() error
	user   atomic.Value
}

func (f *fake) SetUgi(_ context.Context, user string, _ []string) ([]string, error) {
	f.user.Store(user)
	return []string{user}, nil
}

func (f *fake) GetDatabase(_ context.Context, name string) (*api.Database, error) {
	if f.before != nil {
		if err := f.before(); err != nil {
			return nil, err
		}
	}
	return &api.Database{Name: name, LocationUri: "file:/" + name}, nil
}

func (f *fake) GetPartitionNames(context.Context, string, string, int16) (names []string, _ error) {
	for i := range 700 {
		names = append(names, fmt.Sprint(i))
	}
	return names, nil
}

func (f *fake) GetPartitionsByNames(_ context.Context, _, _ string, names []string) (found []*api.Partition, _ error) {
	if len(names) > 100 {
		return nil, &api.MetaException{Message: "Number of partitions scanned (=300) on table 't' exceeds limit (=100)."}
	}
	for _, name := range names {
		found = append(found, &api.Partition{Values: []string{name}, Sd: &api.StorageDescriptor{SerdeInfo: &api.SerDeInfo{}}})
	}
	return found, nil
}

func (f *fake) AddPartitionsReq(_ context.Context, req *api.AddPartitionsRequest) (*api.AddPartitionsResult_, error) {
	if len(req.Parts) > 1 {
		return nil, &api.MetaException{Message: "one of them is bad"}
	}
	return &api.AddPartitionsResult_{}, f.before()
}

func (f *fake) serve(t *testing.T, o wiretest.Options) *wiretest.Server {
	return wiretest.Serve(t, api.NewThriftHiveMetastoreProcessor(f), o)
}

// hanging returns a fake that never answers, and a channel that says when it is called.
func hanging(t *testing.T) (*fake, <-chan struct{}) {
	called := make(chan struct{}, 8)
	return &fake{before: func() error {
		called <- struct{}{}
		<-t.Context().Done()
		return nil
	}}, called
}

func connect(t *testing.T, o hivewire.Options, servers ...*wiretest.Server) *Client {
	config := Config{Options: o}
	for _, s := range servers {
		config.URIs = append(config.URIs, "thrift://"+s.Address)
	}
	c, err := New(config)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func ask(ctx context.Context, c *Client) error {
	d, err := c.Database(ctx, "emp")
	if err == nil && d.Location != "file:/emp" {
		return fmt.Errorf("wrong answer: %v", d)
	}
	return err
}

func TestConnectsLateOnceAndAgainWhenStale(t *testing.T) {
	f := &fake{}
	server := f.serve(t, wiretest.Options{})
	c := connect(t, hivewire.Options{User: "ann"}, server)
	require.Zero(t, server.Connections())

	require.NoError(t, ask(t.Context(), c))
	require.NoError(t, ask(t.Context(), c))
	require.Equal(t, 1, server.Connections())
	require.Equal(t, "ann", f.user.Load())

	server.HangUp()
	require.NoError(t, ask(t.Context(), c))
	require.Equal(t, 2, server.Connections())
}

func TestFailsOver(t *testing.T) {
	stuck, _ := hanging(t)
	first, hung, last := new(fake).serve(t, wiretest.Options{}), stuck.serve(t, wiretest.Options{}), new(fake).serve(t, wiretest.Options{})
	c := connect(t, hivewire.Options{Timeout: time.Second}, first, hung, last)
	require.NoError(t, ask(t.Context(), c))
	require.Zero(t, last.Connections())

	first.Stop()
	require.NoError(t, ask(t.Context(), c))
	require.Equal(t, 1, last.Connections())

	hung.Stop()
	last.Stop()
	err := ask(t.Context(), c)
	require.ErrorContains(t, err, first.Address)
	require.ErrorContains(t, err, last.Address)
	require.False(t, fault.IsPermanent(err))
}

func TestOneRefusalDoesNotMakeAnOutagePermanent(t *testing.T) {
	strict, down := new(fake).serve(t, wiretest.Options{Password: "x"}), new(fake).serve(t, wiretest.Options{})
	down.Stop()
	err := ask(t.Context(), connect(t, hivewire.Options{}, strict, down))
	require.Error(t, err)
	require.False(t, fault.IsPermanent(err))
}

func TestHangingCall(t *testing.T) {
	t.Run("times out", func(t *testing.T) {
		f, _ := hanging(t)
		err := ask(t.Context(), connect(t, hivewire.Options{Timeout: 50 * time.Millisecond}, f.serve(t, wiretest.Options{})))
		require.ErrorContains(t, err, "timeout")
		require.False(t, fault.IsPermanent(err))
	})
	t.Run("ends with its context", func(t *testing.T) {
		f, called := hanging(t)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-called; cancel() }()
		require.ErrorIs(t, ask(ctx, connect(t, hivewire.Options{}, f.serve(t, wiretest.Options{}))), context.Canceled)
	})
	t.Run("ends with Close", func(t *testing.T) {
		f, called := hanging(t)
		c := connect(t, hivewire.Options{}, f.serve(t, wiretest.Options{}))
		go func() { <-called; c.Close() }()
		require.Error(t, ask(t.Context(), c))
		require.ErrorIs(t, ask(t.Context(), c), net.ErrClosed)
	})
}

func TestTransports(t *testing.T) {
	https := httptest.NewTLSServer(nil)
	https.Close()
	roots := x509.NewCertPool()
	roots.AddCert(https.Certificate())
	serverTLS, clientTLS := &tls.Config{Certificates: https.TLS.Certificates}, &tls.Config{RootCAs: roots}
	plain := func(password string) hivewire.Options {
		return hivewire.Options{Mechanism: hivewire.Plain, Password: password}
	}
	krb5 := filepath.Join(t.TempDir(), "krb5.conf")
	require.NoError(t, os.WriteFile(krb5, []byte("[libdefaults]\n# hunter2\n"), 0o600))
	kerberos := func(k hivewire.Kerberos) hivewire.Options {
		k.Krb5Conf = krb5
		return hivewire.Options{Mechanism: hivewire.GSSAPI, Kerberos: k}
	}

	for name, tc := range map[string]struct {
		server    wiretest.Options
		client    hivewire.Options
		says      string
		permanent bool
	}{
		"framed and compact": {server: wiretest.Options{Framed: true, Compact: true}, client: hivewire.Options{Framed: true, Compact: true}},
		"TLS":                {server: wiretest.Options{TLS: serverTLS}, client: hivewire.Options{TLS: clientTLS}},
		"PLAIN":              {server: wiretest.Options{Password: "hunter2"}, client: plain("hunter2")},
		"PLAIN under TLS": {
			server: wiretest.Options{TLS: serverTLS, Password: "hunter2"},
			client: hivewire.Options{TLS: clientTLS, Mechanism: hivewire.Plain, Password: "hunter2"},
		},
		"wrong password":     {wiretest.Options{Password: "other"}, plain("hunter2"), "refused the credentials", true},
		"SASL is missing":    {wiretest.Options{Password: "other"}, hivewire.Options{}, "set sasl.mechanism", true},
		"SASL is not wanted": {wiretest.Options{}, plain("hunter2"), "sasl.mechanism to none", false},
		"TLS is missing":     {wiretest.Options{TLS: serverTLS}, hivewire.Options{}, "set tls.enabled", true},
		"TLS is not wanted":  {wiretest.Options{}, hivewire.Options{TLS: clientTLS}, "unset tls.enabled", false},
		"unknown authority":  {wiretest.Options{TLS: serverTLS}, hivewire.Options{TLS: &tls.Config{}}, "tls.root_cas_file", true},
		"not a keytab":       {wiretest.Options{}, kerberos(hivewire.Kerberos{Keytab: krb5}), "not a keytab", true},
		"no kinit":           {wiretest.Options{}, kerberos(hivewire.Kerberos{CredentialCache: krb5 + ".no"}), "kinit", true},
		"cache in a keyring": {wiretest.Options{}, kerberos(hivewire.Kerberos{CredentialCache: "KEYRING:persistent:0"}), "type FILE", true},
	} {
		t.Run(name, func(t *testing.T) {
			err := ask(t.Context(), connect(t, tc.client, new(fake).serve(t, tc.server)))
			if tc.says == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, tc.says)
			require.NotContains(t, err.Error(), "hunter2")
			require.Equal(t, tc.permanent, fault.IsPermanent(err))
		})
	}
}

func TestExceptions(t *testing.T) {
	for name, tc := range map[string]struct {
		thrown             exception
		permanent, missing bool
	}{
		"missing":           {thrown: &api.NoSuchObjectException{Message: "emp"}, missing: true},
		"outage":            {thrown: &api.MetaException{Message: "javax.jdo.JDODataStoreException: Communications link failure"}},
		"outage as missing": {thrown: &api.NoSuchObjectException{Message: "emp: Communications link failure"}},
		"unforeseen":        {thrown: &api.MetaException{Message: "java.lang.NullPointerException"}},
		"forbidden":         {thrown: &api.MetaException{Message: "java.security.AccessControlException: Permission denied"}, permanent: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{before: func() error { return tc.thrown }}
			err := ask(t.Context(), connect(t, hivewire.Options{}, f.serve(t, wiretest.Options{})))
			require.Equal(t, tc.permanent, fault.IsPermanent(err))
			if tc.missing {
				require.ErrorIs(t, err, catalog.ErrNotFound)
			} else {
				require.NotErrorIs(t, err, catalog.ErrNotFound)
				require.ErrorContains(t, err, tc.thrown.GetMessage())
			}
		})
	}
}

func TestPartitionsStayWithinTheRequestLimit(t *testing.T) {
	partitions, err := connect(t, hivewire.Options{}, new(fake).serve(t, wiretest.Options{})).Partitions(t.Context(), &catalog.Table{})
	require.NoError(t, err)
	require.Len(t, partitions, 700)
	for i, p := range partitions {
		require.Equal(t, []string{fmt.Sprint(i)}, p.Values)
	}
}

func TestAddingPartitionsSinglyEndsWithTheConnection(t *testing.T) {
	f, called := hanging(t)
	c := connect(t, hivewire.Options{Timeout: 300 * time.Millisecond}, f.serve(t, wiretest.Options{}))
	require.ErrorContains(t, c.AddPartitions(t.Context(), &catalog.Table{}, make([]catalog.Partition, 5)), "timeout")
	require.LessOrEqual(t, len(called), 2, "the first partition, on the open connection and on a new one")
}

func TestOnlyNewCommentsAreCut(t *testing.T) {
	kept := strings.Repeat("é", 200)
	stored := &api.Table{Sd: &api.StorageDescriptor{Cols: []*api.FieldSchema{{Name: "old", Comment: kept}}}}
	table := readTable(stored)
	table.Columns = append(table.Columns, catalog.Column{Name: "new", Comment: strings.Repeat("€", 300)})
	writeTable(stored, table)
	require.Equal(t, []catalog.Column{{Name: "old", Comment: kept}, {Name: "new", Comment: strings.Repeat("€", 85)}}, readTable(stored).Columns)
}

func TestURIs(t *testing.T) {
	addresses, err := parseURIs([]string{"thrift://a:1,\n thrift://b/,", "c:2", "thrift://[::1]:3"})
	require.NoError(t, err)
	require.Equal(t, []string{"a:1", "b:9083", "c:2", "[::1]:3"}, addresses)
	for _, bad := range []string{"", "http://a:1", "thrift://:1", "thrift://a:99999", "jdbc:hive2://a:10000/default", "thrift://ann:hunter2@a"} {
		_, err := parseURIs([]string{bad})
		require.Error(t, err, bad)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
