//go:build interop

package hdfs

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"io/fs"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/hadoopconf"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/draft"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
)

// relay passes a connection on to an address, and drops it at an answer when told to.
func relay(address string, dropNext *atomic.Bool) func(net.Conn) {
	return func(client net.Conn) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		for answer := make([]byte, 1<<16); ; {
			n, err := server.Read(answer)
			if err != nil || dropNext.Swap(false) {
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
}

// delayThirdBlock passes a connection on to a name node, but itself answers the third request
// for a block, as the name node does while it has had no report of the first.
func delayThirdBlock(address string, asked *atomic.Int32) func(net.Conn) {
	const exception = "org.apache.hadoop.hdfs.server.namenode.NotReplicatedYetException"
	return func(client net.Conn) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.CopyN(server, client, 7) // the greeting
		for length := make([]byte, 4); ; {
			if _, err := io.ReadFull(client, length); err != nil {
				return
			}
			request := make([]byte, binary.BigEndian.Uint32(length))
			_, _ = io.ReadFull(client, request)
			if !bytes.Contains(request, []byte("addBlock")) || asked.Add(1) != 3 {
				_, _ = server.Write(append(length, request...))
				continue
			}
			// In protobuf: the call's ID is the request header's third field. The answer has it, the status ERROR, and the class.
			id, _ := binary.Varint(request[6:])
			header := append(binary.AppendUvarint([]byte{1 << 3}, uint64(id)), 2<<3, 1, 4<<3|2, byte(len(exception)))
			header = append(header, exception...)
			_, _ = client.Write(append(append(binary.BigEndian.AppendUint32(nil, uint32(len(header)+1)), byte(len(header))), header...))
		}
	}
}

// TestInterop runs against the cluster that tests/interop/test_hdfs.py starts.
func TestInterop(t *testing.T) {
	dir := os.Getenv("HUDI_CONNECT_HDFS_CONF_DIR")
	if dir == "" {
		t.Skip("needs a cluster: run `make interop`")
	}
	conf, err := hadoopconf.Load(dir)
	require.NoError(t, err)
	config := Config{Files: conf, User: "ingest"}
	client := NewClient(config)
	empty := func(t *testing.T) *Storage {
		s, err := client.Open("hdfs:///lake/" + rand.Text())
		require.NoError(t, err)
		return s
	}
	storagetest.Run(t, func(t *testing.T) storage.Storage { return empty(t) })
	storagetest.RunDrafts(t, func(t *testing.T) (storage.Storage, draft.FS) {
		s := empty(t)
		return s, drafts{s}
	})
	cluster := empty(t).cluster
	active := cluster.nameNodes[cluster.active.Load()]

	t.Run("what a person must mend is permanent", func(t *testing.T) {
		s := empty(t)
		require.NoError(t, s.Put(t.Context(), "file", nil))
		for _, err := range []error{
			open(t, config, "hdfs:///forbidden").Put(t.Context(), "f", nil), s.Put(t.Context(), "file/f", nil), s.Put(t.Context(), "09:30/f", nil),
		} {
			require.True(t, fault.IsPermanent(err), err)
		}
	})
	t.Run("erasure coding is refused", func(t *testing.T) {
		s := open(t, config, "hdfs:///striped/"+rand.Text())
		writing := s.Put(t.Context(), "f", []byte("x"))
		require.Empty(t, storagetest.Files(t, s))
		require.NoError(t, s.PutNew(t.Context(), "empty", nil))
		_, reading := s.Open(t.Context(), "empty")
		for _, err := range []error{writing, reading} {
			require.ErrorContains(t, err, "erasure-coded")
			require.True(t, fault.IsPermanent(err))
		}
	})
	t.Run("an aborted file can be removed", func(t *testing.T) {
		s := empty(t)
		w, err := s.Create(t.Context(), "f")
		require.NoError(t, err)
		_, err = w.Write(make([]byte, 1<<20))
		require.NoError(t, err)
		w.Abort()
		require.ErrorIs(t, w.Close(), fs.ErrClosed)
		require.NoError(t, s.Delete(t.Context(), "f"))
		require.Empty(t, storagetest.Files(t, s))
	})
	t.Run("a broken connection is redialled", func(t *testing.T) {
		var dropNext atomic.Bool
		s := open(t, config, "hdfs://"+serve(t, relay(active, &dropNext))+"/lake/"+rand.Text())
		require.NoError(t, s.Put(t.Context(), "f", []byte("x")))
		dropNext.Store(true)
		require.Equal(t, map[string]string{"f": "x"}, storagetest.Files(t, s))
		require.False(t, dropNext.Load())
	})
	t.Run("a late report of a block fails no write", func(t *testing.T) {
		var asked atomic.Int32
		s := open(t, config, "hdfs://"+serve(t, delayThirdBlock(active, &asked))+"/lake/"+rand.Text())
		data := storagetest.Noise(25 << 20)
		require.NoError(t, s.Put(t.Context(), "f", data))
		require.EqualValues(t, 4, asked.Load())
		read, _, err := s.Read(t.Context(), "f")
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, read))
	})
	t.Run("a silent name node is passed over", func(t *testing.T) {
		s := open(t, Config{User: "ingest", Timeout: 2 * time.Second, Files: files(t, map[string]string{
			"dfs.ha.namenodes.ha": "a,b", "dfs.namenode.rpc-address.ha.a": serve(t, silent), "dfs.namenode.rpc-address.ha.b": active,
		})}, "hdfs://ha/")
		require.Eventually(t, func() bool {
			entries, err := s.List(t.Context(), "")
			return err == nil && len(entries) > 0
		}, time.Minute, time.Millisecond)
	})
}
