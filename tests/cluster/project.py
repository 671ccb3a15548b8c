"""A repository in the controller's home, and Looper at work in it."""

import json
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from machines import AGENT, HOME, LOOPER, PATIENCE_SECONDS, USER_ID, hand_over, wait_until

FORWARDED_SECRET = "for-the-nodes-alone-7731"
FILES, FILE_BYTES = 100, 20_000

Json = dict[str, Any]


@dataclass
class Placement:
    node: str
    job: str | None


class Project:
    def __init__(self, tasks: list[str], *, in_turn: bool = False) -> None:
        """`in_turn` makes each task wait for the one before it."""
        self.tasks, self.root = tasks, Path(tempfile.mkdtemp(prefix="project-", dir=HOME))
        self.log = self.root.with_suffix(".log")
        earlier = [tasks[place - 1 : place] if in_turn else [] for place in range(len(tasks))]
        backlog = [
            {"id": task, "title": f"Make {task}", "priority": 3, "status": "todo", "depends_on": before}
            for task, before in zip(tasks, earlier, strict=True)
        ]
        task_file = {"schema_version": 1, "goal": "Results", "source_files": ["PROJECT.md"], "tasks": backlog}
        (self.root / "to-do.json").write_text(json.dumps(task_file, indent=2))
        (self.root / "PROJECT.md").write_text("Write the results.\n")
        # They do not compress, so sending them twice would show.
        noise = random.Random(1)
        for number in range(FILES):
            (self.root / f"data-{number}").write_bytes(noise.randbytes(FILE_BYTES))
        hand_over(self.root)
        self.run("sh", "-c", "git init --quiet && git add --all && git commit --quiet --message Start")

    def spawn(self, *command: str | Path, output: int) -> subprocess.Popen[str]:
        environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(HOME),
            "LOOPER_AGENT_CMD": str(AGENT),
            "LOOPER_VERIFY": 'test -e PROJECT.md && test -n "$FORWARDED_SECRET"',
            "LOOPER_FORWARD_ENV": "CONTROLLERS_PROJECT,FORWARDED_*",
            "LOOPER_MAX_REPAIRS": "0",
            "LOOPER_REVIEW_EVERY": "0",
            "LOOPER_CHECKPOINT": "0.5",
            "LOOPER_RUNNER_TIMEOUT": "20",
            "CONTROLLERS_PROJECT": str(self.root),
            "FORWARDED_SECRET": FORWARDED_SECRET,
            "UNLISTED": "the controller's",
        }
        with self.log.open("a") as log:
            return subprocess.Popen(
                command,
                cwd=self.root,
                env=environment,
                user=USER_ID,
                group=USER_ID,
                extra_groups=[],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                text=True,
            )

    def run(self, *command: str | Path) -> str:
        child = self.spawn(*command, output=subprocess.PIPE)
        printed, _ = child.communicate(timeout=PATIENCE_SECONDS)
        assert child.returncode == 0, f"{command} failed:\n{printed}{self.log.read_text()}"
        return printed

    def start(self, runner: str, *options: str) -> subprocess.Popen[str]:
        return self.spawn(LOOPER, "--once", "--runner", runner, *options, output=subprocess.DEVNULL)

    def finish(self, looper: subprocess.Popen[str]) -> None:
        assert looper.wait(PATIENCE_SECONDS) == 0, self.log.read_text()

    def events(self, kind: str) -> list[Json]:
        events = map(json.loads, self.run(LOOPER, "events", "--json").splitlines())
        return [event for event in events if event["type"] == kind]

    def operations(self) -> list[Json]:
        return list(json.loads(self.run(LOOPER, "status", "--json"))["observation"]["operations"])

    def await_halfway(self, task: str) -> Placement:
        """Until a `hang-` task has a checkpoint on the controller."""
        wait_until(
            f"a checkpoint of {task}", lambda: any(e["task"] == task for e in self.events("checkpoint"))
        )
        node = next(operation["node"] for operation in self.operations() if operation["task"] == task)
        return Placement(node["name"], node["job"])

    def result(self, task: str) -> list[str]:
        return (self.root / "results" / task).read_text().splitlines()

    def assert_each_published_once(self, runner: str, nodes: tuple[str, ...]) -> None:
        log = ["git", "log", "--grep=^Looper-Task: ", "--format=%H %(trailers:key=Looper-Task,valueonly)"]
        lines = self.run(*log, "refs/looper/accepted").splitlines()
        published = dict(line.split() for line in lines if line)
        assert Counter(published.values()) == Counter(self.tasks), published
        assert not self.events("repair")
        for commit, task in published.items():
            ran_on = json.loads(self.run("git", "notes", "--ref", "looper", "show", commit))["ran_on"]
            assert ran_on["runner"] == runner and ran_on["name"] in nodes, ran_on
            finished, *facts = self.result(task)[-4:]
            node = finished.removeprefix("finished on ")
            assert node in nodes, finished
            assert facts == [f"login: {node}", "sees the project: no", "unlisted: none"], facts
        self.run(LOOPER, "audit")
        self.run("git", "fsck", "--strict")
