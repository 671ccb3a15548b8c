"""The record of Looper's requests to a forge, and the faults that a scenario puts in their way."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from server import Reply, Request, Responder, json_reply

# It gets the request and the forge, and decides whether the one reaches the other.
Fault = Callable[[Request, Responder], Reply | None]


@dataclass
class Exchange:
    request: Request
    status: int | None


class Traffic:
    def __init__(self, forge: Responder) -> None:
        self.forge = forge
        self.fault: Fault | None = None
        self.exchanges: list[Exchange] = []

    def respond(self, request: Request) -> Reply | None:
        fault = self.fault
        reply = fault(request, self.forge) if fault else self.forge(request)
        self.exchanges.append(Exchange(request, reply.status if reply else None))
        return reply

    def answered(self, status: int) -> list[Request]:
        return [exchange.request for exchange in self.exchanges if exchange.status == status]

    def api_requests(self) -> list[Request]:
        return [exchange.request for exchange in self.exchanges if is_api(exchange.request)]


def is_api(request: Request) -> bool:
    return request.path.startswith("/api/")


def is_comment(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith(("/comments", "/replies", "/reviews"))


def pushed_refs(body: bytes) -> list[str]:
    """Each is on a line `OLD NEW REF`, after that line's length in four hex digits."""
    refs = []
    while length := int(body[:4], 16):
        refs.append(body[4:length].split(b"\0")[0].split()[-1].decode())
        body = body[length:]
    return refs


def written_by(request: Request) -> str | None:
    """Names what a request changes: an endpoint, one comment, or the refs of a push."""
    if request.path.endswith("/git-receive-pack"):
        refs = pushed_refs(request.body)
        return f"push {' '.join(refs)}" if refs else None
    is_query = request.path == "/api/graphql" and b"mutation" not in request.body
    if not is_api(request) or request.method == "GET" or is_query:
        return None
    return f"{request} {request.body.decode()}" if is_comment(request) else str(request)


def outage(request: Request, forge: Responder) -> Reply:
    return Reply(503, {"content-type": "text/html"}, b"<h1>Service Unavailable</h1>")


def lost_reply(request: Request, forge: Responder) -> None:
    forge(request)


def gateway_timeout(request: Request, forge: Responder) -> Reply:
    """The forge did the work, but a proxy gave up on it."""
    forge(request)
    return Reply(504, {"content-type": "text/html"}, b"<h1>Gateway Timeout</h1>")


def rate_limit(status: int, headers: Callable[[], dict[str, str]]) -> Fault:
    return lambda request, forge: json_reply(status, {"message": "API rate limit exceeded"}, headers())


class OnEachWrite:
    """The first write of each kind meets the first of the faults, its repeat the second, and so on."""

    def __init__(self, *faults: Fault, matching: str = "") -> None:
        self.faults, self.matching = faults, matching
        self.tries: Counter[str] = Counter()

    def __call__(self, request: Request, forge: Responder) -> Reply | None:
        written = written_by(request)
        if written is None or not re.search(self.matching, written):
            return forge(request)
        earlier = self.tries[written]
        self.tries[written] += 1
        return self.faults[earlier](request, forge) if earlier < len(self.faults) else forge(request)

    def has_met(self, pattern: str) -> bool:
        return any(re.search(pattern, written) for written in self.tries)
