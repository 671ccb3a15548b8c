"""The one Gitea process that all scenarios share, with its users."""

import base64
import contextlib
import http.client
import json
import os
import pwd
import socket
import subprocess
from pathlib import Path
from typing import Any

from forge import OWNER, USERS
from repository import Repository
from server import Json, Reply, Request
from stage import BIN, GITEA
from waiting import PATIENCE_SECONDS, wait_until

ADMINISTRATOR, PASSWORD = "administrator", "only-for-this-test"
TEMPLATE = "template"
# These describe one connection, so a proxy does not pass them on.
CONNECTION_HEADERS = {"accept-encoding", "connection", "content-length", "date", "host", "transfer-encoding"}

# Gitea's own hooks start it anew for its internal pushes, where it does nothing, and for each ref, where it
# only refuses refs/pull/. That is slow, so these make just the other calls.
HOOK = """#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] || GOGC=off exec '{gitea}' hook --config '{folder}/app.ini' {name}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def basic(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


class Instance:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tokens: dict[str, str] = {}
        self.git_passwords: dict[str, str] = {}
        folder.mkdir()
        settings = Path(__file__).with_name("app.ini").read_text().format(folder=folder, port=self.port)
        (folder / "app.ini").write_text(settings)
        (folder / "hooks").mkdir()
        for name in ("pre-receive", "post-receive"):
            (folder / "hooks" / name).write_text(HOOK.format(gitea=GITEA, folder=folder, name=name))
            (folder / "hooks" / name).chmod(0o755)
        self.process = self.spawn("web")

    def spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        environment = {"PATH": str(BIN), "HOME": str(self.folder), "USER": pwd.getpwuid(os.getuid()).pw_name}
        command: list[str | Path] = [GITEA, "--config", self.folder / "app.ini", *arguments]
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, env=environment, cwd=self.folder, stdout=log, stderr=log)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def is_up(self) -> bool:
        assert self.process.poll() is None, f"Gitea has ended:\n{(self.folder / 'log').read_text()}"
        with contextlib.suppress(ConnectionError):
            return self.send(Request("GET", "/api/healthz", {}, b"")).status == 200
        return False

    def add_users(self) -> None:
        wait_until("Gitea to start", self.is_up)
        account = ["--username", ADMINISTRATOR, "--password", PASSWORD, "--email", "root@example.com"]
        created = self.spawn("admin", "user", "create", "--admin", "--must-change-password=false", *account)
        assert created.wait() == 0, (self.folder / "log").read_text()
        administrator = self.new_token(ADMINISTRATOR, "api")
        self.tokens[ADMINISTRATOR] = administrator
        for user in USERS:
            details = {"username": user, "password": PASSWORD, "email": f"{user}@example.com"}
            self.call("POST", "/admin/users", details | {"must_change_password": False}, user=ADMINISTRATOR)
            self.tokens[user] = self.new_token(user, "api")
            self.git_passwords[user] = self.new_token(user, "git")

    def add_template(self, project: Repository) -> None:
        """A copy of a template costs far less than a push, whose hooks start Gitea anew."""
        self.call("POST", "/user/repos", {"name": TEMPLATE, "default_branch": "main", "template": True})
        project.git("push", self.remote(OWNER, TEMPLATE), "main")
        wait_until(
            "Gitea to take the push in", lambda: not self.call("GET", f"/repos/{OWNER}/{TEMPLATE}")["empty"]
        )

    def remote(self, user: str, name: str) -> str:
        return f"http://{user}:{self.git_passwords[user]}@127.0.0.1:{self.port}/{OWNER}/{name}.git"

    def new_token(self, user: str, name: str) -> str:
        scopes = ["all"] if user == ADMINISTRATOR else ["write:repository", "write:issue", "write:user"]
        body = {"name": name, "scopes": scopes}
        reply = self.attempt("POST", f"/users/{user}/tokens", body, basic(user, PASSWORD))
        assert reply.status == 201, reply
        return str(json.loads(reply.body)["sha1"])

    def send(self, request: Request) -> Reply:
        headers = {name: value for name, value in request.headers.items() if name not in CONNECTION_HEADERS}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request(request.method, request.target, request.body or None, headers)
            reply = connection.getresponse()
            names = {name.lower() for name in reply.headers} - CONNECTION_HEADERS
            return Reply(reply.status, {name: reply.getheader(name, "") for name in names}, reply.read())

    def attempt(self, method: str, path: str, body: Json | None, authorization: str) -> Reply:
        headers = {"authorization": authorization, "content-type": "application/json"}
        return self.send(
            Request(method, f"/api/v1{path}", headers, json.dumps(body).encode() if body else b"")
        )

    def call(self, method: str, path: str, body: Json | None = None, user: str = OWNER) -> Any:  # noqa: ANN401
        # Everything is public, and to check a token costs Gitea more than most requests do.
        reply = self.attempt(method, path, body, "" if method == "GET" else f"token {self.tokens[user]}")
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.body!r}"
        return json.loads(reply.body or "null")

    def pages(self, path: str, **query: str) -> list[Json]:
        items: list[Json] = []
        filters = "".join(f"&{name}={value}" for name, value in query.items())
        page = 1
        while more := self.call("GET", f"{path}?page={page}{filters}"):
            items += more
            page += 1
        return items
