"""A task that no check shows is read by a reviewer, whose finding is a repair."""

from expect import Expect
from mock_model.script import Reply, Request, Rule, Shell
from scenarios import greeting, replies
from world import World


def judge(request: Request) -> Reply:
    if "+hello" in request.tool_results[0]:
        return replies.review("The commit says hello.")
    return replies.review("It is wrong.", replies.finding("typo", "It says hullo", "Say hello.", "git show"))


def unproven_task_is_reviewed(agent: str, world: World, expect: Expect) -> None:
    plan = replies.plan([], greeting.GOAL, [greeting.TASK], "test -e PROJECT.md")
    greeting.prepare(
        world,
        Rule("plan", "plan", [plan]),
        Rule("repair", "work", [greeting.GREET, greeting.DONE], when="It says hullo"),
        Rule("slip", "work", [Shell("echo hullo > greeting.txt"), greeting.DONE]),
        Rule("read", "task review", [Shell("git show"), judge]),
    )
    greeting.expect_finished(world, expect, world.run("--agent", agent), repairs=1)
    expect.equal("calls", world.model.calls(), ["plan", "slip", "read", "repair", "read", "review"])
    proof = world.project.receipts()["T001"]["proof"]
    expect.equal("proof", (proof["kind"], proof["review"]), ("reviewed", "The commit says hello."))
