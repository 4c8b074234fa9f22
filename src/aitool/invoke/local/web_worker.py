"""Runs a function on a custom runtime: its own command starts an HTTP server."""

import http.client
import os
import re
import socket
import time
from contextlib import closing
from pathlib import Path

import httpx

from aitool.documents.scalars import as_text
from aitool.errors import AitoolError
from aitool.files import write_atomic
from aitool.invoke.errors import unsendable_header
from aitool.invoke.local.environment import ACCOUNT_ID, initializer, name_of, setting
from aitool.invoke.local.process import Process, describe_exit, with_preload
from aitool.invoke.local.stage import Stage
from aitool.invoke.local.worker import (
    MAX_RESPONSE_BYTES,
    DeadlineSocket,
    ReplyTooLarge,
    Worker,
    WorkerFailure,
    caller_headers,
    new_request_id,
)
from aitool.model import Unknown
from aitool.net.media_types import BYTES
from aitool.project.runtimes import COLD_START_SECONDS

_WRONG_PORT_SECONDS = 10
_CONNECTION_ERRORS = (OSError, http.client.HTTPException, httpx.DecodingError, ReplyTooLarge)

# The system may offer a port again before the server that was given it has begun to listen.
_reserved_ports: set[int] = set()


class WebWorker(Worker):
    def start(self) -> None:
        function = self.stage.function
        self.capacity = max(setting(function, "instanceConcurrency", default=1), 1)
        self._declared = setting(function, "customRuntimeConfig", "port", default=9000)
        self._port = free = _reserve_port()
        try:
            command = _start_command(self.stage)
            self.process = Process(command, self.stage.code, self._variables(), self.stage.log)
            self._wait_until_ready()
        finally:
            _reserved_ports.discard(free)
        if hook := initializer(function):
            self._control("/initialize", b"", new_request_id(), seconds=hook[1])

    def invoke(self, payload: bytes, request_id: str) -> httpx.Response:
        return self._control("/invoke", payload, request_id, self.timeout)

    def send(self, request: httpx.Request, request_id: str) -> httpx.Response:
        return self._call(request, "/http-invoke", request_id, self.timeout)

    def _control(self, path: str, body: bytes, request_id: str, seconds: int) -> httpx.Response:
        headers = {"content-type": BYTES}
        request = httpx.Request("POST", f"http://localhost{path}", headers=headers, content=body)
        response = self._call(request, path, request_id, seconds)
        if response.headers.get("x-fc-status", "200") == "200":
            return response
        if path != "/invoke":
            raise WorkerFailure("InitializationError", self.stage.in_project(response.text))
        response.headers["x-fc-error-type"] = "UnhandledInvocationError"
        response.status_code = 200
        return response

    def _call(
        self, request: httpx.Request, control: str, request_id: str, seconds: int
    ) -> httpx.Response:
        function = self.stage.function
        added = {
            "x-fc-request-id": request_id,
            "x-fc-control-path": control,
            "x-fc-function-name": name_of(function),
            "x-fc-region": function.region or "",
            "x-fc-account-id": ACCOUNT_ID,
            "x-fc-qualifier": "LATEST",
        }
        request = httpx.Request(
            request.method,
            request.url,
            headers=[
                *caller_headers(request),
                *((k.encode(), v.encode()) for k, v in added.items()),
            ],
            content=request.read(),
        )
        try:
            return self._exchange(request, self.allowed(seconds))
        except _CONNECTION_ERRORS as error:
            raise self.to_failure(error, seconds) from None

    def _exchange(self, request: httpx.Request, seconds: float) -> httpx.Response:
        """Send a request on a new connection, because a closed idle one would look like a crash."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.sock = channel = DeadlineSocket()
            channel.allow(seconds)
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel.connect(("127.0.0.1", self._port))
            target = request.url.raw_path.decode("ascii")
            connection.putrequest(request.method, target, skip_host=True, skip_accept_encoding=True)
            try:
                for name, value in request.headers.raw:
                    connection.putheader(name.decode("ascii"), value)
            except ValueError:
                raise unsendable_header() from None
            connection.endheaders(request.content)
            with connection.getresponse() as reply:
                body = bytearray()
                while part := reply.read(256 * 1024):
                    body += part
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise ReplyTooLarge
                if reply.length:
                    raise ConnectionError
        headers = [(k.encode("latin-1"), v.encode("latin-1")) for k, v in reply.getheaders()]
        return httpx.Response(reply.status, headers=headers, content=bytes(body))

    def _variables(self) -> dict[str, str]:
        return with_preload(self.stage.variables, "listen.cjs") | {
            "FC_SERVER_PORT": str(self._port),
            "FC_CUSTOM_LISTEN_PORT": str(self._port),
            "AITOOL_PORTS": f"{self._declared} {self._port}",
            "AITOOL_LOOPBACK_WARNING": "warning: FC cannot reach a server that listens on "
            "127.0.0.1 or localhost; listen on 0.0.0.0",
        }

    def _wait_until_ready(self) -> None:
        name = name_of(self.stage.function)
        began = time.monotonic()
        next_check, others = 0.5, set[int]()
        patience = self.allowed(_WRONG_PORT_SECONDS)  # A debugger has ports of its own.
        while not self._is_ready():
            self.stage.check_open()
            if not self.process.is_running:
                cause = f"{describe_exit(self.process.stop())} before it was ready"
                raise self.quit_failure() or self._not_started(cause)
            waited = time.monotonic() - began
            if waited > self.allowed(COLD_START_SECONDS):
                raise self._not_started(f"was not ready within {COLD_START_SECONDS} s")
            if waited > next_check:
                next_check = waited + 0.5
                others = self.process.listening_ports()
                if self._declared in others:  # No preload reached it, so it was not moved.
                    self._port, self.is_exclusive = self._declared, True
                    self.stage.log_once(
                        f"warning: {name} could not be moved from port {self._declared} to "
                        "loopback, so other machines may be able to call it"
                    )
                elif others and self._port not in others and waited > patience:
                    raise AitoolError(
                        f"{name} listens on port {min(others)}, but FC expects {self._declared}",
                        help="use the same port in the code and in customRuntimeConfig.port",
                    )
            time.sleep(0.005 + min(waited / 50, 0.1))

    def _is_ready(self) -> bool:
        check = ("customRuntimeConfig", "healthCheckConfig", "httpGetUrl")
        try:
            if path := setting(self.stage.function, *check, default=""):
                request = httpx.Request("GET", f"http://localhost/{path.lstrip('/')}")
                return self._exchange(request, 3).status_code < 400
            with socket.socket() as probe:
                probe.settimeout(0.05)
                return probe.connect_ex(("127.0.0.1", self._port)) == 0
        except _CONNECTION_ERRORS:
            return False

    def _not_started(self, cause: str) -> AitoolError:
        function = self.stage.function
        help = "check its output, and customRuntimeConfig in s.yaml"
        if function.props.get("layers"):
            help += "; layers are not available locally, so list their packages as dependencies"
        output = self.stage.unlogged_output(self.process)
        return AitoolError(f"the server of {name_of(function)} {cause}{output}", help=help)


def _reserve_port() -> int:
    while True:
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            port: int = holder.getsockname()[1]
            if port not in _reserved_ports:
                _reserved_ports.add(port)
                return port


_SHELLS = ("sh", "bash")
_SETS_NODE_OPTIONS = re.compile(r"(?m)(?:^|[;&])[ \t]*(?:export |(?:exec )?env )?NODE_OPTIONS=")
_QUOTED_OR_NOT = re.compile(r"""'[^'\n]*'|"[^"\n]*"|['"]|[^'"]+""")


def _start_command(stage: Stage) -> list[str]:
    function = stage.function
    config = setting(function, "customRuntimeConfig", default={})
    parts = [config.get("command") or ["/code/bootstrap"], config.get("args") or []]
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    for word in words:
        if isinstance(word, Unknown):
            raise AitoolError(
                f"the command of {name_of(function)} cannot be resolved locally: {word.reason}",
                help="set the value with --param or in .env, or write it out in s.yaml",
            )
    program, *arguments = map(as_text, words)
    program = stage.localise(program)
    is_shell = Path(program).name in _SHELLS
    if is_shell and len(arguments) > 1 and re.fullmatch(r"-[a-z]*c", arguments[0]):
        arguments[1] = _localise_shell(stage, arguments[1])
    arguments = [stage.localise(word) for word in arguments]
    if is_shell and arguments:
        _localise_script(stage, stage.code / arguments[0])
    if interpreter := _localise_script(stage, stage.code / program):
        arguments = [*interpreter[1:], str(stage.code / program), *arguments]
        program = interpreter[0]
    return [stage.find_program(program), *arguments]


def _localise_shell(stage: Stage, text: str) -> str:
    """Replace `/code` in a shell script, with quotes because the local path may have spaces."""
    # A script that sets NODE_OPTIONS would otherwise drop the preload.
    text = _SETS_NODE_OPTIONS.sub(r'\g<0>"$NODE_OPTIONS "', text)
    variable = "${FC_FUNC_CODE_PATH}"
    quoted = {'"': variable, "'": f"""'"{variable}"'"""}
    # Quotes would be text in a here-document, so they are added only for a path that needs them.
    bare = f'"{variable}"' if re.search(r"[\s*?\[]", str(stage.code)) else variable
    return _QUOTED_OR_NOT.sub(lambda m: stage.localise(m[0], quoted.get(m[0][0], bare)), text)


def _localise_script(stage: Stage, file: Path) -> list[str]:
    """Replace FC's paths in one of the function's scripts, and return its interpreter."""
    if not (os.path.isfile(file) and Path(os.path.realpath(file)).is_relative_to(stage.code)):
        return []
    content = file.read_bytes()
    if content.startswith((b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ")):
        file.chmod(0o755)
        return []
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    first = text.partition("\n")[0]
    interpreter = first[2:].split() if first.startswith("#!") else ["sh"]
    names = [word for word in interpreter if word not in ("/usr/bin/env", "/bin/env", "-S")]
    name = Path(names[0]).name if names else "sh"
    if name.endswith("sh"):
        write_atomic(file, _localise_shell(stage, text))
    return [name, *names[1:]]
