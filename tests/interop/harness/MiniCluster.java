import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Hadoop's mini cluster, which binds loopback only, with a name node on each port that is given.
 * Each line of input is the number of the name node to make active, which is then written to the
 * file "active".
 */
public class MiniCluster {
  public static void main(String[] ports) throws Exception {
    Configuration conf = new HdfsConfiguration();
    UserGroupInformation.setConfiguration(conf);
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(conf, new File("data").getAbsoluteFile());
    if (ports.length == 1) {
      builder.nameNodePort(Integer.parseInt(ports[0]));
    } else {
      MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf("lake");
      for (int i = 0; i < ports.length; i++) {
        service.addNN(new MiniDFSNNTopology.NNConf("nn" + i).setIpcPort(Integer.parseInt(ports[i])));
      }
      builder.nnTopology(new MiniDFSNNTopology().addNameservice(service));
    }
    MiniDFSCluster cluster = builder.numDataNodes(1).build();
    cluster.waitActive();

    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      int active = Integer.parseInt(line);
      if (ports.length > 1) {
        cluster.transitionToStandby(1 - active);
        cluster.transitionToActive(active);
      }
      FileSystem.mkdirs(cluster.getFileSystem(active), new Path("/lake"), new FsPermission((short) 0777));
      FileSystem.mkdirs(cluster.getFileSystem(active), new Path("/striped"), new FsPermission((short) 0777));
      cluster.getFileSystem(active).setErasureCodingPolicy(new Path("/striped"), "RS-6-3-1024k");
      Files.writeString(Paths.get("active"), line);
    }
    System.exit(0);
  }
}
