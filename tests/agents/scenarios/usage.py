"""Which model a call is booked under, and what it is estimated to cost."""

import signal

from expect import Expect
from mock_model.script import Json, Rule, Shell
from scenarios import greeting
from world import PATIENCE_SECONDS, World, wait_until

# For each agent, a model that the snapshot prices, with the provider that Looper records for it.
PRICED = {
    "codex": ("gpt-6-astra", "openai"),
    "claude": ("claude-sonnet-5-5", "firstParty"),
    "opencode": ("claude-sonnet-4-6", "anthropic"),
    "gemini": ("gemini-2.5-pro", None),
}


def model_flag(agent: str) -> str:
    model, provider = PRICED[agent]
    return f"{provider}/{model}" if agent == "opencode" else model


def expect_priced(agent: str, expect: Expect, usage: Json, tokens: dict[str, int]) -> None:
    [used] = usage["models"]
    expect.equal("model and provider", (used["model"], used["agent_provider"]), PRICED[agent])
    expect.equal("the model's tokens", used["tokens"], tokens)
    expect.contains("who priced it", used["estimate"]["prices"]["revision"], "genai-prices")
    estimate, reported = usage["estimated_cost_usd"], usage["reported_cost_usd"]
    expect.equal("there is an estimate", estimate > 0, True)
    expect.equal("a cost is reported", reported is not None, agent in ("claude", "opencode"))
    expect.equal("its basis", used["reported_cost_basis"], "list" if agent == "claude" else None)
    if reported is not None:
        # These CLIs have price lists of their own, which makes them a second opinion.
        expect.equal("the estimate beside the CLI's own", round(estimate, 9), round(reported, 9))


def codex_tells_only_its_session_file(world: World, expect: Expect) -> None:
    """No model is asked for, and the worker is interrupted, after which Codex prints no count."""
    long_command = "sleep 3600"
    greeting.prepare(world, Rule("slow", "work", [greeting.GREET, Shell(f"{long_command}; true")]))

    looper = world.start("--agent", "codex")
    wait_until("the tool runs", lambda: long_command in world.processes().values(), looper)
    looper.send_signal(signal.SIGINT)
    expect.equal("exit code", looper.wait(PATIENCE_SECONDS), 130)

    project, model = world.project, world.model
    expect.equal("requested models", {call["requested_model"] for call in project.invocations()}, {None})
    [default] = {request.model for request in model.requests()}
    booked = [used for usage in project.usages() for used in usage["models"]]
    expect.equal(
        "what the planner and the worker used",
        [(used["model"], used["agent_provider"], used["tokens"]) for used in booked],
        [(default, "openai", model.billed(rule)) for rule in ("plan", "slow")],
    )
    expect.equal("both are priced", [used["estimate"] is not None for used in booked], [True, True])
