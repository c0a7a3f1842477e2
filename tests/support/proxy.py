"""An HTTP proxy in front of one local server, which records requests and adds faults and delay."""

import contextlib
import http.client
import re
import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from .servers import HOST, s3_environment, seaweedfs


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    #: The connection breaks after this many bytes of the body; with -1, before the status.
    cut: int | None = None


def s3_error(status, code, **headers):
    return Answer(status, f"<Error><Code>{code}</Code></Error>".encode(), headers)


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    handler: BaseHTTPRequestHandler

    def forward(self):
        """Return the real server's answer."""
        link = self.handler.upstream
        link.request(self.method, self.path, self.body or None, self.headers)
        response = link.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        return Answer(response.status, response.read(), headers)

    def forward_without_conditions(self, s3):
        """The same on S3. The signature covers the headers that go, so it is made anew."""
        status, body = s3.request(self.method, unquote(self.path[1:]), body=self.body)
        return Answer(status, body)


def for_tensorstore(request):
    """A rule: SeaweedFS answers its look at an absent key with 412, and it would try for ever."""
    answer = request.forward()
    return Answer(404) if request.method == "HEAD" and answer.status == 412 else answer


def long_after(request):
    """A rule: S3 lists all keys as old, so that those of a killed writer need not be waited for."""
    answer = request.forward()
    if "list-type" in request.path:
        answer.body = re.sub(rb"<LastModified>\d{4}", b"<LastModified>2001", answer.body)
    return answer


def before_first(proxy, method, ending, step):
    """Call `step` just before the first such request reaches the server."""
    steps = [step]

    def rule(request):
        if steps and request.method == method and request.path.endswith(ending):
            steps.pop()()

    proxy.rule = rule


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.upstream = http.client.HTTPConnection(HOST, self.server.upstream_port, timeout=60)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            super().handle()

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.pop("expect", None)
        size = int(headers.get("content-length", 0))
        request = Request(self.command, self.path, headers, self.rfile.read(size), self)
        if len(request.body) < size:
            raise ConnectionError
        answer = self.server.answer(request)
        if answer.cut != -1:
            self.send_response_only(answer.status)
            for name, value in answer.headers.items():
                if name not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("content-length", len(answer.body))
            self.end_headers()
            self.wfile.write(answer.body[: answer.cut])
        self.close_connection = answer.cut is not None

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = serve


class Proxy(ThreadingHTTPServer):
    """`rule(request)` gives the answer, or None to let the real server give it."""

    request_queue_size = 256

    def __init__(self, upstream_port, delay=0.0):
        super().__init__((HOST, 0), _Handler)
        self.upstream_port = upstream_port
        self.url = f"http://{HOST}:{self.server_port}"
        self.delay = delay
        self.rule = lambda request: None
        self.requests = []
        self.ended = threading.Event()
        self._links = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.ended.set()
        self.shutdown()
        self.server_close()
        for link in self._links:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def server_bind(self):
        # The base class would look up this machine's name.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def process_request(self, link, address):
        self._links.append(link)
        super().process_request(link, address)

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.delay)
        return self.rule(request) or request.forward()

    def stall(self):
        """For a rule: answer nothing for as long as the proxy runs."""
        self.ended.wait()
        return Answer(0, cut=-1)

    def seen(self, method, part=""):
        return [one for one in self.requests if one.method == method and part in one.path]

    def fetches(self, part=""):
        """Return the GETs, without those of a single byte that ask only for a value's version."""
        return [one for one in self.seen("GET", part) if one.headers.get("range") != "bytes=0-0"]


if __name__ == "__main__":
    # For the benchmark: S3 with this delay, until the input ends. Prints the settings for it.
    with seaweedfs() as s3, Proxy(s3.port, float(sys.argv[1])) as slow:
        slow.rule = for_tensorstore
        print(*(f"{name}={value}" for name, value in s3_environment(slow.url).items()), flush=True)
        sys.stdin.read()
