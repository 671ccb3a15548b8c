"""Runs that stop partway, and go on when Looper is started again."""

import signal

from expect import Expect
from mock_model.script import Rule, Shell
from scenarios import greeting
from world import PATIENCE_SECONDS, World, wait_until

KEY_VARIABLES = {
    "codex": "CODEX_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "opencode": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
}


def bad_key_costs_no_repair(agent: str, world: World, expect: Expect) -> None:
    greeting.prepare(world)
    # The other CLI plans, so that the refusal meets a worker, who has repairs to lose.
    other = "claude" if agent == "codex" else "codex"
    flags, variable = ("--agent", agent, "--review-agent", other), KEY_VARIABLES[agent]

    expect.equal("exit code", world.run(*flags, **{variable: "dummy-key-that-was-revoked"}), 2)
    expect.equal("who was refused", {(r.client, r.role) for r in world.model.unauthorized}, {(agent, "work")})
    expect.contains("the cause", world.printed(), f"{agent} says:")
    expect.contains(
        "the way out", world.printed(), "opencode auth login" if agent == "opencode" else variable
    )
    story = world.project.story("work-started", "fault", "paused", "backoff", "repair", "blocked")
    expect.equal("events", story, [("work-started", "T001"), ("paused", None)])

    greeting.expect_finished(world, expect, world.run(*flags), repairs=0)
    expect.equal("calls of both starts", world.model.calls(), ["plan", "work", "review"])


def interrupt_keeps_partial_work(agent: str, world: World, expect: Expect) -> None:
    long_command = "sleep 3600"
    greeting.prepare(world, Rule("slow", "work", [Shell(f"echo half > partial.txt; {long_command}; true")]))

    looper = world.start("--agent", agent)
    wait_until("the tool runs", lambda: long_command in world.processes().values(), looper)
    looper.send_signal(signal.SIGINT)

    project = world.project
    expect.equal("exit code", looper.wait(PATIENCE_SECONDS), 130)
    expect.equal("processes left", world.processes(), {})
    kept = [project.output("git", "show", f"{ref}:partial.txt") for ref in project.refs("attempts")]
    expect.equal("partial file in git", kept[-1:], ["half\n"])
    expect.equal("partial file published unchecked", project.read("partial.txt"), None)

    world.model.rules = greeting.USUAL_RULES
    greeting.expect_finished(world, expect, world.run("--agent", agent), repairs=0)
    expect.equal("partial file after the restart", project.read("partial.txt"), "half\n")
    expect.equal("calls of both starts", world.model.calls(), ["plan", "slow", "work", "review"])
