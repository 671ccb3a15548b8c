"""What a scenario can do on a forge. Each has a public repository there, and an address of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from repository import Repository
from server import Reply, Request, Server
from traffic import Traffic

# Looper has the token of ROBOT, who may write but is no administrator.
OWNER, ROBOT, WRITER, READER, STRANGER = USERS = ("owner", "robot", "writer", "reader", "stranger")
LABEL = "looper"

Role = Literal["read", "write"]
Verdict = Literal["approve", "request changes"]
ROLES: dict[str, Role] = {ROBOT: "write", WRITER: "write", READER: "read"}


@dataclass
class Comment:
    author: str
    body: str


@dataclass
class Pull:
    number: int
    url: str
    title: str
    body: str
    base: str
    branch: str
    branch_owner: str
    is_draft: bool
    state: Literal["open", "closed", "merged"]


class Forge(ABC):
    """Only Looper and its git use `url`. A scenario's own actions meet no fault and leave no record."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.complaints: list[str] = []
        self.traffic = Traffic(self.respond)
        self.server = Server(self.traffic.respond, self.complaints)
        self.url = self.server.url

    def close(self) -> None:
        self.server.close()

    def clone_url(self, owner: str) -> str:
        return f"{self.url}/{owner}/{self.name}.git"

    def issue_url(self, number: int) -> str:
        return f"{self.url}/{OWNER}/{self.name}/issues/{number}"

    @abstractmethod
    def respond(self, request: Request) -> Reply: ...

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """The variables that Looper needs to find this forge."""

    @abstractmethod
    def token(self, user: str) -> str: ...

    @abstractmethod
    def git_password(self, user: str) -> str:
        """It is not the token."""

    @abstractmethod
    def repository(self, owner: str = OWNER) -> Repository:
        """The forge's own bare repository, for reading."""

    @abstractmethod
    def writers_remote(self) -> str:
        """Where a colleague fetches and pushes."""

    @abstractmethod
    def fork(self, user: str) -> None: ...

    @abstractmethod
    def set_role(self, user: str, role: Role) -> None: ...

    @abstractmethod
    def open_issue(self, user: str, title: str, body: str) -> int: ...

    @abstractmethod
    def edit(self, user: str, number: int, part: Literal["title", "body"], text: str) -> None:
        """Of an issue or a pull request."""

    @abstractmethod
    def label(self, user: str, number: int) -> None: ...

    @abstractmethod
    def unlabel(self, user: str, number: int) -> None: ...

    @abstractmethod
    def is_open(self, number: int) -> bool: ...

    @abstractmethod
    def comment(self, user: str, number: int, text: str) -> None: ...

    @abstractmethod
    def comment_inline(self, user: str, number: int, path: str, text: str) -> None:
        """On the first line of a file."""

    @abstractmethod
    def review(self, user: str, number: int, verdict: Verdict, text: str) -> None: ...

    @abstractmethod
    def comments(self, number: int) -> list[Comment]:
        """Those in the conversation and those on lines."""

    @abstractmethod
    def is_mentioned(self, user: str) -> bool: ...

    @abstractmethod
    def pulls(self) -> list[Pull]:
        """Open or not, the oldest first."""

    @abstractmethod
    def merge(self, number: int) -> None: ...

    @abstractmethod
    def close_pull(self, number: int) -> None: ...

    @abstractmethod
    def set_status(self, commit: str, context: str, state: str, description: str) -> None: ...

    @abstractmethod
    def statuses(self, commit: str) -> dict[str, str]:
        """The latest state of each context."""
