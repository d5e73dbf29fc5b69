package hms

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	api "github.com/beltran/gohive/hive_metastore"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
)

// maxCommentBytes is the width of COLUMNS_V2.COMMENT, which some databases count in bytes.
const maxCommentBytes = 256

func readTable(stored *api.Table) *catalog.Table {
	sd := cmp.Or(stored.Sd, &api.StorageDescriptor{})
	return &catalog.Table{
		Name:            catalog.Name{Database: stored.DbName, Table: stored.TableName},
		Type:            stored.TableType,
		Location:        sd.Location,
		Format:          readFormat(sd),
		SerDeParameters: copyOf(cmp.Or(sd.SerdeInfo, &api.SerDeInfo{}).Parameters),
		Columns:         readColumns(sd.Cols),
		PartitionKeys:   readColumns(stored.PartitionKeys),
		Bucketed:        sd.NumBuckets > 0 && len(sd.BucketCols) > 0,
		Parameters:      copyOf(stored.Parameters),
	}
}

// writeTable sets what t has a field for, and leaves the rest of stored alone.
func writeTable(stored *api.Table, t *catalog.Table) {
	stored.DbName, stored.TableName, stored.TableType = t.Database, t.Table, t.Type
	stored.Sd = writeStorage(stored.Sd, t, t.Location)
	stored.PartitionKeys = writeColumns(stored.PartitionKeys, t.PartitionKeys)
	stored.Parameters = copyOf(t.Parameters)
	if _, set := stored.Parameters["EXTERNAL"]; !set && t.Type == catalog.External {
		stored.Parameters["EXTERNAL"] = "TRUE" // or Hive silently makes it managed
	}
}

// writeStorage gives sd, which may be nil, t's columns and formats.
func writeStorage(sd *api.StorageDescriptor, t *catalog.Table, location string) *api.StorageDescriptor {
	sd = cmp.Or(sd, &api.StorageDescriptor{})
	sd.Location, sd.Cols = location, writeColumns(sd.Cols, t.Columns)
	sd.InputFormat, sd.OutputFormat = t.Input, t.Output
	sd.SerdeInfo = cmp.Or(sd.SerdeInfo, &api.SerDeInfo{})
	sd.SerdeInfo.SerializationLib, sd.SerdeInfo.Parameters = t.SerDe, t.SerDeParameters
	return sd
}

func readPartition(stored *api.Partition) catalog.Partition {
	sd := cmp.Or(stored.Sd, &api.StorageDescriptor{})
	return catalog.Partition{Values: stored.Values, Location: sd.Location, Parameters: copyOf(stored.Parameters), Format: readFormat(sd)}
}

func readFormat(sd *api.StorageDescriptor) catalog.Format {
	return catalog.Format{Input: sd.InputFormat, Output: sd.OutputFormat, SerDe: cmp.Or(sd.SerdeInfo, &api.SerDeInfo{}).SerializationLib}
}

func readColumns(fields []*api.FieldSchema) (columns []catalog.Column) {
	for _, f := range fields {
		columns = append(columns, catalog.Column{Name: f.Name, Type: f.Type, Comment: f.Comment})
	}
	return columns
}

// writeColumns cuts a comment to fit, so that a long Avro doc does not keep a table
// out of the metastore. One that is stored already has been shown to fit.
func writeColumns(stored []*api.FieldSchema, columns []catalog.Column) (fields []*api.FieldSchema) {
	for _, c := range columns {
		if len(c.Comment) > maxCommentBytes && !slices.ContainsFunc(stored, func(f *api.FieldSchema) bool { return f.Comment == c.Comment }) {
			c.Comment = strings.ToValidUTF8(c.Comment[:maxCommentBytes], "")
		}
		fields = append(fields, &api.FieldSchema{Name: c.Name, Type: c.Type, Comment: c.Comment})
	}
	return fields
}

// copyOf is never nil, so that callers can add to it.
func copyOf(parameters map[string]string) map[string]string {
	return maps.Collect(maps.All(parameters))
}
