"""The tasks, each a file in `tasks`, and their hidden checks."""

import shutil
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from programs import run

CHECK_SECONDS = 60
COMMON_FILES = {
    "README.md": "Python 3.11, with the standard library only. Run the tests with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
}
# Code under test that exits with 0 has not passed.
LAST_LINE = "The hidden check has passed."
CHECK = """\
import sys, unittest
sys.path.insert(0, "")
raises = unittest.TestCase().assertRaises
{check}
print({last_line!r})
"""


@dataclass(frozen=True)
class Task:
    name: str
    objective: str
    # A Python script that runs in the project, and can use `with raises(...)`.
    check: str
    files: dict[str, str]
    # The files that a right answer replaces. No agent gets them.
    solution: dict[str, str]

    def write_start(self, folder: Path) -> None:
        write_files(folder, COMMON_FILES | self.files)

    def is_solved_in(self, project: Path, logs: Path) -> bool:
        """On a copy, the tests that the task began with must pass as they were, and then the hidden check."""
        tests = {name: text for name, text in self.files.items() if name.startswith("test_")}
        with tempfile.TemporaryDirectory(prefix="looper-eval-check-") as scratch:
            copy, script = Path(scratch, "project"), Path(scratch, "check.py")
            skipped = shutil.ignore_patterns(".git", "__pycache__", *tests)
            shutil.copytree(project, copy, symlinks=True, ignore=skipped)
            write_files(copy, tests)
            script.write_text(CHECK.format(check=self.check, last_line=LAST_LINE), encoding="utf-8")
            python, log = [sys.executable, "-E", "-B"], logs / "hidden-check.out"
            return (
                run([*python, "-m", "unittest", *tests], copy, logs / "tests.out", CHECK_SECONDS) == 0
                and run([*python, script], copy, log, CHECK_SECONDS) == 0
                and LAST_LINE in log.read_text(errors="replace")
            )


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


TASKS = {
    path.stem: Task(name=path.stem, **tomllib.loads(path.read_text(encoding="utf-8")))
    for path in sorted(Path(__file__).with_name("tasks").glob("*.toml"))
}
