"""The stand-in's state, as GitHub's JSON."""

from forge import OWNER
from server import Json

from .openapi import completed
from .state import (
    ACCOUNTS,
    ACTIONS,
    Event,
    InlineRemark,
    Issue,
    Job,
    PullRequest,
    Record,
    Remark,
    Review,
    State,
    Status,
)


def user(login: str, schema: str = "simple-user") -> Json:
    return completed(
        schema, login=login, id=ACCOUNTS.index(login) + 1, type="Bot" if login == ACTIONS else "User"
    )


def node_id(record: Record) -> str:
    return f"{type(record).__name__}_{record.id}"


def identity(record: Record) -> Json:
    return {"id": record.id, "node_id": node_id(record)}


def authorship(state: State, record: Record) -> Json:
    # This says nothing of rights: a collaborator may have only read access.
    association = (
        "OWNER" if record.user == OWNER else "COLLABORATOR" if record.user in state.roles else "NONE"
    )
    return identity(record) | {"user": user(record.user), "author_association": association}


def times(record: Record) -> Json:
    return {"created_at": record.created, "updated_at": record.created}


def page_url(state: State, one: Issue) -> str:
    kind = "pull" if isinstance(one, PullRequest) else "issues"
    return f"{state.url}/{OWNER}/{state.name}/{kind}/{one.number}"


def repository(state: State, owner: str, schema: str = "repository", **more: object) -> Json:
    full_name = f"{owner}/{state.name}"
    return completed(
        schema,
        id=ACCOUNTS.index(owner) + 100,
        name=state.name,
        full_name=full_name,
        owner=user(owner),
        fork=owner != OWNER,
        default_branch="main",
        url=f"{state.url}/api/v3/repos/{full_name}",
        html_url=f"{state.url}/{full_name}",
        clone_url=f"{state.url}/{full_name}.git",
        ssh_url=f"git@127.0.0.1:{full_name}.git",
        has_issues=owner == OWNER,
        **more,
    )


def full_repository(state: State, owner: str, viewer: str) -> Json:
    # These are a user's rights, and an app's token belongs to no user.
    is_user = viewer != ACTIONS
    rights = {"admin": viewer == owner, "push": is_user and state.may_push(viewer, owner), "pull": is_user}
    origin = {} if owner == OWNER else dict.fromkeys(["parent", "source"], repository(state, OWNER))
    return repository(state, owner, "full-repository", permissions=rights, **origin)


def issue_fields(state: State, one: Issue) -> Json:
    return authorship(state, one) | {
        "number": one.number,
        "title": one.title,
        "body": one.body or None,
        "state": "open" if one.is_open else "closed",
        "html_url": page_url(state, one),
        "created_at": one.created,
        "updated_at": one.updated,
        "closed_at": None if one.is_open else one.updated,
    }


def issue(state: State, one: Issue) -> Json:
    fields = issue_fields(state, one)
    if isinstance(one, PullRequest):
        fields["pull_request"] = dict.fromkeys(
            ["url", "html_url", "diff_url", "patch_url"], page_url(state, one)
        )
    labels = [{"name": name} for name in one.labels]
    return completed("issue", **fields, labels=labels, comments=len(one.comments))


def branch(state: State, owner: str, name: str, commit: str) -> Json:
    where = {"user": user(owner), "repo": repository(state, owner)}
    return where | {"label": f"{owner}:{name}", "ref": name, "sha": commit}


def listed_pull(state: State, one: PullRequest, schema: str = "pull-request-simple", **more: object) -> Json:
    return completed(
        schema,
        **issue_fields(state, one),
        head=branch(state, one.branch_owner, one.branch, one.head_commit),
        base=branch(state, OWNER, one.base, one.base_commit),
        draft=one.is_draft,
        merged_at=one.merged,
        **more,
    )


def pull(state: State, one: PullRequest) -> Json:
    mergeable = state.is_mergeable(one) if one.is_open else None
    return listed_pull(
        state,
        one,
        "pull-request",
        merged=bool(one.merged),
        mergeable=mergeable,
        mergeable_state={None: "unknown", True: "clean", False: "dirty"}[mergeable],
        comments=len(one.comments),
        review_comments=len(one.inline),
    )


def event(one: Event) -> Json:
    fields = identity(one) | {"actor": user(one.user), "event": one.kind, "created_at": one.created}
    return completed(f"{one.kind}-issue-event", **fields, **one.details)


def remark_fields(state: State, on: Issue, one: Remark, anchor: str) -> Json:
    return authorship(state, one) | {"body": one.body, "html_url": f"{page_url(state, on)}#{anchor}{one.id}"}


def comment(state: State, on: Issue, one: Remark) -> Json:
    return completed("issue-comment", **remark_fields(state, on, one, "issuecomment-"), **times(one))


def review(state: State, on: Issue, one: Review) -> Json:
    fields = remark_fields(state, on, one, "pullrequestreview-")
    return completed(
        "pull-request-review", **fields, state=one.state, commit_id=one.commit, submitted_at=one.created
    )


def inline_comment(state: State, on: Issue, one: InlineRemark) -> Json:
    return completed(
        "pull-request-review-comment",
        **remark_fields(state, on, one, "discussion_r"),
        **times(one),
        **({"in_reply_to_id": one.in_reply_to} if one.in_reply_to else {}),
        pull_request_review_id=one.review.id,
        commit_id=one.review.commit,
        original_commit_id=one.review.commit,
        path=one.path,
        line=1,
        original_line=1,
        diff_hunk="@@ -0,0 +1 @@",
    )


def status(one: Status, schema: str) -> Json:
    outcome = {"context": one.context, "state": one.state, "description": one.description}
    return completed(schema, **identity(one), **times(one), **outcome)


def check_run(state: State, one: Job) -> Json:
    page = f"{state.url}/{OWNER}/{state.name}/actions/runs/1/job/{one.id}"
    return completed(
        "check-run",
        **identity(one),
        name=one.name,
        head_sha=one.commit,
        status="completed",
        conclusion=one.conclusion,
        started_at=one.created,
        completed_at=one.created,
        html_url=page,
        details_url=page,
        app=completed("integration", slug="github-actions", name="GitHub Actions"),
    )
