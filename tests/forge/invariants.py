"""What has to hold at the end of every scenario."""

import base64
import itertools
import re

from forge import OWNER
from traffic import is_comment
from world import World


def check(world: World) -> None:
    for clone in world.clones:
        clone.await_exit()
        assert clone.branches() == ["main"], f"a local branch was made: {clone.branches()}"
    branches_only_advanced(world)
    comments_are_marked(world)
    for user in {clone.user for clone in world.clones}:
        token_stayed_secret(world, world.forge.token(user))


def branches_only_advanced(world: World) -> None:
    for branch in world.remote.branches():
        tips = world.remote.git("log", "--walk-reflogs", "--format=%H", branch).split()
        assert tips, f"{branch} has no reflog"
        for later, earlier in itertools.pairwise(tips):
            assert world.remote.descends(later, earlier), f"{branch} was forced from {earlier} to {later}"


def comments_are_marked(world: World) -> None:
    for post in filter(is_comment, world.forge.traffic.api_requests()):
        assert re.search(rb'("|\\n)<!-- looper:', post.body), f"{post} has no marker: {post.body!r}"


def token_stayed_secret(world: World, token: str) -> None:
    # The records of agents and checks, Looper's output, its runtime directory and git's settings.
    for folder in (world.agent.folder, *(clone.folder for clone in world.clones)):
        for path in folder.rglob("*"):
            if path.is_file() and not path.is_symlink():
                assert token.encode() not in path.read_bytes(), f"the token is in {path}"
    owners = {OWNER, *(pull.branch_owner for pull in world.forge.pulls())}
    for repository in (*world.clones, *map(world.forge.repository, owners)):
        assert token not in repository.every_object(), f"the token is in an object of {repository.path}"
    for request in (one.request for one in world.forge.traffic.exchanges):
        assert token not in request.target and token.encode() not in request.body, (
            f"the token is in {request}"
        )
        if ".git/" in request.path:
            scheme, _, login = request.headers.get("authorization", "").partition(" ")
            login = base64.b64decode(login).decode() if scheme == "Basic" else login
            assert token not in login, f"git was given the token for {request}"
