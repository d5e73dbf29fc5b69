package hms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	api "github.com/beltran/gohive/hive_metastore"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

const (
	// readBatch is the default of metastore.batch.retrieve.max.
	readBatch = 300
	// writeBatch is smaller, as the metastore visits each folder within our timeout.
	writeBatch = 100
)

// Partitions implements catalog.Catalog.
func (c *Client) Partitions(ctx context.Context, t *catalog.Table) ([]catalog.Partition, error) {
	const all = -1
	names, err := c.api().GetPartitionNames(ctx, t.Database, t.Table, all)
	if err != nil {
		return nil, classify(err, "listing the partitions of", t.Name)
	}
	partitions := make([]catalog.Partition, 0, len(names))
	for batch := range slices.Chunk(names, readBatch) {
		stored, err := c.named(ctx, t, batch)
		if err != nil {
			return nil, err
		}
		for _, p := range stored {
			partitions = append(partitions, readPartition(p))
		}
	}
	return partitions, nil
}

// named returns those of the partitions that exist.
func (c *Client) named(ctx context.Context, t *catalog.Table, names []string) ([]*api.Partition, error) {
	stored, err := c.api().GetPartitionsByNames(ctx, t.Database, t.Table, names)
	if e, ok := errors.AsType[exception](err); ok && len(names) > 1 && strings.Contains(e.GetMessage(), overLimit) {
		// metastore.limit.partition.request is below our batch.
		first, err := c.named(ctx, t, names[:len(names)/2])
		if err != nil {
			return nil, err
		}
		second, err := c.named(ctx, t, names[len(names)/2:])
		return append(first, second...), err
	}
	return stored, classify(err, "reading partitions of", t.Name)
}

// AddPartitions implements catalog.Catalog. One that the metastore refuses does not keep out the others.
func (c *Client) AddPartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	var refused error
	for batch := range slices.Chunk(partitions, writeBatch) {
		err := c.add(ctx, t, batch)
		if _, answered := errors.AsType[exception](err); answered && len(batch) > 1 {
			for _, p := range batch {
				err := c.add(ctx, t, []catalog.Partition{p})
				failure := classify(err, fmt.Sprintf("adding the partition %q to", p.Values), t.Name)
				if _, answered := errors.AsType[exception](err); err != nil && !answered {
					return failure // each of the rest would wait as long
				}
				refused = cmp.Or(refused, failure)
			}
		} else if err != nil {
			return classify(err, fmt.Sprintf("adding partitions from %q on to", batch[0].Values), t.Name)
		}
	}
	return refused
}

func (c *Client) add(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	req := &api.AddPartitionsRequest{DbName: t.Database, TblName: t.Table, IfNotExists: true}
	for _, p := range partitions {
		stored := api.NewPartition()
		stored.DbName, stored.TableName, stored.Values = t.Database, t.Table, p.Values
		stored.Sd, stored.Parameters = writeStorage(nil, t, p.Location), p.Parameters
		req.Parts = append(req.Parts, stored)
	}
	_, err := c.api().AddPartitionsReq(ctx, req)
	return err
}

// withStored calls visit with each batch of partitions, and with what the metastore has of them.
func (c *Client) withStored(ctx context.Context, t *catalog.Table, partitions []catalog.Partition,
	visit func(batch []catalog.Partition, stored []*api.Partition) error,
) error {
	for batch := range slices.Chunk(partitions, writeBatch) {
		names, err := partitionNames(t, batch)
		if err != nil {
			return err
		}
		stored, err := c.named(ctx, t, names)
		if err != nil {
			return err
		}
		if err := visit(batch, stored); err != nil {
			return err
		}
	}
	return nil
}

// UpdatePartitions implements catalog.Catalog. Hive replaces the whole partition, so it starts from what Hive has.
func (c *Client) UpdatePartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	return c.withStored(ctx, t, partitions, func(batch []catalog.Partition, stored []*api.Partition) error {
		changed := make([]*api.Partition, len(batch))
		for i, p := range batch {
			at := slices.IndexFunc(stored, func(s *api.Partition) bool { return slices.Equal(s.Values, p.Values) })
			if at < 0 {
				return fmt.Errorf("partition %s of %s: %w", partitionName(t, p.Values), t.Name, catalog.ErrNotFound)
			}
			changed[i] = stored[at]
			changed[i].Sd, changed[i].Parameters = writeStorage(stored[at].Sd, t, p.Location), p.Parameters
		}
		err := c.api().AlterPartitionsWithEnvironmentContext(ctx, t.Database, t.Table, changed, keepStatistics())
		return classify(err, "altering partitions of", t.Name)
	})
}

// DropPartitions implements catalog.Catalog. Go leaves ifExists=true off the wire as the
// default, and Hive reads its absence as false. So it names only those that exist.
func (c *Client) DropPartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	return c.withStored(ctx, t, partitions, func(_ []catalog.Partition, stored []*api.Partition) error {
		if len(stored) == 0 {
			return nil
		}
		req := &api.DropPartitionsRequest{DbName: t.Database, TblName: t.Table, Parts: &api.RequestPartsSpec{}, DeleteData: new(false)}
		for _, p := range stored {
			req.Parts.Names = append(req.Parts.Names, partitionName(t, p.Values))
		}
		_, err := c.api().DropPartitionsReq(ctx, req)
		return classify(err, "dropping partitions of", t.Name)
	})
}

func partitionNames(t *catalog.Table, partitions []catalog.Partition) ([]string, error) {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		if len(p.Values) != len(t.PartitionKeys) {
			return nil, fault.Permanentf("the partition %q does not fit the %d partition keys of %s", p.Values, len(t.PartitionKeys), t.Name)
		}
		names[i] = partitionName(t, p.Values)
	}
	return names, nil
}

// partitionName is the metastore's key for a partition, as in Hive's FileUtils.makePartName.
func partitionName(t *catalog.Table, values []string) string {
	levels := make([]string, len(values))
	for i, value := range values {
		levels[i] = escape(strings.ToLower(t.PartitionKeys[i].Name)) + "=" + escape(value)
	}
	return strings.Join(levels, "/")
}

func escape(text string) string {
	if text == "" {
		return "__HIVE_DEFAULT_PARTITION__"
	}
	var escaped []byte
	for _, b := range []byte(text) {
		if b < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", b) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}
