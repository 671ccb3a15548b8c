"""The two GraphQL operations that Looper may use. The OpenAPI description does not cover these."""

import json
import re

from forge import OWNER
from server import Json, Reply, Request, json_reply

from .shapes import node_id
from .state import PullRequest, State, now

# Both are matched without white space and commas.
READY = re.compile(
    r"mutation\w*\(\$id:ID!\)\{markPullRequestReadyForReview\(input:\{pullRequestId:\$id\}\)"
    r"\{(clientMutationId|pullRequest\{(id|isDraft)\})\}\}"
)
LAST_EDITED = re.compile(
    r"query\w*\(\$owner:String!\$name:String!\$number:Int!\)"
    r"\{repository\(owner:\$ownername:\$name\)\{issue\(number:\$number\)\{lastEditedAt\}\}\}"
)


def respond(state: State, request: Request) -> Reply:
    body = json.loads(request.body)
    operation, variables = re.sub(r"[\s,]", "", body["query"]), body["variables"]
    if READY.fullmatch(operation):
        return json_reply(200, mark_ready(state, variables["id"]))
    assert LAST_EDITED.fullmatch(operation), f"unknown operation: {body['query']}"
    assert (variables["owner"], variables["name"]) == (OWNER, state.name), variables
    issue = state.issues[variables["number"]]
    assert not isinstance(issue, PullRequest), "to GraphQL, a pull request is no issue"
    return json_reply(200, {"data": {"repository": {"issue": {"lastEditedAt": issue.body_edited}}}})


def mark_ready(state: State, node: str) -> Json:
    pull = {node_id(one): one for one in state.pulls()}[node]
    pull.is_draft, pull.updated = False, now()
    result = {"clientMutationId": None, "pullRequest": {"id": node, "isDraft": False}}
    return {"data": {"markPullRequestReadyForReview": result}}
