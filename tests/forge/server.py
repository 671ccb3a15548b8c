"""An HTTP server on loopback that hands whole requests to a function."""

import contextlib
import json
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    received: float = field(default_factory=time.time)

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def __str__(self) -> str:
        return f"{self.method} {self.target}"


@dataclass
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


# No reply means that the connection is dropped.
Responder = Callable[[Request], Reply | None]


def json_reply(status: int, value: object, headers: dict[str, str] | None = None) -> Reply:
    content_type = {"content-type": "application/json; charset=utf-8"}
    return Reply(status, content_type | (headers or {}), json.dumps(value).encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, respond: Responder, complaints: list[str]) -> None:
        """An exception in `respond` is added to the complaints."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.complaints = respond, complaints
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Scenarios kill clients.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.read_body())
        try:
            reply = self.server.respond(request)
        except Exception:
            self.server.complaints.append(f"{request}: {traceback.format_exc()}")
            reply = Reply(400)
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in (reply.headers | {"content-length": str(len(reply.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def log_message(self, format: str, *arguments: object) -> None:
        """The scenarios keep their own record."""
