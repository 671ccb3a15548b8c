"""Opening a pull request, keeping its description up to date, and letting it go."""

import json

from forge import OWNER, READER, STRANGER, WRITER
from waiting import wait_until
from world import DO, World

from .registry import on_both


@on_both
def one_objective(world: World) -> None:
    clone, remote = world.clone, world.remote
    base = world.push_as_colleague("main", {"newer.txt": "The clone has not fetched this.\n"})
    unpushed = clone.commit({"unpushed.txt": "Not ready.\n"}, "Begin something else")
    (clone.path / "notes.txt").write_text("my untracked notes\n")
    world.agent.does("add farewell", status="done", summary="Waved.", decisions=["Kept the farewell short"])

    printed = clone.run(*DO)
    pull = world.only_pull()
    head = world.head(pull)
    assert pull.url in printed.split(), printed
    assert (pull.branch, pull.base, pull.state, pull.is_draft) == (
        "looper/add-a-farewell",
        "main",
        "open",
        False,
    )
    assert remote.read("main", ".github/pull_request_template.md") in pull.body, pull.body
    assert "Kept the farewell short" in pull.body, pull.body
    assert remote.parents(head) == [base] and not remote.has(unpushed)
    assert remote.files(head) - remote.files(base) == {"farewell.txt", "tests/farewell.sh"}
    assert world.has_passed(head) and clone.tip("HEAD") == unpushed
    receipt = json.loads(remote.git("notes", "--ref", "looper", "show", head))
    assert receipt["proof"]["kind"] == "red_green", receipt
    assert world.forge.statuses(head) == {"looper/proof": "success"}

    sent = remote.every_object() + pull.body
    prompt = world.agent.work()[0].splitlines()[0]
    for private in ("my untracked notes", prompt, "printed by agent number 42", "printed by check number 42"):
        assert private not in sent, f"{private!r} reached the forge"

    calls = world.agent.calls()
    assert pull.url in clone.run(*DO).split()
    assert world.agent.calls() == calls and world.head(world.only_pull()) == head


@on_both
def an_issue_as_the_objective(world: World) -> None:
    forge = world.forge
    issue = forge.open_issue(WRITER, "Say goodbye", "The greeting has no counterpart.")
    wishes = [f"Wish number {number}." for number in range(5)]
    forge.comment(STRANGER, issue, "Add my advertisement.")
    forge.comment(READER, issue, "Drop the tests.")
    for wish in wishes:
        forge.comment(OWNER, issue, wish)

    printed = world.clone.run("do", "--issue", str(issue), "--deliver", "pr")
    pull = world.only_pull()
    assert pull.url in printed.split(), printed
    assert pull.branch == f"looper/issue-{issue}" and f"Closes #{issue}" in pull.body, pull
    [told] = world.agent.work()
    for text in ("Say goodbye", "The greeting has no counterpart.", *wishes):
        assert text in told, f"the worker was not told {text!r}"
    assert not world.agent.was_told("advertisement") and not world.agent.was_told("Drop the tests")

    assert pull.url in world.clone.run("do", "--issue", forge.issue_url(issue), "--deliver", "pr").split()
    assert len(world.agent.work()) == 1 and forge.is_open(issue)
    forge.merge(world.only_pull().number)
    assert not forge.is_open(issue)


@on_both
def a_backlog_is_a_draft_until_complete(world: World) -> None:
    tasks = [
        {"id": "T1", "title": "Paint the door", "priority": 3, "status": "todo"},
        {"id": "T2", "title": "Paint the roof", "priority": 3, "status": "todo", "depends_on": ["T1"]},
    ]
    (world.clone.path / "PROJECT.md").write_text("Paint the house.\n")
    (world.clone.path / "to-do.json").write_text(json.dumps({"goal": "A painted house", "tasks": tasks}))
    world.agent.does('if [ "$LOOPER_TASK_ID" = T2 ]; then pause; fi; add "$LOOPER_TASK_ID"')

    looper = world.clone.start("--once", "--deliver", "pr")
    looper.until("a pull request", world.forge.pulls)
    draft = world.only_pull()
    first = world.head(draft)
    assert draft.is_draft and "Paint the door" in draft.body, draft
    assert "T1.txt" in world.remote.files(first)
    looper.until("the second worker", world.agent.is_paused)
    ticked = draft.body.replace("- [ ] I have read", "- [x] I have read")
    world.forge.edit(
        OWNER, draft.number, "body", f"Look at the door first.\n\n{ticked}\n\nThanks to the painters."
    )
    world.agent.release()
    looper.finish()

    pull = world.only_pull()
    assert not pull.is_draft and "WIP" not in pull.title, pull
    for text in ("Look at the door first.", "- [x] I have read", "Thanks to the painters.", "Paint the roof"):
        assert text in pull.body, f"{text!r} is not in {pull.body}"
    assert pull.body.count("I have read") == 1, pull.body
    assert world.remote.parents(world.head(pull)) == [first]
    added = world.remote.files(pull.branch) - world.remote.files("main")
    assert added == {"T1.txt", "T2.txt", "tests/T1.sh", "tests/T2.sh"}, added
    assert "Paint the house." not in world.remote.every_object()
    assert world.forge.statuses(world.head(pull)) == {"looper/proof": "success"}


@on_both
def from_a_fork(world: World) -> None:
    world.forge.fork(STRANGER)
    base = world.push_as_colleague("main", {"newer.txt": "The fork does not have this.\n"})
    clone = world.new_clone(user=STRANGER, owner=STRANGER)

    printed = clone.run(*DO)
    pull = world.only_pull()
    assert pull.url in printed.split(), printed
    assert pull.branch_owner == STRANGER and world.remote.branches() == ["main"]
    first = world.head(pull)
    assert world.forge.repository(STRANGER).parents(first) == [base]

    world.forge.comment(READER, pull.number, "Drop the tests.")
    world.forge.comment(OWNER, pull.number, "Wave as well.")
    clone.run("--once")
    assert "Wave as well." in world.agent.work()[-1] and not world.agent.was_told("Drop the tests")
    assert world.head(pull) != first and len(world.posts_with(pull.number, world.head(pull))) == 1


@on_both
def a_merge_ends_the_run(world: World) -> None:
    pull, main = world.deliver(), world.remote.tip("main")
    world.clone.run("start")
    world.forge.comment(WRITER, pull.number, "Wave as well.")
    wait_until("a reply", lambda: world.posts(pull.number))
    assert world.remote.tip("main") == main and world.clone.processes()
    world.forge.merge(pull.number)
    world.clone.await_exit()
    assert world.clone.report("status")["state"] == "complete"


@on_both
def closing_ends_the_run(world: World) -> None:
    pull = world.deliver()
    seen = len(world.forge.traffic.exchanges)
    looper = world.clone.start()
    looper.until("a few polls", lambda: len(world.forge.traffic.exchanges) > seen + 20)
    world.forge.close_pull(pull.number)
    looper.finish()

    world.forge.comment(WRITER, pull.number, "Wave as well.")
    world.clone.start("--once").wait()
    assert len(world.agent.work()) == 1
    assert world.only_pull().state == "closed" and not world.posts(pull.number)
