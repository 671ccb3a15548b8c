"""Other people's commits, on the base and on the pull request's branch."""

from forge import WRITER
from github.forge import GitHub
from world import World

from .registry import on_both, on_github


@on_both
def the_base_moves(world: World) -> None:
    world.agent.does("add farewell; echo 'Hello and goodbye' >greeting.txt")
    pull = world.deliver()
    first, calls = world.head(pull), world.agent.calls()
    world.push_as_colleague("main", {"other.txt": "No conflict.\n"})
    # Twice, since a forge may not know at once whether there is a conflict.
    for _ in range(2):
        world.clone.run("--once")
    assert world.head(pull) == first and world.agent.calls() == calls

    world.agent.does("cp greeting.txt \"$TEST/conflict\"; echo 'Good morning and goodbye' >greeting.txt")
    base = world.push_as_colleague("main", {"greeting.txt": "Good morning\n"})
    looper = world.clone.start()
    looper.until("a merge commit", lambda: world.head(pull) != first)
    head, seen = world.head(pull), (world.agent.folder / "conflict").read_text()
    assert "<<<<<<<" in seen and "Hello and goodbye\n" in seen and "Good morning\n" in seen, seen
    assert world.remote.parents(head) == [first, base] and world.has_passed(head)
    assert world.remote.read(head, "greeting.txt") == "Good morning and goodbye"
    assert {"other.txt", "farewell.txt"} <= world.remote.files(head)
    world.forge.merge(pull.number)
    looper.finish()
    assert len(world.agent.work()) == 2


@on_github
def a_colleague_pushes(world: World, github: GitHub) -> None:
    pull = world.deliver()
    before = world.push_as_colleague(pull.branch, {"before.txt": "Pushed while Looper was idle.\n"})
    world.agent.does('cp before.txt "$TEST"; pause; add wave')
    github.comment(WRITER, pull.number, "Wave as well.")
    looper = world.clone.start("--once")
    looper.until("the worker", world.agent.is_paused)
    assert (world.agent.folder / "before.txt").exists(), "the worker did not get the colleague's file"
    assert world.head(pull) == before

    during = world.push_as_colleague(pull.branch, {"during.txt": "Pushed while the worker ran.\n"})
    world.agent.release()
    looper.finish()
    head = world.head(pull)
    assert world.remote.descends(head, during)
    assert {"before.txt", "during.txt", "wave.txt"} <= world.remote.files(head)
    assert world.has_passed(head) and len(world.agent.work()) == 2
    [reply] = world.posts(pull.number)
    assert any(commit in reply for commit in world.remote.git("rev-list", f"{during}..{head}").split()), reply
