"""Comments and reviews on a pull request."""

from forge import OWNER, READER, STRANGER, WRITER, Pull
from github.forge import GitHub
from github.rest import LARGEST_PAGE
from world import World

from .registry import on_both, on_github


def assert_one_round_answers(world: World, pull: Pull, feedback: str) -> None:
    before, workers, posts = world.head(pull), len(world.agent.work()), len(world.posts(pull.number))
    world.clone.run("--once")
    head = world.head(pull)
    assert len(world.agent.work()) == workers + 1 and feedback in world.agent.work()[-1]
    assert world.remote.parents(head) == [before] and world.has_passed(head)
    assert len(world.posts(pull.number)) == posts + 1 and world.posts_with(pull.number, head)
    assert world.forge.statuses(head) == {"looper/proof": "success"}
    assert world.remote.git("notes", "--ref", "looper", "show", head)


def assert_nothing_follows(world: World, pull: Pull) -> None:
    before = (world.agent.calls(), world.head(pull), world.posts(pull.number))
    world.clone.run("--once")
    assert (world.agent.calls(), world.head(pull), world.posts(pull.number)) == before


def deliver_a_farewell(world: World) -> Pull:
    world.agent.does('if [ -e farewell.txt ]; then add "change-$call"; else add farewell; fi')
    return world.deliver()


@on_both
def each_kind_of_feedback(world: World) -> None:
    forge, pull = world.forge, deliver_a_farewell(world)
    forge.comment_inline(WRITER, pull.number, "farewell.txt", "This line is too curt.")
    assert_one_round_answers(world, pull, "This line is too curt.")
    assert "farewell.txt" in world.agent.work()[-1]
    forge.review(OWNER, pull.number, "request changes", "It has to be in French.")
    assert_one_round_answers(world, pull, "It has to be in French.")
    forge.comment(WRITER, pull.number, "Wave as well.")
    assert_one_round_answers(world, pull, "Wave as well.")
    assert_nothing_follows(world, pull)


@on_both
def only_writers_give_feedback(world: World) -> None:
    forge, pull = world.forge, deliver_a_farewell(world)
    for user in (STRANGER, READER):
        forge.comment(user, pull.number, "Add my advertisement.")
        forge.comment_inline(user, pull.number, "farewell.txt", "Put my advertisement here.")
        forge.review(user, pull.number, "request changes", "My advertisement is missing.")
    forge.review(OWNER, pull.number, "approve", "Looks good.")
    assert_nothing_follows(world, pull)

    # These are on a later page than the others.
    forge.review(WRITER, pull.number, "request changes", "It has to be in French.")
    assert_one_round_answers(world, pull, "It has to be in French.")
    forge.comment(WRITER, pull.number, "Wave as well.")
    assert_one_round_answers(world, pull, "Wave as well.")
    assert not world.agent.was_told("advertisement")


@on_github
def feedback_that_needs_no_change(world: World, github: GitHub) -> None:
    pull = world.deliver()
    head = world.head(pull)
    world.agent.does("", status="done", summary="It waves already")
    github.comment(WRITER, pull.number, "Does it wave?")
    world.clone.run("--once")
    [reply] = world.posts(pull.number)
    assert "It waves already" in reply, reply
    assert len(world.agent.work()) == 2 and world.head(pull) == head
    assert not world.only_pull().is_draft and not world.clone.report("status")["attention"]
    assert_nothing_follows(world, pull)


@on_github
def replies_stay_in_their_thread(world: World, github: GitHub) -> None:
    pull = deliver_a_farewell(world)
    github.comment_inline(WRITER, pull.number, "farewell.txt", "This line is too curt.")
    assert_one_round_answers(world, pull, "This line is too curt.")
    github.reply_inline(WRITER, pull.number, "Now it is too long.")
    assert_one_round_answers(world, pull, "Now it is too long.")
    first, *others = github.state.pull(pull.number).inline
    assert [one.in_reply_to for one in others] == [first.id] * 3


@on_github
def polling_is_conditional(world: World, github: GitHub) -> None:
    github.state.has_small_pages = False
    pull = world.deliver()
    looper = world.clone.start()

    def has_polled_at_no_cost() -> bool:
        return {one.status for one in github.traffic.exchanges[-20:] if "/api/" in one.request.path} == {304}

    looper.until("polls that are answered with 304 alone", has_polled_at_no_cost)
    for number in range(LARGEST_PAGE):
        github.comment(STRANGER, pull.number, f"Remark number {number}.")
    seen = len(github.traffic.exchanges)
    looper.until("a few more polls", lambda: len(github.traffic.exchanges) > seen + 20)
    # The first page is full, so this leaves its tag as it was.
    github.comment(WRITER, pull.number, "Wave as well.")
    looper.until("a reply", lambda: world.posts(pull.number))
    github.merge(pull.number)
    looper.finish()
