"""Real programs that speak the Agent Client Protocol, through Looper's one adapter for it."""

from expect import Expect
from mock_model.script import Rule, Shell, Step
from scenarios import greeting
from world import World

# It would ask the model for each conversation's title.
OPENCODE = """env 'OPENCODE_CONFIG_CONTENT={"agent": {"title": {"disable": true}}}' opencode acp"""
# By the name that the scripted model knows each under.
AGENTS = {"gemini": "acp:gemini --acp", "opencode": f"acp:{OPENCODE}", "qwen": "qwen"}
# What Anthropic's list asks for one request of the scripted model's.
DOLLARS_A_REQUEST = 0.00219195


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
    expect.contains("the worker's log", project.output("looper", "tail", "T001"), "Wrote the greeting.")
    if client == "opencode":
        usage, requests = project.receipts()["T001"]["usage"], len(model.requests("work"))
        expect.equal("an estimate from a part of the tokens", usage["estimated_cost_usd"], None)
        expect.equal("the cost", round(usage["reported_cost_usd"] / DOLLARS_A_REQUEST, 3), requests)
        return
    billed = model.billed()
    if client == "qwen":
        # It does not tell what was written to the cache from other input.
        billed |= {"input": billed["input"] + billed["cache_write"], "cache_write": 0}
    expect.equal("journalled tokens", project.journalled_tokens(), billed)


def bad_key_costs_no_repair(client: str, world: World, expect: Expect) -> None:
    greeting.prepare(world)
    revoked = {"GEMINI_API_KEY" if client == "gemini" else "ANTHROPIC_API_KEY": "dummy-key-that-was-revoked"}
    expect.equal("exit code", world.run("--agent", AGENTS[client], "--review-agent", "codex", **revoked), 2)
    story = world.project.story("work-started", "fault", "paused", "backoff", "repair", "blocked")
    expect.equal("events", story, [("work-started", "T001"), ("paused", None)])
