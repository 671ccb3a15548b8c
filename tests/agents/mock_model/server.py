"""Serves a script on loopback, and remembers what it was asked."""

import contextlib
import itertools
import json
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from mock_model import anthropic, google, openai, strict_schema
from mock_model.script import BILL, Json, Request, Rule

KEY = "dummy-key-of-the-scripted-model"
# By the end of the path.
APIS = {
    "/v1/messages": (anthropic.parse, anthropic.stream),
    "/v1/responses": (openai.parse, openai.stream),
    ":streamGenerateContent": (google.parse, google.stream),
}


@dataclass(frozen=True)
class Exchange:
    """A request that was answered, and so billed."""

    rule: str
    request: Request


class Model(ThreadingHTTPServer):
    def __init__(self, log: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.log = log
        self.serials = itertools.count(1)
        # The first rule that matches a request answers it.
        self.rules: Sequence[Rule] = []
        self.exchanges: list[Exchange] = []
        self.unauthorized: list[Request] = []
        # Requests that a provider would refuse, or that the script did not foresee.
        self.complaints: list[str] = []

    def requests(self, *rules: str) -> list[Request]:
        """Those that the named rules answered, or all."""
        return [exchange.request for exchange in self.exchanges if not rules or exchange.rule in rules]

    def calls(self) -> list[str]:
        """The rule of each agent call that used tools or answered at once, in order."""
        return [exchange.rule for exchange in self.exchanges if not exchange.request.tool_results]

    def tool_results(self, rule: str) -> list[str]:
        """What the tools returned in the rule's last call."""
        return self.requests(rule)[-1].tool_results

    def billed(self, *rules: str) -> dict[str, int]:
        return {kind: sum(request.bill[kind] for request in self.requests(*rules)) for kind in BILL}


def server_sent(event: Json) -> str:
    """Google's events have no names."""
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        # A CLI that is being stopped hangs up.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        # Codex asks for a WebSocket first, and this status makes it fall back without retrying.
        upgrade = "upgrade" in self.headers
        self.refuse(HTTPStatus.UPGRADE_REQUIRED if upgrade else HTTPStatus.NOT_FOUND, "not_found_error")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = urlsplit(self.path).path
        if not path.endswith(tuple(APIS)):
            self.refuse(HTTPStatus.NOT_FOUND, "not_found_error")
            return
        with self.server.log.open("ab") as log:
            log.write(body + b"\n")
        try:
            self.answer(path, json.loads(body))
        except ConnectionError:
            raise
        except Exception:
            self.server.complaints.append(traceback.format_exc())
            # No CLI retries this status, so the scenario fails soon.
            self.refuse(HTTPStatus.BAD_REQUEST, "invalid_request_error")

    def answer(self, path: str, body: Json) -> None:
        model = self.server
        parse, stream = next(api for ending, api in APIS.items() if path.endswith(ending))
        request = parse(path, self.headers, body)
        if request.key != KEY:
            model.unauthorized.append(request)
            self.refuse(HTTPStatus.UNAUTHORIZED, "authentication_error")
            return
        if request.schema is not None and (violations := strict_schema.violations(request.schema)):
            raise ValueError(f"the {request.role} schema is not strict: {violations}")
        rule = next((rule for rule in model.rules if rule.matches(request)), None)
        if rule is None:
            raise LookupError(f"no rule matches: {request.prompt or request.user_texts}")
        events = stream(next(model.serials), request, rule.action(request))
        model.exchanges.append(Exchange(rule.name, request))
        self.send(HTTPStatus.OK, "text/event-stream", "".join(map(server_sent, events)))

    def refuse(self, status: HTTPStatus, kind: str) -> None:
        error = {"type": "error", "error": {"type": kind, "message": status.phrase}}
        self.send(status, "application/json", json.dumps(error))

    def send(self, status: HTTPStatus, content_type: str, text: str) -> None:
        data = text.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
