"""Hadoop's real mini cluster on loopback: two name nodes in HA, or one with Kerberos."""

import subprocess
from pathlib import Path

from harness import hadoop, peers
from harness.kerberos import Kdc
from harness.process import Process, free_ports

_SERVER = {
    "dfs.replication": 1,
    # Small enough for the storage suite to cross the end of a block and of a listing's page.
    "dfs.blocksize": "12m",
    "dfs.ls.limit": 7,
    "dfs.namenode.safemode.extension": 0,
}


class Hdfs:
    """Anyone may write under /lake, and under /striped, which is erasure-coded.

    `conf_dir` holds what a client machine would have.
    """

    def __init__(self, scratch: Path, kdc: Kdc | None = None):
        self.conf_dir = scratch / "client"
        self._ports = free_ports(1 if kdc else 2)
        self._active = scratch / "active"
        server, options = dict(_SERVER), []
        if kdc:
            core = hadoop.kerberos_site("privacy")
            site = {
                "dfs.namenode.kerberos.principal": kdc.service.replace("localhost", "_HOST"),
                "dfs.data.transfer.protection": "privacy",
            }
            server |= core | site | _kerberos_server(kdc)
            core["fs.defaultFS"] = f"hdfs://localhost:{self._ports[0]}"
            options.append(f"-Djava.security.krb5.conf={kdc.config}")
        else:
            core = {"fs.defaultFS": "hdfs://lake"}
            site = {"dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "nn0,nn1"}
            for number, port in enumerate(self._ports):
                site[f"dfs.namenode.rpc-address.lake.nn{number}"] = f"127.0.0.1:{port}"
        hadoop.write_site(self.conf_dir / "core-site.xml", core)
        hadoop.write_site(self.conf_dir / "hdfs-site.xml", site)
        hadoop.write_site(scratch / "server/core-site.xml", server)
        hadoop.write_site(scratch / "server/hdfs-site.xml", server)

        jars = peers.install("hadoop.xml")
        class_path = [*jars.glob("hadoop-client-*.jar"), *jars.glob("junit-*.jar")]
        java = hadoop.java(scratch / "server", *class_path, hadoop.spark_jars() / "*")
        main = Path(__file__).with_name("MiniCluster.java")
        self._process = Process(
            [*java, *options, main, *map(str, self._ports)],
            scratch / "log",
            env=hadoop.environment(),
            stdin=subprocess.PIPE,
        )
        try:
            # The last one, so that a client has to pass over a standby.
            self._activate(len(self._ports) - 1)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._process.kill()

    def direct(self, path: str) -> str:
        """Returns a URI for a client that has no configuration."""
        return f"hdfs://127.0.0.1:{self._ports[int(self._active.read_text())]}{path}"

    def fail_over(self) -> None:
        self._activate(1 - int(self._active.read_text()))

    def _activate(self, number: int) -> None:
        self._active.write_text("")
        self._process.popen.stdin.write(b"%d\n" % number)
        self._process.popen.stdin.flush()
        self._process.wait_until(self._active.read_text, "an active name node")


def _kerberos_server(kdc: Kdc) -> dict:
    return {
        "dfs.namenode.kerberos.principal": kdc.service,
        "dfs.namenode.keytab.file": kdc.service_keytab,
        "dfs.datanode.kerberos.principal": kdc.service,
        "dfs.datanode.keytab.file": kdc.service_keytab,
        "dfs.web.authentication.kerberos.principal": kdc.service,
        "dfs.web.authentication.kerberos.keytab": kdc.service_keytab,
        "dfs.block.access.token.enable": "true",
        "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding",
        # Spares the web pages, which no test reads, a certificate.
        "ignore.secure.ports.for.testing": "true",
    }
