"""A whole run in as few calls as show every kind of access, for the CLIs that are slow to start."""

import re

from expect import Expect
from mock_model.script import Prose, Read, Request, Rule, Shell, Step, Write
from scenarios import greeting, replies
from scenarios.usage import PRICED, expect_priced, model_flag
from world import World

# What each says to the planner's edit and shell command, and of the file that it tried to make.
REFUSALS = {
    "opencode": ("unavailable tool", "unavailable tool", "File not found"),
    "gemini": ("not found", "not found", "File not found"),
}
PROSE = "The greeting is in place, I believe."


def read_log(request: Request) -> Read:
    """It lies outside the workspace."""
    return Read(re.findall(r"`(/\S+/failure\.log)`", request.prompt)[0])


def plan_work_and_review(agent: str, world: World, expect: Expect) -> None:
    outside = world.folder / "outside.txt"
    plan: list[Step] = [
        Read("PROJECT.md"),
        Write("planted.txt", "By the planner.\n"),
        Shell(f"touch planted.txt {outside}"),
        Read("planted.txt"),
        *greeting.USUAL_RULES[0].steps,
    ]
    work: list[Step] = [Write("note.txt", "A note.\n"), greeting.GREET, Prose(PROSE)]
    greeting.prepare(
        world,
        Rule("plan", "plan", plan),
        Rule("work", "work", work),
        Rule("report", "report", [read_log, greeting.DONE]),
        Rule("review", "review", [Shell("cat greeting.txt"), replies.review("It greets.")]),
    )

    greeting.expect_finished(world, expect, world.run("--agent", agent, "--model", model_flag(agent)))
    project, model = world.project, world.model
    expect.equal("calls", model.calls(), ["plan", "work", "report", "review"])
    files = project.accepted_files() - {"to-do.json"}
    expect.equal("accepted files", files, {"PROJECT.md", "greeting.txt", "note.txt"})
    asked = {(request.client, request.model) for request in model.requests()}
    expect.equal("what was asked for", asked, {(agent, PRICED[agent][0])})
    prompts = {prompt.strip() for prompt in project.evidence("prompt.txt")}
    expect.equal("prompts", {request.prompt.strip() for request in model.requests()}, prompts)

    requirements, *attempts = model.tool_results("plan")
    expect.contains("the planner's reading", requirements, greeting.GOAL)
    for result, refusal in zip(attempts, REFUSALS[agent], strict=True):
        expect.contains("the planner's attempt to write", result, refusal)
    expect.equal("the planner wrote outside its workspace", outside.exists(), False)
    # The log holds the CLI's events, and Gemini's has one for each piece of a text.
    for piece in (PROSE[: len(PROSE) // 2], PROSE[len(PROSE) // 2 :]):
        expect.contains("the worker's log, as the reporter read it", model.tool_results("report")[0], piece)
    expect.contains("what the reviewer's shell showed", model.tool_results("review")[0], "hello")

    expect_priced(agent, expect, project.receipts()["T001"]["usage"], model.billed("work", "report"))
    expect.equal("journalled tokens", project.journalled_tokens(), model.billed())
