"""The part of Function Compute's API that manages functions, on loopback.

It serves aitool and the real fc3. Each function is a JSON file, so that the fake component, which
runs without a network, can work on the same accounts. Regions are not told apart.
"""

import hashlib
import io
import json
import re
import shutil
import threading
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

from support.fake_fc import signature
from support.fake_runtime import FakeRuntime

ACCOUNTS = {"dummy": "1234567890123456", "other-key": "2222222222222222"}
"""By AccessKey ID. Each key's secret is `dummy`."""
MAIN = ACCOUNTS["dummy"]
PAGE_SIZE = 2  # Small, so that every listing has several pages.


class ApiError(Exception):
    """Its arguments are the HTTP status and the code."""


class FakeAccounts:
    def __init__(self, folder):
        self.folder = folder
        self.uploads = {}
        self.denied = set()
        """The API actions that the key may not use."""
        self.invocations = []
        """The function, the AccessKey ID and the event of each call."""
        self.runtimes = {}
        """Runs each gateway, by account and name."""
        folder.mkdir(exist_ok=True)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.accounts = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        for runtime in self.runtimes.values():
            runtime.close()
        self._server.shutdown()
        self._server.server_close()

    def names(self, account=MAIN):
        return sorted(path.stem for path in (self.folder / account).glob("*.json"))

    def path(self, name, account=MAIN):
        return self.folder / account / f"{name}.json"

    def code(self, name, account=MAIN):
        return self.path(name, account).with_suffix(".code")

    def get(self, name, account=MAIN):
        """The function's configuration, with its `triggers` and the names in its zip as `files`."""
        if not self.path(name, account).exists():
            raise ApiError(404, "FunctionNotFound")
        return json.loads(self.path(name, account).read_text(encoding="utf-8"))

    def put(self, name, account=MAIN, **fields):
        """Create or change a function, as a person does in the console."""
        path = self.path(name, account)
        new = {"functionName": name, "role": "", "triggers": []}
        function = (self.get(name, account) if path.exists() else new) | fields
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(function), encoding="utf-8")
        return function

    def lock(self, *names):
        """Refuse every change to these functions, and to no others."""
        (self.folder / "locked").write_text("\n".join(names), encoding="utf-8")

    def answer(self, key, verb, path, query, given):
        account = ACCOUNTS.get(key, MAIN)
        _, _, collection, name, part, item = [*path.split("/"), None, None, None][:6]
        if collection != "functions":
            return {"scalingConfigs": [], "configs": [], "provisionConfigs": []}
        if (verb, name) == ("GET", None):
            start, names = int(query.get("nextToken", 0)), self.names(account)
            page = [_config(self.get(name, account)) for name in names[start : start + PAGE_SIZE]]
            more = {"nextToken": str(start + PAGE_SIZE)} if names[start + PAGE_SIZE :] else {}
            return {"functions": page, **more}
        name, locked = name or given["functionName"], self.folder / "locked"
        if verb != "GET" and locked.exists() and name in locked.read_text("utf-8").split():
            raise ApiError(403, "AccessDenied")
        if part is None and verb == "POST":
            if self.path(name, account).exists():
                raise ApiError(409, "FunctionAlreadyExists")
            return self._store(account, name, given)
        function = self.get(name, account)
        if part == "invocations":
            self.invocations.append((name, key, given))
            return given
        if part == "triggers":
            return self._trigger(account, function, verb, item, given)
        if part == "async-invoke-config":
            raise ApiError(404, "AsyncConfigNotExists")
        if part is not None:
            return {"vpcIds": [], "aliases": [], "versions": []}
        if verb == "DELETE":
            if function["triggers"]:
                raise ApiError(409, "FunctionNotEmpty")
            self.path(name, account).unlink()
        return self._store(account, name, given) if verb == "PUT" else _config(function)

    def _store(self, account, name, given):
        if code := given.pop("code", None):
            upload = self.uploads[code["ossObjectName"].rpartition("/")[2]]
            archive, folder = zipfile.ZipFile(io.BytesIO(upload)), self.code(name, account)
            shutil.rmtree(folder, ignore_errors=True)
            archive.extractall(folder)
            given["files"] = archive.namelist()
        given["layers"] = [{"arn": arn} for arn in given.get("layers", ())] or None
        return _config(self.put(name, account, **given))

    def _trigger(self, account, function, verb, name, given):
        triggers = {trigger["triggerName"]: trigger for trigger in function["triggers"]}
        if verb == "POST":
            name, url = given["triggerName"], f"https://{function['functionName']}.fcapp.run"
            triggers[name] = {"httpTrigger": {"urlInternet": url, "urlIntranet": url}}
        if "AITOOL_GATEWAY_KEY" in (function.get("environmentVariables") or {}):
            # aitool calls a gateway after the deploy, so its URL must stay on this machine.
            place = account, function["functionName"]
            if place not in self.runtimes:
                self.runtimes[place] = FakeRuntime(self, *place)
            for trigger in triggers.values():
                trigger["httpTrigger"] = {"urlInternet": self.runtimes[place].url}
        if name is None:
            return {"triggers": function["triggers"]}
        if name not in triggers:
            raise ApiError(404, "TriggerNotFound")
        if verb == "GET":
            return triggers[name]
        triggers[name] |= given
        trigger = triggers.pop(name) if verb == "DELETE" else triggers[name]
        self.put(function["functionName"], account, triggers=list(triggers.values()))
        return trigger


def _config(function):
    return {key: value for key, value in function.items() if key not in ("triggers", "files")}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        accounts, url, body = self.server.accounts, urlsplit(self.path), self._body()
        query, status = dict(parse_qsl(url.query, keep_blank_values=True)), 200
        try:
            if url.path.endswith("/tempBucketToken"):
                key = dict.fromkeys(("AccessKeyId", "AccessKeySecret", "SecurityToken"), "dummy")
                answer = {"credentials": key, "ossBucket": "code", "objectName": uuid.uuid4().hex}
            elif not url.path.startswith("/2023-03-30/"):
                accounts.uploads[url.path.rpartition("/")[2]], answer = body, {}
            elif self.headers["x-acs-action"] in accounts.denied:
                raise ApiError(403, "AccessDenied")
            else:
                key = self._key(url.path, query, body)
                given = json.loads(body or "{}")
                answer = accounts.answer(key, self.command, url.path, query, given)
        except ApiError as error:
            status, code = error.args
            answer = {"Code": code, "Message": "the service said no", "RequestId": "1-fake"}
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.send_header("x-fc-request-id", "1-fake")
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_DELETE = do_GET

    def _body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def _key(self, path, query, body):
        """Check the ACS3 signature, and return the id of its key. Any role's key is in MAIN."""
        fields = dict(re.findall(r"(\w+)=([^,]+)", self.headers["authorization"] or ""))
        is_role = fields.get("Credential", "").startswith("STS.")
        if not (
            self.headers["x-acs-security-token"]
            if is_role
            else fields.get("Credential") in ACCOUNTS
        ):
            raise ApiError(403, "InvalidAccessKeyID")
        names = fields["SignedHeaders"]
        request = [
            self.command,
            path,
            "&".join(f"{name}={quote(query[name], safe='')}" for name in sorted(query)),
            *(f"{name}:{self.headers[name].strip()}" for name in names.split(";")),
            "",
            names,
            hashlib.sha256(body).hexdigest(),
        ]
        if fields["Signature"] != signature("dummy", "\n".join(request)):
            raise ApiError(403, "SignatureNotMatch")
        return fields["Credential"]
