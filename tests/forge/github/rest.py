"""The REST endpoints that Looper may call."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import unquote, urlencode

from forge import OWNER
from server import Json, Reply, Request, json_reply

from . import shapes
from .openapi import Endpoint, completed
from .state import ACCOUNTS, ACTIONS, Issue, PullRequest, State, Status

DEFAULT_PAGE, LARGEST_PAGE, SMALL_PAGE = 30, 100, 2
# GitHub enforces these, although its description does not name them.
LONGEST = {"body": 65536, "title": 256, "description": 140}
REPOSITORY = "/repos/{owner}/{repo}"

T = TypeVar("T")


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.reply = json_reply(status, {"message": message, "documentation_url": "http://localhost/unused"})


def require(condition: object, status: int = 404, message: str = "Not Found") -> None:
    if not condition:
        raise RefusedError(status, message)


@dataclass
class Call:
    state: State
    request: Request
    user: str
    path: dict[str, str]

    def body(self) -> Json:
        body: Json = json.loads(self.request.body)
        for name, longest in LONGEST.items():
            require(len(body.get(name) or "") <= longest, 422, f"Validation Failed: {name} is too long")
        return body

    def issue(self) -> Issue:
        number = int(self.path.get("issue_number") or self.path["pull_number"])
        require(self.path["owner"] == OWNER and number in self.state.issues)
        return self.state.issues[number]

    def pull(self) -> PullRequest:
        require(isinstance(self.issue(), PullRequest))
        return self.state.pull(self.issue().number)

    def commit(self) -> str:
        commit = self.path.get("ref") or self.path["sha"]
        # This takes in what was pushed to a fork.
        for pull in self.state.pulls():
            self.state.pull(pull.number)
        require(
            self.state.repository(self.path["owner"]).has(commit), 422, f"No commit found for SHA: {commit}"
        )
        return commit

    def has_wanted_state(self, issue: Issue) -> bool:
        return self.request.query.get("state", "open") in ("all", "open" if issue.is_open else "closed")

    def ordered(self, issues: list[T]) -> list[T]:
        return issues if self.request.query.get("direction") == "asc" else issues[::-1]

    def page(
        self, items: list[T], shape: Callable[[T], Json], wrap: Callable[[list[Json]], object] = list
    ) -> Reply:
        query = self.request.query
        largest = SMALL_PAGE if self.state.has_small_pages else LARGEST_PAGE
        size, page = min(largest, int(query.get("per_page", DEFAULT_PAGE))), int(query.get("page", 1))
        last = -(-len(items) // size)
        pages = {"prev": page - 1, "next": page + 1, "last": last, "first": 1}
        url = self.state.url + self.request.path
        links = ", ".join(
            f'<{url}?{urlencode(query | {"page": str(number)})}>; rel="{relation}"'
            for relation, number in pages.items()
            if 1 <= number <= last and number != page
        )
        shown = [shape(item) for item in items[(page - 1) * size : page * size]]
        return json_reply(200, wrap(shown), {"link": links} if links else {})


Handler = Callable[[Call], Reply]
ROUTES: list[tuple[Endpoint, Handler]] = []


def route(method: str, template: str) -> Callable[[Handler], None]:
    return lambda handler: ROUTES.append((Endpoint(method, template), handler))


@route("GET", "/user")
def get_user(call: Call) -> Reply:
    require(call.user != ACTIONS, 403, "Resource not accessible by integration")
    return json_reply(200, shapes.user(call.user, "private-user"))


@route("GET", REPOSITORY)
def get_repository(call: Call) -> Reply:
    return json_reply(200, shapes.full_repository(call.state, call.path["owner"], call.user))


@route("GET", REPOSITORY + "/collaborators/{username}/permission")
def get_permission(call: Call) -> Reply:
    owner, user = call.path["owner"], unquote(call.path["username"])
    require(
        call.state.may_push(call.user, owner), 403, "Must have push access to view collaborator permission."
    )
    require(user in ACCOUNTS)
    roles = call.state.roles if owner == OWNER else {owner: "admin"}
    # Every user may read a public repository.
    role = roles.get(user, "none" if user == ACTIONS else "read")
    collaborator = shapes.user(user, "nullable-collaborator") | {"role_name": role}
    return json_reply(200, {"permission": role, "role_name": role, "user": collaborator})


@route("GET", REPOSITORY + "/issues")
def list_issues(call: Call) -> Reply:
    labels = set(filter(None, call.request.query.get("labels", "").split(",")))
    issues = call.state.issues.values() if call.path["owner"] == OWNER else []
    found = [one for one in issues if call.has_wanted_state(one) and labels <= set(one.labels)]
    return call.page(call.ordered(found), lambda one: shapes.issue(call.state, one))


@route("GET", REPOSITORY + "/issues/{issue_number}")
def get_issue(call: Call) -> Reply:
    return json_reply(200, shapes.issue(call.state, call.issue()))


@route("GET", REPOSITORY + "/issues/{issue_number}/events")
def list_events(call: Call) -> Reply:
    return call.page(call.issue().events, shapes.event)


@route("GET", REPOSITORY + "/issues/{issue_number}/comments")
def list_comments(call: Call) -> Reply:
    issue = call.issue()
    return call.page(issue.comments, lambda one: shapes.comment(call.state, issue, one))


@route("POST", REPOSITORY + "/issues/{issue_number}/comments")
def add_comment(call: Call) -> Reply:
    issue = call.issue()
    return json_reply(
        201, shapes.comment(call.state, issue, issue.add_comment(call.user, call.body()["body"]))
    )


@route("GET", REPOSITORY + "/pulls")
def list_pulls(call: Call) -> Reply:
    head, base = call.request.query.get("head", ""), call.request.query.get("base")
    pulls = call.state.pulls() if call.path["owner"] == OWNER else []
    found = [
        one
        for one in pulls
        if call.has_wanted_state(one) and base in (None, one.base)
        # GitHub ignores a head that names no owner.
        if ":" not in head or head == f"{one.branch_owner}:{one.branch}"
    ]
    return call.page(
        call.ordered(found), lambda one: shapes.listed_pull(call.state, call.state.pull(one.number))
    )


@route("POST", REPOSITORY + "/pulls")
def open_pull(call: Call) -> Reply:
    state, body = call.state, call.body()
    require(call.path["owner"] == OWNER)
    owner, _, branch = body["head"].rpartition(":")
    owner, base = owner or OWNER, body["base"]
    require(body.get("title"), 422, "Validation Failed: title is missing")
    require(state.repository(owner).has(f"refs/heads/{branch}"), 422, "Validation Failed: head is invalid")
    require(state.repository().has(f"refs/heads/{base}"), 422, "Validation Failed: base is invalid")
    is_empty = state.repository().descends(base, state.repository(owner).tip(branch))
    require(not is_empty, 422, f"Validation Failed: No commits between {base} and {branch}")
    taken = any(one.is_open and (one.branch_owner, one.branch) == (owner, branch) for one in state.pulls())
    require(not taken, 422, f"Validation Failed: A pull request already exists for {owner}:{branch}.")
    number = state.next_number()
    state.issues[number] = PullRequest(
        number,
        body["title"],
        body.get("body", ""),
        user=call.user,
        base=base,
        branch=branch,
        branch_owner=owner,
        is_draft=body.get("draft", False),
    )
    return json_reply(201, shapes.pull(state, state.pull(number)))


@route("GET", REPOSITORY + "/pulls/{pull_number}")
def get_pull(call: Call) -> Reply:
    return json_reply(200, shapes.pull(call.state, call.pull()))


@route("PATCH", REPOSITORY + "/pulls/{pull_number}")
def edit_pull(call: Call) -> Reply:
    pull = call.pull()
    for part, text in call.body().items():
        assert part in ("title", "body"), f"Looper has no reason to change a pull request's {part}"
        pull.edit(call.user, part, text)
    return json_reply(200, shapes.pull(call.state, pull))


@route("GET", REPOSITORY + "/pulls/{pull_number}/reviews")
def list_reviews(call: Call) -> Reply:
    pull = call.pull()
    return call.page(pull.reviews, lambda one: shapes.review(call.state, pull, one))


@route("GET", REPOSITORY + "/pulls/{pull_number}/comments")
def list_inline_comments(call: Call) -> Reply:
    pull = call.pull()
    return call.page(pull.inline, lambda one: shapes.inline_comment(call.state, pull, one))


@route("POST", REPOSITORY + "/pulls/{pull_number}/comments/{comment_id}/replies")
def reply_inline(call: Call) -> Reply:
    pull = call.pull()
    # Only the first comment of a thread takes replies.
    threads = [one for one in pull.inline if one.id == int(call.path["comment_id"]) and not one.in_reply_to]
    require(threads)
    reply = pull.add_inline(call.user, threads[0].path, call.body()["body"], threads[0].id)
    return json_reply(201, shapes.inline_comment(call.state, pull, reply))


@route("GET", REPOSITORY + "/commits/{ref}/status")
def get_combined_status(call: Call) -> Reply:
    commit = call.commit()
    statuses = list(call.state.statuses.get(commit, {}).values())
    states = {one.state for one in statuses}
    combined = completed(
        "combined-commit-status",
        sha=commit,
        state="failure"
        if states & {"failure", "error"}
        else "success"
        if states == {"success"}
        else "pending",
        total_count=len(statuses),
        repository=shapes.repository(call.state, call.path["owner"], "minimal-repository"),
    )
    return call.page(
        statuses,
        lambda one: shapes.status(one, "simple-commit-status"),
        lambda page: combined | {"statuses": page},
    )


@route("POST", REPOSITORY + "/statuses/{sha}")
def add_status(call: Call) -> Reply:
    require(call.state.may_push(call.user, call.path["owner"]))
    body = call.body()
    status = Status(body.get("context", "default"), body["state"], body.get("description"), user=call.user)
    call.state.statuses.setdefault(call.commit(), {})[status.context] = status
    return json_reply(201, shapes.status(status, "status"))


@route("GET", REPOSITORY + "/commits/{ref}/check-runs")
def list_check_runs(call: Call) -> Reply:
    commit = call.commit()
    jobs = [one for one in call.state.jobs if one.commit == commit]
    return call.page(
        jobs,
        lambda one: shapes.check_run(call.state, one),
        lambda page: {"total_count": len(jobs), "check_runs": page},
    )


@route("GET", REPOSITORY + "/actions/jobs/{job_id}/logs")
def get_job_log(call: Call) -> Reply:
    require(any(one.id == int(call.path["job_id"]) for one in call.state.jobs))
    return Reply(302, {"location": f"{call.state.storage_url}/{call.path['job_id']}?signature=granted"})
