"""Spark Structured Streaming with Hudi: its settings, and the reasons for them."""

import json
from pathlib import Path

from bench.worker import Worker
from bench.workloads import Workload
from harness import hadoop, peers

# The newest release whose own table version is our default, 6.
SPARK, HUDI = "3.5.5", "0.15.0"
HEAP = "4g"
BUCKETS = 4
# Plain `spark` has the bloom index.
_INDEXES = {"spark-simple": "SIMPLE", "spark-record": "RECORD_INDEX", "spark-bucket": "BUCKET"}

JVM_OPTIONS = (
    # Unlike in the tests, the optimising compiler stays on. This collector has the best throughput.
    "-XX:+UseParallelGC",
    "-XX:ReservedCodeCacheSize=256m",
    "-Djava.net.preferIPv4Stack=true",
    "-Djol.skipHotspotSAAttach=true",
    "-Djol.skipDynamicAttach=true",
)

_EVERY_WRITE = {
    "hoodie.table.name": "rides",
    "hoodie.datasource.write.recordkey.field": "ride_id",
    "hoodie.datasource.write.partitionpath.field": "city",
    "hoodie.datasource.write.precombine.field": "ts",
    "hoodie.datasource.write.hive_style_partitioning": "true",
    # The greatest `ts` wins against the stored row too, as with us.
    "hoodie.datasource.write.payload.class": (
        "org.apache.hudi.common.model.DefaultHoodieRecordPayload"
    ),
    "hoodie.payload.ordering.field": "ts",
    "hoodie.parquet.compression.codec": "snappy",
    # On one machine with a local disk, these two only cost time.
    "hoodie.metadata.enable": "false",
    "hoodie.embed.timeline.server": "false",
    # Our 15 minutes of retention clean nothing within a run, so Spark need not clean either.
    "hoodie.clean.automatic": "false",
    "hoodie.archive.automatic": "false",
    # Enough that no merge or compaction spills to disk.
    "hoodie.memory.merge.max.size": str(1 << 30),
    "hoodie.memory.compaction.max.size": str(1 << 30),
}


def start(scratch: Path, cores: int) -> Worker:
    peers.require("java")
    python = peers.install("spark-3.5.txt") / "bin/python"
    jars = [peers.install("hudi.xml") / f"hudi-spark3.5-bundle_2.12-{HUDI}.jar"]
    jars += sorted(peers.install("spark-kafka.xml").glob("*.jar"))
    session = {
        "spark.master": f"local[{cores}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": HEAP,
        "spark.driver.extraClassPath": ":".join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join(JVM_OPTIONS),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.default.parallelism": str(cores),
        "spark.sql.shuffle.partitions": str(cores),
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    }
    env = hadoop.environment() | {"SPARK_LOCAL_DIRS": str(scratch), "PYSPARK_PYTHON": str(python)}
    command = [python, "-I", Path(__file__).with_name("spark_worker.py"), json.dumps(session)]
    return Worker(command, scratch / "spark.log", env)


def options(contender: str, workload: Workload, cores: int) -> dict[str, str]:
    chosen = _EVERY_WRITE | {
        "hoodie.datasource.write.operation": "upsert",
        "hoodie.upsert.shuffle.parallelism": str(cores),
        "hoodie.index.type": _INDEXES.get(contender, "BLOOM"),
        "hoodie.bloom.index.parallelism": str(cores),
        "hoodie.simple.index.parallelism": str(cores),
    }
    if contender == "spark-record":
        # The first commit, which is a warm-up, builds the index.
        chosen["hoodie.metadata.enable"] = "true"
        chosen["hoodie.metadata.record.index.enable"] = "true"
    if workload.kind == "load":
        chosen |= {
            # New rows go to new files. By default each commit would rewrite every small file.
            "hoodie.parquet.small.file.limit": "0",
            # Random keys fall within every file's range.
            "hoodie.bloom.index.prune.by.ranges": "false",
        }
    if workload.merge_on_read:
        chosen["hoodie.datasource.write.table.type"] = "MERGE_ON_READ"
        # Spark would compact every five commits. It is asked to once, like the others.
        chosen["hoodie.compact.inline"] = "false"
        chosen["hoodie.datasource.compaction.async.enable"] = "false"
    if contender == "spark-bulk":
        # Hudi's fastest load. It does less than an upsert: a key that came twice is stored twice.
        chosen["hoodie.datasource.write.operation"] = "bulk_insert"
        chosen["hoodie.bulkinsert.shuffle.parallelism"] = str(cores)
    if contender == "spark-bucket":
        # It needs no lookup, but the table must have been made for it.
        chosen["hoodie.bucket.index.num.buckets"] = str(BUCKETS)
    return chosen
