import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.restartstrategy.RestartStrategies;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.JsonRowDataDeserializationSchema;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.RichParallelSourceFunction;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.hudi.client.HoodieFlinkWriteClient;
import org.apache.hudi.common.util.Option;
import org.apache.hudi.util.AvroSchemaConverter;
import org.apache.hudi.util.FlinkWriteClients;
import org.apache.hudi.util.HoodiePipeline;

/**
 * The Flink contender: one streaming job with Hudi's sink, which worker.py drives. For each `commit`
 * its source emits one file of JSON lines, and a checkpoint then has the sink commit them.
 */
public class FlinkWorker {
  // The job's tasks run in this JVM, so these are shared with them.
  private static final List<Semaphore> GO = new ArrayList<>();
  private static final Semaphore EMITTED = new Semaphore(0);
  private static volatile List<String> lines;

  private final MiniCluster cluster;
  private final JobID job;
  private final Path timeline;
  private final Iterator<JsonNode> files;
  private final Map<String, String> options;
  private final RowType type;

  private FlinkWorker(JsonNode request) throws Exception {
    int cores = request.get("cores").asInt();
    Configuration settings = Configuration.fromMap(textsOf(request.get("settings")));
    timeline = Path.of(request.get("table").asText(), ".hoodie");
    files = request.get("files").elements();
    options = textsOf(request.get("options"));
    for (int n = 0; n < cores; n++) {
      GO.add(new Semaphore(0));
    }

    StreamExecutionEnvironment env = new StreamExecutionEnvironment(settings);
    env.setParallelism(cores).enableCheckpointing(Long.MAX_VALUE / 4);
    env.setRestartStrategy(RestartStrategies.noRestart());
    List<String> columns = new ArrayList<>();
    request.get("columns").forEach(column -> columns.add(column.asText()));
    type = (RowType) LogicalTypeParser.parse("ROW<" + String.join(",", columns) + ">");
    HoodiePipeline.Builder sink = HoodiePipeline.builder("rides");
    columns.forEach(sink::column);
    sink.pk("ride_id").partition("city").options(options);
    Batches source = new Batches(type, request.get("mapped").asBoolean());
    sink.sink(env.addSource(source, InternalTypeInfo.of(type)), false);

    MiniClusterConfiguration.Builder small = new MiniClusterConfiguration.Builder();
    cluster = new MiniCluster(small.setConfiguration(settings).setNumSlotsPerTaskManager(cores).build());
    cluster.start();
    job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
    while (!tasksAreRunning()) {
      checkRunning();
      Thread.sleep(100);
    }
  }

  private boolean tasksAreRunning() throws Exception {
    for (AccessExecutionVertex task : cluster.getExecutionGraph(job).get().getAllExecutionVertices()) {
      if (task.getExecutionState() != ExecutionState.RUNNING) {
        return false;
      }
    }
    return cluster.getJobStatus(job).get() == JobStatus.RUNNING;
  }

  private void commit() throws Exception {
    long before = completed("commit");
    lines = Files.readAllLines(Path.of(files.next().asText()));
    GO.forEach(Semaphore::release);
    while (!EMITTED.tryAcquire(GO.size(), 1, TimeUnit.SECONDS)) {
      checkRunning();
    }
    checkpointUntil("commit", before + 1);
  }

  /** The job runs a plan that it finds after its next checkpoint. */
  private void compact() throws Exception {
    Configuration planning = Configuration.fromMap(options);
    planning.setString("source.avro-schema", AvroSchemaConverter.convertToSchema(type).toString());
    planning.setString("compaction.delta_commits", "1");
    planning.setString("compaction.schedule.enabled", "true");
    long before = completed(".commit");
    try (HoodieFlinkWriteClient<?> client = FlinkWriteClients.createWriteClient(planning)) {
      if (!client.scheduleCompaction(Option.empty()).isPresent()) {
        throw new IllegalStateException("Flink found nothing to compact");
      }
    }
    checkpointUntil(".commit", before + 1);
  }

  private void checkpointUntil(String suffix, long count) throws Exception {
    cluster.triggerCheckpoint(job).get();
    while (completed(suffix) < count) {
      checkRunning();
      Thread.sleep(10);
    }
  }

  private long completed(String suffix) throws Exception {
    try (Stream<Path> instants = Files.list(timeline)) {
      return instants.filter(file -> file.toString().endsWith(suffix)).count();
    }
  }

  private void checkRunning() throws Exception {
    if (cluster.getJobStatus(job).get().isTerminalState()) {
      cluster.requestJobResult(job).get().toJobExecutionResult(FlinkWorker.class.getClassLoader());
      throw new IllegalStateException("the job has ended");
    }
  }

  private static Map<String, String> textsOf(JsonNode object) {
    Map<String, String> texts = new HashMap<>();
    object.fields().forEachRemaining(field -> texts.put(field.getKey(), field.getValue().asText()));
    return texts;
  }

  /**
   * Each task emits every nth line, as if from Kafka partitions of its own. The mapping fills the last
   * column, which the messages lack, with the day of `ts`.
   */
  private static class Batches extends RichParallelSourceFunction<RowData> {
    private final JsonRowDataDeserializationSchema json;
    private final boolean mapped;
    private final int ts;

    Batches(RowType type, boolean mapped) {
      json = new JsonRowDataDeserializationSchema(type, InternalTypeInfo.of(type), !mapped, false, TimestampFormat.SQL);
      this.mapped = mapped;
      ts = type.getFieldIndex("ts");
    }

    @Override
    public void run(SourceContext<RowData> out) throws Exception {
      int task = getRuntimeContext().getIndexOfThisSubtask();
      json.open(null);
      while (true) {
        GO.get(task).acquire();
        synchronized (out.getCheckpointLock()) {
          for (int n = task; n < lines.size(); n += GO.size()) {
            GenericRowData row = (GenericRowData) json.deserialize(lines.get(n).getBytes(StandardCharsets.UTF_8));
            if (mapped) {
              row.setField(row.getArity() - 1, ((BinaryStringData) row.getString(ts)).substring(0, 10));
            }
            out.collect(row);
          }
        }
        EMITTED.release();
      }
    }

    @Override
    public void cancel() {}
  }

  public static void main(String[] arguments) {
    PrintStream answers = System.out;
    System.setOut(System.err);
    try (BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      FlinkWorker worker = null;
      for (String line; (line = requests.readLine()) != null; ) {
        JsonNode request = new ObjectMapper().readTree(line);
        switch (request.get("request").asText()) {
          case "open":
            worker = new FlinkWorker(request);
            break;
          case "commit":
            worker.commit();
            break;
          case "compact":
            worker.compact();
            break;
          default:
            worker.cluster.close();
        }
        answers.println("[" + ProcessHandle.current().pid() + "]");
      }
    } catch (Exception error) {
      error.printStackTrace();
    }
    // Flink's threads would keep the process alive.
    System.exit(1);
  }
}
