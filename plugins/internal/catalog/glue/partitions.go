package glue

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

// Glue's limits on the partitions in one request.
const (
	maxCreate = 100
	maxUpdate = 100
	maxDelete = 25
	maxPage   = 1000
)

// A listing with every partition's columns is many times the size of one without.
const (
	withColumns    = true
	withoutColumns = false
)

// pages visits all partitions. A page may be empty without being the last.
func (c *Client) pages(ctx context.Context, name catalog.Name, columns bool, visit func([]types.Partition) error) error {
	for token := ""; ; {
		out, err := call(ctx, c, name.String(), c.api.GetPartitions, &sdk.GetPartitionsInput{
			CatalogId: c.catalogID, DatabaseName: &name.Database, TableName: &name.Table,
			MaxResults: aws.Int32(maxPage), NextToken: optional(token), ExcludeColumnSchema: new(!columns),
		})
		if err != nil {
			return err
		}
		next := aws.ToString(out.NextToken)
		if err := visit(out.Partitions); err != nil || next == "" {
			return err
		}
		if next == token {
			return fmt.Errorf("glue: %s: the listing of partitions does not advance", name)
		}
		token = next
	}
}

// Partitions implements catalog.Catalog.
func (c *Client) Partitions(ctx context.Context, t *catalog.Table) ([]catalog.Partition, error) {
	var partitions []catalog.Partition
	err := c.pages(ctx, t.Name, withoutColumns, func(page []types.Partition) error {
		for _, p := range page {
			storage := orZero(p.StorageDescriptor)
			partitions = append(partitions, catalog.Partition{
				Values: p.Values, Location: aws.ToString(storage.Location), Parameters: p.Parameters, Format: readFormat(storage),
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return partitions, nil
}

// AddPartitions implements catalog.Catalog.
func (c *Client) AddPartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	inputs, err := writePartitions(t, partitions)
	if err != nil {
		return err
	}
	return inBatches(t.Name, inputs, maxCreate, catalog.ErrExists, func(batch []types.PartitionInput) ([]types.PartitionError, error) {
		out, err := call(ctx, c, t.String(), c.api.BatchCreatePartition, &sdk.BatchCreatePartitionInput{
			CatalogId: c.catalogID, DatabaseName: &t.Database, TableName: &t.Table, PartitionInputList: batch,
		})
		return orZero(out).Errors, err
	})
}

// UpdatePartitions implements catalog.Catalog.
func (c *Client) UpdatePartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	inputs, err := writePartitions(t, partitions)
	if err != nil {
		return err
	}
	return c.update(ctx, t.Name, inputs, nil)
}

func (c *Client) update(ctx context.Context, name catalog.Name, inputs []types.PartitionInput, harmless error) error {
	return inBatches(name, inputs, maxUpdate, harmless, func(batch []types.PartitionInput) (failed []types.PartitionError, _ error) {
		entries := make([]types.BatchUpdatePartitionRequestEntry, len(batch))
		for i := range batch {
			entries[i] = types.BatchUpdatePartitionRequestEntry{PartitionValueList: batch[i].Values, PartitionInput: &batch[i]}
		}
		out, err := call(ctx, c, name.String(), c.api.BatchUpdatePartition, &sdk.BatchUpdatePartitionInput{
			CatalogId: c.catalogID, DatabaseName: &name.Database, TableName: &name.Table, Entries: entries,
		})
		for _, e := range orZero(out).Errors {
			failed = append(failed, types.PartitionError{PartitionValues: e.PartitionValueList, ErrorDetail: e.ErrorDetail})
		}
		return failed, err
	})
}

// DropPartitions implements catalog.Catalog.
func (c *Client) DropPartitions(ctx context.Context, t *catalog.Table, partitions []catalog.Partition) error {
	values := make([]types.PartitionValueList, len(partitions))
	for i, p := range partitions {
		values[i].Values = p.Values
	}
	return inBatches(t.Name, values, maxDelete, catalog.ErrNotFound, func(batch []types.PartitionValueList) ([]types.PartitionError, error) {
		out, err := call(ctx, c, t.String(), c.api.BatchDeletePartition, &sdk.BatchDeletePartitionInput{
			CatalogId: c.catalogID, DatabaseName: &t.Database, TableName: &t.Table, PartitionsToDelete: batch,
		})
		return orZero(out).Errors, ignore(err, catalog.ErrNotFound)
	})
}

func writePartitions(t *catalog.Table, partitions []catalog.Partition) ([]types.PartitionInput, error) {
	shared := writeStorage(types.StorageDescriptor{}, t)
	inputs := make([]types.PartitionInput, len(partitions))
	for i, p := range partitions {
		if len(p.Values) != len(t.PartitionKeys) {
			return nil, fault.Permanentf("glue: %s has %d partition keys, which the values %q do not fit", t.Name, len(t.PartitionKeys), p.Values)
		}
		storage := shared
		storage.Location = location(p.Location)
		inputs[i] = types.PartitionInput{Values: p.Values, Parameters: p.Parameters, StorageDescriptor: &storage}
	}
	return inputs, nil
}

// maxRefusals bounds the search for the partitions that make Glue refuse a request, as the fault may be in all of them.
const maxRefusals = 32

// inBatches stops at a request that fails, but goes on past a partition that does, so
// that one bad partition does not keep out the rest. Glue checks lengths and patterns for
// a request as a whole, so one that it finds invalid is sent again in halves. Of the partitions'
// errors, other than harmless, it returns the first permanent one, or else the first.
func inBatches[T any](name catalog.Name, items []T, size int, harmless error, send func([]T) ([]types.PartitionError, error)) error {
	var worst error
	count, refusals := 0, 0
	note := func(err error) {
		if count++; worst == nil || (fault.IsPermanent(err) && !fault.IsPermanent(worst)) {
			worst = err
		}
	}
	for batches := slices.Collect(slices.Chunk(items, size)); len(batches) > 0; {
		batch := batches[0]
		batches = batches[1:]
		failed, err := send(batch)
		switch {
		case err == nil:
		case !isInvalid(err) || refusals == maxRefusals:
			return err
		case len(batch) > 1:
			batches = slices.Insert(batches, 0, batch[:len(batch)/2], batch[len(batch)/2:])
		default:
			refusals++
			note(err)
		}
		for _, f := range failed {
			if err := ignore(itemError(name, f.PartitionValues, f.ErrorDetail), harmless); err != nil {
				note(err)
			}
		}
	}
	if count > 1 {
		return fmt.Errorf("%w (%d of %d partitions failed)", worst, count, len(items))
	}
	return worst
}
