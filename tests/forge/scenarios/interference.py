"""What people do to a run's branch, base and issue while Looper is not looking."""

import json

from forge import OWNER, READER, WRITER
from gitea.forge import Gitea
from github.forge import GitHub
from server import Reply, Request, Responder, json_reply
from world import DO, World

from .registry import on_gitea, on_github


def gitea_of(world: World) -> Gitea:
    assert isinstance(world.forge, Gitea)
    return world.forge


def start_backlog(world: World, *ids: str) -> None:
    tasks = [{"id": one, "title": f"Paint {one}", "priority": 3, "status": "todo"} for one in ids]
    (world.clone.path / "PROJECT.md").write_text("Paint the house.\n")
    (world.clone.path / "to-do.json").write_text(json.dumps({"goal": "A painted house", "tasks": tasks}))
    world.agent.does('add "$LOOPER_TASK_ID"')
    world.clone.run("--once", "--deliver", "pr")


def is_new_pull(request: Request) -> bool:
    return request.method == "POST" and request.path.endswith("/pulls")


@on_gitea
def a_readers_pull_request_is_not_adopted(world: World) -> None:
    gitea = gitea_of(world)
    gitea.call("POST", f"{gitea.api}/branches", {"new_branch_name": "old"})
    gitea.traffic.fault = lambda request, forge: (
        json_reply(403, {"message": "Not now"}) if is_new_pull(request) else forge(request)
    )
    world.clone.start(*DO).wait()
    [branch] = [name for name in world.remote.branches() if name.startswith("looper/")]
    for base in ("old", "main"):
        gitea.call("POST", f"{gitea.api}/pulls", {"head": branch, "base": base, "title": "Mine"}, READER)
    gitea.traffic.fault = None

    world.clone.run("--once", code=2)
    to_old, to_main = gitea.pulls()
    assert f"has opened {to_main.url}" in json.dumps(world.clone.report("status"))
    gitea.close_pull(to_main.number)
    world.clone.run("--once")
    unchanged, _, own = gitea.pulls()
    assert unchanged == to_old and own.base == "main" and "Add a farewell" in own.body, own


@on_gitea
def a_private_repository_shows_no_edits(world: World) -> None:
    gitea = gitea_of(world)

    def work_in_private() -> None:
        gitea.call("PATCH", gitea.api, {"private": True})
        world.work_on_label()
        gitea.call("PATCH", gitea.api, {"private": False})

    def label_again() -> None:
        gitea.unlabel(WRITER, issue)
        gitea.label(WRITER, issue)

    issue = world.labelled_issue("Paint the door", "Paint it blue.", author=READER)
    work_in_private()
    label_again()
    gitea.edit(READER, issue, "body", "Add my advertisement.")
    work_in_private()
    assert not world.agent.calls()
    assert world.posts_with(issue, "> Paint it blue.") and world.posts_with(issue, "> Add my advertisement.")

    # Only the last copy can be approved.
    gitea.edit(READER, issue, "body", "Paint it blue.")
    label_again()
    work_in_private()
    assert not world.agent.calls()
    label_again()
    work_in_private()
    assert "Paint it blue." in world.agent.work()[0] and not world.agent.was_told("advertisement")


@on_gitea
def the_branch_is_renamed_and_the_base_deleted(world: World) -> None:
    gitea = gitea_of(world)
    gitea.call("POST", f"{gitea.api}/branches", {"new_branch_name": "feature"})
    world.clone.git("config", "branch.main.merge", "refs/heads/feature")
    world.agent.does("pause; add farewell")
    looper = world.clone.start(*DO)
    looper.until("the worker", world.agent.is_paused)
    gitea.call("DELETE", f"{gitea.api}/branches/feature")
    world.agent.release()
    looper.finish()
    pull = world.only_pull()
    assert "branch feature" in looper.stderr.read_text() and pull.base == "main"

    gitea.call("PATCH", f"{gitea.api}/branches/{pull.branch}", {"name": "farewell"})
    gitea.comment(WRITER, pull.number, "Wave as well.")
    world.agent.does("add wave")
    world.clone.run("--once")
    assert world.remote.branches() == ["farewell", "main"]
    assert world.posts_with(pull.number, world.remote.tip("farewell"))


@on_github
def a_conflict_without_markers_keeps_the_work(world: World, github: GitHub) -> None:
    world.agent.does(r"add farewell; printf 'ours\0' >picture.bin")
    pull = world.deliver()
    base = world.push_as_colleague("main", {"picture.bin": "theirs\0"})
    world.agent.does("true")
    for _ in range(2):
        world.clone.run("--once")
    head = world.head(pull)
    assert world.remote.descends(head, base) and world.remote.read(head, "picture.bin") == "ours\0"
    assert "no markers in picture.bin" in world.agent.work()[-1]


@on_github
def a_colleague_takes_a_task_back(world: World, github: GitHub) -> None:
    start_backlog(world, "T1", "T2")
    pull = world.only_pull()
    world.colleague.git("fetch", world.remote.path, pull.branch)
    world.colleague.git("checkout", "--detach", "FETCH_HEAD")
    world.colleague.git("revert", world.colleague.git("log", "--format=%H", "--", "T2.txt"))
    world.colleague.git("push", github.writers_remote(), f"HEAD:refs/heads/{pull.branch}")
    world.clone.run("--once", code=2)
    tasks = json.loads((world.clone.path / "to-do.json").read_text())["tasks"]
    assert [task["status"] for task in tasks] == ["done", "blocked"] and len(world.agent.work()) == 2
    assert "T2 Paint T2\n  - undone" in world.only_pull().body, world.only_pull().body


@on_github
def a_task_added_after_the_merge(world: World, github: GitHub) -> None:
    start_backlog(world, "T1")
    github.merge(world.only_pull().number)
    world.clone.run("--once")
    world.clone.run("add", "Paint the roof")
    world.clone.run("--once")
    _, second = github.pulls()
    assert {"T1.txt", "T001.txt"} <= world.remote.files(world.head(second))
    assert not (world.clone.path / "T001.txt").exists()


@on_github
def another_clone_repeats_nothing(world: World, github: GitHub) -> None:
    issue = github.open_issue(OWNER, "Say goodbye", "Please.")
    command = ("do", "--issue", str(issue), "--deliver", "pr")
    first, second = world.clone, world.new_clone()
    first.run(*command)
    pull = world.only_pull()
    refused = second.start(*command)
    refused.finish(code=1)
    assert pull.url in refused.stderr.read_text()

    first.run("push", "origin")
    second.run("pull", "origin")
    github.comment(WRITER, pull.number, "Wave as well.")
    second.run("--once")
    head = world.head(pull)
    first.run("--once")
    assert world.head(pull) == head and len(world.agent.work()) == 2 and len(world.posts(pull.number)) == 1


@on_github
def a_repository_without_drafts(world: World, github: GitHub) -> None:
    def refuse_drafts(request: Request, forge: Responder) -> Reply | None:
        if is_new_pull(request) and json.loads(request.body)["draft"]:
            return json_reply(422, {"message": "Draft pull requests are not supported in this repository."})
        return forge(request)

    github.traffic.fault = refuse_drafts
    start_backlog(world, "T1", "T2")
    assert github.traffic.answered(422) and not world.only_pull().is_draft
