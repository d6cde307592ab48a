"""A plain MCP client over stdio, which adds next to nothing to the times that it measures."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

CTXMODE = [sys.executable, "-P", "-m", "ctxmode", "serve"]


class Server:
    """A server in a project, with a home of its own."""

    def __init__(self, command, project, home, **variables):
        variables |= {"HOME": home, "CTXMODE_HOME": Path(home, "ctxmode"), "CTXMODE_PROJECT": project}
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=project, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self._sent = 0
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "b", "version": "1"})
        self._send(method="notifications/initialized")
        self.tools = self.ask("tools/list")["tools"]

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self._sent += 1
        self._send(id=self._sent, method=method, params=params)
        while (message := json.loads(self.process.stdout.readline())).get("id") != self._sent:
            pass
        return message["result"]

    def call(self, tool, **arguments):
        return "\n".join(part["text"] for part in self.ask("tools/call", name=tool, arguments=arguments)["content"])

    def seconds(self, tool, **arguments):
        start = time.perf_counter()
        self.call(tool, **arguments)
        return time.perf_counter() - start

    def peak_megabytes(self):
        """Linux only."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()
