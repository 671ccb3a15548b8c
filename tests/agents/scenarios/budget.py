"""A worker that would never end by itself, under a limit on money."""

from expect import Expect
from mock_model.script import Rule, Shell
from scenarios import greeting, usage
from world import World

# In dollars, about six requests of each agent's model.
LIMITS = {"codex": 0.08, "claude": 0.009, "opencode": 0.012, "gemini": 0.0045}


def endless_worker_is_ended_at_the_limit(agent: str, world: World, expect: Expect) -> None:
    # Each command differs, since the CLIs stop a model that repeats itself.
    steps = [Shell(f"echo {step} > partial.txt; sleep 1") for step in range(20)]
    greeting.prepare(world, Rule("endless", "work", steps))

    limit = LIMITS[agent]
    flags = ("--agent", agent, "--model", usage.model_flag(agent), "--max-cost", str(limit))
    expect.equal("exit code", world.run(*flags), 2)
    expect.contains("the cause", world.printed(), "max_cost is")

    project = world.project
    plan, *work = (used["estimated_cost_usd"] for used in project.usages() if used["calls"])
    # Every request costs the same, and the planner made one.
    expect.equal("the limit is reached", plan + sum(work) >= limit, True)
    expect.equal("requests past the limit", len(world.model.exchanges) * plan < limit + 2 * plan, True)
    expect.equal("processes left", world.processes(), {})
    kept = project.output("git", "ls-tree", "--name-only", project.refs("attempts")[-1])
    expect.contains("the worker's files", kept, "partial.txt")
    if agent == "claude":
        expect.contains("its own limit", " ".join(project.invocations()[-1]["argv"]), "--max-budget-usd")
