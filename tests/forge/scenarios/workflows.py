"""The commands of the example workflows, taken from their files. GitHub's runner is not involved."""

import re
import textwrap

from clone import Clone
from forge import WRITER
from github.forge import GitHub
from github.state import ACTIONS
from stage import WORKFLOWS
from world import ASK_FOR_A_COLOUR, World

from .registry import on_github


def run_step(clone: Clone, workflow: str, name: str, code: int = 0) -> None:
    step = re.search(
        rf"- name: {name}\n(?s:.*?)run: \|\n((?: {{10}}.*\n)+)", (WORKFLOWS / workflow).read_text()
    )
    assert step, f"{workflow} has no step {name}"
    # The clone has its credentials for git already.
    script = textwrap.dedent(step[1]).replace("gh auth setup-git\n", "")
    clone.spawn("bash", "-eo", "pipefail", "-c", script).finish(code)


@on_github
def the_issue_workflow(world: World, github: GitHub) -> None:
    def job() -> None:
        clone = world.new_clone(user=ACTIONS)
        clone.environment["GH_TOKEN"] = clone.environment.pop("LOOPER_FORGE_TOKEN")
        for step in ("Fetch the run", "Work", "Save the run"):
            run_step(clone, "issue.yml", step)

    world.agent.does(ASK_FOR_A_COLOUR)
    issue = world.labelled_issue("Paint the door")
    job()
    assert world.posts_with(issue, "Which colour?")
    github.comment(WRITER, issue, "Cobalt blue.")
    job()
    pull = world.only_pull()
    world.agent.does("add gloss")
    github.review(WRITER, pull.number, "request changes", "Make it glossy.")
    job()
    job()
    [reply] = world.posts(pull.number)
    assert world.head(pull) in reply and {"paint.txt", "gloss.txt"} <= world.remote.files(pull.branch)
    assert len(world.agent.work()) == 3 and len(world.posts(issue)) == 2 and len(github.pulls()) == 1


@on_github
def the_proof_workflow(world: World, github: GitHub) -> None:
    clone = world.clone
    base = clone.tip("HEAD")
    honest = clone.commit({"door.txt": "Blue\n", "tests/door.sh": "test -e door.txt\n"}, "Paint the door")
    bent = clone.commit({"greet.sh": "", "tests/greeting.sh": "sh greet.sh\n"}, "Say nothing")
    for head, code in ((honest, 0), (bent, 2)):
        clone.environment |= {"BASE": base, "HEAD": head, "CHECK": "sh check.sh"}
        run_step(clone, "prove.yml", "Prove", code)
