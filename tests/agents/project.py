"""Reads what a run left in a project, through the commands that a user has."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from mock_model.script import Json


@dataclass(frozen=True)
class Project:
    path: Path
    environment: dict[str, str]

    def output(self, *command: str) -> str:
        done = subprocess.run(
            command, cwd=self.path, env=self.environment, input="", capture_output=True, text=True, timeout=60
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command} exited with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def read(self, name: str) -> str | None:
        file = self.path / name
        return file.read_text() if file.exists() else None

    def tasks(self) -> list[Json]:
        return list(json.loads((self.path / "to-do.json").read_text())["tasks"])

    def statuses(self) -> dict[str, str]:
        return {task["id"]: task["status"] for task in self.tasks()}

    def accepted_files(self) -> set[str]:
        return set(self.output("git", "ls-tree", "-r", "--name-only", "refs/looper/accepted").splitlines())

    def receipts(self) -> dict[str, Json]:
        """By task."""
        notes = [line.split()[0] for line in self.output("git", "notes", "--ref", "looper").splitlines()]
        receipts = [json.loads(self.output("git", "cat-file", "blob", note)) for note in notes]
        return {receipt["task"]: receipt for receipt in receipts}

    def events(self, *types: str) -> list[Json]:
        """Those of the given types, or all."""
        events = map(json.loads, self.output("looper", "events", "--json").splitlines())
        return [event for event in events if not types or event["type"] in types]

    def story(self, *types: str) -> list[tuple[str, str | None]]:
        return [(event["type"], event["task"]) for event in self.events(*types)]

    def usages(self) -> list[Json]:
        """Of every operation, in order."""
        traces = [event["data"].get("trace", {}) for event in self.events()]
        return [trace["usage"] for trace in traces if "usage" in trace]

    def journalled_tokens(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for usage in self.usages():
            total.update(usage.get("tokens"))
        return dict(total)

    def refs(self, kind: str) -> list[str]:
        return self.output("git", "for-each-ref", "--format=%(refname)", f"refs/looper/{kind}").splitlines()

    def evidence(self, name: str) -> list[str]:
        """The file of that name from every operation that has one."""
        holders = [ref for ref in self.refs("evidence") if self.output("git", "ls-tree", ref, name)]
        return [self.output("git", "show", f"{ref}:{name}") for ref in holders]

    def invocations(self) -> list[Json]:
        return [json.loads(text) for text in self.evidence("invocation.json")]
