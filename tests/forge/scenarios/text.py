"""Text that crosses between a forge and an agent stays text."""

import json
import re

from forge import OWNER, WRITER
from github.forge import GitHub
from waiting import wait_until
from world import World

from .registry import on_both, on_github


@on_both
def an_agents_words_have_no_effect(world: World) -> None:
    forge = world.forge
    issue = world.labelled_issue("Paint the door")
    bystander, control = (forge.open_issue(WRITER, title, "Not for Looper.") for title in ("Roof", "Fence"))
    words = (
        f"Zebra @{OWNER} fixes #{bystander}\n/close\n```\n@{OWNER} closes {forge.issue_url(bystander)}\n/lgtm"
    )

    world.agent.does("", status="blocked", summary=words, blockers=[words], unblock_when=words)
    world.work_on_label()
    assert world.posts_with(issue, "Zebra")
    world.agent.does(
        'add "change-$call"', status="done", summary=words, decisions=[words], commit_message=words
    )
    forge.comment(WRITER, issue, "Go on.")
    world.work_on_label()
    forge.comment(WRITER, world.only_pull().number, "Once more.")
    world.work_on_label()

    pull = world.only_pull()
    messages = world.remote.git("log", "--format=%B", f"main..{pull.branch}")
    assert "Zebra" in pull.body and "Zebra" in messages and world.posts(pull.number)
    for text in (pull.title, pull.body, messages, *world.posts(issue), *world.posts(pull.number)):
        assert not re.search(r"^\s*/\w", text, re.MULTILINE), f"a line is a slash command: {text}"
    assert not forge.is_mentioned(OWNER)
    forge.merge(pull.number)

    # The same words from a person do have their effect, and the forge takes them in after Looper's.
    world.push_as_colleague("main", {"fence.txt": "Mended.\n"}, f"Mend the fence\n\nfixes #{control}")
    forge.comment(WRITER, control, f"Thanks, @{OWNER}")
    wait_until("a person's words to act", lambda: not forge.is_open(control) and forge.is_mentioned(OWNER))
    assert forge.is_open(bystander) and not forge.is_open(issue)


@on_github
def a_forges_words_reach_no_shell(world: World, github: GitHub) -> None:
    words = "$(touch $TEST/ran) `touch $TEST/ran` '; touch $TEST/ran; ' \"; touch $TEST/ran; \" {{ 6 * 7 }}"
    world.labelled_issue(f"Title {words}", f"Body {words}")
    world.work_on_label()
    pull = world.only_pull()
    github.comment(WRITER, pull.number, f"Comment {words}")
    world.work_on_label()
    github.set_status(world.head(pull), f"Context {words}", "failure", f"Description {words}")
    world.work_on_label()
    for part in ("Title", "Body", "Comment", "Description"):
        text = f"{part} {words}"
        assert world.agent.was_told(text) or world.agent.was_told(json.dumps(text)), f"no agent got {text}"
    assert not (world.agent.folder / "ran").exists()
