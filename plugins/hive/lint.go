package hive

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fields"
)

func lintTableOutput(conf *service.ParsedConfig) error {
	if _, err := newTableOutput(conf, conf.Resources()); err != nil {
		return err
	}
	return fields.CheckBatching(conf)
}

func lintTableInput(conf *service.ParsedConfig) error {
	if _, err := fields.Storage(conf); err != nil {
		return err
	}
	_, err := fields.HiveTarget(conf)
	return err
}

func lintQueryInput(conf *service.ParsedConfig) error {
	_, err := newQueryInput(conf, conf.Resources())
	return err
}

func lintSync(open func(*service.ParsedConfig) (catalog.Target, error)) func(*service.ParsedConfig) error {
	return func(conf *service.ParsedConfig) error {
		_, _, err := readSync(conf, open)
		return err
	}
}
