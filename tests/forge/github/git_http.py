"""Fetches and pushes, through `git http-backend`."""

import base64
import subprocess
from urllib.parse import urlsplit

from repository import ENVIRONMENT
from server import Reply, Request

from .state import State


def respond(state: State, request: Request) -> Reply:
    login = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
    user, _, password = login.partition(":")
    if "git-receive-pack" in request.target:
        if state.git_passwords.get(user) != password:
            return Reply(401, {"www-authenticate": 'Basic realm="GitHub"'})
        if not state.may_push(user, request.path.split("/")[1]):
            return Reply(403, {"content-type": "text/plain"}, f"Permission denied to {user}.\n".encode())
    variables = {
        "GIT_PROJECT_ROOT": str(state.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "REMOTE_USER": user,
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": urlsplit(request.target).query,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
    }
    backend = subprocess.run(
        ["git", "http-backend"], env=ENVIRONMENT | variables, input=request.body, capture_output=True
    )
    head, _, body = backend.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200").split()[0]), headers, body)
