"""A user's clone with a home of its own, and Looper at work in it."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent import Agent
from forge import Forge
from repository import Repository
from server import Json
from stage import BIN, SUITE
from waiting import PATIENCE_SECONDS, wait_until

GIT_CONFIG = """\
[user]
name = Test
email = test@example.com
[credential]
helper = "!f() {{ echo username='{user}'; echo password={password}; }}; f"
"""


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    stdout: Path
    stderr: Path

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)

    def finish(self, code: int = 0) -> str:
        """Returns its standard output."""
        assert self.wait() == code, f"{self.process.args!r} exited with {self.process.returncode}, not {code}"
        return self.stdout.read_text()

    def until(self, what: str, condition: Callable[[], object]) -> None:
        def is_met() -> object:
            code = self.process.poll()
            met = condition()
            assert met or code is None, f"Looper exited with {code} before {what}"
            return met

        wait_until(what, is_met)

    def interrupt(self) -> None:
        assert self.process.poll() is None, f"Looper exited by itself, with {self.process.returncode}"
        self.process.send_signal(signal.SIGINT)
        self.wait()


class Clone(Repository):
    def __init__(self, folder: Path, forge: Forge, agent: Agent, user: str, owner: str) -> None:
        """`user` has the token and the password for git, and `owner` the repository that is cloned."""
        super().__init__(folder / "project")
        self.folder, self.home, self.user = folder, folder / "home", user
        self.started: list[Running] = []
        self.home.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GIT_CONFIG.format(user=user, password=forge.git_password(user)))
        Repository(folder).git("clone", "--no-local", forge.repository(owner).path, self.path)
        self.git("remote", "set-url", "origin", forge.clone_url(owner))
        self.environment = forge.settings() | {
            "PATH": str(BIN),
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "TEST": str(agent.folder),
            "LOOPER_SANDBOX_WRITABLE": str(agent.folder),
            "LOOPER_AGENT_CMD": f"bash {SUITE / 'agent.sh'}",
            "LOOPER_LOGIN_SHELL": "0",
            "LOOPER_JOBS": "2",
            "LOOPER_POLL": "200ms",
            "LOOPER_FORGE_TOKEN": forge.token(user),
        }

    def spawn(self, *command: str) -> Running:
        stdout, stderr = (self.folder / f"{len(self.started) + 1}.{name}" for name in ("stdout", "stderr"))
        with stdout.open("wb") as out, stderr.open("wb") as err:
            process = subprocess.Popen(
                command, cwd=self.path, env=self.environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        self.started.append(Running(process, stdout, stderr))
        return self.started[-1]

    def start(self, *arguments: str) -> Running:
        return self.spawn("looper", *arguments)

    def run(self, *arguments: str, code: int = 0) -> str:
        return self.start(*arguments).finish(code)

    def report(self, *arguments: str, code: int = 0) -> Json:
        return dict(json.loads(self.run(*arguments, "--json", code=code)))

    def events(self) -> list[str]:
        return [json.loads(line)["type"] for line in self.run("events", "--json").splitlines()]

    def processes(self) -> list[int]:
        """All that were started from here. The sandbox gives its own a home inside this one."""
        found, mark = [], b"HOME=" + bytes(self.home)
        for entry in Path("/proc").glob("[0-9]*"):
            # The process has ended, or is another user's.
            with contextlib.suppress(OSError):
                if any(one.startswith(mark) for one in (entry / "environ").read_bytes().split(b"\0")):
                    found.append(int(entry.name))
        return found

    def await_exit(self) -> None:
        wait_until("every process of Looper's to end", lambda: not self.processes())

    def close(self) -> None:
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for running in self.started:
            running.wait()

    def printed(self) -> str:
        logs = [f"{path}:\n{path.read_text()}" for path in self.folder.rglob("controller.log")]
        commands = [
            f"$ {one.process.args!r}\n{one.stderr.read_text()[-3000:]}{one.stdout.read_text()[-1000:]}"
            for one in self.started[-4:]
        ]
        return "\n".join(commands + logs)
