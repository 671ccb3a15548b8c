"""Tells the scripted agent what to do, and reads the records that it and the project's check leave."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Call:
    role: str
    told: str
    """The prompt, and the files that it names."""


class Agent:
    def __init__(self, folder: Path) -> None:
        """The folder is `$TEST`, which the sandbox leaves open."""
        self.folder = folder
        for name in ("calls", "checks"):
            (folder / name).mkdir(parents=True)
        self.does('add "change-$call"')

    def does(self, script: str, **reply: object) -> None:
        """Sets the Bash that workers run from now on, and any reply. See agent.sh."""
        draft = self.folder / "draft.sh"
        draft.write_text(f"{script}\nreply={shlex.quote(json.dumps(reply))}" if reply else script)
        draft.replace(self.folder / "work.sh")

    def is_paused(self) -> bool:
        return (self.folder / "paused").exists()

    def release(self) -> None:
        (self.folder / "released").touch()

    def calls(self) -> list[Call]:
        roles = sorted(self.folder.glob("calls/*/role"), key=lambda path: int(path.parent.name))
        return [Call(role.read_text().strip(), role.with_name("told").read_text()) for role in roles]

    def work(self) -> list[str]:
        """What each worker was told."""
        return [call.told for call in self.calls() if call.role == "work"]

    def was_told(self, text: str) -> bool:
        """In any role."""
        return any(text in call.told for call in self.calls())

    def passed_trees(self) -> set[str]:
        return {path.read_text().strip() for path in self.folder.glob("checks/*/passed")}
