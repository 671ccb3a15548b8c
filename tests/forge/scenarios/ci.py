"""Failed statuses and jobs."""

from github.forge import GitHub
from world import World

from .registry import on_both, on_github


@on_both
def a_failed_status(world: World) -> None:
    forge, pull = world.forge, world.deliver()
    first = world.head(pull)
    for number in range(4):
        forge.set_status(first, f"ci/unit-{number}", "success", "All is well")
    forge.set_status(first, "ci/lint", "pending", "Running")
    world.clone.run("--once")
    assert len(world.agent.work()) == 1

    forge.set_status(first, "ci/lint", "failure", "Line 3 is too long")
    # So that it is on a later page in either order.
    for number in range(4):
        forge.set_status(first, f"ci/system-{number}", "success", "All is well")
    world.clone.run("--once")
    head = world.head(pull)
    assert "Line 3 is too long" in world.agent.work()[-1]
    assert world.remote.parents(head) == [first] and world.has_passed(head)

    forge.set_status(first, "ci/late", "failure", "This is about an earlier commit")
    world.clone.run("--once")
    assert len(world.agent.work()) == 2


@on_github
def a_failed_job_brings_its_log(world: World, github: GitHub) -> None:
    pull = world.deliver()
    first = world.head(pull)
    for conclusion in ("success", "skipped", "neutral"):
        github.finish_job(first, f"job-{conclusion}", conclusion, "Nothing to see.\n")
    world.clone.run("--once")
    assert len(world.agent.work()) == 1

    progress = "".join(f"2026-01-01T00:00:00.0000000Z Compiling part {number}\n" for number in range(20_000))
    github.finish_job(
        first, "windows", "failure", f"{progress}2026-01-01T00:00:01.0000000Z error: no such drive\n"
    )
    world.clone.run("--once")
    _, told = world.agent.work()
    assert "windows" in told and "error: no such drive" in told and "Nothing to see" not in told
    assert world.remote.parents(world.head(pull)) == [first]
    assert "Compiling part" not in world.remote.every_object() + world.only_pull().body
