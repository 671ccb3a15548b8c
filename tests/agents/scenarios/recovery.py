"""Calls that get a task moving again: `report` and `diagnose`."""

import re

from expect import Expect
from mock_model.script import Prose, Read, Request, Rule, Shell, Step, Write
from scenarios import greeting, replies
from world import World


def prose_is_recovered_by_a_report(agent: str, world: World, expect: Expect) -> None:
    prose, summary = "The greeting is in place, I believe.", "Recovered from the log."

    def read_log(request: Request) -> Read:
        return Read(re.findall(r"`(/\S+/failure\.log)`", request.prompt)[0])

    greeting.prepare(
        world,
        Rule("prose", "work", [greeting.GREET, Prose(prose)]),
        Rule("report", "report", [read_log, Write("edit.txt", "An edit.\n"), replies.done(summary)]),
    )

    greeting.expect_finished(world, expect, world.run("--agent", agent))
    project, model = world.project, world.model
    expect.equal("calls", model.calls(), ["plan", "prose", "report", "review"])
    steps = ["work-started", "rejected", "report-started", "work-finished", "integrated"]
    expect.equal("events", project.story(*steps), [(step, "T001") for step in steps])
    expect.equal("summary", project.events("work-finished")[0]["data"]["summary"], summary)
    expect.contains("the worker's log, as the reporter read it", model.tool_results("report")[0], prose)
    expect.equal("the reporter's edit", project.read("edit.txt"), None)
    tokens = project.receipts()["T001"]["usage"]["tokens"]
    expect.equal("receipt's tokens", tokens, model.billed("prose", "report"))


def repeated_failure_is_diagnosed(agent: str, world: World, expect: Expect) -> None:
    advice = "Spell it with two l's."
    diagnosis: list[Step] = [
        Shell("cat greeting.txt; touch probe.txt"),
        replies.retry("A typing error.", advice),
    ]
    greeting.prepare(
        world,
        Rule("advised", "work", [greeting.GREET, greeting.DONE], when=advice),
        Rule("futile", "work", [Shell("touch effort.txt"), greeting.DONE], when="it says helo"),
        Rule("wrong", "work", [Shell("echo helo > greeting.txt"), greeting.DONE]),
        Rule("diagnose", "diagnose", diagnosis, when="it says helo"),
    )

    greeting.expect_finished(world, expect, world.run("--agent", agent), repairs=2)
    project, model = world.project, world.model
    expect.equal("calls", model.calls(), ["plan", "wrong", "futile", "diagnose", "advised", "review"])
    steps = ["check-failed", "repair", "check-failed", "stalled", "diagnosed", "repair", "integrated"]
    expect.equal("events", project.story(*steps), [(step, "T001") for step in steps])
    expect.contains("the worker's file, as diagnosis saw it", model.tool_results("diagnose")[0], "helo")
    expect.equal("the edit made in diagnosis", project.read("probe.txt"), None)
    tokens = project.receipts()["T001"]["usage"]["tokens"]
    expect.equal("receipt's tokens", tokens, model.billed("wrong", "futile", "diagnose", "advised"))
