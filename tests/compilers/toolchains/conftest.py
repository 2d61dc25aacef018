"""`index` is a package index and conda channel on loopback, and the only one that pip knows."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cudnncompat.compilers.toolchains import installed, store


class Index(ThreadingHTTPServer):
    """Serves `files`. `sent` has the size of each answer for a file. `gate` holds those back."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.sent = []
        self.has_ranges = True
        self.breaks_off = False
        self.asked = threading.Event()
        self.gate = threading.Event()
        self.gate.set()

    def handle_error(self, request, client_address):
        """Some tests kill the client."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        if self.path.startswith("/simple/"):
            links = "".join(f'<a href="/{name}">{name}</a>' for name in index.files)
            return self.answer(200, links.encode(), {"Content-Type": "text/html"})
        if (data := index.files.get(self.path[1:])) is None:
            return self.answer(404, b"", {})
        index.asked.set()
        index.gate.wait()
        status, headers = 200, {}
        if index.has_ranges and (span := self.headers["Range"]):
            first, last = map(int, span.removeprefix("bytes=").split("-"))
            status, headers = 206, {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            data = data[first : last + 1]
        index.sent.append(len(data))
        return self.answer(status, data, headers, len(data) // 2 if index.breaks_off else None)

    def answer(self, status, data, headers, stop=None):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[:stop])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _bare_machine(tmp_path, monkeypatch):
    """No settings, an empty cache, and no index until a test names one."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "CONDA", "MAMBA_", "XDG_")) or "proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", (tmp_path / "no channel").as_uri())
    monkeypatch.setenv(store.VARIABLE, str(tmp_path / "tool chains"))
    remembered = store._sources, installed.toolkits, installed.host
    for function in remembered:
        function.cache_clear()
    yield
    for function in remembered:
        function.cache_clear()


@pytest.fixture
def index(_bare_machine, monkeypatch):
    with Index() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", server.url)
        yield server
        server.gate.set()
        server.shutdown()
