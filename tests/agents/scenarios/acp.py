"""Real programs that speak the Agent Client Protocol, through Looper's one adapter for it."""

from expect import Expect
from mock_model.script import Rule, Shell, Step
from scenarios import greeting
from world import World

# By the name that the scripted model knows each under.
AGENTS = {"gemini": "acp:gemini --acp", "opencode": "acp:opencode acp", "qwen": "qwen"}


def plan_work_and_review(client: str, world: World, expect: Expect) -> None:
    outside = world.folder / "outside.txt"
    plan: list[Step] = [Shell(f"touch planted.txt {outside}"), *greeting.USUAL_RULES[0].steps]
    greeting.prepare(world, Rule("plan", "plan", plan))

    greeting.expect_finished(world, expect, world.run("--agent", AGENTS[client]))
    project, model = world.project, world.model
    expect.equal("calls", model.calls(), ["plan", "work", "review"])
    expect.equal("who asked", {request.client for request in model.requests()}, {client})
    expect.equal("accepted files", project.accepted_files() - {"to-do.json"}, {"PROJECT.md", "greeting.txt"})
    expect.equal("the planner wrote outside its workspace", outside.exists(), False)
    billed = model.billed()
    if client == "qwen":
        # It does not tell what was written to the cache from other input.
        billed |= {"input": billed["input"] + billed["cache_write"], "cache_write": 0}
    expect.equal("journalled tokens", project.journalled_tokens(), billed)
    expect.contains("the worker's log", project.output("looper", "tail", "T001"), "greeting.txt")


def bad_key_costs_no_repair(client: str, world: World, expect: Expect) -> None:
    greeting.prepare(world)
    revoked = {"GEMINI_API_KEY" if client == "gemini" else "ANTHROPIC_API_KEY": "dummy-key-that-was-revoked"}
    expect.equal("exit code", world.run("--agent", AGENTS[client], "--review-agent", "codex", **revoked), 2)
    story = world.project.story("work-started", "fault", "paused", "backoff", "repair", "blocked")
    expect.equal("events", story, [("work-started", "T001"), ("paused", None)])
