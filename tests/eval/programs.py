"""Starts programs, and ends them with all that they have started."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# For Looper to stop its agents, and for an agent to report its usage.
GRACE_SECONDS = 15

Command = Sequence[str | Path]


def environment() -> dict[str, str]:
    """Without what would aim git at another repository, as it does inside a hook."""
    aimed = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
    return {name: value for name, value in os.environ.items() if name not in aimed}


def run(
    command: Command,
    folder: Path,
    log: Path,
    seconds: float,
    *,
    stdin: Path = Path(os.devnull),
    variables: Mapping[str, str] | None = None,
) -> int | None:
    """Returns the exit code, or None if the time ran out. Stdout goes to `log`, and stderr beside it."""
    with stdin.open("rb") as given, log.open("wb") as out, log.with_suffix(".err").open("wb") as err:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=variables or environment(),
            stdin=given,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    try:
        return child.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        end_group(child)


def end_group(child: subprocess.Popen[bytes]) -> None:
    for ending in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, ending)
            child.wait(GRACE_SECONDS)


def git(folder: Path, *arguments: str | Path) -> None:
    subprocess.run(["git", *arguments], cwd=folder, env=environment(), check=True, capture_output=True)


def commit_all(folder: Path) -> None:
    """Makes a repository whose commits need neither the user's name, nor their key, nor their hooks."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    settings = {
        "user.name": "Evaluation",
        "user.email": "evaluation@localhost",
        "commit.gpgsign": "false",
        "core.hooksPath": os.devnull,
    }
    for name, value in settings.items():
        git(folder, "config", name, value)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message=Start")
