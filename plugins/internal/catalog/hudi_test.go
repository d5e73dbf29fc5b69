package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage/storagetest"
)

const timeSample = "cow_v6_timebasedkeygen_nonhivestyle"

// syncAsCustom syncs the table as if the custom key generator had made its folders of these fields.
func (f *fixture) syncAsCustom(fields string) {
	const name = ".hoodie/hoodie.properties"
	lines := "hoodie.table.keygenerator.class=org.apache.hudi.keygen.CustomKeyGenerator\nhoodie.table.partition.fields=" + fields + "\n"
	require.NoError(f.T, f.store.Put(f.Context(), name, []byte(storagetest.Files(f.T, f.store)[name]+lines)))
	f.start().Now(f.Context())
}

func TestAKeyOfFormattedTimesHasATypeThatHoldsThem(t *testing.T) {
	f := newFixture(t, storagetest.SparkTable(t, timeSample))
	f.syncAsCustom("longField")
	require.Equal(t, []catalog.Column{{Name: "longfield", Type: "string"}}, f.table(rides).PartitionKeys)
	require.Equal(t, "2023/04/01/12", f.partitions(rides)["2023-04-01-12"])

	f = newFixture(t, t.TempDir())
	f.commit(`{"id":1,"zone":20240102}`)
	f.syncAsCustom("zone")
	require.Equal(t, []catalog.Column{{Name: "zone", Type: "bigint"}}, f.table(rides).PartitionKeys)
}

func TestMoreFoldersThanFieldsAreNotRegistered(t *testing.T) {
	f := newFixture(t, storagetest.SparkTable(t, timeSample))
	f.syncAsCustom("name,ts_str")
	_, err := f.Table(t.Context(), rides)
	require.ErrorIs(t, err, catalog.ErrNotFound)
	f.mu.Lock()
	defer f.mu.Unlock()
	require.ErrorContains(t, f.failures[0], "does not have one level for each of the partition fields")
}
