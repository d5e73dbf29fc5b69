# Prometheus alert rules. docs/operations.md says what to do about each.
groups:
  - name: hudi-connect
    rules:
      - alert: HudiConnectDown
        expr: up{job=~".*hudi-connect.*"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: HudiWriteStuck
        expr: hudi_pending_batch_age_seconds > 600
        labels: { severity: critical }
        annotations:
          summary: "A batch for {{ $labels.table }} has waited {{ $value | humanizeDuration }} for its commit."

      - alert: HudiKafkaUnreachable
        expr: increase(kafka_lag_errors[5m]) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot list the offsets of its topics."

      - alert: HudiInputCannotConnect
        expr: increase(input_connection_failed[5m]) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.path }} of {{ $labels.instance }} cannot connect."

      # Lag is measured against the pipeline's own pace, so one rule suits any topic.
      - alert: HudiConsumerBehind
        expr: sum by (job, instance, path) (kafka_lag) > sum by (job, instance, path) (increase(input_received[15m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} offsets behind, more than it read in 15 minutes."

      - alert: HudiRecordsQuarantined
        expr: increase(hudi_quarantined_records[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.path }} of {{ $labels.instance }} has quarantined records."

      - alert: HudiCatalogBehind
        expr: hudi_catalog_lag_seconds > 600
        labels: { severity: warning }
        annotations:
          summary: "The catalog is {{ $value | humanizeDuration }} behind {{ $labels.table }}."

      - alert: HudiCompactionBehind
        expr: hudi_compaction_backlog > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} file groups of {{ $labels.table }} wait for compaction."

      - alert: HudiUpkeepFailing
        expr: increase(hudi_upkeep_errors[10m]) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Cleaning, archival or compaction of {{ $labels.table }} keeps failing."
