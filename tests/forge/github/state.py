"""What the stand-in knows: one repository, its forks, and its issues and pull requests."""

import itertools
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path

from forge import OWNER, ROLES, USERS
from repository import Repository

# The account behind the token of a GitHub Actions job. It may write, although it is no collaborator.
ACTIONS = "github-actions[bot]"
ACCOUNTS = (*USERS, ACTIONS)
# As on GitHub, they do not fit in 32 bits.
IDS = itertools.count(5_000_000_000)


def now() -> str:
    # Left to itself, `gmtime` reads a coarser clock, which may still be in the last second.
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time()))


@dataclass(kw_only=True)
class Record:
    user: str
    id: int = field(default_factory=lambda: next(IDS))
    created: str = field(default_factory=now)


@dataclass
class Remark(Record):
    body: str


@dataclass
class Review(Remark):
    state: str
    commit: str


@dataclass
class InlineRemark(Remark):
    path: str
    review: Review
    in_reply_to: int | None = None


@dataclass
class Event(Record):
    kind: str
    details: dict[str, object]


@dataclass
class Status(Record):
    context: str
    state: str
    description: str | None


@dataclass
class Job(Record):
    commit: str
    name: str
    conclusion: str
    log: str


@dataclass
class Issue(Record):
    number: int
    title: str
    body: str
    is_open: bool = True
    updated: str = field(default_factory=now)
    body_edited: str | None = None
    labels: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    comments: list[Remark] = field(default_factory=list)

    def add_comment(self, user: str, body: str) -> Remark:
        self.comments.append(Remark(body, user=user))
        self.updated = now()
        return self.comments[-1]

    def add_event(self, user: str, kind: str, **details: object) -> None:
        self.events.append(Event(kind, details, user=user))
        self.updated = now()

    def edit(self, user: str, part: str, text: str) -> None:
        if part == "title":
            self.add_event(user, "renamed", rename={"from": self.title, "to": text})
            self.title = text
        else:
            self.body = text
            self.updated = self.body_edited = now()


@dataclass(kw_only=True)
class PullRequest(Issue):
    base: str
    branch: str
    branch_owner: str
    is_draft: bool
    head_commit: str = ""
    base_commit: str = ""
    """As on GitHub, this follows the base branch only when the head moves."""
    merged: str | None = None
    reviews: list[Review] = field(default_factory=list)
    inline: list[InlineRemark] = field(default_factory=list)

    def add_review(self, user: str, state: str, body: str) -> Review:
        self.reviews.append(Review(body, state, self.head_commit, user=user))
        self.updated = now()
        return self.reviews[-1]

    def add_inline(self, user: str, path: str, body: str, in_reply_to: int | None = None) -> InlineRemark:
        review = self.add_review(user, "COMMENTED", "")
        self.inline.append(InlineRemark(body, path, review, in_reply_to, user=user))
        return self.inline[-1]


class State:
    def __init__(self, name: str, folder: Path, url: str, storage_url: str) -> None:
        self.name, self.folder, self.url, self.storage_url = name, folder, url, storage_url
        # They have no well-known shape, so that only their origin tells that they are secret.
        self.tokens = {user: secrets.token_hex(20) for user in ACCOUNTS}
        self.git_passwords = {user: secrets.token_hex(20) for user in ACCOUNTS}
        self.roles: dict[str, str] = {OWNER: "admin", **ROLES}
        # Whatever is asked for, so that a few items need several pages.
        self.has_small_pages = True
        self.issues: dict[int, Issue] = {}
        self.statuses: dict[str, dict[str, Status]] = {}
        self.jobs: list[Job] = []
        self.mergeable: dict[tuple[str, str], bool] = {}

    def repository(self, owner: str = OWNER) -> Repository:
        return Repository(self.folder / owner / f"{self.name}.git")

    def may_push(self, user: str, owner: str) -> bool:
        is_writer = user == ACTIONS or self.roles.get(user) in ("admin", "write")
        return is_writer if owner == OWNER else user == owner

    def next_number(self) -> int:
        return len(self.issues) + 1

    def pulls(self) -> list[PullRequest]:
        return [one for one in self.issues.values() if isinstance(one, PullRequest)]

    def pull(self, number: int) -> PullRequest:
        """With the latest commit of its branch."""
        pull = {one.number: one for one in self.pulls()}[number]
        source, target = self.repository(pull.branch_owner), self.repository()
        if pull.is_open and (tip := source.tip(pull.branch)) != pull.head_commit:
            target.git("fetch", source.path, f"+{tip}:refs/pull/{number}/head")
            pull.head_commit, pull.base_commit, pull.updated = tip, target.tip(pull.base), now()
        return pull

    def is_mergeable(self, pull: PullRequest) -> bool | None:
        """GitHub works this out in the background, so the first to ask is told nothing."""
        commits = (self.repository().tip(pull.base), pull.head_commit)
        known = self.mergeable.get(commits)
        if known is None:
            self.mergeable[commits] = self.repository().attempt("merge-tree", *commits).returncode == 0
        return known
