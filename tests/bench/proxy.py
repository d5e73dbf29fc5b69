"""A loopback proxy that counts HTTP requests and holds each one back."""

import socket
import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream: str, delay_seconds: float):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self.upstream = ("127.0.0.1", urlsplit(upstream).port)
        self._delay_seconds = delay_seconds
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def take(self) -> Counter[str]:
        """Returns the requests since the last call, by method. A listing counts as LIST."""
        with self._lock:
            counts, self._counts = self._counts, Counter()
        return counts

    def admit(self, request_line: str) -> None:
        with self._lock:
            self._counts["LIST" if "list-type=" in request_line else request_line.split()[0]] += 1
        time.sleep(self._delay_seconds)

    def observe(self, request_line: str, headers: dict[bytes, bytes], part: bytes) -> None:
        """Is called with each part of a request's body."""


class _Connection(socketserver.StreamRequestHandler):
    server: Proxy
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with socket.create_connection(self.server.upstream) as upstream, suppress(ConnectionError):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._answer, args=(upstream,), daemon=True).start()
            while head := list(iter(lambda: self.rfile.readline().rstrip(b"\r\n"), b"")):
                headers = dict(line.lower().split(b":", 1) for line in head[1:])
                if b"transfer-encoding" in headers:
                    raise ValueError("the proxy cannot find the end of a chunked request")
                self.server.admit(head[0].decode())
                upstream.sendall(b"\r\n".join([*head, b"", b""]))
                left = int(headers.get(b"content-length", 0))
                while left and (part := self.rfile.read1(min(left, 1 << 20))):
                    upstream.sendall(part)
                    self.server.observe(head[0].decode(), headers, part)
                    left -= len(part)

    def _answer(self, upstream: socket.socket) -> None:
        with suppress(OSError):
            while part := upstream.recv(1 << 20):
                self.connection.sendall(part)
            self.connection.shutdown(socket.SHUT_RDWR)
