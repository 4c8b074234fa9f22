"""An anonymous HTTP trigger on loopback, and behind it a custom runtime that runs a gateway."""

import http.client
import os
import socket
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.local_projects import eventually
from support.platforms import IS_WINDOWS

ROLE_VARIABLES = {
    "ALIBABA_CLOUD_ACCESS_KEY_ID": "STS.at-start",
    "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "dummy",
    "ALIBABA_CLOUD_SECURITY_TOKEN": "token-of-the-role",
}


def role_headers(key_id):
    values = (key_id, "dummy", "token-of-the-role")
    names = ("x-fc-access-key-id", "x-fc-access-key-secret", "x-fc-security-token")
    return dict(zip(names, values, strict=True))


def start_gateway(python, folder, variables, **options):
    """Start the code in `folder`, and return the process and its port once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    own = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    command = [*python, "-B", str(folder), "127.0.0.1", str(port)]
    # Windows would not let the next deploy replace a process's current folder.
    current = folder.parent if IS_WINDOWS else folder
    process = subprocess.Popen(command, cwd=current, env=own | variables, **options)

    def is_over():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None

    eventually(is_over)
    return process, port


class FakeRuntime:
    """Starts an instance at the first request, and another when the function has changed."""

    python = (sys.executable,)
    """This one brings its own libraries, so a package without them runs too."""

    def __init__(self, accounts, account, name):
        self._accounts, self._account, self._name = accounts, account, name
        self.log_file = accounts.path(name, account).with_suffix(".log")
        self.added_headers = {}
        self._process = self._function = None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Trigger)
        self._server.runtime = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._stop()

    def instance(self):
        """Return the port of a running instance, or None if it has exited."""
        with self._lock:
            function = self._accounts.get(self._name, self._account)
            if function != self._function:
                self._stop()
                role = ROLE_VARIABLES if function["role"] else {}
                variables = function["environmentVariables"] | role
                folder = self._accounts.code(self._name, self._account)
                with self.log_file.open("wb") as log:
                    self._process, self._port = start_gateway(
                        self.python, folder, variables, stderr=log
                    )
                self._function = function
            return self._port if self._process.poll() is None else None

    def _stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class _Trigger(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        runtime = self.server.runtime
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        if port := runtime.instance():
            headers = {name.lower(): value for name, value in self.headers.items()}
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
                link.request(self.command, self.path, body, headers | runtime.added_headers)
                reply = link.getresponse()
                status, kind, data = reply.status, reply.getheader("content-type"), reply.read()
        else:
            status, kind, data = (
                412,
                "text/plain",
                b"CAExited " + runtime.log_file.read_bytes()[-600:],
            )
        self.send_response(status)
        self.send_header("Content-Type", kind or "text/plain")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_DELETE = do_GET
