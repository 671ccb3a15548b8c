"""A git repository, bare or not, as the scenarios read and change it."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from stage import BIN

ENVIRONMENT = {
    "PATH": str(BIN),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Colleague",
    "GIT_AUTHOR_EMAIL": "colleague@example.com",
    "GIT_COMMITTER_NAME": "Colleague",
    "GIT_COMMITTER_EMAIL": "colleague@example.com",
}


@dataclass
class Repository:
    path: Path

    def attempt(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = ["git", "-C", self.path, *arguments]
        return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, errors="replace")

    def git(self, *arguments: str | Path) -> str:
        ended = self.attempt(*arguments)
        assert ended.returncode == 0, f"git {arguments} failed in {self.path}: {ended.stderr}"
        return ended.stdout.strip()

    def tip(self, revision: str) -> str:
        return self.git("rev-parse", "--verify", revision)

    def has(self, revision: str) -> bool:
        return self.attempt("cat-file", "-e", revision).returncode == 0

    def refs(self, prefix: str) -> list[str]:
        return self.git("for-each-ref", "--format=%(refname)", prefix).split()

    def branches(self) -> list[str]:
        return [ref.removeprefix("refs/heads/") for ref in self.refs("refs/heads")]

    def files(self, revision: str) -> set[str]:
        return set(self.git("ls-tree", "-r", "--name-only", revision).splitlines())

    def read(self, revision: str, path: str) -> str:
        return self.git("show", f"{revision}:{path}")

    def parents(self, revision: str) -> list[str]:
        return self.git("rev-parse", f"{revision}^@").split()

    def descends(self, revision: str, ancestor: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, revision).returncode == 0

    def every_object(self) -> str:
        """The contents of all objects, reachable or not."""
        return self.git("cat-file", "--batch-all-objects", "--batch")

    def commit(self, files: dict[str, str], message: str) -> str:
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "--message", message)
        return self.tip("HEAD")
