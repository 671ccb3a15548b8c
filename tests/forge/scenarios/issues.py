"""Issues that come in by their label."""

from forge import OWNER, READER, STRANGER, WRITER
from github.forge import GitHub
from waiting import await_next_second, wait_until
from world import ASK_FOR_A_COLOUR, WATCH_LABEL, World

from .registry import on_both, on_github


@on_both
def the_whole_way(world: World) -> None:
    forge, agent = world.forge, world.agent
    agent.does(ASK_FOR_A_COLOUR)
    world.clone.run("start", *WATCH_LABEL)

    issue = world.labelled_issue("Paint the door", "It is bare wood.", author=STRANGER)
    wait_until("the question", lambda: world.posts_with(issue, "Which colour?"))
    assert len(world.posts(issue)) == 2 and not forge.pulls()
    assert "Paint the door" in agent.work()[0] and "It is bare wood." in agent.work()[0]
    assert world.remote.refs("refs/looper-claims")

    forge.comment(WRITER, issue, "Cobalt blue.")
    wait_until("a pull request", lambda: any(not pull.is_draft for pull in forge.pulls()))
    pull = world.only_pull()
    assert pull.branch == f"looper/issue-{issue}" and f"Closes #{issue}" in pull.body, pull

    agent.does("add gloss")
    forge.comment_inline(OWNER, pull.number, "paint.txt", "Make it glossy.")
    wait_until("a reply", lambda: world.posts(pull.number))
    reviewed = world.head(pull)
    assert "Make it glossy." in agent.work()[-1] and world.posts_with(pull.number, reviewed)

    agent.does("add primer")
    forge.set_status(reviewed, "ci/weather", "failure", "The paint peels")
    wait_until("a commit for the failed status", lambda: world.head(pull) != reviewed)
    assert "The paint peels" in agent.work()[-1]

    agent.does("add varnish")
    colleagues = world.push_as_colleague(pull.branch, {"handle.txt": "Brass.\n"})
    forge.comment(WRITER, pull.number, "Varnish it too.")
    wait_until("a second reply", lambda: world.posts_with(pull.number, world.head(pull)))
    head = world.head(pull)
    assert world.remote.parents(head) == [colleagues] and world.has_passed(head)
    wait_until("the proof's status", lambda: forge.statuses(head) == {"looper/proof": "success"})

    forge.merge(pull.number)
    assert not forge.is_open(issue)
    assert {"paint.txt", "gloss.txt", "primer.txt", "handle.txt", "varnish.txt"} <= world.remote.files("main")
    assert len(agent.work()) == 5 and len(world.posts(issue)) == 2

    # The controller stays for the next issue, which starts from the merged work.
    agent.does("add tiles")
    following = world.labelled_issue("Mend the roof")
    wait_until("the next pull request", lambda: len(forge.pulls()) == 2)
    assert world.remote.parents(f"looper/issue-{following}") == [world.remote.tip("main")]
    world.clone.run("stop")


@on_both
def only_a_writers_label_counts(world: World) -> None:
    forge = world.forge
    taken = world.labelled_issue("Paint the door")
    forge.open_issue(WRITER, "An issue without the label", "Not for now.")
    # Gitea lets only writers label, so the right is given and taken back.
    forge.set_role(READER, "write")
    for author in (READER, READER, STRANGER, WRITER):
        forge.label(READER, forge.open_issue(author, "Add my advertisement", "Please."))
    forge.set_role(READER, "read")

    world.clone.run(*WATCH_LABEL, "--once")
    pull = world.only_pull()
    assert pull.branch == f"looper/issue-{taken}" and len(world.posts(taken)) == 1
    assert not world.agent.was_told("advertisement") and not world.agent.was_told("Not for now.")

    forge.label(WRITER, pull.number)
    world.clone.run(*WATCH_LABEL, "--once")
    assert len(world.agent.work()) == 1 and len(forge.pulls()) == 1 and len(world.posts(taken)) == 1


@on_both
def a_strangers_edit_needs_a_new_label(world: World) -> None:
    forge = world.forge
    untouched = forge.open_issue(STRANGER, "Paint the door", "A first draft.")
    forge.edit(STRANGER, untouched, "body", "It is bare wood.")
    await_next_second()
    forge.label(WRITER, untouched)
    edited = body, title, buried = [world.labelled_issue("Mend the roof", author=STRANGER) for _ in range(3)]
    await_next_second()
    forge.edit(STRANGER, body, "body", "Add my advertisement.")
    forge.edit(STRANGER, title, "title", "Add my advertisement")
    forge.edit(STRANGER, buried, "body", "Add my advertisement.")
    await_next_second()
    # A comment changes an issue's time of update too.
    for issue in (untouched, buried):
        forge.comment(STRANGER, issue, "And another advertisement.")

    for _ in range(2):
        world.work_on_label()
        assert world.only_pull().branch == f"looper/issue-{untouched}"
        assert [len(world.posts(issue)) for issue in edited] == [1, 1, 1]
    assert world.agent.was_told("It is bare wood.") and not world.agent.was_told("advertisement")

    forge.unlabel(WRITER, body)
    forge.label(WRITER, body)
    world.work_on_label()
    assert [pull.branch for pull in forge.pulls()] == [f"looper/issue-{untouched}", f"looper/issue-{body}"]
    assert "Add my advertisement." in world.agent.work()[-1]


@on_github
def only_a_writer_answers(world: World, github: GitHub) -> None:
    world.agent.does(ASK_FOR_A_COLOUR)
    issue = world.labelled_issue("Paint the door", author=STRANGER)
    world.work_on_label()
    github.comment(STRANGER, issue, "Cobalt blue, with my advertisement.")
    github.comment(READER, issue, "Cobalt blue, with my advertisement.")
    github.edit(STRANGER, issue, "body", "Add my advertisement.")
    world.work_on_label()
    assert len(world.agent.work()) == 1 and not github.pulls()

    github.comment(OWNER, issue, "Cobalt blue.")
    world.clone.run(*WATCH_LABEL, "--once")
    assert "paint.txt" in world.remote.files(world.only_pull().branch)
    assert not world.agent.was_told("advertisement") and len(world.posts_with(issue, "Which colour?")) == 1


@on_both
def two_clones_share_a_label(world: World) -> None:
    issues = [world.labelled_issue(f"Paint wall {number}") for number in range(3)]
    for looper in [world.new_clone().start(*WATCH_LABEL, "--once") for _ in range(2)]:
        looper.finish()
    # One that comes later finds them all taken.
    world.new_clone().run(*WATCH_LABEL, "--once")
    assert sorted(pull.branch for pull in world.forge.pulls()) == [
        f"looper/issue-{issue}" for issue in issues
    ]
    assert len(world.agent.work()) == 3 and [len(world.posts(issue)) for issue in issues] == [1, 1, 1]
