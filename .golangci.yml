version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        only-fields-imports-benthos:
          files: ["**/plugins/internal/**", "!**/plugins/internal/fields/**"]
          deny:
            - pkg: github.com/redpanda-data/benthos
              desc: under plugins/internal only fields imports Benthos

        engine-imports-no-plugin:
          files: ["**/plugins/internal/**"]
          list-mode: lax
          allow: [github.com/hudiconnect/hudi-connect/plugins/internal/]
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/
              desc: the plugins import the engine, never the reverse

        # Each plugin can be added to another Benthos build without the others.
        plugin-hudi:
          files: ["**/plugins/hudi/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/hudi
          deny: &plugins
            - pkg: github.com/hudiconnect/hudi-connect/plugins/
              desc: plugin packages do not import one another
        plugin-hive:
          files: ["**/plugins/hive/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/hive
          deny: *plugins
        plugin-kafka:
          files: ["**/plugins/kafka/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/kafka
          deny: *plugins
        plugin-confluent:
          files: ["**/plugins/confluent/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/confluent
          deny: *plugins
        plugin-debezium:
          files: ["**/plugins/debezium/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/debezium
          deny: *plugins
        plugin-prometheus:
          files: ["**/plugins/prometheus/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hudiconnect/hudi-connect/plugins/internal/
            - github.com/hudiconnect/hudi-connect/plugins/prometheus
          deny: *plugins

        # The layers of plugins/internal, top first. A rule bars one layer to every package but
        # itself and those above it. halt and fault, at the bottom, import no other layer.
        layer-fields:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/fields/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/fields
              desc: imports point down the layers
        layer-hivetable:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,hivetable}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/hivetable
              desc: imports point down the layers
        layer-catalog:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,hivetable,catalog}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/catalog
              desc: imports point down the layers
        layer-table:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/table
              desc: imports point down the layers
        layer-quarantine:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/quarantine
              desc: imports point down the layers
        layer-upkeep:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/upkeep
              desc: imports point down the layers
        layer-index:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/index
              desc: imports point down the layers
        layer-snapshot:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/snapshot
              desc: imports point down the layers
        layer-commit:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/commit
              desc: imports point down the layers
        layer-lock:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/lock
              desc: imports point down the layers
        layer-timeline:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/timeline
              desc: imports point down the layers
        layer-logfile:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/logfile
              desc: imports point down the layers
        layer-basefile:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/basefile
              desc: imports point down the layers
        layer-record:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile,record}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/record
              desc: imports point down the layers
        layer-schema:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile,record,schema}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/schema
              desc: imports point down the layers
        layer-storage:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile,record,schema,storage}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/storage
              desc: imports point down the layers
        layer-hadoopconf:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile,record,schema,storage,hadoopconf}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/hadoopconf
              desc: imports point down the layers
        layer-position:
          files:
            - "**/plugins/internal/**"
            - "!**/plugins/internal/{fields,catalog,hivetable,table,quarantine,upkeep,index,snapshot,commit,lock,timeline,logfile,basefile,record,schema,storage,hadoopconf,position}/**"
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/position
              desc: imports point down the layers
        leaves:
          files: ["**/plugins/internal/{halt,fault,budget}/**", "!$test"]
          deny:
            - pkg: github.com/hudiconnect/hudi-connect/plugins/internal/
              desc: halt, fault and budget import no other layer
