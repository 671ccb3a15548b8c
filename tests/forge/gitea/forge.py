"""One repository on Gitea. Looper reaches it through a reverse proxy, where its requests can meet faults."""

from dataclasses import replace
from typing import Literal

from forge import LABEL, OWNER, ROLES, WRITER, Comment, Forge, Pull, Role, Verdict
from repository import Repository
from server import Reply, Request
from traffic import is_api
from waiting import wait_until

from .instance import TEMPLATE, Instance

EVENTS = {"approve": "APPROVED", "request changes": "REQUEST_CHANGES"}


class Gitea(Forge):
    def __init__(self, name: str, instance: Instance) -> None:
        super().__init__(name)
        self.instance, self.call, self.api = instance, instance.call, f"/repos/{OWNER}/{name}"
        copy = {"owner": OWNER, "name": name, "git_content": True}
        self.call("POST", f"/repos/{OWNER}/{TEMPLATE}/generate", copy)
        self.label_id = self.call("POST", f"{self.api}/labels", {"name": LABEL, "color": "#00aabb"})["id"]
        for user, role in ROLES.items():
            self.set_role(user, role)

    def respond(self, request: Request) -> Reply:
        if not is_api(request):
            return self.instance.send(request)
        inner, outer = self.instance.url, self.url
        reply = self.instance.send(
            replace(request, body=request.body.replace(outer.encode(), inner.encode()))
        )
        headers = {name: value.replace(inner, outer) for name, value in reply.headers.items()}
        return Reply(reply.status, headers, reply.body.replace(inner.encode(), outer.encode()))

    def settings(self) -> dict[str, str]:
        return {}

    def token(self, user: str) -> str:
        return self.instance.tokens[user]

    def git_password(self, user: str) -> str:
        return self.instance.git_passwords[user]

    def repository(self, owner: str = OWNER) -> Repository:
        return Repository(self.instance.folder / "repositories" / owner / f"{self.name}.git")

    def writers_remote(self) -> str:
        return self.instance.remote(WRITER, self.name)

    def fork(self, user: str) -> None:
        self.call("POST", f"{self.api}/forks", {"name": self.name}, user)

    def set_role(self, user: str, role: Role) -> None:
        self.call("PUT", f"{self.api}/collaborators/{user}", {"permission": role})

    def open_issue(self, user: str, title: str, body: str) -> int:
        return int(self.call("POST", f"{self.api}/issues", {"title": title, "body": body}, user)["number"])

    def edit(self, user: str, number: int, part: Literal["title", "body"], text: str) -> None:
        self.call("PATCH", f"{self.api}/issues/{number}", {part: text}, user)

    def label(self, user: str, number: int) -> None:
        self.call("POST", f"{self.api}/issues/{number}/labels", {"labels": [self.label_id]}, user)

    def unlabel(self, user: str, number: int) -> None:
        self.call("DELETE", f"{self.api}/issues/{number}/labels/{self.label_id}", None, user)

    def is_open(self, number: int) -> bool:
        return bool(self.call("GET", f"{self.api}/issues/{number}")["state"] == "open")

    def comment(self, user: str, number: int, text: str) -> None:
        self.call("POST", f"{self.api}/issues/{number}/comments", {"body": text}, user)

    def comment_inline(self, user: str, number: int, path: str, text: str) -> None:
        review = {"event": "COMMENT", "comments": [{"path": path, "new_position": 1, "body": text}]}
        self.call("POST", f"{self.api}/pulls/{number}/reviews", review, user)

    def review(self, user: str, number: int, verdict: Verdict, text: str) -> None:
        self.call(
            "POST", f"{self.api}/pulls/{number}/reviews", {"event": EVENTS[verdict], "body": text}, user
        )

    def comments(self, number: int) -> list[Comment]:
        found = self.call("GET", f"{self.api}/issues/{number}/comments")
        if self.call("GET", f"{self.api}/issues/{number}")["pull_request"]:
            reviews = f"{self.api}/pulls/{number}/reviews"
            for review in self.instance.pages(reviews):
                if review["body"]:
                    found.append(review)
                if review["comments_count"]:
                    found += self.call("GET", f"{reviews}/{review['id']}/comments")
        return [Comment(one["user"]["login"], one["body"]) for one in found]

    def is_mentioned(self, user: str) -> bool:
        return bool(self.call("GET", f"{self.api}/issues?state=all&mentioned_by={user}"))

    def pulls(self) -> list[Pull]:
        return [
            Pull(
                number=one["number"],
                url=one["html_url"].replace(self.instance.url, self.url),
                title=one["title"],
                body=one["body"],
                base=one["base"]["ref"],
                branch=one["head"]["label"],
                branch_owner=one["head"]["repo"]["owner"]["login"],
                is_draft=one["draft"],
                state="merged" if one["merged"] else one["state"],
            )
            for one in self.instance.pages(f"{self.api}/pulls", state="all", sort="oldest")
        ]

    def merge(self, number: int) -> None:
        def is_merged() -> bool:
            path, token = f"{self.api}/pulls/{number}/merge", f"token {self.token(OWNER)}"
            reply = self.instance.attempt("POST", path, {"Do": "merge"}, token)
            # Gitea refuses while it is still looking for conflicts.
            assert reply.status in (200, 405), reply
            return reply.status == 200

        wait_until("Gitea to merge", is_merged)

    def close_pull(self, number: int) -> None:
        self.call("PATCH", f"{self.api}/pulls/{number}", {"state": "closed"})

    def set_status(self, commit: str, context: str, state: str, description: str) -> None:
        status = {"context": context, "state": state, "description": description}
        self.call("POST", f"{self.api}/statuses/{commit}", status)

    def statuses(self, commit: str) -> dict[str, str]:
        found = self.instance.pages(f"{self.api}/statuses/{commit}")
        return {one["context"]: one["status"] for one in sorted(found, key=lambda one: one["id"])}
