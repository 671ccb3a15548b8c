"""A project of one task, for the scenarios that are about one thing."""

from expect import Expect
from mock_model.script import Rule, Shell
from scenarios import replies
from world import World

GOAL = "greeting.txt holds the word hello."
CHECK = 'grep -qx hello greeting.txt || { echo "error: it says $(cat greeting.txt)"; false; }'
TASK = replies.task("T001", "Write the greeting", GOAL)

GREET = Shell("echo hello > greeting.txt")
DONE = replies.done("Wrote the greeting.")

USUAL_RULES = [
    Rule("plan", "plan", [replies.plan([replies.scope("T001", ["*.txt"], "")], GOAL, [TASK], CHECK)]),
    Rule("work", "work", [GREET, DONE]),
    Rule("review", "review", [replies.review("It greets.")]),
]


def prepare(world: World, *rules: Rule) -> None:
    """The given rules go before the usual ones, which get everything right."""
    (world.project.path / "PROJECT.md").write_text(f"# Greeting\n\n{GOAL}\n")
    world.model.rules = [*rules, *USUAL_RULES]


def expect_finished(world: World, expect: Expect, exit_code: int, repairs: int = 0) -> None:
    expect.equal("exit code", exit_code, 0)
    expect.equal("published greeting", world.project.read("greeting.txt"), "hello\n")
    expect.equal("statuses", world.project.statuses(), {"T001": "done"})
    receipt = world.project.receipts()["T001"]
    expect.equal("verdict and repairs", (receipt["verdict"], receipt["repairs"]), ("passed", repairs))
