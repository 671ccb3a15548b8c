"""A built-in agent on a runner's node, here a process of this machine."""

from expect import Expect
from scenarios import greeting
from world import World


def forwarded_key_is_the_login(agent: str, world: World, expect: Expect) -> None:
    greeting.prepare(world)
    exit_code = world.run("--agent", agent, "--runner", "env", "--forward-env", "*_API_KEY")

    greeting.expect_finished(world, expect, exit_code)
    placed = {event["data"]["node"]["runner"] for event in world.project.events("placed")}
    expect.equal("runners", placed, {"command"})
    expect.equal("calls", world.model.calls(), ["plan", "work", "review"])
    expect.equal("tokens", world.project.journalled_tokens(), world.model.billed())
