"""Ten small changes to a real package, against the same changes made and checked by hand in one folder."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from figure import Figure
from project import HERE, Project, empty_project

TASKS = 10


def against_one_folder(
    looper: Path, unpack: Callable[[Project], None], sources: str, function: str, setup: str, check: str
) -> list[Figure]:
    """Each task adds `function` to one of `sources`, with its id for NUMBER.

    The planner names the setup and the check, and no cache. Each side downloads its packages anew.
    """
    line = function.replace("NUMBER", "${LOOPER_TASK_ID}")
    work = f'set -- {sources}; shift $((LOOPER_TASK_ID % $#)); echo "{line}" >> "$1"'
    from_nothing = f"{setup or 'true'} && {check}"
    with empty_project(looper) as original:
        unpack(original)
        with empty_project(looper) as project:
            shutil.copytree(original.root, project.root, dirs_exist_ok=True)
            project.begin(TASKS, work)
            bound = project.timed("bash", "-c", from_nothing)
            for task in range(1, TASKS + 1):
                bound += project.timed("bash", "-c", f"LOOPER_TASK_ID={task}; {work}; {check}")
            project.run("git", "clean", "-fdxq")
            final = project.timed("bash", "-c", from_nothing)
        ratios = []
        for options in [[], ["--jobs", "1"]]:
            with empty_project(looper) as project:
                shutil.copytree(original.root, project.root, dirs_exist_ok=True)
                project.begin(TASKS, work, plan={"setup": setup, "verify": check})
                ratios.append((project.with_looper(*options, check=None) - final) / bound)
    return [
        Figure("the bound", bound, "s"),
        Figure("a final check", final, "s"),
        Figure("less the final check, to the bound", ratios[0], "times", 1.3),
        Figure("the same with one worker", ratios[1], "times"),
    ]


def cargo(looper: Path) -> list[Figure]:
    """Ten small changes to this project, checked with `cargo check`"""

    def unpack(project: Project) -> None:
        archive = ["git", "archive", "HEAD"]
        project.run("tar", "-x", stdin=subprocess.check_output(archive, cwd=HERE.parent.parent))

    check = "cargo check --offline --locked --quiet"
    return against_one_folder(looper, unpack, "src/model/*.rs", "fn _change_NUMBER() {}", "", check)


def node(looper: Path) -> list[Figure]:
    """The same with fastify-plugin from npm, `npm ci` and its tests"""

    def unpack(project: Project) -> None:
        project.run("npm", "pack", "--pack-destination", "..", "fastify-plugin@5.0.1")
        project.run("bash", "-c", "tar -xf ../*.tgz --strip-components 1; echo node_modules > .gitignore")
        project.run("npm", "install", "--package-lock-only", "--no-audit")

    sources, function = "plugin.js lib/*.js", "function changeNUMBER() {}"
    return against_one_folder(looper, unpack, sources, function, "npm ci --no-audit", "node --test")


def python(looper: Path) -> list[Figure]:
    """The same with click from PyPI, pip and pytest"""

    def unpack(project: Project) -> None:
        download = ["download", "--no-deps", "--no-binary", "click", "--dest", "..", "click==8.1.8"]
        project.run("python3", "-m", "pip", *download)
        project.run("bash", "-c", "tar -xf ../*.tar.gz --strip-components 1")
        (project.root / ".gitignore").write_text(".venv\n__pycache__\n.pytest_cache\n")

    setup = "python3 -m venv .venv && .venv/bin/pip install --quiet -e . pytest==8.3.4"
    sources, function = "src/click/[a-z]*.py", "def _change_NUMBER(): pass"
    return against_one_folder(looper, unpack, sources, function, setup, ".venv/bin/pytest -q")
