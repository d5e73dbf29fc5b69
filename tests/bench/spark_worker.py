"""One Spark session, which runs a streaming query for each table and commits when asked.

It writes through foreachBatch, so that a query can end cleanly after any commit.
"""

import json
import os
import queue
import sys
import threading
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col, from_json


class Job:
    def __init__(
        self,
        spark: SparkSession,
        table: str,
        kafka: dict[str, str],
        columns: str,
        mapped: list[str],
        options: dict[str, str],
    ):
        self._spark, self._table, self._options = spark, table, options
        self._go = threading.Semaphore(0)
        self._outcomes: queue.Queue[Exception | None] = queue.Queue()
        self._closed = False
        messages = spark.readStream.format("kafka").options(**kafka).load()
        rows = messages.select(from_json(col("value").cast("string"), columns).alias("row"))
        writer = rows.select("row.*").selectExpr("*", *mapped).writeStream.foreachBatch(self._write)
        checkpoint = str(Path(table).with_name("checkpoint"))
        self._query = writer.option("checkpointLocation", checkpoint).start()

    def commit(self) -> None:
        self._go.release()
        while self._query.isActive:
            try:
                if error := self._outcomes.get(timeout=5):
                    raise error
                return
            except queue.Empty:
                continue
        raise RuntimeError(f"the query ended: {self._query.exception()}")

    def compact(self) -> None:
        options = self._options | {"hoodie.compact.inline.max.delta.commits": "1"}
        listed = ",".join(f"{name}={value}" for name, value in options.items())
        call = f"call run_compaction(op => 'run', path => '{self._table}', options => '{listed}')"
        if not self._spark.sql(call).collect():
            raise RuntimeError("Spark found nothing to compact")

    def close(self) -> None:
        self._closed = True
        self._go.release(1 << 16)
        self._query.stop()

    def _write(self, rows: DataFrame, _: int) -> None:
        self._go.acquire()
        if self._closed:
            return
        try:
            rows.write.format("hudi").options(**self._options).mode("append").save(self._table)
        except Exception as error:
            self._outcomes.put(error)
        else:
            self._outcomes.put(None)


def main() -> None:
    # The JVM inherits standard output and prints to it, so answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    spark = SparkSession.builder.config(map=json.loads(sys.argv[1])).getOrCreate()
    pids = [os.getpid(), spark.sparkContext._gateway.proc.pid]
    for line in sys.stdin:
        arguments = json.loads(line)
        if (request := arguments.pop("request")) == "open":
            job = Job(spark, **arguments)
        elif request == "scan":
            rows = spark.read.format("hudi").load(arguments["table"])
            rows.write.format("noop").mode("append").save()
        else:
            getattr(job, request)()
        print(pids, file=answers, flush=True)


if __name__ == "__main__":
    main()
