"""One task, given once to Looper or to the bare agent. Both get the same files and the same words."""

import json
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import usage
from agents import PROMPT, SCHEMA, Agent, claims_done
from catalogue import Task
from programs import Command, commit_all, environment, git, run

BRANCH = "result"
# Looper's exit code for work that it has given up on.
NEEDS_A_PERSON = 2


class Side(StrEnum):
    LOOPER = "looper"
    BARE = "bare"


class Outcome(StrEnum):
    SOLVED = "solved"
    FALSE_DONE = "false done"
    UNFINISHED = "unfinished"
    # Such as a bad login. It says nothing about the work.
    ERROR = "error"


@dataclass(frozen=True)
class Setup:
    looper: Path
    agent: Agent
    looper_flags: list[str]
    seconds: float


@dataclass(frozen=True)
class Attempt:
    # None if there is nothing to check.
    result: Path | None
    says_done: bool
    has_error: bool
    used: usage.Usage
    seconds: float


@dataclass(frozen=True)
class Trial:
    task: str
    side: Side
    outcome: Outcome
    tokens: int | None
    dollars: float | None
    seconds: float
    folder: str


def carry_out(task: Task, side: Side, setup: Setup, folder: Path) -> Trial:
    project = folder / "project"
    task.write_start(project)
    commit_all(project)
    attempt = (with_looper if side is Side.LOOPER else bare)(task, setup, project)
    if attempt.result and task.is_solved_in(attempt.result, folder):
        outcome = Outcome.SOLVED
    elif attempt.has_error:
        outcome = Outcome.ERROR
    else:
        outcome = Outcome.FALSE_DONE if attempt.says_done else Outcome.UNFINISHED
    used = attempt.used
    return Trial(task.name, side, outcome, used.tokens, used.dollars, round(attempt.seconds, 1), str(folder))


def with_looper(task: Task, setup: Setup, project: Path) -> Attempt:
    """Only what Looper delivers counts, and to deliver is its way of saying "done"."""
    variables = environment() | {"LOOPER_BASE_DIR": str(project.with_name("runtime"))}
    flags = ["--yes", "--deliver=branch", f"--branch={BRANCH}", *setup.agent.looper_flags()]
    command: Command = [setup.looper, "do", task.objective, *flags, *setup.looper_flags]
    started = time.monotonic()
    code = run(command, project, project.with_name("run.out"), setup.seconds, variables=variables)
    seconds, delivered = time.monotonic() - started, project.with_name("delivered")
    if code == 0:
        git(project, "worktree", "add", "--detach", delivered, BRANCH)
    return Attempt(
        result=delivered if code == 0 else None,
        says_done=code == 0,
        has_error=code not in (0, NEEDS_A_PERSON, None),
        used=usage.of_run(setup.looper, project, variables),
        seconds=seconds,
    )


def bare(task: Task, setup: Setup, project: Path) -> Attempt:
    prompt, schema, output = (project.with_name(name) for name in ("prompt.txt", "schema.json", "run.out"))
    prompt.write_text(PROMPT.format(objective=task.objective), encoding="utf-8")
    schema.write_text(json.dumps(SCHEMA))
    variables = environment() | {
        # A command that was written for Looper may rely on these three.
        "LOOPER_ROLE": "work",
        "LOOPER_PROMPT_FILE": str(prompt),
        "LOOPER_SCHEMA_FILE": str(schema),
        "PWD": str(project),
        # As under Looper, since a background job keeps Claude Code alive after its answer.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    }
    started = time.monotonic()
    code = run(setup.agent.bare_command(), project, output, setup.seconds, stdin=prompt, variables=variables)
    seconds = time.monotonic() - started
    return Attempt(
        result=project,
        says_done=code == 0 and claims_done(output),
        has_error=code not in (0, None),
        used=usage.of_output(setup.looper, output),
        seconds=seconds,
    )
