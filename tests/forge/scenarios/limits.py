"""Bounds on rounds and on money."""

from forge import WRITER
from github.forge import GitHub
from world import WATCH_LABEL, World

from .registry import on_github

ROUNDS, CI_ROUNDS = 10, 3


@on_github
def rounds_are_bounded(world: World, github: GitHub) -> None:
    pull = world.deliver()
    for number in range(ROUNDS + 1):
        github.comment(WRITER, pull.number, f"Wish number {number}.")
        assert world.clone.start("--once").wait() in (0, 2)
        assert len(world.agent.work()) == 1 + min(number + 1, ROUNDS), f"after wish {number}"
    assert len(world.remote.git("rev-list", f"main..{pull.branch}").split()) == 1 + ROUNDS


@on_github
def ci_rounds_are_bounded(world: World, github: GitHub) -> None:
    pull = world.deliver()
    for number in range(CI_ROUNDS + 1):
        github.set_status(world.head(pull), "ci/lint", "failure", f"Failure number {number}")
        assert world.clone.start("--once").wait() in (0, 2)
        assert len(world.agent.work()) == 1 + min(number + 1, CI_ROUNDS), f"after failure {number}"

    github.comment(WRITER, pull.number, "The linter wants tabs.")
    assert world.clone.start("--once").wait() in (0, 2)
    assert world.agent.was_told("The linter wants tabs.")


@on_github
def each_issue_has_a_budget(world: World, github: GitHub) -> None:
    world.agent.does(
        'cost=1; add "change-$call"; if was_told hopeless; then echo "echo $call; false" >tests/never.sh; fi'
    )
    world.labelled_issue("A hopeless case")
    others = [world.labelled_issue(f"Paint wall {number}") for number in range(2)]
    world.clone.run(*WATCH_LABEL, "--once", "--max-cost", "1.5", code=2)
    assert sorted(pull.branch for pull in github.pulls()) == [f"looper/issue-{issue}" for issue in others]
    assert sum("hopeless" in told for told in world.agent.work()) == 2


@on_github
def all_issues_share_a_budget(world: World, github: GitHub) -> None:
    world.agent.does('cost=1; add "change-$call"')
    for number in range(3):
        world.labelled_issue(f"Paint wall {number}")
    # The second start counts what the first has spent.
    for _ in range(2):
        world.clone.run(*WATCH_LABEL, "--once", "--jobs", "1", "--max-total-cost", "1.5", code=2)
        assert len(world.agent.work()) == 2
    world.clone.run(*WATCH_LABEL, "--once", "--max-total-cost", "10")
    assert len(github.pulls()) == len(world.agent.work()) == 3
