"""A stand-in for a language model's server, for what a real one can't be made to do on demand."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "headers": self.headers})
        if (reply := self.server.reply(request["messages"][-1]["content"], request)) is None:
            self.server.finished.wait()
            return
        if isinstance(reply, str):
            reply = {"message": {"content": reply}, "finish_reason": "stop"}
        status, body = reply if isinstance(reply, tuple) else (200, {"choices": [reply]})
        data = json.dumps(body).encode()
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            for name, value in self.server.headers.items():
                self.send_header(name, value)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server(empty_cache, monkeypatch):
    """Its `reply` gives a text, a completion's choice, a status and a body, or None to hang."""
    pytest.importorskip("openai")
    for name in ("MODEL", "ROWS", "CONCURRENCY", "TIMEOUT"):
        monkeypatch.delenv(f"WEAKLY_LLM_{name}", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with StandIn(("127.0.0.1", 0), Handler) as server:
        server.requests, server.finished = [], threading.Event()
        server.reply, server.headers = lambda message, request: "spam", {"Retry-After-Ms": "1"}
        server.url, server.key = f"http://127.0.0.1:{server.server_port}/v1", "sk-not-a-real-key"
        monkeypatch.setenv("OPENAI_API_KEY", server.key)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()
