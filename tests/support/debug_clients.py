"""Clients of the protocols that editors use: DAP for debugpy, and Node's inspector."""

import json
import socket
import subprocess

import httpx


class Dap:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._reader = self._socket.makefile("rb")
        self._count = 0
        self._unread = []

    def send(self, command, **arguments):
        self._count += 1
        request = {"seq": self._count, "type": "request", "command": command}
        body = json.dumps(request | {"arguments": arguments}).encode()
        self._socket.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        response = self.wait(request_seq=self._count)
        assert response["success"], response
        return response.get("body")

    def wait(self, **fields):
        while not (found := [m for m in self._unread if fields.items() <= m.items()]):
            size = int(self._reader.readline().split(b":")[1])
            self._reader.readline()
            self._unread.append(json.loads(self._reader.read(size)))
        self._unread.remove(found[0])
        return found[0]

    def close(self):
        self._reader.close()
        self._socket.close()


def read_with_debugpy(port, file, line, name):
    """Stop at a line of `file`, and return the paused file and the variable's value."""
    dap = Dap(port)
    dap.ask("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True)
    # VS Code adds such a mapping when it attaches to this machine.
    same = {"localRoot": str(file.parent), "remoteRoot": str(file.parent)}
    dap.send("attach", connect={"host": "127.0.0.1", "port": port}, pathMappings=[same])
    dap.wait(event="initialized")
    dap.ask("setBreakpoints", source={"path": str(file)}, breakpoints=[{"line": line}])
    dap.ask("configurationDone")
    thread = dap.wait(event="stopped")["body"]["threadId"]
    frame = dap.ask("stackTrace", threadId=thread)["stackFrames"][0]
    value = dap.ask("evaluate", expression=f"{name}.upper()", frameId=frame["id"], context="watch")
    dap.send("continue", threadId=thread)
    dap.close()
    return frame["source"]["path"], value["result"].strip("'")


INSPECT = """
const [address, url, line, name] = process.argv.slice(1);
const socket = new WebSocket(address);
const urls = {};
const send = (method, params, id = 1) => socket.send(JSON.stringify({ id, method, params }));
socket.onopen = () => {
  send('Debugger.enable');
  send('Debugger.setBreakpointByUrl', { url, lineNumber: line - 1 });
  send('Runtime.runIfWaitingForDebugger');
};
socket.onmessage = ({ data }) => {
  const { id, method, params, result } = JSON.parse(data);
  if (method === 'Debugger.scriptParsed') urls[params.scriptId] = params.url;
  if (method === 'Debugger.paused') {
    const { callFrameId, location } = params.callFrames[0];
    console.log(require('url').fileURLToPath(urls[location.scriptId]));
    send('Debugger.evaluateOnCallFrame', { callFrameId, expression: `${name}.toUpperCase()` }, 2);
  }
  if (id === 2) {
    console.log(result.result.value ?? JSON.stringify(result));
    send('Debugger.resume');
    socket.close();
  }
};
"""


def read_with_inspector(port, file, line, name):
    """Stop at a line of `file`, and return the paused file and the variable's value."""
    (target,) = httpx.get(f"http://127.0.0.1:{port}/json", trust_env=False).json()
    words = [target["webSocketDebuggerUrl"], file.as_uri(), str(line), name]
    command = ["node", "--experimental-websocket", "-e", INSPECT, *words]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
    return tuple(done.stdout.splitlines())
