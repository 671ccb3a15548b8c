"""One scenario's own project, home and model, and the Looper processes that run in them."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from mock_model.server import KEY, Model
from project import Project

# Only bounds a hang. Nothing waits this long when all is well.
PATIENCE_SECONDS = 240

CODEX_CONFIG = """\
openai_base_url = "{url}/v1"
chatgpt_base_url = "{url}/backend-api"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
"""


class World:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.log = folder / "looper.log"
        self.model = Model(folder / "requests.jsonl")
        self.project = Project(folder / "project", self.environment())
        self.project.path.mkdir(parents=True)
        (self.home / ".codex").mkdir(parents=True)
        (self.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=self.model.url))
        # Login shells would otherwise get the system's PATH, with any agent that is installed there.
        (self.home / ".profile").write_text(f"PATH={os.environ['PATH']}\n")
        threading.Thread(target=self.model.serve_forever, daemon=True).start()

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "CODEX_API_KEY": KEY,
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # By default Claude Code retries for three minutes, even a 401.
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def start(self, *flags: str, **variables: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                ["looper", "--once", *flags],
                cwd=self.project.path,
                env=self.environment() | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def run(self, *flags: str, **variables: str) -> int:
        return self.start(*flags, **variables).wait(PATIENCE_SECONDS)

    def printed(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def processes(self) -> dict[int, str]:
        """Command lines by id. Tools leave their process group, but they keep this world's HOME."""
        found, mark = {}, b"HOME=" + bytes(self.home)
        for entry in Path("/proc").glob("[0-9]*"):
            # The process has ended, or is another user's.
            with contextlib.suppress(OSError):
                if mark in (entry / "environ").read_bytes().split(b"\0"):
                    words = (entry / "cmdline").read_text(errors="replace")
                    found[int(entry.name)] = words.replace("\0", " ").strip()
        return found

    def close(self) -> None:
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.model.shutdown()
        self.model.server_close()


def wait_until(what: str, condition: Callable[[], bool], looper: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if looper.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"waited in vain until {what}")
        time.sleep(0.05)
