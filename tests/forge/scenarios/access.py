"""Where the token comes from, and what happens without the right one."""

from clone import Clone
from forge import READER, ROBOT
from github.forge import GitHub
from world import DO, WATCH_LABEL, World

from .registry import on_both, on_gitea, on_github

FAKE_GH = """#!/bin/sh
case "$*" in
"auth token --hostname 127.0.0.1" | "auth token --hostname {host}") echo {token} ;;
*) exit 1 ;;
esac
"""


def assert_refused(world: World, clone: Clone) -> None:
    clone.environment["LOOPER_DELIVER"] = "pr"
    findings = clone.report("doctor", code=1)["findings"]
    assert {one["kind"] for one in findings if one["severity"] == "error"} == {"forge"}, findings
    clone.run(*DO, code=1)
    clone.run("start", *WATCH_LABEL, code=1)
    assert not world.agent.calls()


@on_both
def missing_access_is_found_before_any_work(world: World) -> None:
    world.labelled_issue("Paint the door")
    clone = world.clone
    clone.environment["LOOPER_DELIVER"] = "pr"
    findings = clone.report("doctor")["findings"]
    assert "forge" not in {one["kind"] for one in findings}, findings
    assert world.remote.refs("refs") == ["refs/heads/main"]

    clone.environment["LOOPER_FORGE_TOKEN"] = "0123456789abcdef0123456789abcdef01234567"
    assert_refused(world, clone)
    del clone.environment["LOOPER_FORGE_TOKEN"]
    assert_refused(world, clone)
    assert_refused(world, world.new_clone(user=READER))


@on_both
def gits_own_login_is_tried_too(world: World) -> None:
    clone = world.new_clone(user=READER)
    clone.environment["LOOPER_FORGE_TOKEN"] = world.forge.token(ROBOT)
    assert_refused(world, clone)


@on_github
def each_source_of_a_token_without_the_sandbox(world: World, github: GitHub) -> None:
    """The invariants look for the token in what each agent and each check was given."""
    clone = world.clone
    token = clone.environment.pop("LOOPER_FORGE_TOKEN")
    plain = clone.environment
    gh = world.folder / "programs/gh"
    gh.parent.mkdir()
    gh.write_text(FAKE_GH.format(host=github.url.removeprefix("http://"), token=token))
    gh.chmod(0o755)
    sources = [
        {"LOOPER_FORGE_TOKEN": token, "GH_TOKEN": "not-this-one"},
        {"GH_TOKEN": token, "GITHUB_TOKEN": "not-this-one"},
        {"GITHUB_TOKEN": token},
        {"PATH": f"{gh.parent}:{plain['PATH']}"},
    ]
    for number, source in enumerate(sources, start=1):
        clone.environment = plain | source
        clone.run("do", f"Paint wall {number}", "--deliver", "pr", "--sandbox", "off")
        assert len(github.pulls()) == number, list(source)


@on_gitea
def githubs_token_goes_nowhere_else(world: World) -> None:
    token = world.clone.environment.pop("LOOPER_FORGE_TOKEN")
    world.clone.environment |= {"GH_TOKEN": token, "GITHUB_TOKEN": token}
    assert_refused(world, world.clone)
    for exchange in world.forge.traffic.exchanges:
        assert token not in str(exchange.request.headers), f"it was sent with {exchange.request}"
