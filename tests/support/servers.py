"""Real servers on loopback: nginx for HTTP and HTTPS, and SeaweedFS for S3."""

import contextlib
import datetime
import hashlib
import hmac
import http.client
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from .conda import conda_prefix
from .programs import run

HOST = "127.0.0.1"
ACCESS_KEY = "test-access-key"
SECRET_KEY = "test/secret+key"


def outside_settings():
    """Return the variables by which the machine would steer a request."""
    return [
        name
        for name in os.environ
        if name.startswith(("AWS_", "CHUNKWISE_HTTP_", "SSL_CERT_", "CURL_CA_"))
        or name.lower().endswith("_proxy")
    ]


def s3_environment(endpoint):
    """Return the variables that lead any client to `endpoint`, and to nothing else."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in sockets]


@contextlib.contextmanager
def _running(command, log, is_ready):
    hidden = outside_settings()
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    # The server ends with this process, even if that is killed.
    command = ["setpriv", "--pdeathsig", "KILL", *map(str, command)]
    with open(log, "w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, cwd=log.parent
        )
    try:
        deadline = time.monotonic() + 120
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            with contextlib.suppress(OSError):
                if is_ready():
                    break
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


class Nginx:
    """Serves `root`: as it is, over TLS, under /whole/ without ranges, and under /private/."""

    def __init__(self, folder):
        self.root = folder / "root"
        self.certificate = folder / "certificate.pem"
        self.port, self.tls_port = free_ports(2)
        self.url = f"http://{HOST}:{self.port}"
        self.tls_url = f"https://{HOST}:{self.tls_port}"


@contextlib.contextmanager
def nginx():
    with tempfile.TemporaryDirectory(prefix="chunkwise-nginx-") as name:
        folder = Path(name)
        server = Nginx(folder)
        server.root.mkdir()
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        names = ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}"]
        run([*request.split(), *names, "-keyout", folder / "key.pem", "-out", server.certificate])
        (folder / "users").write_text("ann:{PLAIN}p@ss/word\n")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid;
            events {{}}
            http {{
              access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
              server {{
                listen {HOST}:{server.port}; listen {HOST}:{server.tls_port} ssl;
                ssl_certificate {server.certificate}; ssl_certificate_key {folder}/key.pem;
                root {server.root};
                location /whole/ {{ alias {server.root}/; max_ranges 0; }}
                location /private/ {{
                  alias {server.root}/; auth_basic x; auth_basic_user_file {folder}/users;
                }}
                location ~ ^/unsafe/(.*) {{ return 302 {server.url}/$1; }}
              }}
            }}""")
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-e", "stderr", "-c", folder / "nginx.conf"]

        def is_ready():
            socket.create_connection((HOST, server.port), timeout=5).close()
            return True

        with _running(command, folder / "log", is_ready):
            yield server


class SeaweedFS:
    """Has the buckets "data", and "public", which anyone may read. Also a client of its own."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://{HOST}:{port}"

    def request(self, method, path, query=None, body=b""):
        """Send a signed request, and return the status and the body."""
        now = f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}"
        scope = f"{now[:8]}/us-east-1/s3/aws4_request"
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": f"{HOST}:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        path = quote(f"/{path}")
        query = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted((query or {}).items()))
        lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
        canonical = "\n".join([method, path, query, lines, ";".join(headers), digest])
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        signature = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), text):
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, "
            f"SignedHeaders={';'.join(headers)}, Signature={signature.hex()}"
        )
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=60)) as link:
            link.request(method, f"{path}?{query}", body, headers)
            response = link.getresponse()
            return response.status, response.read()

    def put(self, url, body):
        assert self.request("PUT", url.removeprefix("s3://"), body=body)[0] == 200

    def get(self, url):
        status, body = self.request("GET", url.removeprefix("s3://"))
        assert status == 200
        return body

    def keys(self, url):
        """Return the keys below `url`, without that part."""
        bucket, prefix = f"{url.removeprefix('s3://')}/".split("/", 1)
        query, found = {"list-type": "2", "prefix": prefix}, []
        while True:
            status, body = self.request("GET", bucket, query)
            assert status == 200
            page = ElementTree.fromstring(body)
            found += page.findall("{*}Contents/{*}Key")
            if page.findtext("{*}IsTruncated") != "true":
                return sorted(key.text.removeprefix(prefix) for key in found)
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")


@contextlib.contextmanager
def seaweedfs():
    program = conda_prefix("seaweedfs", "seaweedfs=4.18") / "bin" / "weed"
    with tempfile.TemporaryDirectory(prefix="chunkwise-s3-") as name:
        folder = Path(name)
        owner = {
            "name": "owner",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "Read", "List", "Write"],
        }
        anyone = {"name": "anonymous", "actions": ["Read:public", "List:public"]}
        (folder / "users.json").write_text(json.dumps({"identities": [owner, anyone]}))
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names))))
        options = ports | {
            "dir": folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "master.peers": "none",
            "volume.max": 100,
            "volume.minFreeSpace": "0",
            "filer.localSocket": folder / "filer.sock",
            "s3.localSocket": folder / "s3.sock",
            "s3.config": folder / "users.json",
            "s3.port.iceberg": 0,
        }
        command = [program, "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        server = SeaweedFS(ports["s3.port"])

        def is_ready():
            for bucket in ("data", "public"):
                server.request("PUT", bucket)
            # After the first write, its master holds up others until it has been running for 15 s.
            keys = ("data/ready", "public/ready")
            return all(server.request("PUT", key, body=b"yes")[0] == 200 for key in keys)

        try:
            with _running(command, folder / "log", is_ready):
                yield server
        finally:
            for part in parts:
                port = ports[f"{part}.port.grpc"]
                Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)
