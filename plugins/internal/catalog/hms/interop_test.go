//go:build interop

package hms

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	api "github.com/beltran/gohive/hive_metastore"
	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog/catalogtest"
	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog/hivewire"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

// openReal returns a client of a metastore that shares this machine's files. For
// Kerberos, set HIVE_METASTORE_KEYTAB and KRB5_CONFIG too.
func openReal(t *testing.T) *Client {
	uri := os.Getenv("HIVE_METASTORE_URI")
	require.NotEmpty(t, uri, "set HIVE_METASTORE_URI")
	config := Config{URIs: []string{uri}}
	if keytab := os.Getenv("HIVE_METASTORE_KEYTAB"); keytab != "" {
		config.Mechanism, config.Kerberos.Keytab = hivewire.GSSAPI, keytab
	}
	c, err := New(config)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestInteropSuite(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) catalog.Catalog { return openReal(t) })
}

func realTable(t *testing.T, c *Client) *catalog.Table {
	table := &catalog.Table{
		Name:     catalog.Name{Database: "hms_" + strconv.FormatInt(time.Now().UnixNano(), 36), Table: "rides"},
		Type:     catalog.External,
		Location: "file:" + t.TempDir(),
		Format: catalog.Format{
			Input:  "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
			Output: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
			SerDe:  "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
		},
		Columns:       []catalog.Column{{Name: "id", Type: "string"}},
		PartitionKeys: []catalog.Column{{Name: "city", Type: "string"}},
	}
	require.NoError(t, c.CreateDatabase(t.Context(), catalog.Database{Name: table.Database}))
	require.NoError(t, c.CreateTable(t.Context(), table))
	return table
}

func TestInteropAlterKeepsTheRestAndReachesPartitions(t *testing.T) {
	c, ctx := openReal(t), t.Context()
	table := realTable(t, c)
	require.NoError(t, c.AddPartitions(ctx, table, []catalog.Partition{{Values: []string{"x"}, Location: table.Location + "/x"}}))
	stored, err := c.table(ctx, table.Name)
	require.NoError(t, err)
	require.Equal(t, c.owner(), stored.Owner)
	stored.Owner, stored.Retention, stored.Sd.Parameters = "ann", 7, map[string]string{"a": "b"}
	require.NoError(t, c.api().AlterTable(ctx, table.Database, table.Table, stored))

	require.NoError(t, c.AlterTable(ctx, table.Name, func(t *catalog.Table) error {
		t.Columns = append(t.Columns, catalog.Column{Name: "fare", Type: "bigint", Comment: strings.Repeat("too long ", 40)})
		return nil
	}))

	stored, err = c.table(ctx, table.Name)
	require.NoError(t, err)
	require.Equal(t, "ann", stored.Owner)
	require.EqualValues(t, 7, stored.Retention)
	require.Equal(t, map[string]string{"a": "b"}, stored.Sd.Parameters)
	partitions, err := c.named(ctx, table, []string{"city=x"})
	require.NoError(t, err)
	require.Len(t, partitions[0].Sd.Cols, 2)
}

func TestInteropIncompatibleTypeIsPermanent(t *testing.T) {
	c := openReal(t)
	err := c.AlterTable(t.Context(), realTable(t, c).Name, func(t *catalog.Table) error {
		t.Columns[0].Type = "array<int>"
		return nil
	})
	require.ErrorContains(t, err, "incompatible")
	require.True(t, fault.IsPermanent(err))
}

func TestInteropUnknownFileSystemIsPermanent(t *testing.T) {
	c := openReal(t)
	table := realTable(t, c)
	table.Table, table.Location = "elsewhere", "nofs://bucket/rides"
	err := c.CreateTable(t.Context(), table)
	require.ErrorContains(t, err, "nofs")
	require.True(t, fault.IsPermanent(err))
}

func TestInteropPurgeTableKeepsItsFiles(t *testing.T) {
	c, ctx := openReal(t), t.Context()
	table, folder := realTable(t, c), t.TempDir()
	table.Table, table.Location = "purged", "file:"+folder
	table.Parameters = map[string]string{"external.table.purge": "true", "auto.purge": "true"}
	require.NoError(t, c.CreateTable(ctx, table))
	partitions := []catalog.Partition{{Values: []string{"x"}, Location: table.Location + "/x"}}
	require.NoError(t, c.AddPartitions(ctx, table, partitions))
	file := filepath.Join(folder, "x", "data")
	require.NoError(t, os.WriteFile(file, nil, 0o600))

	require.NoError(t, c.DropPartitions(ctx, table, partitions))
	require.NoError(t, c.DropTable(ctx, table.Name))
	require.FileExists(t, file)
}

func TestInteropPartitionNamesAreHives(t *testing.T) {
	c, ctx := openReal(t), t.Context()
	table := realTable(t, c)
	var partitions []catalog.Partition
	var want []string
	for b := range rune(127) {
		values := []string{fmt.Sprintf("%dö%c.", b, b+1)}
		partitions = append(partitions, catalog.Partition{Values: values, Location: fmt.Sprintf("%s/%d", table.Location, b)})
		want = append(want, partitionName(table, values))
	}
	require.NoError(t, c.AddPartitions(ctx, table, partitions))
	names, err := api.NewThriftHiveMetastoreClient(c.link).GetPartitionNames(ctx, table.Database, table.Table, -1)
	require.NoError(t, err)
	require.ElementsMatch(t, want, names)
}
