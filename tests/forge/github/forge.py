"""One repository on the stand-in, and a second server that stores the logs of its jobs."""

import threading
from pathlib import Path
from typing import Literal

from forge import LABEL, OWNER, Comment, Forge, Pull, Role, Verdict
from repository import Repository
from server import Reply, Request, Server
from traffic import is_api

from . import api, git_http
from .references import closed_by, mentioned_in, prose
from .shapes import page_url
from .state import ACTIONS, Issue, Job, PullRequest, Remark, State, Status, now

STATES = {"approve": "APPROVED", "request changes": "CHANGES_REQUESTED"}


class GitHub(Forge):
    def __init__(self, name: str, folder: Path, project: Repository) -> None:
        super().__init__(name)
        self.storage = Server(self.serve_log, self.complaints)
        self.state = State(name, folder, self.url, self.storage.url)
        self.lock = threading.Lock()
        self.repository().path.mkdir(parents=True)
        self.repository().git("init", "--bare", "--initial-branch=main")
        self.repository().git("config", "core.logAllRefUpdates", "true")
        project.git("push", self.writers_remote(), "main")

    def close(self) -> None:
        super().close()
        self.storage.close()

    def respond(self, request: Request) -> Reply:
        if not is_api(request):
            return git_http.respond(self.state, request)
        with self.lock:
            return api.respond(self.state, request)

    def serve_log(self, request: Request) -> Reply:
        assert "authorization" not in request.headers, "the token was sent to another server"
        assert request.query == {"signature": "granted"}
        log = next(job.log for job in self.state.jobs if request.path == f"/{job.id}")
        return Reply(200, {"content-type": "text/plain"}, log.encode())

    def settings(self) -> dict[str, str]:
        return {"LOOPER_FORGE": "github", "LOOPER_FORGE_URL": self.url}

    def token(self, user: str) -> str:
        return self.state.tokens[user]

    def git_password(self, user: str) -> str:
        return self.state.git_passwords[user]

    def repository(self, owner: str = OWNER) -> Repository:
        return self.state.repository(owner)

    def writers_remote(self) -> str:
        return str(self.repository().path)

    def fork(self, user: str) -> None:
        self.repository().git("clone", "--bare", ".", self.repository(user).path)

    def set_role(self, user: str, role: Role) -> None:
        self.state.roles[user] = role

    def open_issue(self, user: str, title: str, body: str) -> int:
        with self.lock:
            number = self.state.next_number()
            self.state.issues[number] = Issue(number, title, body, user=user)
            return number

    def edit(self, user: str, number: int, part: Literal["title", "body"], text: str) -> None:
        with self.lock:
            self.state.issues[number].edit(user, part, text)

    def label(self, user: str, number: int) -> None:
        with self.lock:
            self.state.issues[number].labels.append(LABEL)
            self.state.issues[number].add_event(user, "labeled", label={"name": LABEL, "color": "00aabb"})

    def unlabel(self, user: str, number: int) -> None:
        with self.lock:
            self.state.issues[number].labels.remove(LABEL)
            self.state.issues[number].add_event(user, "unlabeled", label={"name": LABEL, "color": "00aabb"})

    def is_open(self, number: int) -> bool:
        messages = self.repository().git("log", "--format=%B", "main")
        return self.state.issues[number].is_open and number not in closed_by(messages)

    def comment(self, user: str, number: int, text: str) -> None:
        with self.lock:
            self.state.issues[number].add_comment(user, text)

    def comment_inline(self, user: str, number: int, path: str, text: str) -> None:
        with self.lock:
            self.state.pull(number).add_inline(user, path, text)

    def reply_inline(self, user: str, number: int, text: str) -> None:
        """In the first thread."""
        with self.lock:
            pull = self.state.pull(number)
            pull.add_inline(user, pull.inline[0].path, text, pull.inline[0].id)

    def review(self, user: str, number: int, verdict: Verdict, text: str) -> None:
        with self.lock:
            self.state.pull(number).add_review(user, STATES[verdict], text)

    def comments(self, number: int) -> list[Comment]:
        with self.lock:
            issue = self.state.issues[number]
            remarks: list[Remark] = [
                *issue.comments,
                *(issue.inline if isinstance(issue, PullRequest) else []),
            ]
            return [Comment(one.user, one.body) for one in remarks]

    def is_mentioned(self, user: str) -> bool:
        texts = [self.repository().git("log", "--format=%B", "--branches")]
        for number, issue in self.state.issues.items():
            texts += [issue.title, prose(issue.body), *(prose(one.body) for one in self.comments(number))]
        return any(user in mentioned_in(text) for text in texts)

    def pulls(self) -> list[Pull]:
        with self.lock:
            return [
                Pull(
                    number=one.number,
                    url=page_url(self.state, one),
                    title=one.title,
                    body=one.body,
                    base=one.base,
                    branch=one.branch,
                    branch_owner=one.branch_owner,
                    is_draft=one.is_draft,
                    state="merged" if one.merged else "open" if one.is_open else "closed",
                )
                for one in self.state.pulls()
            ]

    def merge(self, number: int) -> None:
        with self.lock:
            pull, git = self.state.pull(number), self.repository().git
            assert not pull.is_draft, "a draft cannot be merged"
            tree = git("merge-tree", pull.base, pull.head_commit)
            message = f"Merge pull request #{number}\n\n{pull.title}"
            commit = git("commit-tree", tree, "-p", pull.base, "-p", pull.head_commit, "-m", message)
            git("update-ref", f"refs/heads/{pull.base}", commit)
            pull.merged = pull.updated = now()
            for closed in {number} | closed_by(prose(pull.body)):
                self.state.issues[closed].is_open = False

    def close_pull(self, number: int) -> None:
        with self.lock:
            pull = self.state.pull(number)
            pull.is_open, pull.updated = False, now()

    def set_status(self, commit: str, context: str, state: str, description: str) -> None:
        with self.lock:
            self.state.statuses.setdefault(commit, {})[context] = Status(
                context, state, description, user=OWNER
            )

    def statuses(self, commit: str) -> dict[str, str]:
        with self.lock:
            return {context: one.state for context, one in self.state.statuses.get(commit, {}).items()}

    def finish_job(self, commit: str, name: str, conclusion: str, log: str) -> None:
        with self.lock:
            self.state.jobs.append(Job(commit, name, conclusion, log, user=ACTIONS))
