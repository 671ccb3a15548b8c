"""What all of the API's endpoints share: tokens, validation and conditional requests."""

import hashlib

from server import Reply, Request

from . import graphql
from .openapi import InvalidError
from .rest import ROUTES, Call, RefusedError, require
from .state import State

API_VERSION = "2022-11-28"


def respond(state: State, request: Request) -> Reply:
    if "user-agent" not in request.headers:
        raise InvalidError("GitHub demands a User-Agent")
    if request.headers.get("x-github-api-version", API_VERSION) != API_VERSION:
        raise InvalidError(f"the description is of version {API_VERSION}")
    if (request.method, request.path) != ("POST", "/api/graphql"):
        return conditional(state, request, respond_to_rest(state, request))
    try:
        user_of(state, request)
    except RefusedError as refusal:
        return refusal.reply
    return graphql.respond(state, request)


def user_of(state: State, request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    users = [user for user, known in state.tokens.items() if known == token]
    require(users and scheme.lower() in ("bearer", "token"), 401, "Bad credentials")
    return users[0]


def respond_to_rest(state: State, request: Request) -> Reply:
    for endpoint, handler in ROUTES:
        if (path := endpoint.match(request)) is None:
            continue
        endpoint.check_request(request)
        try:
            user = user_of(state, request)
            if "repo" in path:
                require(path["repo"] == state.name and state.repository(path["owner"]).path.exists())
            reply = handler(Call(state, request, user, path))
        except RefusedError as refusal:
            reply = refusal.reply
        endpoint.check_reply(reply)
        return reply
    raise InvalidError("unknown endpoint")


def conditional(state: State, request: Request, reply: Reply) -> Reply:
    if (request.method, reply.status) != ("GET", 200):
        return reply
    # A tag need cover only the body, so a full page may keep it when a further page appears. That is fair
    # only with pages of the size that was asked for, where a client can tell that one is full.
    links = reply.headers.get("link", "") if state.has_small_pages else ""
    tag = {"etag": f'W/"{hashlib.sha256(reply.body + links.encode()).hexdigest()}"'}
    if request.headers.get("if-none-match") == tag["etag"]:
        return Reply(304, tag)
    return Reply(200, reply.headers | tag, reply.body)
