"""What the sandbox's tests share."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from safe_agent.core.settings import Settings
from safe_agent.core.settings.sandbox import SandboxSettings
from tests.support import call

staged_only = pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces and overlay mounts")


async def bash(runtime, command, **arguments):
    return await call(runtime, "bash", command=command, **arguments)


async def script(runtime, text, **arguments):
    """Run lines that no gate gets to read, so that only the sandbox stands in their way."""
    (runtime.workspace.paths.temp / "script.sh").write_text(text)
    return await bash(runtime, 'bash "$TMPDIR/script.sh"', **arguments)


def sandboxed(**values):
    return Settings(sandbox=SandboxSettings(**values))


def processes_marked(mark):
    """The processes whose own name is `mark`, as `exec -a` sets it."""
    listing = subprocess.run(["ps", "-ww", "-eo", "args"], capture_output=True, text=True).stdout
    return [line for line in listing.splitlines() if line.startswith(mark)]


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.requestline, dict(self.headers)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"served" + body)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def web_server(tls=None):
    """On this machine's loopback. `.seen` has each request's line and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
